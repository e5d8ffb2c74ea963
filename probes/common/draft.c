/* SPDX-License-Identifier: MIT */
#include "common/draft.h"

#include "common/program.h"

#include <stdbool.h>

FILE *draft_start(struct draft *draft)
{
    *draft = (struct draft){0};
    draft->out = open_memstream(&draft->text, &draft->length);
    if (!draft->out)
        fail_no_memory();
    return draft->out;
}

char *draft_finish(struct draft *draft)
{
    const bool incomplete = ferror(draft->out);
    if (fclose(draft->out) != 0 || incomplete || !draft->text)
        fail_no_memory();
    return draft->text;
}
