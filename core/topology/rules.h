/* SPDX-License-Identifier: MIT */
/* The rules that turn what is known of one path into findings. */
#ifndef CORE_TOPOLOGY_RULES_H
#define CORE_TOPOLOGY_RULES_H

#include "topology/findings.h"
#include "topology/span.h"

enum symptom {
    SYMPTOM_NONE = 0,
    SYMPTOM_UNTRIED = 1 << 0, /* or unproved: findings are predictions */
    SYMPTOM_WORKS = 1 << 1,
    SYMPTOM_SLOW = 1 << 2,
    SYMPTOM_LOST = 1 << 3,    /* bytes were sent, and did not arrive */
    SYMPTOM_REFUSED = 1 << 4, /* memory could not be allocated or pinned */
    SYMPTOM_UNSUPPORTED = 1 << 5,
    SYMPTOM_UNAVAILABLE = 1 << 6,
};

struct inquiry {
    struct span span; /* from the device to its peer, on an RDMA rung; else to host memory */
    enum symptom symptom;
    uint64_t pool_bytes;
    /* The rest is zero for a pair, of which either end may do the DMA, on any rung. */
    enum interop_rung rung;
    const char *device_id;
    const char *memory_id;
    bool device_is_nic;
    bool memory_is_host;
    bool memory_refused; /* the error is the memory's, not the device's */
    int32_t error_code;
    uint64_t bytes_per_second;
    uint64_t needed_per_second;
};

/* Returns how many findings *findings holds. They live in the arena, which may have failed. */
size_t rules_apply(struct findings *store, const struct inquiry *inquiry,
                   const struct interop_finding *const **findings);

#endif
