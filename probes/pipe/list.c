/* SPDX-License-Identifier: MIT */
/* --list: the live shares, as a table or as JSON. */
#include "common/columns.h"
#include "common/draft.h"
#include "pipe/run.h"

#include <interop/share.h>
#include <inttypes.h>
#include <stdlib.h>

#define NAME_COLUMN 20
#define WORDS_FORMAT " %-9s %-30s"

/* A name is a file's, and may hold any byte. */
static void put_name(FILE *out, const char *name)
{
    const int width = (int)columns_of(name);
    put_escaped(out, name);
    fprintf(out, "%*s", width < NAME_COLUMN ? NAME_COLUMN - width : 0, "");
}

static char *compose_table(const struct interop_share_list *list)
{
    struct draft table;
    const struct interop_share_info *share = NULL;
    char video[INTEROP_VIDEO_TEXT_SIZE];
    FILE *out = draft_start(&table);
    columns_start();
    if (interop_share_list_at(list, 0))
        fprintf(out, "%-*s" WORDS_FORMAT " %11s %10s %8s\n", NAME_COLUMN, "NAME", "MEMORY", "VIDEO",
                "SUBSCRIBERS", "FRAMES", "DROPPED");
    else
        fputs("Nothing is shared.\n", out);
    for (uint32_t i = 0; (share = interop_share_list_at(list, i)); i++) {
        put_name(out, share->name);
        fprintf(out, WORDS_FORMAT, share->memory ? share->memory : "-",
                share->memory ? interop_video_text(&share->video, video) : "(no answer)");
        if (share->has_counts)
            fprintf(out, " %11u %10" PRIu64 " %8" PRIu64 "\n", share->subscribers, share->frames,
                    share->dropped);
        else
            fprintf(out, " %11s %10s %8s\n", "-", "-", "-");
    }
    return draft_finish(&table);
}

enum exit_status list_shares(bool as_json)
{
    struct interop_share_list *list = NULL;
    struct interop_error error;
    struct output output;
    char *text = NULL;
    output_prepare(&output, NULL);
    int code = interop_share_list_create(&list, &error);
    if (code == 0 && as_json)
        code = interop_share_list_to_json(list, &text, &error);
    else if (code == 0)
        text = compose_table(list);
    interop_share_list_destroy(list);
    if (code != 0)
        complain("%s", error.message);
    const enum exit_status status = code ? STATUS_FAILED : output_write(&output, text);
    free(text);
    return status;
}
