/* SPDX-License-Identifier: MIT */
/* The inside of a mapper: the pools that it has met, whatever it maps them into. */
#ifndef CORE_IO_MAPPER_MAPPER_H
#define CORE_IO_MAPPER_MAPPER_H

#include "frame/frame.h"
#include "ipc/buffer/segment.h"

#include <interop/mapper.h>

/* One pool. It holds a reference to it. */
struct import {
    struct import *next;
    struct frame_pool *pool;
    void *handle;    /* NULL while the pool is not imported */
    uint64_t offset; /* of the pool in what was imported */
    bool is_proved;
    uint32_t attempts;
    struct interop_error refusal;
    uint32_t open_uses;
    uint64_t done;     /* the device has finished with it at this value */
    bool is_checked[]; /* each of the pool's buffers, whole */
};

/* What frames are mapped into. Each hook but the first gets an import that has its handle. */
struct mapper_ops {
    /* `place` says where the pool starts. Its fd is -1 for host memory. */
    int (*import)(struct interop_mapper *mapper, struct import *import, const struct place *place,
                  struct interop_error *error);
    /* Returns false, and keeps it, if it is still in use after the timeout. */
    bool (*release)(struct interop_mapper *mapper, struct import *import, uint32_t timeout_ms);
    /* As the device's. `offset` counts from the pool's start. */
    int (*copy)(struct interop_mapper *mapper, const struct import *import, uint64_t offset,
                void *bytes, uint32_t length, bool is_write, struct interop_error *error);
    /* Frees what embeds the mapper. */
    void (*destroy)(struct interop_mapper *mapper);
};

struct interop_mapper {
    const struct mapper_ops *ops;
    struct interop_runtime *runtime;
    char uuid[sizeof((struct interop_identity){0}.uuid)];
    struct import *imports;
    struct interop_mapper_stats stats;
};

/* Retains the runtime until interop_mapper_destroy(). */
void mapper_init(struct interop_mapper *mapper, const struct mapper_ops *ops,
                 struct interop_runtime *runtime);

/* The proved import of a pool, which may be NULL. Else NULL, and `why` has -ENODEV or -ETIMEDOUT
 * for a device that is lost or hangs, and -EOPNOTSUPP otherwise. */
struct import *mapper_find(struct interop_mapper *mapper, struct frame_pool *pool,
                           struct interop_error *why);
/* The same for a frame's pool, once that frame's own buffer has been checked too. */
struct import *mapper_find_frame(struct interop_mapper *mapper, const struct frame *frame,
                                 bool is_empty, struct interop_error *why);

/*
 * Proves each buffer that is free. Fails with -EBUSY if it needs one and there is none, and with
 * -EBADMSG if the content differs.
 */
int mapper_prove(struct interop_mapper *mapper, struct import *import, struct interop_error *error);
/* For a buffer that was not free then. One that may not be written is judged by its content. */
int mapper_prove_frame(struct interop_mapper *mapper, struct import *import,
                       const struct frame *frame, bool is_empty, struct interop_error *error);

/* For a mapper into a memory: the pool as it is there, with a reference; or NULL. */
struct frame_pool *mapper_map_pool(struct interop_mapper *mapper, struct frame_pool *pool);
/* The frame that interop_mapper_map() made this one from, or else `frame` itself. */
const struct interop_frame *mapper_original(const struct interop_frame *frame);

#endif
