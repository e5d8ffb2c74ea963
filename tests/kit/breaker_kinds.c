/* SPDX-License-Identifier: MIT */
/* A source and a sink of a plugin's own, and their faults. */
#include "breaker.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

static int32_t open_port(void *plugin, struct interop_port *port, void **handle,
                         struct interop_error *error)
{
    (void)plugin;
    (void)error;
    if (is("kind-no-video") && port->role == INTEROP_ROLE_SOURCE)
        port->video.size = 0;
    if (is("kind-leak") && port->role == INTEROP_ROLE_SINK)
        (void)eventfd(0, EFD_CLOEXEC);
    *handle = port;
    return 0;
}

static void close_port(void *handle)
{
    (void)handle;
}

static int32_t read_frame(void *handle, struct interop_port_frame *frame,
                          struct interop_error *error)
{
    const struct interop_port *port = handle;
    struct pollfd cancel = {is("kind-deaf") ? -1 : port->cancel_fd, POLLIN, 0};
    if (is("kind-mute"))
        return -EIO;
    if ((is("kind-deaf") || is("kind-waits")) && poll(&cancel, 1, -1) > 0)
        return services->fail(error, -ECANCELED, 0, "cancelled");
    if (is("kind-sequence"))
        frame->sequence = 7;
    memset(frame->bytes, 0,
           is("kind-half-frame") ? frame->video.size / 2 : frame->video.size + is("kind-overrun"));
    return 0;
}

static int32_t write_frame(void *handle, const struct interop_port_frame *frame,
                           struct interop_error *error)
{
    (void)handle;
    (void)error;
    if (is("kind-scribbles"))
        *(char *)frame->bytes = 0;
    return 0;
}

const struct interop_kind_ops *const *broken_kinds(void)
{
    static const struct interop_kind_ops source = {.struct_size = sizeof source,
                                                   .name = "ramp",
                                                   .summary = "a source",
                                                   .open = open_port,
                                                   .close = close_port,
                                                   .read = read_frame};
    static struct interop_kind_ops sink;
    static const struct interop_kind_ops *const kinds[] = {&source, &sink, NULL};
    sink = source;
    sink.name = is("kind-name") ? "Bin" : "bin";
    sink.read = NULL;
    sink.write = write_frame;
    return kinds;
}
