/* SPDX-License-Identifier: MIT */
/* The registrar, judged by the core's decision tables. */
#include "cuda/rung.h"
#include "support/unit.h"

#include <errno.h>

#define RUNG_COUNT 3

static struct rung path(int index, uint64_t size)
{
    return (struct rung){.rung = (enum interop_rung)(INTEROP_RUNG_RDMA_PEER + index / 2),
                         .direction = index % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT,
                         .size = size};
}

static int32_t drop(void *context, struct interop_error *error)
{
    (void)context;
    (void)error;
    return 0;
}

static void prove(struct rung rung)
{
    MUST(rung_open(&rung));
    const struct interop_verdict verdict = rung_probe(&rung);
    ck_assert_msg(verdict.result == INTEROP_RESULT_DELIVERED, "%s %s of %llu bytes: %s: %s",
                  interop_rung_name(rung.rung), interop_direction_name(rung.direction),
                  (unsigned long long)rung.size, interop_result_name(verdict.result),
                  verdict.error.message);
    ck_assert_uint_eq(verdict.checked_bytes, rung.size);

    /* So it was the transfer that moved the frame. */
    rung.probe.transfer = drop;
    ck_assert_int_eq(rung_probe(&rung).result, INTEROP_RESULT_CONTENT_MISMATCH);
    rung_close(&rung);
}

START_TEST(every_rung_delivers)
{
    const uint64_t sizes[] = {17, 65537, 22118400, 35000001};
    for (int index = 0; index < 2 * RUNG_COUNT; index++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            struct rung rung = path(index, sizes[i]);
            rung.locked_witness = _i;
            rung.allocate_flags = _i ? INTEROP_ALLOCATE_SHAREABLE : 0;
            prove(rung);
        }
    }
}
END_TEST

START_TEST(readback_takes_any_part_of_the_frame)
{
    struct rung rung = path(2, 5000);
    uint8_t part[100];
    MUST(rung_open(&rung));
    interop_pattern_fill(rung.region.host, &(struct interop_span){0, 5000, 5000, 1}, 5);
    MUST(rig.registrar->transfer(rung.handle, rung.pin, &rig_error));
    MUST(rig.registrar->readback(rung.handle, 4900, part, sizeof part, &rig_error));
    ck_assert_mem_eq(part, (uint8_t *)rung.region.host + 4900, sizeof part);
    ck_assert_int_eq(rig.registrar->readback(rung.handle, 4901, part, sizeof part, NULL), -EINVAL);
    ck_assert_int_eq(rig.registrar->load(rung.handle, rung.witness, 5001, NULL), -EINVAL);
    rung_close(&rung);
}
END_TEST

START_TEST(what_it_cannot_do_is_refused)
{
    struct rung rung = path(0, 5000);
    void *pin = NULL;
    MUST(rung_open(&rung));
    struct interop_region region = rung.region;
    region.own_memory = NULL;
    ck_assert_int_eq(rig.registrar->pin(rung.handle, &region, &pin, NULL), -EOPNOTSUPP);
    region = rung.region;
    region.length--;
    ck_assert_int_eq(rig.registrar->pin(rung.handle, &region, &pin, NULL), -EINVAL);
    rung_close(&rung);

    const struct interop_open_request request = {.rung = INTEROP_RUNG_RDMA_DMABUF, .name = "0"};
    struct interop_open_reply reply = {.struct_size = sizeof reply};
    ck_assert_int_eq(rig.registrar->open(rig.plugin, &request, &reply, NULL), -EOPNOTSUPP);
}
END_TEST

static CUcontext current(void)
{
    CUcontext context = NULL;
    BARE(cuCtxGetCurrent(&context));
    return context;
}

/* A hook that left its context on the stack would bury the caller's for good. */
START_TEST(the_callers_context_survives)
{
    CUcontext primary = current();
    CUcontext own = NULL;
#if CUDA_VERSION >= 13000
    BARE(cuCtxCreate(&own, NULL, 0, 0));
#else
    BARE(cuCtxCreate(&own, 0, 0));
#endif
    rig_close();
    rig_open(NULL);
    for (int index = 0; index < 2 * RUNG_COUNT; index++) {
        struct rung rung = path(index, 3000000);
        rung.locked_witness = index % 2;
        prove(rung);
        ck_assert_ptr_eq(current(), own);
    }
    MUST(rig.queue->enter(rig.memory, &rig_error));
    MUST(rig.queue->enter(rig.memory, &rig_error));
    rig_finish(NULL);
    rig.queue->leave(rig.memory);
    ck_assert_ptr_eq(current(), primary);
    rig.queue->leave(rig.memory);
    ck_assert_ptr_eq(current(), own);
    BARE(cuCtxDestroy(own));
}
END_TEST

static bool primary_is_active(void)
{
    unsigned flags = 0;
    int active = 0;
    BARE(cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

START_TEST(the_context_lives_until_the_plugin_stops)
{
    bare_stop();
    prove(path(2, 5000));
    rig.ops->close(rig.memory);
    ck_assert(primary_is_active());
    ck_assert_ptr_null(current());
    interop_runtime_destroy(rig.runtime);
    ck_assert(!primary_is_active());
    rig_setup();
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(1);
    Suite *suite = suite_create("cuda rungs");
    TCase *tests = test_case(suite, "rungs");
    tcase_add_checked_fixture(tests, rig_setup, rig_teardown);
    tcase_add_loop_test(tests, every_rung_delivers, 0, 2);
    tcase_add_test(tests, readback_takes_any_part_of_the_frame);
    tcase_add_test(tests, what_it_cannot_do_is_refused);
    tcase_add_test(tests, the_callers_context_survives);
    tcase_add_test(tests, the_context_lives_until_the_plugin_stops);
    return suite;
}
