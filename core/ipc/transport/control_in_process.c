/* SPDX-License-Identifier: MIT */
/* The control transport within a process: socket pairs, handed to a listener through one more. */
#include "base/error.h"
#include "ipc/transport/packet_socket.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct handle {
    struct unforked endpoint;
    /* The rest is a listener's. */
    struct unforked backlog;
    struct handle *next;
    char name[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct handle *listeners;

/* The link to the listener of that name, or the NULL link that ends the list. */
static struct handle **find(const char *name)
{
    struct handle **link = &listeners;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

/* Takes both descriptors, even on failure. */
static int adopt(int fd, int backlog, const char *name, void **place, struct interop_error *error)
{
    struct handle *handle = malloc(sizeof *handle + strlen(name) + 1);
    if (!handle) {
        close(fd);
        if (backlog >= 0)
            close(backlog);
        return error_no_memory(error);
    }
    handle->next = NULL;
    UNFORKED_OPEN(&handle->endpoint, fd);
    UNFORKED_OPEN(&handle->backlog, backlog);
    memcpy(handle->name, name, strlen(name) + 1);
    *place = handle;
    return 0;
}

static int make_pair(int pair[2], struct interop_error *error)
{
    if (socketpair(AF_UNIX, PACKET_SOCKET_TYPE, 0, pair) != 0)
        return error_from_errno(error, "cannot create a socket pair");
    return 0;
}

static int32_t listen_at(void *context, const char *name, uint32_t flags, void **listener,
                         struct interop_error *error)
{
    (void)context;
    (void)flags;
    int pair[2];
    pthread_mutex_lock(&mutex);
    struct handle **link = find(name);
    int status = *link ? error_set(error, -EADDRINUSE,
                                   "this process already has a publisher named '%s'", name)
                       : make_pair(pair, error);
    if (status == 0)
        status = adopt(pair[0], pair[1], name, listener, error);
    if (status == 0)
        *link = *listener;
    pthread_mutex_unlock(&mutex);
    return status;
}

static int32_t accept_from(void *context, void *listener, void **connection, uint32_t *user,
                           struct interop_error *error)
{
    struct interop_control_message request = {0};
    const int status = packet_socket_receive(context, listener, &request, error);
    if (status != 0)
        return status;
    if (request.fd_count != 1)
        return error_set(error, -EMFILE, "no file descriptor is left for a connection");
    *user = geteuid();
    return adopt(request.fds[0], -1, "", connection, error);
}

static int32_t connect_to(void *context, const char *name, void **connection, uint32_t *user,
                          struct interop_error *error)
{
    int pair[2];
    int status = make_pair(pair, error);
    if (status != 0)
        return status;
    const struct interop_control_message request = {.size = 1, .fd_count = 1, .fds = {pair[1]}};
    pthread_mutex_lock(&mutex);
    struct handle *listener = *find(name);
    status = listener ? packet_socket_send(context, &listener->backlog, &request, error)
                      : error_set(error, -ECONNREFUSED, "this process has no publisher named '%s'",
                                  name);
    pthread_mutex_unlock(&mutex);
    close(pair[1]);
    *user = geteuid();
    if (status == 0)
        return adopt(pair[0], -1, "", connection, error);
    close(pair[0]);
    return status;
}

static void close_handle(void *context, void *opaque)
{
    (void)context;
    struct handle *handle = opaque;
    if (handle->backlog.fd >= 0) {
        pthread_mutex_lock(&mutex);
        *find(handle->name) = handle->next;
        pthread_mutex_unlock(&mutex);
        unforked_close(&handle->backlog);
    }
    unforked_close(&handle->endpoint);
    free(handle);
}

const struct interop_control_ops *interop_control_in_process(void)
{
    static const struct interop_control_ops ops = {
        .struct_size = sizeof ops,
        .listen = listen_at,
        .accept = accept_from,
        .connect = connect_to,
        .send = packet_socket_send,
        .receive = packet_socket_receive,
        .poll_fd = packet_socket_fd,
        .close = close_handle,
    };
    return &ops;
}
