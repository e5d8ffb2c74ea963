/* SPDX-License-Identifier: MIT */
/* A receiver's pages, on the best rung that has been proved. It must not move while it is open. */
#ifndef CORE_ROCE_RING_H
#define CORE_ROCE_RING_H

#include "base/text.h"
#include "memory/pool.h"
#include "roce/wire.h"

struct ring {
    struct geometry geometry;
    enum interop_rung rung;
    char reason[TEXT_LINE_SIZE]; /* why no better rung */
    struct pool frames;          /* where the application reads */
    /* On a host rung to other memory, packets land here, page-locked. Else it is zeroed. */
    struct pool bounce;
    struct memory host;
    struct interop_region region; /* where packets land */
};

/*
 * Set the geometry first. `device` is the id of what does the DMA, or NULL for the CPU. `rungs` has
 * the bit of each that may be used. The memory must outlive the ring.
 */
int ring_open(struct ring *ring, const struct memory *memory, const char *device, uint32_t rungs,
              struct interop_error *error);
/* Harmless on a zeroed or closed one. */
void ring_close(struct ring *ring);

/* Makes a page that has landed readable at ring_frame(), metadata and all: a copy or a flush. */
int ring_publish(const struct ring *ring, uint32_t page, struct interop_error *error);

static inline const struct pool *ring_landing(const struct ring *ring)
{
    return ring->bounce.memory ? &ring->bounce : &ring->frames;
}

static inline uint64_t ring_landed(const struct ring *ring, uint32_t page)
{
    return pool_frame(ring_landing(ring), 0) + page * ring->geometry.stride;
}

static inline uint64_t ring_frame(const struct ring *ring, uint32_t page)
{
    return pool_frame(&ring->frames, 0) + page * ring->geometry.stride;
}

#endif
