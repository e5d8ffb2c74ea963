/* SPDX-License-Identifier: MIT */
/*
 * A promotion is a copy of a buffer in the memory that a handle was asked for. A buffer keeps its
 * promotions for later uses, since freeing GPU memory stalls every stream.
 */
#ifndef CORE_IPC_BUFFER_PROMOTION_H
#define CORE_IPC_BUFFER_PROMOTION_H

#include "ipc/buffer/segment.h"

struct promotion {
    struct promotion *next;
    struct shared_memory shared;
    struct pool pool;
    void *event; /* follows the last handle's work; NULL for a memory with no queue */
    bool taken;
};

/* Those of one buffer. Thread-safe. */
struct promotions {
    const struct memory *original; /* the buffer's */
    pthread_mutex_t mutex;
    struct promotion *first;
};

void promotions_init(struct promotions *list, const struct memory *original);
void promotions_destroy(struct promotions *list);

/* One of the two memories must be the host. Give it back with promotion_return(). */
int promotion_take(struct promotions *list, const char *memory, uint64_t size,
                   struct promotion **promotion, struct interop_error *error);
/* Notes the work that is queued on it. */
int promotion_record(struct promotion *promotion, void *stream, struct interop_error *error);
/* Waits for that work. */
int promotion_await(const struct promotion *promotion, struct interop_error *error);
void promotion_return(struct promotions *list, struct promotion *promotion);

#endif
