/* SPDX-License-Identifier: MIT */
#include "ipc/protocol/protocol.h"

#include "base/error.h"
#include "base/text.h"
#include "ipc/buffer/segment.h"
#include "ipc/buffer/tensor.h"

#include <string.h>
#include <unistd.h>

_Static_assert(sizeof(struct message) <= INTEROP_CONTROL_MAX_SIZE, "a message must fit");
_Static_assert(sizeof(struct status_report) <= REASON_SIZE, "a message keeps its size");
_Static_assert(WELCOME_FD_COUNT <= INTEROP_CONTROL_MAX_FDS, "a welcome must fit");

int buffer_info_check(struct buffer_info *info, uint64_t *size, struct interop_error *error)
{
    if (tensor_normalize(&info->tensor, size, error) != 0)
        return error_recode(error, -EPROTO);
    if (info->key.index >= MOST_ENTRIES || info->segment.kind > INTEROP_SEGMENT_FD)
        return error_set(error, -EPROTO, "a buffer's slot or kind of handle does not exist");
    if (!segment_holds(&info->segment, info->offset, *size))
        return error_set(error, -EPROTO, "a buffer lies outside its allocation");
    return 0;
}

static bool is_in_range(const struct message *message)
{
    const bool is_errno = message->status < 0 && message->status >= -LARGEST_ERRNO;
    return message->type < MESSAGE_TYPE_COUNT && message->info.key.index < MOST_ENTRIES &&
           message->info.segment.kind <= INTEROP_SEGMENT_FD &&
           message->terms.max_leases <= MOST_PROMISED && message->terms.role <= ROLE_IMPORTER &&
           message->terms.policy <= INTEROP_SHARE_REQUIRED &&
           (message->type == MESSAGE_NACK ? is_errno : message->status == 0);
}

static void clean(char *text, size_t size)
{
    char raw[REASON_SIZE];
    memcpy(raw, text, size);
    text_clean(text, size, raw, size);
}

int message_decode(const void *bytes, size_t size, struct message *message,
                   struct interop_error *error)
{
    *message = (struct message){0};
    memcpy(message, bytes, size < sizeof *message ? size : sizeof *message);
    if (message->version != PROTOCOL_VERSION)
        return error_set(error, -EPROTO, "the peer speaks sharing protocol %u, and this library %d",
                         message->version, PROTOCOL_VERSION);
    if (size != sizeof *message || !is_in_range(message))
        return error_set(error, -EPROTO, "the peer sent a malformed message");
    if (message_has_text(message))
        clean(message->text, sizeof message->text);
    clean(message->terms.memory, sizeof message->terms.memory);
    clean(message->terms.uuid, sizeof message->terms.uuid);
    return 0;
}

void packet_close_fds(struct packet *packet)
{
    while (packet->fd_count > 0)
        close(packet->fds[--packet->fd_count]);
}

int policy_check(enum interop_share_policy policy, struct interop_error *error)
{
    if ((unsigned)policy > INTEROP_SHARE_REQUIRED)
        return error_set(error, -EINVAL, "%u is no zero-copy policy", (unsigned)policy);
    return 0;
}

int name_check(const char *name, struct interop_error *error)
{
    if (!name || !*name || strlen(name) > INTEROP_MAX_NAME)
        return error_set(error, -EINVAL, "a publisher's name must have 1 to %d bytes",
                         INTEROP_MAX_NAME);
    return 0;
}
