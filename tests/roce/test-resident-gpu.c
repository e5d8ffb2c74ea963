/* SPDX-License-Identifier: MIT */
/* The resident loop's tests on a real GPU, and what only that can show. */
#include "roce/resident-graphs.h"
#include "roce/resident-rig.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

const char *const gpu_memory = "cuda:0";
const uint64_t gpu_marathon_frames = 100000;

int gpu_build(void *context, uint64_t slot, struct interop_roce_graphs *graphs,
              struct interop_error *failure)
{
    (void)context, (void)failure;
    bare_start();
    graphs_load();
    graphs->workload = graph_of("check_frame", 1024, slot, tally);
    graphs->epilogue = graph_of("count_verdict", 1, slot, tally);
    return 0;
}

static void do_nothing(void *context)
{
    (void)context;
}

static int build_with_host_node(void *context, uint64_t slot, struct interop_roce_graphs *graphs,
                                struct interop_error *failure)
{
    CUgraphNode node = NULL;
    gpu_build(context, slot, graphs, failure);
    GRAPH(cuGraphAddHostNode(&node, graphs->workload, NULL, 0,
                             &(CUDA_HOST_NODE_PARAMS){.fn = do_nothing}));
    return 0;
}

START_TEST(a_workload_that_needs_the_cpu_is_refused)
{
    wish.build = build_with_host_node;
    rig_open();
    ck_assert_int_lt(interop_roce_resident_create(receiver, &wish, &resident, &error), 0);
    assert_contains(error.message, "may hold only");
}
END_TEST

static CUdeviceptr spare;
static _Alignas(4096) char host_page[4096];

static void copy(void)
{
    BARE(cuMemcpyHtoD(spare, host_page, sizeof host_page));
}

static void allocate(void)
{
    BARE(cuMemAlloc(&spare, (size_t)64 << 20));
}

static void lock_host(void)
{
    BARE(cuMemHostRegister(host_page, sizeof host_page, 0));
}

static void free_memory(void)
{
    BARE(cuMemFree(spare));
}

static void synchronise(void)
{
    BARE(cuCtxSynchronize());
}

static const struct {
    const char *name;
    void (*call)(void);
    enum {
        RETURNS,
        WAITS,
        EITHER
    } expected;
} calls[] = {
    {"a copy on the default stream", copy, RETURNS},
    {"an allocation", allocate, EITHER},
    {"locking host memory", lock_host, EITHER},
    {"loading a module", graphs_load, EITHER},
    {"a free", free_memory, WAITS},
    {"synchronising the context", synchronise, WAITS},
};

/* The idle timeout is the way out for a call that waits. */
START_TEST(what_blocks_beside_the_loop)
{
    wish.idle_timeout_ms = 400;
    bare_start();
    allocate();
    rig_start(NIC_NATIVE);
    calls[_i].call();
    const int status = interop_roce_resident_wait(resident, 0, &error);
    printf("%s %s\n", calls[_i].name,
           status == -ETIMEDOUT ? "returns" : "waits for the loop's end");
    fflush(stdout);
    if (calls[_i].expected != EITHER)
        ck_assert_int_eq(status, calls[_i].expected == WAITS ? -ETIME : -ETIMEDOUT);
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(1);
    /* Starting CUDA for each test would take minutes. Without forks, one context serves them all.
     */
    setenv("CK_FORK", "no", 0);
    const char *forks = getenv("CK_FORK");
    if (forks && strcmp(forks, "no") == 0)
        bare_start();
    Suite *suite = suite_create("resident on a GPU");
    add_queue_tests(suite);
    add_checksum_tests(suite);
    add_forecast_tests(suite);
    add_life_tests(suite);
    TCase *tests = rig_case(suite, "cuda");
    tcase_add_test(tests, a_workload_that_needs_the_cpu_is_refused);
    tcase_add_loop_test(tests, what_blocks_beside_the_loop, 0, sizeof calls / sizeof *calls);
    return suite;
}
