/* SPDX-License-Identifier: MIT */
/*
 * From a completion's write until the CPU sees the workload's first store. The baselines poll a
 * bare counter and judge nothing. Every graph runs the same workload, in turns, in one process.
 */
#include "base/clock.h"
#include "base/macros.h"
#include "bench/bench.h"
#include "roce/resident-graphs.h"
#include "roce/resident-nic.h"
#include "roce/resident_queue.h"

#include <interop/roce_resident.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 5U
#define SAMPLES 1000U
#define CHECKED_SAMPLES 40U
#define WARM_UP 5U
#define HD_UYVY 4147200U

struct subject {
    const char *name;
    bool is_ours, is_guarded, spins, has_crc;
    uint64_t checked_size; /* of a frame; 0: neither canaries nor a CRC */
    double microseconds[ROUNDS * SAMPLES];
    size_t count;
};

static struct subject subjects[] = {
    {.name = "WHILE { poll once; IF { work } }", .is_guarded = true},
    {.name = "floor, IF guard", .is_guarded = true, .spins = true},
    {.name = "resident, IF guard", .is_ours = true, .is_guarded = true},
    {.name = "floor, unguarded", .spins = true},
    {.name = "resident, unguarded", .is_ours = true},
    {.name = "unguarded, 1080p canaries", .is_ours = true, .checked_size = HD_UYVY},
    {.name = "unguarded, UHD canaries", .is_ours = true, .checked_size = 4 * HD_UYVY},
    {.name = "unguarded, 1080p CRC", .is_ours = true, .has_crc = true, .checked_size = HD_UYVY},
    {.name = "unguarded, UHD CRC", .is_ours = true, .has_crc = true, .checked_size = 4 * HD_UYVY},
};

static struct {
    _Alignas(128) uint64_t flag;
    _Alignas(128) uint64_t answer;
} * words;
static struct interop_error error;
static struct interop_runtime *runtime;
static CUcontext context;
static double slowest_stop_ms;

/* Frames come at no fixed phase of the loop. */
static uint64_t pause_and_start(uint64_t number)
{
    const uint64_t until = clock_now_ns() + 100000 + number * 7919 % 40000;
    while (clock_now_ns() < until)
        continue;
    return clock_now_ns();
}

static void await_answer(struct subject *subject, uint64_t number, uint64_t start)
{
    for (uint32_t spins = 1; SHARED_LOAD(words->answer) != number + 1; spins++) {
        if (spins % 1000000 == 0 && clock_now_ns() - start > NS_PER_SECOND) {
            fprintf(stderr, "%s: the workload did not run\n", subject->name);
            exit(EXIT_FAILURE);
        }
    }
    if (number >= WARM_UP)
        subject->microseconds[subject->count++] = (double)(clock_now_ns() - start) / 1e3;
}

static CUgraph add_conditional(CUgraph graph, CUgraphNode after, CUgraphConditionalNodeType type,
                               CUgraphConditionalHandle handle)
{
    CUgraphNode node = NULL;
    CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    parameters.conditional =
        (CUDA_CONDITIONAL_NODE_PARAMS){.handle = handle, .type = type, .size = 1, .ctx = context};
#if CUDA_VERSION >= 13000
    GRAPH(cuGraphAddNode(&node, graph, after ? &after : NULL, NULL, after != NULL, &parameters));
#else
    GRAPH(cuGraphAddNode(&node, graph, after ? &after : NULL, after != NULL, &parameters));
#endif
    return parameters.conditional.phGraph_out[0];
}

