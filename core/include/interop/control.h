/* SPDX-License-Identifier: MIT */
/*
 * The control transport: what carries set-up, descriptors, acquisitions and liveness between a
 * publisher and its peers. Frames never pass through it. A caller may supply its own.
 *
 * A connection is reliable and ordered, keeps the borders of messages, passes file descriptors, and
 * ends when its peer does. No hook waits. Hooks return 0 or a negative errno, and send() may be
 * called from several threads at once, and during receive(). A hook may run under a publisher's
 * lock, so it must not call one.
 */
#ifndef INTEROP_CONTROL_H
#define INTEROP_CONTROL_H

#include <interop/error.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_CONTROL_MAX_SIZE 1024
#define INTEROP_CONTROL_MAX_FDS 8

/* Other users will be admitted, so the listener must be within their reach. */
#define INTEROP_LISTEN_OTHER_USERS 0x1U

struct interop_control_message {
    uint32_t size;
    uint32_t fd_count;
    int32_t fds[INTEROP_CONTROL_MAX_FDS];
    uint8_t bytes[INTEROP_CONTROL_MAX_SIZE];
};

/* Every hook is required. The table is copied; `context` must outlive all that uses it. */
struct interop_control_ops {
    uint32_t struct_size;
    void *context;

    /* -EADDRINUSE while a live listener has the name. */
    int32_t (*listen)(void *context, const char *name, uint32_t flags, void **listener,
                      struct interop_error *error);
    /* -EAGAIN if nobody is waiting. Both of these give the peer's user id, which must be true. */
    int32_t (*accept)(void *context, void *listener, void **connection, uint32_t *user,
                      struct interop_error *error);
    /* -ECONNREFUSED if nobody listens. */
    int32_t (*connect)(void *context, const char *name, void **connection, uint32_t *user,
                       struct interop_error *error);
    /* -EAGAIN if there is no room. The sender keeps its descriptors. */
    int32_t (*send)(void *context, void *connection, const struct interop_control_message *message,
                    struct interop_error *error);
    /* -EAGAIN if there is none; any other error ends the connection. The caller owns the fds. */
    int32_t (*receive)(void *context, void *connection, struct interop_control_message *message,
                       struct interop_error *error);
    /* These two take a listener or a connection. Readable: accept() or receive() has news. */
    int32_t (*poll_fd)(void *context, void *handle);
    void (*close)(void *context, void *handle);
};

/*
 * The default: Unix sockets. A name with a slash is a path. Any other lies in a directory private
 * to the user: $XDG_RUNTIME_DIR/interop, or else /tmp/interop-UID.
 */
const struct interop_control_ops *interop_control_socket(void);
/* Names that exist in this process alone, and touch no file. */
const struct interop_control_ops *interop_control_in_process(void);

#ifdef __cplusplus
}
#endif

#endif
