/* SPDX-License-Identifier: MIT */
/* The kernels of the resident loop's tests and of its benchmark. */
#include "resident-tally.h"

#include <interop/pattern.h>
#include <interop/plugin_resident.h>

#define BASELINE_SPINS 4000

static __device__ uint64_t now_ns(void)
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

extern "C" __global__ void check_frame(const interop_resident_slot *slot, volatile tally *tally)
{
    __shared__ uint64_t size;
    if (threadIdx.x == 0) {
        volatile uint64_t *counter = slot->ready ? &tally->begun : &tally->idle_turns;
        *counter = *counter + 1;
        size = slot->ready ? tally->frame_size : 0;
        for (const uint64_t since = now_ns(); size && tally->is_gated;)
            if (now_ns() - since > TALLY_GATE_NS)
                break;
    }
    __syncthreads();
    bool differs = false;
    for (uint64_t at = threadIdx.x; at < size; at += blockDim.x)
        differs |= ((uint8_t *)slot->frame)[at] != interop_pattern_byte(slot->sequence + 1, at);
    differs = __syncthreads_or(differs);
    if (threadIdx.x == 0)
        tally->differs = differs;
}

extern "C" __global__ void count_verdict(const interop_resident_slot *slot, volatile tally *tally)
{
    volatile uint64_t *counter = &tally->overwritten;
    if (slot->verdict == INTEROP_RESIDENT_INTACT)
        counter = tally->differs ? &tally->corrupt : &tally->good;
    if (slot->verdict != INTEROP_RESIDENT_PENDING)
        *counter = *counter + 1;
}

/* The workload of every graph in the benchmark. */
extern "C" __global__ void answer(const interop_resident_slot *slot, volatile uint64_t *answer)
{
    const interop_resident_slot seen = *slot;
    if (seen.ready)
        *answer = seen.sequence + 1;
}

/* A baseline's whole poll: a bare counter. UINT64_MAX, or the host's silence, ends the loop. */
extern "C" __global__ void poll_flag(interop_resident_slot *slot, const volatile uint64_t *flag,
                                     uint64_t while_handle, uint64_t if_handle, int is_guarded,
                                     int spins)
{
    const uint64_t seen = slot->frame;
    uint64_t value = *flag;
    for (int i = 0; spins && value == seen && i < BASELINE_SPINS; i++)
        value = *flag;
    const bool is_ready = value != seen && value != UINT64_MAX;
    const uint64_t idle_turns = is_ready ? 0 : slot->metadata + (spins ? BASELINE_SPINS : 1);
    *slot = {is_ready ? value : seen, idle_turns, value - 1, is_ready, 0};
#if CUDART_VERSION >= 12040
    if (is_guarded)
        cudaGraphSetConditional(if_handle, is_ready);
    if (value == UINT64_MAX || idle_turns > 1000000)
        cudaGraphSetConditional(while_handle, 0);
#endif
}
