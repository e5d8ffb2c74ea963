/* SPDX-License-Identifier: MIT */
/* Buffers made of memory that is not the pool's: in place where that can be, else by a copy. */
#ifndef CORE_IPC_WRAP_H
#define CORE_IPC_WRAP_H

#include <interop/share.h>

/* As interop_publisher_wrap(), for host memory that work on the wrap's stream may still fill. */
int wrap_host_after_stream(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                           struct interop_buffer **buffer, struct interop_error *error);

#endif
