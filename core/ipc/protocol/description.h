/* SPDX-License-Identifier: MIT */
/* How what a frame says of itself crosses a connection. */
#ifndef CORE_IPC_PROTOCOL_DESCRIPTION_H
#define CORE_IPC_PROTOCOL_DESCRIPTION_H

#include "frame/frame.h"
#include "ipc/protocol/protocol.h"

/* All but the side data, and the marks that a publisher adds. */
void description_from_frame(struct description *description, const struct frame *frame);

/*
 * For a private copy of a peer's description, of a buffer of `size` bytes. Fails with -EPROTO
 * unless all of it is valid. `side_data` is the peer's block of `side_room` bytes.
 */
int description_to_frame(struct frame *frame, const struct description *description, uint64_t size,
                         const void *side_data, uint64_t side_room, struct interop_error *error);

#endif
