/* SPDX-License-Identifier: MIT */
/* What a survey cannot see of the simulated cards: their option, and their flow of frames. */
#include "sim/fixture.h"

#include <unistd.h>

#define FRAME_BYTES 512
#define GOOD_FRAMES 99

static struct interop_region region;
static void *handle;
static void *pin;

static int32_t write_region(const struct interop_region *target, uint64_t offset,
                            const void *source, uint64_t length, struct interop_error *failure)
{
    return sim->memory->write(gpu, target->address + offset, source, length, failure);
}

static int open_capture(const char *card, enum interop_rung rung)
{
    const struct interop_open_request request = {.struct_size = sizeof request,
                                                 .direction = INTEROP_CAPTURE,
                                                 .rung = rung,
                                                 .name = card,
                                                 .format.size = FRAME_BYTES,
                                                 .video.size = FRAME_BYTES};
    struct interop_open_reply reply = {
        .struct_size = sizeof reply, .format = request.format, .video = request.video};
    const int status = sim->registrar->open(instance, &request, &reply, &error);
    handle = reply.handle;
    return status;
}

static void connect_card(const char *card)
{
    region = (struct interop_region){.struct_size = sizeof region,
                                     .dmabuf_fd = -1,
                                     .address = address,
                                     .length = FRAME_BYTES,
                                     .write = write_region};
    assert_ok(open_capture(card, INTEROP_RUNG_RDMA_PEER));
    assert_ok(sim->registrar->pin(handle, &region, &pin, &error));
}

static void disconnect_card(void)
{
    sim->registrar->unpin(handle, pin);
    sim->registrar->close(handle);
}

static void assert_flow(uint64_t from, uint64_t count)
{
    assert_ok(sim->registrar->start(handle, &error));
    for (uint64_t number = from; number < from + count; number++) {
        assert_ok(sim->registrar->transfer(handle, pin, &error));
        ck_assert_uint_eq(gpu_bad_bytes(FRAME_BYTES, number), 0);
    }
}

static bool delivers_what_is_loaded(void)
{
    static const uint8_t loaded[FRAME_BYTES] = "loaded";
    uint8_t found[FRAME_BYTES];
    assert_ok(sim->registrar->load(handle, loaded, FRAME_BYTES, &error));
    assert_ok(sim->registrar->transfer(handle, pin, &error));
    assert_ok(sim->memory->read(gpu, address, found, FRAME_BYTES, &error));
    return memcmp(found, loaded, FRAME_BYTES) == 0;
}

START_TEST(nothing_is_listed_without_the_option)
{
    struct interop_device_info device = {.struct_size = sizeof device};
    struct interop_memory_info memory = {.struct_size = sizeof memory};
    assert_ok(sim_start(NULL));
    ck_assert_int_eq(sim->registrar->list(instance, 0, &device, &error), -ENOENT);
    ck_assert_int_eq(sim->memory->list(instance, 0, &memory, &error), -ENOENT);
    sim->stop(instance);
}
END_TEST

START_TEST(names_are_read_as_people_type_them)
{
    struct interop_device_info device = {.struct_size = sizeof device};
    assert_ok(sim_start("Drop, ON-AIR,,drop,"));
    assert_ok(sim->registrar->list(instance, 0, &device, &error));
    ck_assert_str_eq(device.identity.name, "drop");
    ck_assert_uint_eq(device.identity.flags, INTEROP_SIMULATED | INTEROP_HAS_STANDBY);
    assert_ok(sim->registrar->list(instance, 1, &device, &error));
    ck_assert_str_eq(device.identity.name, "on-air");
    ck_assert_uint_eq(device.identity.flags,
                      INTEROP_SIMULATED | INTEROP_HAS_STANDBY | INTEROP_ON_AIR);
    ck_assert_int_eq(sim->registrar->list(instance, 2, &device, &error), -ENOENT);
    sim->stop(instance);
}
END_TEST

