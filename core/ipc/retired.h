/* SPDX-License-Identifier: MIT */
/*
 * Mappings and pools that a link has done with. Freeing GPU memory waits for every stream, so it is
 * put off until no lock is held. Every function is thread-safe.
 */
#ifndef CORE_IPC_RETIRED_H
#define CORE_IPC_RETIRED_H

#include "ipc/segment.h"

#include <stdatomic.h>

/* Zeroed, it is empty. */
struct retired {
    struct retiree *_Atomic first;
    _Atomic uint32_t unfreed; /* those in the list, and those that a thread is freeing */
};

/* Each takes it and leaves it zeroed, and is harmless on a zeroed one. */
void retire_mapping(struct retired *retired, const struct shared_memory *shared,
                    struct mapping *mapping);
void retire_pool(struct retired *retired, struct pool *pool);

/* Frees what is in the list. With nothing there, it costs one load. */
void retired_sweep(struct retired *retired);
/* The same, and it also waits for other threads' sweeps, up to the timeout. */
void retired_drain(struct retired *retired, uint32_t timeout_ms);

#endif
