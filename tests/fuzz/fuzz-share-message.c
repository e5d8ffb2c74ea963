/* SPDX-License-Identifier: MIT */
/*
 * A control message that is accepted has clean text, and a info that passes lies within bounds.
 *
 * Needs: core/ipc/protocol/protocol.c core/ipc/buffer/tensor.c core/base/error.c core/base/text.c
 */
#include "fuzz/fuzz.h"
#include "ipc/protocol/protocol.h"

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
    struct buffer_info *info = &message.info;
    uint64_t reach = 0;
    if (message_decode(data, size, &message, NULL) != 0)
        return 0;
    fuzz_require(message.type < MESSAGE_TYPE_COUNT && info->key.index < MOST_ENTRIES);
    fuzz_require((message.type == MESSAGE_NACK) == (message.status < 0));
    if (message_has_text(&message))
        check_text(message.text, sizeof message.text);
    check_text(message.terms.memory, sizeof message.terms.memory);
    check_text(message.terms.uuid, sizeof message.terms.uuid);
    if (buffer_info_check(info, &reach, NULL) == 0)
        fuzz_require(info->tensor.rank <= INTEROP_MAX_RANK && reach <= info->segment.length &&
                     info->offset <= info->segment.length - reach);
    return 0;
}
