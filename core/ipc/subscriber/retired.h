/* SPDX-License-Identifier: MIT */
/*
 * Mappings and pools that a link has done with. Freeing GPU memory waits for every stream, so it is
 * put off until no lock is held. Every function is thread-safe.
 */
#ifndef CORE_IPC_SUBSCRIBER_RETIRED_H
#define CORE_IPC_SUBSCRIBER_RETIRED_H

#include "frame/pool.h"

#include <stdatomic.h>

/* Zeroed, it is empty. */
struct retired {
    struct retiree *_Atomic first;
    _Atomic uint32_t unfreed; /* those in the list, and those that a thread is freeing */
};

/* Takes the owner's reference. */
void retire_mapping(struct retired *retired, struct frame_pool *mapping);
/* Takes it and leaves it zeroed. Harmless on a zeroed one. */
void retire_pool(struct retired *retired, struct pool *pool);

/* Frees what is in the list. With nothing there, it costs one load. */
void retired_sweep(struct retired *retired);
/* The same, and it also waits for other threads' sweeps, up to the timeout. */
void retired_drain(struct retired *retired, uint32_t timeout_ms);

#endif
