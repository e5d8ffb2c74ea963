/* SPDX-License-Identifier: MIT */
#include "survey/trial.h"

#include "base/clock.h"
#include "base/macros.h"
#include "survey/prover.h"

#include <errno.h>
#include <string.h>

#define MOST_RATE_TRANSFERS 5
#define RATE_BUDGET_NS (10 * NS_PER_MS)

/* The best of a few transfers, since other work on the machine only ever slows one down. */
static void measure_rate(struct route *route, struct trial_outcome *outcome)
{
    uint64_t best_ns = UINT64_MAX;
    uint64_t spent_ns = 0;
    for (int i = 0; i < MOST_RATE_TRANSFERS && spent_ns < RATE_BUDGET_NS; i++) {
        struct interop_error error;
        stage_enter(&route->request.observer, STAGE_RATE);
        const uint64_t start = clock_now_ns();
        if (route_transfer(route, 0, &error) != 0) {
            outcome->verdict =
                (struct interop_verdict){.result = INTEROP_RESULT_TRANSFER_FAILED, .error = error};
            return;
        }
        const uint64_t took_ns = max_u64(clock_now_ns() - start, 1);
        best_ns = min_u64(best_ns, took_ns);
        spent_ns += took_ns;
    }
    outcome->bytes_per_second = (double)route->format.size * NS_PER_SECOND / (double)best_ns;
}

void trial_run(struct interop_runtime *runtime, const struct trial *trial,
               const struct stage_observer *observer, struct trial_outcome *outcome)
{
    struct interop_verdict *verdict = &outcome->verdict;
    struct memory memory;
    struct route route;
    struct pool frames;
    const struct route_request request = {
        .device = trial->device,
        .memory = &memory,
        .direction = trial->direction,
        .rung = trial->rung,
        .depth = 1,
        .format = trial->format,
        .observer = *observer,
        .video = trial->video,
    };
    *outcome = (struct trial_outcome){.format = trial->format};

    stage_enter(observer, STAGE_OPEN_MEMORY);
    verdict->result = INTEROP_RESULT_UNAVAILABLE;
    if (memory_open(&memory, runtime, trial->memory, &verdict->error) != 0)
        return;
    if (route_open(&route, &request, verdict) != 0)
        goto close_memory;
    outcome->format = route.format;
    outcome->moves_frames = route.hooks.transfer || route.hooks.submit;
    memcpy(outcome->note, route.note, sizeof outcome->note);

    stage_enter(observer, STAGE_ALLOCATE);
    if (pool_create(&frames, &memory, route.format.size, 1, route_allocate_flags(trial->rung),
                    &verdict->error) != 0) {
        const bool unsupported = verdict->error.code == -EOPNOTSUPP;
        verdict->result = unsupported ? INTEROP_RESULT_UNSUPPORTED : INTEROP_RESULT_SEED_FAILED;
        goto close_route;
    }
    if (route_attach(&route, &frames, verdict) != 0)
        goto destroy_frames;
    route_prove(&route, trial->quick, verdict);
    if (trial->measure_rate && verdict_passed(verdict) &&
        !(route.device.identity.flags & INTEROP_PACED))
        measure_rate(&route, outcome);

    route_detach(&route);
destroy_frames:
    pool_destroy(&frames);
close_route:
    route_close(&route);
close_memory:
    memory_close(&memory);
}
