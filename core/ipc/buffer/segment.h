/* SPDX-License-Identifier: MIT */
/* A memory's allocations as other processes see them, behind one interface whoever provides it. */
#ifndef CORE_IPC_BUFFER_SEGMENT_H
#define CORE_IPC_BUFFER_SEGMENT_H

#include "memory/pool.h"

#include <interop/plugin_share.h>

/* A memory with its share table, which is zeroed if it has none. */
struct shared_memory {
    struct memory memory;
    struct interop_share_ops ops;
};

/* Where a range lies. */
struct place {
    struct interop_segment segment;
    uint64_t offset;
    uint64_t address;
    int fd; /* borrowed from a pool of host memory or from a mapping, else -1 */
};

struct mapping {
    struct interop_segment segment;
    void *handle;
    uint64_t address; /* 0 while nothing is mapped */
};

/* Release with memory_close(). A NULL id is the host. */
int shared_memory_open(struct shared_memory *shared, struct interop_runtime *runtime,
                       const char *id, struct interop_error *error);

/*
 * `pool` is the shareable one that holds the range, if that is known; host memory cannot be shared
 * without. Fails with -EOPNOTSUPP if it cannot be shared.
 */
int segment_locate(const struct shared_memory *shared, const struct pool *pool, uint64_t address,
                   uint64_t length, struct place *place, struct interop_error *error);
/* The caller owns `fd`. */
int segment_export(const struct shared_memory *shared, const struct place *place, int *fd,
                   struct interop_error *error);

/* The caller keeps `fd`, which is -1 for a handle. */
int segment_map(const struct shared_memory *shared, const struct interop_segment *segment, int fd,
                struct mapping *mapping, struct interop_error *error);
/* Harmless on a zeroed or unmapped one. */
void segment_unmap(const struct shared_memory *shared, struct mapping *mapping);

static inline bool segment_holds(const struct interop_segment *segment, uint64_t offset,
                                 uint64_t length)
{
    return offset <= segment->length && length <= segment->length - offset;
}

static inline bool segment_equal(const struct interop_segment *a, const struct interop_segment *b)
{
    return a->id == b->id && a->kind == b->kind && a->length == b->length;
}

#endif
