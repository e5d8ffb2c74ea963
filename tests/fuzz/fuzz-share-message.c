/* SPDX-License-Identifier: MIT */
/*
 * A control message that is accepted has clean text, and a notice that passes lies within bounds.
 *
 * Needs: core/ipc/protocol.c core/ipc/tensor.c core/base/error.c core/base/text.c
 */
#include "fuzz/fuzz.h"
#include "ipc/protocol.h"

#include <string.h>

static void check_text(const char *text, size_t size)
{
    fuzz_require(memchr(text, 0, size));
    for (; *text; text++)
        fuzz_require((unsigned char)*text >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct message message;
    struct notice *notice = &message.notice;
    uint64_t reach = 0;
    if (message_decode(data, size, &message, NULL) != 0)
        return 0;
    fuzz_require(message.type < MESSAGE_TYPE_COUNT && notice->key.index < MOST_ENTRIES);
    fuzz_require((message.type == MESSAGE_NACK) == (message.status < 0));
    check_text(message.text, sizeof message.text);
    check_text(message.terms.memory, sizeof message.terms.memory);
    check_text(message.terms.uuid, sizeof message.terms.uuid);
    if (notice_check(notice, &reach, NULL) == 0)
        fuzz_require(notice->tensor.rank <= INTEROP_MAX_RANK && reach <= notice->segment.length &&
                     notice->offset <= notice->segment.length - reach);
    return 0;
}
