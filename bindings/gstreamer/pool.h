/* SPDX-License-Identifier: MIT */
/* The buffer pool that interopsink proposes: its buffers are frames that the sink takes in place.
 */
#ifndef BINDINGS_GSTREAMER_POOL_H
#define BINDINGS_GSTREAMER_POOL_H

#include "endpoint.h"

/* Upstream has no more of a sink's frames at once, which leaves the rest for its readers. */
#define MOST_LENT_UPSTREAM 3

/* For a sink that is open and takes these caps. NULL if it has no frames that could serve. */
GstBufferPool *pool_new(struct endpoint *sink, struct interop_runtime *runtime, GstCaps *caps,
                        guint *size);
/* The sink that proposed it, which lasts as long as the pool. NULL for any other pool. */
struct endpoint *pool_sink(GstBufferPool *pool);

#endif
