/* SPDX-License-Identifier: MIT */
#include "ipc/transport/packet_socket.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(INTEROP_CONTROL_MAX_FDS * sizeof(int))];
};

uint32_t packet_socket_process(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? (uint32_t)peer.pid : 0;
}

int packet_socket_peer(int fd, uint32_t *user, struct interop_error *error)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return error_from_errno(error, "cannot identify the peer");
    *user = peer.uid;
    return 0;
}

int32_t packet_socket_send(void *context, void *endpoint,
                           const struct interop_control_message *message,
                           struct interop_error *error)
{
    (void)context;
    if (message->size > sizeof message->bytes || message->fd_count > INTEROP_CONTROL_MAX_FDS)
        return error_set(error, -EMSGSIZE, "a control message is past the limits");
    union rights rights = {0};
    struct iovec data = {(void *)message->bytes, message->size};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    const size_t fds_size = message->fd_count * sizeof(int);
    if (fds_size > 0) {
        header.msg_control = &rights;
        header.msg_controllen = CMSG_SPACE(fds_size);
        rights.header.cmsg_len = CMSG_LEN(fds_size);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(rights.bytes + CMSG_LEN(0), message->fds, fds_size);
    }
    if (sendmsg(packet_socket_fd(NULL, endpoint), &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return error_from_errno(error, "cannot send to the peer");
    return 0;
}

/* Running out of descriptors loses some. That fails the request, and spares the connection. */
static void take_fds(struct msghdr *header, struct interop_control_message *message)
{
    const struct cmsghdr *rights = CMSG_FIRSTHDR(header);
    message->fd_count = 0;
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
        message->fd_count = (uint32_t)((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(message->fds, CMSG_DATA(rights), message->fd_count * sizeof(int));
    }
}

int32_t packet_socket_receive(void *context, void *endpoint,
                              struct interop_control_message *message, struct interop_error *error)
{
    (void)context;
    union rights rights = {0};
    struct iovec data = {message->bytes, sizeof message->bytes};
    struct msghdr header = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    const int fd = packet_socket_fd(NULL, endpoint);
    ssize_t size = recvmsg(fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    /* A peer that closed with our message unread may have sent one more. */
    if (size < 0 && errno == ECONNRESET)
        size = recvmsg(fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return error_from_errno(error, "cannot receive from the peer");
    take_fds(&header, message);
    message->size = (uint32_t)size;
    if (size > 0)
        return 0;
    while (message->fd_count > 0)
        close(message->fds[--message->fd_count]);
    return error_set(error, -EPIPE, "the peer has gone");
}

int32_t packet_socket_fd(void *context, void *endpoint)
{
    (void)context;
    return ((const struct unforked *)endpoint)->fd;
}
