/* SPDX-License-Identifier: MIT */
#include "roce/resident-rig.h"

#include "base/macros.h"

#include <errno.h>

struct interop_error error;
struct interop_roce_receiver_request request;
struct interop_roce_resident_request wish;
struct interop_roce_receiver *receiver;
struct interop_roce_resident *resident;
struct nic nic;
struct tally *tally;

static struct interop_runtime *runtime;
static struct pool tally_pool;

static void tear_down(void);

static void set_up(void)
{
    /* Without forks, a test that failed has left its loop running. */
    if (runtime)
        tear_down();
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest", &error));
    request = (struct interop_roce_receiver_request){.struct_size = sizeof request,
                                                     .flags = INTEROP_ROCE_RESIDENT,
                                                     .format.size = FRAME_SIZE,
                                                     .memory = gpu_memory,
                                                     .address = "127.0.0.1",
                                                     .pages = 4};
    wish = (struct interop_roce_resident_request){.struct_size = sizeof wish};
    receiver = NULL;
    resident = NULL;
}

static void tear_down(void)
{
    interop_roce_resident_destroy(resident);
    if (nic.receiver)
        nic_detach(&nic);
    pool_destroy(&tally_pool);
    interop_roce_receiver_close(receiver);
    interop_runtime_destroy(runtime);
    runtime = NULL;
}

TCase *rig_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    return tests;
}

void rig_open(void)
{
    assert_ok(interop_roce_receiver_open(runtime, &request, &receiver, &error));
    assert_ok(pool_create(&tally_pool, &receiver->ring.host, sizeof *tally, 1, 0, &error));
    assert_ok(pool_lock(&tally_pool, &receiver->memory->memory, &error));
    tally = address_pointer(pool_frame(&tally_pool, 0));
    *tally = (struct tally){.frame_size = request.format.size};
}

void rig_create_and_start(void)
{
    assert_ok(interop_roce_resident_create(receiver, &wish, &resident, &error));
    assert_ok(interop_roce_resident_start(resident, &error));
}

void rig_start(int route)
{
    rig_open();
    nic_attach(&nic, receiver, (enum nic_route)route);
    rig_create_and_start();
}

struct interop_roce_sender *rig_sender(void)
{
    struct interop_roce_sender *sender = NULL;
    const struct interop_roce_sender_request sending = {.struct_size = sizeof sending,
                                                        .layout = request.layout,
                                                        .endpoint = receiver->endpoint,
                                                        .frame_size = request.format.size,
                                                        .address = "127.0.0.1"};
    assert_ok(interop_roce_sender_open(runtime, &sending, &sender, &error));
    return sender;
}

void rig_send(struct interop_roce_sender *sender, uint64_t number)
{
    static _Alignas(8) uint8_t bytes[FRAME_SIZE];
    interop_pattern_fill(bytes, &(struct interop_span){0, FRAME_SIZE, FRAME_SIZE, 1}, number + 1);
    if (interop_roce_sender_send(sender, NULL, pointer_address(bytes), &error) != 0)
        ck_abort_msg("%s", error.message);
}

struct interop_roce_stats rig_stats(void)
{
    struct interop_roce_stats stats = {.struct_size = sizeof stats};
    if (interop_roce_receiver_get_stats(receiver, &stats, &error) != 0)
        ck_abort_msg("%s", error.message);
    return stats;
}

void rig_assert_counts(uint64_t delivered, uint64_t incomplete, uint64_t overwritten,
                       uint64_t dropped)
{
    const uint64_t frames = delivered + incomplete + overwritten + dropped;
    struct interop_roce_stats stats;
    WAIT_UNTIL((stats = rig_stats(), stats.frames - stats.waiting >= frames));
    ck_assert_uint_eq(stats.delivered, delivered);
    ck_assert_uint_eq(stats.incomplete, incomplete);
    ck_assert_uint_eq(stats.overwritten, overwritten);
    ck_assert_uint_eq(stats.dropped, dropped);
    ck_assert_uint_eq(stats.frames, frames);
}

uint64_t rig_bad_bytes(const struct interop_frame *frame, uint64_t number)
{
    const struct interop_span all = {request.picture_offset, frame->format.size, 0, 1};
    struct interop_comparison found;
    assert_ok(interop_memory_compare(frame->memory, frame->address - all.offset, &all, number + 1,
                                     &found, &error));
    return found.bad_bytes;
}

const struct interop_frame *rig_acquire(uint64_t number)
{
    const struct interop_frame *frame = NULL;
    assert_ok(interop_roce_resident_acquire(resident, PATIENCE_MS, &frame, &error));
    const uint64_t bad_bytes = rig_bad_bytes(frame, number);
    ck_assert_msg(bad_bytes == 0, "expected frame %d, and got %d with %d other bytes", (int)number,
                  (int)frame->sequence, (int)bad_bytes);
    return frame;
}

void rig_pass(uint64_t number)
{
    assert_ok(interop_roce_resident_release(resident, rig_acquire(number), &error));
}

void send_damaged(struct nic_damage damage)
{
    nic_land(&nic, damage);
    if (!damage.loses_end)
        nic_complete(&nic);
}

void pass_next(void)
{
    nic_send(&nic, 1);
    rig_pass(nic.number - 1);
}

void assert_nothing_is_ready(uint64_t frames)
{
    const struct interop_frame *frame = NULL;
    struct interop_roce_stats stats;
    ck_assert_int_eq(interop_roce_resident_acquire(resident, 0, &frame, &error), -ETIMEDOUT);
    WAIT_UNTIL((stats = rig_stats()).frames == frames && stats.waiting == 0);
    ck_assert_int_eq(interop_roce_resident_acquire(resident, 0, &frame, &error), -ETIMEDOUT);
}
