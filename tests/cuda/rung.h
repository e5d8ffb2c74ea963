/* SPDX-License-Identifier: MIT */
/* One rung of a GPU, open on a pinned frame and ready to probe. A failure prints and exits. */
#ifndef TESTS_CUDA_RUNG_H
#define TESTS_CUDA_RUNG_H

#include "cuda/rig.h"

#include <interop/verify.h>

struct rung {
    /* Set these, then call rung_open(). */
    const char *device; /* default "0". On rdma-peer the frame is in the rig's memory. */
    enum interop_rung rung;
    enum interop_direction direction;
    uint64_t size;
    uint32_t allocate_flags;
    bool locked_witness;

    void *handle;
    void *pin;
    struct rig_buffer gpu_frame;
    uint8_t *host_frame;
    uint8_t *witness;
    struct interop_region region;
    struct interop_probe_io gpu_io;
    struct interop_probe probe;
};

/* Returns what pin() did. Call rung_close() either way. */
int rung_open(struct rung *rung);
void rung_close(struct rung *rung);
struct interop_verdict rung_probe(const struct rung *rung);

#endif
