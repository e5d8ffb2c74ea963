/* SPDX-License-Identifier: MIT */
/* Buffers made of the application's own memory: in place where that can be, else by a copy. */
#ifndef CORE_IPC_PUBLISHER_WRAP_H
#define CORE_IPC_PUBLISHER_WRAP_H

#include <interop/share.h>

/* As interop_publisher_wrap(), for host memory that work on the wrap's stream may still fill. */
int wrap_host_after_stream(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                           struct interop_buffer **buffer, struct interop_error *error);

#endif
