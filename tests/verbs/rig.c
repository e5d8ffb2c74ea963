/* SPDX-License-Identifier: MIT */
#include "verbs/rig.h"

#include "base/clock.h"

#include <poll.h>

#define PATIENCE_MS 30000

struct interop_runtime *runtime;
struct interop_error error;

static void set_up(void)
{
    device_set_up();
    assert_ok(interop_runtime_create(&runtime, &error));
    interop_runtime_set_timeout(runtime, PATIENCE_MS);
}

static void tear_down(void)
{
    interop_runtime_destroy(runtime);
    device_tear_down();
}

TCase *rig_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    return tests;
}

void set_option(const char *assignment)
{
    assert_ok(interop_runtime_set_option(runtime, assignment, &error));
}

static int attach(struct side *side, const char *memory, enum interop_rung rung,
                  enum interop_direction direction, uint64_t size, uint32_t depth)
{
    *side = (struct side){0};
    const struct route_request request = {.device = "verbs:" DEVICE_NAME,
                                          .memory = &side->memory,
                                          .direction = direction,
                                          .rung = rung,
                                          .depth = depth,
                                          .format.size = size};
    assert_ok(memory_open(&side->memory, runtime, memory, &error));
    assert_ok(
        pool_create(&side->pool, &side->memory, size, depth, route_allocate_flags(rung), &error));
    const int status = route_open(&side->route, &request, &side->verdict);
    return status ? status : route_attach(&side->route, &side->pool, &side->verdict);
}

void side_close(struct side *side)
{
    route_close(&side->route);
    pool_destroy(&side->pool);
    memory_close(&side->memory);
}

enum interop_result side_probe(struct side *side, const char *memory, enum interop_rung rung,
                               enum interop_direction direction, uint64_t size)
{
    if (attach(side, memory, rung, direction, size, 2) == 0)
        route_prove(&side->route, false, &side->verdict);
    side_close(side);
    return side->verdict.result;
}

enum interop_result probe_host(struct side *side, enum interop_direction direction, uint64_t size)
{
    return side_probe(side, "host", INTEROP_RUNG_PINNED_HOST, direction, size);
}

void side_open(struct side *side, enum interop_direction direction, uint64_t size)
{
    const int status = attach(side, "host", INTEROP_RUNG_PINNED_HOST, direction, size, DEPTH);
    ck_assert_msg(status == 0, "%s", side->verdict.error.message);
}

void side_start(struct side *side, enum interop_direction direction, uint64_t size)
{
    side_open(side, direction, size);
    assert_ok(side->route.hooks.start(side->route.handle, &error));
}

void side_fill(const struct side *side, uint32_t slot, uint64_t nonce)
{
    const struct interop_span all = {.length = side->pool.frame_size, .count = 1};
    assert_ok(memory_fill(&side->memory, pool_frame(&side->pool, slot), &all, nonce, &error));
}

bool side_holds(const struct side *side, uint32_t slot, uint64_t nonce)
{
    const struct interop_span all = {.length = side->pool.frame_size, .count = 1};
    const uint64_t frame = pool_frame(&side->pool, slot);
    struct interop_comparison found;
    assert_ok(memory_compare(&side->memory, frame, &all, nonce, &found, &error));
    return found.bad_bytes == 0;
}

int side_submit(struct side *side, uint32_t slot)
{
    return side->route.hooks.submit(side->route.handle, side->route.slots[slot].pin, &error);
}

int side_complete(struct side *side, uint32_t slot)
{
    struct interop_completion completion = {.struct_size = sizeof completion};
    const int status = side->route.hooks.complete(side->route.handle, &completion, &error);
    if (status != 0)
        return status;
    ck_assert_ptr_eq(completion.pin, side->route.slots[slot].pin);
    return completion.status;
}

int side_await(struct side *side, uint32_t slot)
{
    struct pollfd ready = {.fd = side->route.hooks.poll_fd(side->route.handle), .events = POLLIN};
    const uint64_t deadline_ns = clock_now_ns() + PATIENCE_MS * NS_PER_MS;
    int status = -EAGAIN;
    while (status == -EAGAIN && clock_now_ns() < deadline_ns) {
        ck_assert_int_eq(poll(&ready, 1, PATIENCE_MS), 1);
        status = side_complete(side, slot);
    }
    return status;
}
