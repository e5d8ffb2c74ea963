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
    uint64_t done;         /* the device has finished with it at this value */
    bool has_met_unproved; /* a frame has come in a buffer that is not proved */
    bool is_buffer_proved[];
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
    /* Optional. Whether copy() would have to wait behind earlier work. */
    bool (*is_busy)(struct interop_mapper *mapper);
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
/*
 * The same for a frame's pool, once that frame's own buffer is proved, or the frame is seen to read
 * right through the mapping. With `may_write`, nobody else is reading the frame.
 */
struct import *mapper_find_frame(struct interop_mapper *mapper, const struct frame *frame,
                                 bool may_write, struct interop_error *why);

/*
 * Proves each buffer that is free. Fails with -EBUSY if it needs one and there is none, and with
 * -EBADMSG if the content differs.
 */
int mapper_prove(struct interop_mapper *mapper, struct import *import, struct interop_error *error);
/* For those that were not free before. Fails with -ESHUTDOWN if the pool's owner has closed. */
int mapper_prove_free_buffers(struct interop_mapper *mapper, struct import *import,
                              struct interop_error *error);
/* For a frame in such a buffer, whose writer has finished. It keeps its content. */
int mapper_prove_frame(struct interop_mapper *mapper, struct import *import,
                       const struct frame *frame, bool may_write, struct interop_error *error);

/* For a mapper into a memory: the pool as it is there, with a reference; or NULL. */
struct frame_pool *mapper_map_pool(struct interop_mapper *mapper, struct frame_pool *pool);
/* Whether nobody else can be reading it, nor the frame that interop_mapper_map() made it from. */
bool mapper_is_empty(const struct interop_frame *frame);

#endif
