/* SPDX-License-Identifier: MIT */
/* Buffers made of another pool's frames. The publisher holds a reference while they are lent. */
#ifndef CORE_IPC_PUBLISHER_WRAP_FRAME_H
#define CORE_IPC_PUBLISHER_WRAP_FRAME_H

#include "ipc/protocol/wait.h"
#include "ipc/publisher/state.h"

/* Fails, with the reason, if the frame must be copied. */
int wrap_frame_check(struct interop_publisher *publisher, const struct frame *frame,
                     struct interop_error *why);
/*
 * For a frame that has passed. It waits for a free entry, and for a frame that could still turn out
 * to be void. With `wait` it fails with -EAGAIN instead of waiting.
 */
int wrap_frame_in_place(struct interop_publisher *publisher, const struct frame *frame,
                        uint32_t timeout_ms, struct share_wait *wait,
                        struct interop_buffer **buffer, struct interop_error *error);

#endif
