/* SPDX-License-Identifier: MIT */
#include "survey/prover.h"

#include "base/error.h"
#include "base/macros.h"

static void enter(const struct prover *prover, enum stage stage)
{
    stage_enter(&prover->route->request.observer, stage);
}

static bool is_playout(const struct prover *prover)
{
    return prover->route->request.direction == INTEROP_PLAYOUT;
}

int prover_open(struct prover *prover, struct route *route, bool quick, struct interop_error *error)
{
    *prover = (struct prover){.route = route, .quick = quick};
    enter(prover, STAGE_ALLOCATE);
    const int status = pool_create(&prover->witness, &route->host, route->format.size, 1, 0, error);
    if (status == 0)
        route_lock_for_readback(route, &prover->witness, &prover->device_memory);
    return status;
}

void prover_close(struct prover *prover)
{
    pool_destroy(&prover->witness);
    memory_close(&prover->device_memory);
}

/* A capture's poison and guard bands go into the bounce slot too, since the device writes there. */
static int32_t seed_frame(void *context, uint64_t address, const struct interop_span *span,
                          uint64_t nonce, struct interop_error *error)
{
    const struct prover *prover = context;
    const struct route *route = prover->route;
    enter(prover, STAGE_SEED);
    if (prover->foreign)
        return frame_pool_fill(prover->foreign, prover->foreign_index, span, nonce, error);
    const int status = memory_fill(route->frames->memory, address, span, nonce, error);
    if (status != 0 || !route_has_bounce(route) || is_playout(prover))
        return status;
    address += pool_frame(&route->bounce, prover->slot) - pool_frame(route->frames, prover->slot);
    return memory_fill(&route->host, address, span, nonce, error);
}

static const struct memory *look_at_frame(const struct prover *prover)
{
    enter(prover, STAGE_COMPARE);
    return prover->route->frames->memory;
}

static int32_t read_frame(void *prover, uint64_t address, void *destination, uint64_t length,
                          struct interop_error *error)
{
    return memory_read(look_at_frame(prover), address, destination, length, error);
}

static int32_t compare_frame(void *prover, uint64_t address, const struct interop_span *span,
                             uint64_t nonce, struct interop_comparison *comparison,
                             struct interop_error *error)
{
    return memory_compare(look_at_frame(prover), address, span, nonce, comparison, error);
}

static int32_t flush_frame(void *prover, struct interop_error *error)
{
    return memory_flush(look_at_frame(prover), error);
}

static int32_t transfer(void *context, struct interop_error *error)
{
    const struct prover *prover = context;
    struct route *route = prover->route;
    enter(prover, STAGE_TRANSFER);
    if (route_has_bounce(route) && !is_playout(prover)) {
        const int status = CALL_HOOK(error, &route->hooks, transfer, route->handle,
                                     route->slots[prover->slot].pin);
        /* With the guard bands, so that an overrun shows where the table looks for it. */
        return status ? status : route_bounce(route, prover->slot, POOL_GUARD_SIZE, error);
    }
    const int status = route_transfer(route, prover->slot, error);
    if (status != 0 || !route_has_bounce(route))
        return status;
    /* The table spoils the frame, but the device's source was the bounce slot. */
    const struct interop_span all = {.length = route->format.size, .count = 1};
    return memory_fill(&route->host, pool_frame(&route->bounce, prover->slot), &all,
                       prover->nonce ^ INTEROP_PATTERN_SPOIL, error);
}

static int32_t readback(void *context, void *destination, uint64_t length,
                        struct interop_error *error)
{
    const struct route *route = ((const struct prover *)context)->route;
    enter(context, STAGE_READBACK);
    return CALL_HOOK(error, &route->hooks, readback, route->handle, 0, destination, length);
}

static int32_t load(void *context, const void *source, uint64_t length, struct interop_error *error)
{
    const struct route *route = ((const struct prover *)context)->route;
    enter(context, STAGE_LOAD);
    return CALL_HOOK(error, &route->hooks, load, route->handle, source, length);
}

void prover_judge(struct prover *prover, uint32_t slot, uint64_t nonce,
                  struct interop_verdict *verdict)
{
    const struct route *route = prover->route;
    const uint64_t frame =
        prover->foreign ? route->slots[slot].region.address : pool_frame(route->frames, slot);
    const struct interop_probe_io witness_io = memory_probe_io(&route->host);
    const struct interop_probe_io frame_io = {
        .struct_size = sizeof frame_io,
        .context = prover,
        .seed = seed_frame,
        .read = read_frame,
        .compare = compare_frame,
        .flush = flush_frame,
    };
    const struct interop_probe probe = {
        .struct_size = sizeof probe,
        .quick = prover->quick,
        .nonce = nonce,
        .format = route->format,
        .frame = {&frame_io, frame, prover->foreign ? 0 : POOL_GUARD_SIZE},
        .witness = {&witness_io, pool_frame(&prover->witness, 0), POOL_GUARD_SIZE},
        .context = prover,
        .transfer = route->hooks.transfer ? transfer : NULL,
        .readback = route->hooks.readback ? readback : NULL,
        .load = route->hooks.load ? load : NULL,
    };
    prover->slot = slot;
    prover->nonce = nonce;
    if (is_playout(prover))
        interop_probe_playout(&probe, verdict);
    else
        interop_probe_capture(&probe, verdict);
}

void prover_prove(struct prover *prover, uint32_t slot, struct interop_verdict *verdict)
{
    const uint64_t nonce = interop_pattern_nonce();
    prover_judge(prover, slot, nonce, verdict);
    if (verdict_passed(verdict))
        prover_judge(prover, slot, nonce ^ INTEROP_PATTERN_INVERSE, verdict);
}

void prover_prove_foreign(struct prover *prover, uint32_t slot, struct frame_pool *pool,
                          uint32_t index, struct interop_verdict *verdict)
{
    prover->foreign = pool;
    prover->foreign_index = index;
    prover_prove(prover, slot, verdict);
    prover->foreign = NULL;
}

void route_prove(struct route *route, bool quick, struct interop_verdict *verdict)
{
    struct prover prover;
    *verdict = (struct interop_verdict){.result = INTEROP_RESULT_NO_PROBE};
    if (!route->hooks.transfer)
        return;
    verdict->result = INTEROP_RESULT_SEED_FAILED;
    if (prover_open(&prover, route, quick, &verdict->error) != 0)
        return;
    for (uint32_t slot = 0; slot < route->frames->slot_count; slot++) {
        prover_prove(&prover, slot, verdict);
        if (!verdict_passed(verdict))
            break;
    }
    prover_close(&prover);
}
