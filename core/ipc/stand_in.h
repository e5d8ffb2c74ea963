/* SPDX-License-Identifier: MIT */
/*
 * Promotion: a copy of a buffer in the memory that a handle was asked for. The buffer keeps its
 * stand-ins for later uses, since freeing GPU memory stalls every stream.
 */
#ifndef CORE_IPC_STAND_IN_H
#define CORE_IPC_STAND_IN_H

#include "ipc/buffer.h"

struct stand_in {
    struct stand_in *next;
    struct shared_memory shared;
    struct pool pool;
    void *event; /* follows the last handle's work; NULL for a memory with no queue */
    bool taken;
};

/* One of the two memories must be the host. Give it back with stand_in_return(). */
int stand_in_take(struct interop_buffer *buffer, const char *memory, struct stand_in **stand_in,
                  struct interop_error *error);
/* Copies the buffer into it. */
int stand_in_load(struct interop_buffer *buffer, struct stand_in *stand_in,
                  struct interop_error *error);
/* With `store`, waits for the stream and copies it into the buffer. */
int stand_in_return(struct interop_buffer *buffer, struct stand_in *stand_in, void *stream,
                    bool store, struct interop_error *error);
void stand_ins_destroy(struct interop_buffer *buffer);

#endif
