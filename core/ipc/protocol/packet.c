/* SPDX-License-Identifier: MIT */
#include "ipc/protocol/packet.h"

#include "base/error.h"
#include "base/macros.h"
#include "plugin/tables.h"

#include <string.h>

#define CONTROL(hook) REQUIRED_HOOK(interop_control_ops, hook)

int control_take(struct interop_control_ops *control, const struct interop_control_ops *given,
                 struct interop_error *error)
{
    static const struct required_hook hooks[] = {
        CONTROL(listen),  CONTROL(accept),  CONTROL(connect), CONTROL(send),
        CONTROL(receive), CONTROL(poll_fd), CONTROL(close),   {0},
    };
    if (table_copy(control, sizeof *control, given ? given : interop_control_socket(),
                   "the control table", hooks, error) != 0)
        return error_recode(error, -EINVAL);
    return 0;
}

int packet_send(const struct interop_control_ops *control, void *connection,
                const struct packet *packet, struct interop_error *error)
{
    const uint16_t version = PROTOCOL_VERSION;
    struct interop_control_message raw = {.size = sizeof packet->message,
                                          .fd_count = packet->fd_count};
    memcpy(raw.fds, packet->fds, sizeof raw.fds);
    memcpy(raw.bytes, &packet->message, sizeof packet->message);
    memcpy(raw.bytes + offsetof(struct message, version), &version, sizeof version);
    return CALL_HOOK(error, control, send, control->context, connection, &raw);
}

int packet_receive(const struct interop_control_ops *control, void *connection,
                   struct packet *packet, struct interop_error *error)
{
    struct interop_control_message raw = {0};
    int status = CALL_HOOK(error, control, receive, control->context, connection, &raw);
    if (status != 0)
        return status;
    packet->fd_count = (uint32_t)min_u64(raw.fd_count, INTEROP_CONTROL_MAX_FDS);
    memcpy(packet->fds, raw.fds, sizeof packet->fds);
    status = message_decode(raw.bytes, raw.size, &packet->message, error);
    if (status != 0)
        packet_close_fds(packet);
    return status;
}
