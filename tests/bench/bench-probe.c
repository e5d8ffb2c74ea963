/* SPDX-License-Identifier: MIT */
/* The cost of proving: the pattern, one verdict on a GPU, and a whole run of interop-probe. */
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "bench/bench.h"
#include "survey/prover.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GPU "cuda:0"
#define ROUNDS 41
#define RUN_ROUNDS 5

static const struct interop_span whole = {.length = BENCH_UHD_V210_BYTES, .count = 1};

/* Each subject has frames of its own, so that none finds another's in the cache. */
static void *frame(const struct pool *pool, uint32_t slot)
{
    return address_pointer(pool_frame(pool, slot));
}

static void copy_frame(void *pool)
{
    memcpy(frame(pool, 0), frame(pool, 1), whole.length);
}

static void fill_frame(void *pool)
{
    interop_pattern_fill(frame(pool, 2), &whole, 1);
}

static void compare_frame(void *pool)
{
    struct interop_comparison comparison;
    interop_pattern_compare(frame(pool, 3), &whole, 1, &comparison);
    bench_require(comparison.bad_bytes != 0, NULL);
}

static void bench_pattern(struct interop_runtime *runtime)
{
    struct interop_error error;
    struct memory host;
    struct pool pool;
    memory_open_host(&host, runtime);
    bench_require(pool_create(&pool, &host, whole.length, 4, 0, &error), &error);
    for (uint32_t slot = 0; slot < pool.slot_count; slot++)
        interop_pattern_fill(frame(&pool, slot), &whole, 1);
    struct bench_subject subjects[] = {
        {copy_frame, &pool, 0}, {fill_frame, &pool, 0}, {compare_frame, &pool, 0}};
    bench_race(subjects, COUNT_OF(subjects), ROUNDS);
    const double gigabytes = (double)whole.length / 1e9;
    printf("The pattern, one UHD frame, one thread\n");
    for (size_t i = 1; i < COUNT_OF(subjects); i++)
        bench_print_row(i == 1 ? "fill" : "compare", gigabytes / subjects[i].median_seconds, "GB/s",
                        "memcpy", gigabytes / subjects[0].median_seconds);
    pool_destroy(&pool);
}

static void judge(void *prover)
{
    struct interop_verdict verdict;
    prover_judge(prover, 0, interop_pattern_nonce(), &verdict);
    bench_require(verdict.result != INTEROP_RESULT_DELIVERED, &verdict.error);
}

/* The two transfers that a verdict needs, with no pattern written or compared. */
static void transfer_bare(void *context)
{
    struct prover *prover = context;
    struct route *route = prover->route;
    struct interop_error error = {0};
    void *witness = frame(&prover->witness, 0);
    if (route->request.direction == INTEROP_CAPTURE)
        bench_require(route->hooks.load(route->handle, witness, whole.length, &error), &error);
    bench_require(route_transfer(route, 0, &error), &error);
    if (route->request.direction == INTEROP_PLAYOUT)
        bench_require(route->hooks.readback(route->handle, 0, witness, whole.length, &error),
                      &error);
}

static void bench_verdict(const struct memory *memory, enum interop_rung rung,
                          enum interop_direction direction)
{
    const struct route_request request = {
        .device = GPU,
        .memory = memory,
        .direction = direction,
        .rung = rung,
        .depth = 1,
        .format = {.size = whole.length},
    };
    struct interop_verdict failure;
    struct interop_error *error = &failure.error;
    struct route route;
    struct pool pool;
    struct prover prover;
    bench_require(route_open(&route, &request, &failure), error);
    bench_require(pool_create(&pool, memory, whole.length, 1, 0, error), error);
    bench_require(route_attach(&route, &pool, &failure), error);
    bench_require(prover_open(&prover, &route, false, error), error);
    struct bench_subject subjects[] = {{judge, &prover, 0}, {transfer_bare, &prover, 0}};
    bench_race(subjects, COUNT_OF(subjects), ROUNDS);
    char name[TEXT_LINE_SIZE];
    text_format(name, sizeof name, "%s %s %s", memory->id, interop_direction_name(direction),
                interop_rung_name(rung));
    bench_print_row(name, subjects[0].median_seconds * 1e3, "ms", "the bare transfers",
                    subjects[1].median_seconds * 1e3);
    prover_close(&prover);
    route_close(&route);
    pool_destroy(&pool);
}

static void bench_verdicts(struct interop_runtime *runtime)
{
    struct interop_error error;
    struct memory host;
    struct memory gpu;
    memory_open_host(&host, runtime);
    if (memory_open(&gpu, runtime, GPU, &error) != 0) {
        printf("Verdicts on a GPU: skipped: %s\n", error.message);
        return;
    }
    printf("One whole-frame UHD verdict, %s\n", gpu.identity.description);
    for (int rung = INTEROP_RUNG_RDMA_PEER; rung <= INTEROP_RUNG_STAGED; rung++) {
        for (int direction = INTEROP_PLAYOUT; direction <= INTEROP_CAPTURE; direction++) {
            if (rung != INTEROP_RUNG_RDMA_PEER)
                bench_verdict(&host, (enum interop_rung)rung, (enum interop_direction)direction);
            bench_verdict(&gpu, (enum interop_rung)rung, (enum interop_direction)direction);
        }
    }
    memory_close(&gpu);
}

/* The floor of a run: a process that starts the GPU, if there is one, and ends. */
static int start_gpu(struct interop_runtime *runtime)
{
    struct memory gpu;
    struct pool pool;
    if (memory_open(&gpu, runtime, GPU, NULL) != 0)
        return EXIT_SUCCESS;
    const int status = pool_create(&pool, &gpu, 1, 1, 0, NULL);
    pool_destroy(&pool);
    memory_close(&gpu);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void bench_whole_run(void)
{
    char probe[PATH_MAX];
    const char *prefix = getenv("INTEROP_PREFIX");
    text_format(probe, sizeof probe, "%s/%s/interop-probe",
                prefix ? prefix : getenv("INTEROP_BUILD_DIR"), prefix ? "bin" : "probes");
    const char *whole_run[] = {probe, NULL};
    const char *bare_start[] = {"/proc/self/exe", "--start-gpu", NULL};
    struct bench_subject subjects[] = {{bench_run_program, (void *)whole_run, 0},
                                       {bench_run_program, (void *)bare_start, 0}};
    bench_race(subjects, COUNT_OF(subjects), RUN_ROUNDS);
    printf("A whole run, with the devices of this machine\n");
    bench_print_row("interop-probe", subjects[0].median_seconds * 1e3, "ms",
                    "a process that only starts the GPU, if any", subjects[1].median_seconds * 1e3);
}

int main(int count, char **arguments)
{
    struct interop_runtime *runtime = NULL;
    struct interop_error error;
    int status = EXIT_SUCCESS;
    bench_require(interop_runtime_create(&runtime, &error), &error);
    if (count > 1 && strcmp(arguments[1], "--start-gpu") == 0) {
        status = start_gpu(runtime);
    } else {
        bench_print_machine();
        bench_pattern(runtime);
        /* Before this process has a context, which would keep the GPU warm. */
        bench_whole_run();
        bench_verdicts(runtime);
    }
    interop_runtime_destroy(runtime);
    return status;
}