START_TEST(an_unknown_name_lists_the_valid_ones)
{
    ck_assert_int_eq(sim_start("honest,dro"), -EINVAL);
    assert_contains(error.message, "'dro'");
    assert_contains(error.message, "honest, no-readback");
    assert_contains(error.message, "no-signal");
}
END_TEST

START_TEST(frames_are_numbered_across_handles_and_probes_take_no_number)
{
    gpu_set_up("honest");
    for (uint64_t from = 0; from < 6; from += 3) {
        connect_card("honest");
        assert_flow(from, 3);
        sim->registrar->stop(handle);
        ck_assert(delivers_what_is_loaded());
        disconnect_card();
    }
    gpu_tear_down();
}
END_TEST

START_TEST(late_drop_loses_the_hundredth_frame_and_every_later_probe)
{
    gpu_set_up("late-drop");
    connect_card("late-drop");
    ck_assert(delivers_what_is_loaded());
    assert_flow(0, GOOD_FRAMES);
    assert_ok(sim->registrar->transfer(handle, pin, &error));
    ck_assert_uint_eq(gpu_bad_bytes(FRAME_BYTES, GOOD_FRAMES - 1), 0);
    sim->registrar->stop(handle);
    disconnect_card();
    connect_card("late-drop");
    ck_assert(!delivers_what_is_loaded());
    disconnect_card();
    gpu_tear_down();
}
END_TEST

START_TEST(glitch_works_again_after_half_a_second)
{
    sim_time_ns = 1;
    gpu_set_up("glitch");
    connect_card("glitch");
    assert_flow(0, GOOD_FRAMES);
    assert_ok(sim->registrar->transfer(handle, pin, &error));
    ck_assert_uint_eq(gpu_bad_bytes(FRAME_BYTES, GOOD_FRAMES - 1), 0);
    sim->registrar->stop(handle);
    sim_time_ns += 499999999;
    ck_assert(!delivers_what_is_loaded());
    sim_time_ns++;
    ck_assert(delivers_what_is_loaded());
    disconnect_card();
    gpu_tear_down();
}
END_TEST

START_TEST(vanish_is_gone_from_the_hundredth_frame)
{
    gpu_set_up("vanish");
    connect_card("vanish");
    assert_flow(0, GOOD_FRAMES);
    ck_assert_int_eq(sim->registrar->transfer(handle, pin, &error), -ENODEV);
    sim->registrar->stop(handle);
    disconnect_card();
    ck_assert_int_eq(open_capture("vanish", INTEROP_RUNG_STAGED), -ENODEV);
    gpu_tear_down();
}
END_TEST

START_TEST(a_dmabuf_that_cannot_be_mapped_is_unsupported)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    gpu_set_up("honest");
    region = (struct interop_region){.dmabuf_fd = ends[0], .length = FRAME_BYTES};
    assert_ok(open_capture("honest", INTEROP_RUNG_RDMA_DMABUF));
    ck_assert_int_eq(sim->registrar->pin(handle, &region, &pin, &error), -EOPNOTSUPP);
    sim->registrar->close(handle);
    gpu_tear_down();
    close(ends[0]);
    close(ends[1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sim registrar");
    TCase *tests = test_case(suite, "table");
    tcase_add_test(tests, nothing_is_listed_without_the_option);
    tcase_add_test(tests, names_are_read_as_people_type_them);
    tcase_add_test(tests, an_unknown_name_lists_the_valid_ones);
    tcase_add_test(tests, frames_are_numbered_across_handles_and_probes_take_no_number);
    tcase_add_test(tests, late_drop_loses_the_hundredth_frame_and_every_later_probe);
    tcase_add_test(tests, glitch_works_again_after_half_a_second);
    tcase_add_test(tests, vanish_is_gone_from_the_hundredth_frame);
    tcase_add_test(tests, a_dmabuf_that_cannot_be_mapped_is_unsupported);
    return suite;
}