static CUgraphExec build_baseline(const struct subject *subject, CUdeviceptr slot)
{
    CUgraph root = NULL;
    CUgraphExec executable = NULL;
    CUgraphConditionalHandle loop = 0;
    CUgraphConditionalHandle guard = 0;
    CUdeviceptr flag = graph_address(&words->flag);
    CUdeviceptr answer = graph_address(&words->answer);
    int is_guarded = subject->is_guarded;
    int spins = subject->spins;
    GRAPH(cuGraphCreate(&root, 0));
    GRAPH(cuGraphConditionalHandleCreate(&loop, root, context, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUgraph body = add_conditional(root, NULL, CU_GRAPH_COND_TYPE_WHILE, loop);
    if (is_guarded)
        GRAPH(cuGraphConditionalHandleCreate(&guard, body, context, 0, 0));
    CUgraphNode poll = graph_add_kernel(
        body, NULL, "poll_flag", 1, (void *[]){&slot, &flag, &loop, &guard, &is_guarded, &spins});
    if (is_guarded)
        body = add_conditional(body, poll, CU_GRAPH_COND_TYPE_IF, guard);
    graph_add_kernel(body, is_guarded ? NULL : poll, "answer", 1, (void *[]){&slot, &answer});
    GRAPH(cuGraphInstantiate(&executable, root, 0));
    GRAPH(cuGraphDestroy(root));
    return executable;
}

static void time_baseline(struct subject *subject)
{
    CUdeviceptr slot = 0;
    BARE(cuMemAlloc(&slot, sizeof(struct interop_resident_slot)));
    BARE(cuMemsetD8(slot, 0, sizeof(struct interop_resident_slot)));
    CUgraphExec executable = build_baseline(subject, slot);
    GRAPH(cuGraphLaunch(executable, NULL));
    for (uint64_t number = 0; number < WARM_UP + SAMPLES; number++) {
        const uint64_t start = pause_and_start(number);
        SHARED_STORE(words->flag, number + 1);
        await_answer(subject, number, start);
    }
    SHARED_STORE(words->flag, UINT64_MAX);
    BARE(cuCtxSynchronize());
    GRAPH(cuGraphExecDestroy(executable));
    BARE(cuMemFree(slot));
}

static int build(void *unused, uint64_t slot, struct interop_roce_graphs *graphs,
                 struct interop_error *failure)
{
    (void)unused, (void)failure;
    graphs->workload = graph_of("answer", 1, slot, &words->answer);
    return 0;
}

static void time_frames(struct subject *subject, struct nic *nic)
{
    const uint64_t samples = subject->checked_size ? CHECKED_SAMPLES : SAMPLES;
    for (uint64_t number = 0; number < WARM_UP + samples; number++) {
        nic_land(nic, (struct nic_damage){.has_no_payload = !subject->checked_size});
        /* A NIC knows its receive entries before a frame ends. */
        (void)SHARED_LOAD(*nic->queue.receive_doorbell);
        const uint64_t start = pause_and_start(number);
        nic_complete(nic);
        await_answer(subject, number, start);
    }
}

static void time_ours(struct subject *subject)
{
    static struct nic nic;
    struct interop_roce_receiver *receiver = NULL;
    struct interop_roce_resident *resident = NULL;
    const struct interop_roce_receiver_request request = {
        .struct_size = sizeof request,
        .flags = INTEROP_ROCE_RESIDENT | (subject->checked_size ? 0 : INTEROP_ROCE_NO_CANARIES),
        .format.size = max_u64(subject->checked_size, HD_UYVY),
        .memory = "cuda:0",
        .address = "127.0.0.1",
        .pages = 4,
    };
    const struct interop_roce_resident_request wish = {
        .struct_size = sizeof wish,
        .flags = subject->is_guarded ? 0 : INTEROP_ROCE_UNGUARDED,
        .build = build,
    };
    bench_require(interop_roce_receiver_open(runtime, &request, &receiver, &error), &error);
    nic_attach(&nic, receiver, NIC_NATIVE);
    nic.has_crc = subject->has_crc;
    bench_require(interop_roce_resident_create(receiver, &wish, &resident, &error), &error);
    bench_require(interop_roce_resident_start(resident, &error), &error);
    time_frames(subject, &nic);
    const uint64_t start = clock_now_ns();
    bench_require(interop_roce_resident_stop(resident, &error), &error);
    const double stop_ms = (double)(clock_now_ns() - start) / 1e6;
    slowest_stop_ms = stop_ms > slowest_stop_ms ? stop_ms : slowest_stop_ms;
    interop_roce_resident_destroy(resident);
    nic_detach(&nic);
    interop_roce_receiver_close(receiver);
}

static double percentile(struct subject *subject, double fraction)
{
    return bench_percentile(subject->microseconds, subject->count, fraction);
}

int main(void)
{
    bare_require_gpus(1);
    context = bare_start();
    graphs_load();
    BARE(cuMemHostAlloc((void **)&words, sizeof *words, CU_MEMHOSTALLOC_DEVICEMAP));
    bench_require(interop_runtime_create(&runtime, &error), &error);
    const uint64_t last_round_by = clock_deadline(6000);
    for (size_t i = 0; i < ROUNDS * COUNT_OF(subjects); i++) {
        if (i % COUNT_OF(subjects) == 0 && clock_now_ns() > last_round_by)
            break;
        struct subject *subject = &subjects[i % COUNT_OF(subjects)];
        words->flag = words->answer = 0;
        (subject->is_ours ? time_ours : time_baseline)(subject);
    }
    bench_print_machine();
    for (struct subject *subject = subjects; subject < subjects + COUNT_OF(subjects); subject++) {
        bench_print_row(subject->name, percentile(subject, 0.5), "us", "poll once",
                        percentile(subjects, 0.5));
        bench_print_row("  p99", percentile(subject, 0.99), "us", "p50", percentile(subject, 0.5));
    }
    bench_print_row("slowest stop", slowest_stop_ms, "ms", NULL, 0);
    interop_runtime_destroy(runtime);
    return 0;
}
