/* SPDX-License-Identifier: MIT */
/* The cards that have a queue, on a clock that the test sets. */
#include "sim/fixture.h"
#include "video/crc32.h"
#include "video/side_data.h"
#include "video/test_card.h"

#include <interop/video.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PERIOD_NS UINT64_C(20000000)
#define START_NS UINT64_C(1000000000)
#define GOOD_FRAMES 99
#define MODE "48x8p50:uyvy"
#define FRAME_BYTES 768

static uint8_t pixels[1280 * 720 * 2];
static struct interop_region region;
static struct interop_open_reply reply;
static struct interop_side_data side_data;
static void *pin;
static uint32_t open_flags = INTEROP_OPEN_CHECKSUM;

static int32_t write_region(const struct interop_region *target, uint64_t offset,
                            const void *source, uint64_t length, struct interop_error *failure)
{
    (void)target;
    (void)failure;
    memcpy(pixels + offset, source, length);
    return 0;
}

static int open_card(const char *card, uint32_t direction, const char *mode, uint32_t stride)
{
    struct interop_open_request request = {
        .struct_size = sizeof request,
        .direction = direction,
        .rung = direction == INTEROP_CAPTURE ? INTEROP_RUNG_RDMA_PEER : INTEROP_RUNG_PINNED_HOST,
        .name = card,
        .flags = open_flags,
    };
    assert_ok(interop_video_parse(&request.video, mode, &error));
    if (stride)
        assert_ok(interop_video_set_stride(&request.video, stride, &error));
    interop_video_to_format(&request.video, &request.format);
    reply = (struct interop_open_reply){
        .struct_size = sizeof reply, .format = request.format, .video = request.video};
    const int status = sim->registrar->open(instance, &request, &reply, &error);
    region = (struct interop_region){
        .dmabuf_fd = -1, .length = reply.format.size, .host = pixels, .write = write_region};
    if (status == 0)
        assert_ok(sim->registrar->pin(reply.handle, &region, &pin, &error));
    return status;
}

static void start_card(const char *card, uint32_t direction, const char *mode, uint32_t stride)
{
    sim_time_ns = START_NS;
    assert_ok(sim_start(card));
    assert_ok(open_card(card, direction, mode, stride));
    assert_ok(sim->registrar->start(reply.handle, &error));
}

static void close_card(void)
{
    sim->registrar->stop(reply.handle);
    sim->registrar->unpin(reply.handle, pin);
    sim->registrar->close(reply.handle);
}

static void finish(void)
{
    close_card();
    sim->stop(instance);
    side_data_close(&side_data);
}

/* Lets time pass, a millisecond at a time, until the oldest frame completes. */
static struct interop_completion await_frame(void)
{
    struct interop_completion done = {.struct_size = sizeof done, .side_data = &side_data};
    side_data_clear(&side_data);
    for (int i = 0; sim->registrar->complete(reply.handle, &done, &error) == -EAGAIN; i++) {
        ck_assert_int_lt(i, 1000);
        sim_time_ns += 1000000;
    }
    return done;
}

static struct interop_completion next_frame(void)
{
    assert_ok(sim->registrar->submit(reply.handle, pin, &error));
    return await_frame();
}

static uint32_t crc_of_pixels(void)
{
    return crc32_of_video(NULL, pixels, &reply.video);
}

static void pass_good_frames(void)
{
    for (int i = 0; i < GOOD_FRAMES; i++) {
        const struct interop_completion done = next_frame();
        ck_assert_int_eq(done.status, 0);
        ck_assert(done.flags & INTEROP_COMPLETION_CRC);
        ck_assert_uint_eq(done.crc, crc_of_pixels());
    }
}

/* A file in memory, which the option names. */
static FILE *option_file(size_t index, const char *key)
{
    static char paths[2][32];
    const int fd = memfd_create(key, MFD_CLOEXEC);
    snprintf(paths[index], sizeof paths[index], "/proc/self/fd/%d", fd);
    sim_options[2 * index] = key;
    sim_options[2 * index + 1] = paths[index];
    return fdopen(fd, "w+");
}

START_TEST(sdi_captures_the_test_card_at_its_rate_with_all_that_belongs_to_it)
{
    uint8_t expected[FRAME_BYTES];
    struct interop_side_item item;
    start_card("sdi", INTEROP_CAPTURE, MODE, 0);
    for (uint64_t number = 0; number < 52; number++) {
        const struct interop_completion done = next_frame();
        test_card_draw(expected, &reply.video, number);
        ck_assert_mem_eq(pixels, expected, FRAME_BYTES);
        ck_assert_uint_eq(done.counter, number);
        ck_assert_uint_eq(done.timestamp_ns, START_NS + (number + 1) * PERIOD_NS);
        ck_assert_uint_eq(sim_time_ns, done.timestamp_ns);
        ck_assert_uint_eq(done.timecode.hours, 10);
        ck_assert_uint_eq(done.timecode.seconds * 50U + done.timecode.frames, number);
        assert_ok(side_data_check(&side_data, &error));
        assert_ok(side_data_get(&side_data, 1, &item));
        ck_assert_uint_eq(((const uint8_t *)item.data)[sizeof(struct interop_ancillary)], number);
    }
    finish();
}
END_TEST

START_TEST(the_tone_runs_on_from_frame_to_frame_at_a_fractional_rate)
{
    uint64_t samples = 0;
    struct interop_side_item item;
    start_card("sdi", INTEROP_CAPTURE, "48x8p59.94:uyvy", 0);
    for (int frame = 0; frame < 5; frame++) {
        assert_ok(sim->registrar->submit(reply.handle, pin, &error));
    }
    for (int frame = 0; frame < 5; frame++) {
        (void)await_frame();
        assert_ok(side_data_get(&side_data, 0, &item));
        const struct interop_audio *audio = item.data;
        const int32_t *values = (const int32_t *)(audio + 1);
        for (size_t i = 0; i < audio->samples; i++, samples++)
            if (samples % 12 == 0)
                ck_assert_int_eq(values[2 * i] / (INT32_MAX / 10 - 256),
                                 ((const int[]){0, 1, 0, -1})[samples / 12 % 4]);
    }
    ck_assert_uint_eq(samples, 4004);
    finish();
}
END_TEST

START_TEST(frames_that_find_no_buffer_are_dropped_and_counted)
{
    start_card("sdi", INTEROP_CAPTURE, MODE, 0);
    assert_ok(sim->registrar->submit(reply.handle, pin, &error));
    assert_ok(sim->registrar->submit(reply.handle, pin, &error));
    sim_time_ns += 10 * PERIOD_NS + 1;
    ck_assert_uint_eq(await_frame().counter, 0);
    ck_assert_uint_eq(await_frame().counter, 1);
    ck_assert_uint_eq(next_frame().counter, 10);
    finish();
}
END_TEST

static const char *const late_cards[] = {"late-hole",  "late-swap", "late-shift", "late-flip",
                                         "late-stale", "late-ones", "sdi-drop"};

START_TEST(the_checksum_is_of_what_the_card_holds_and_not_of_what_arrived)
{
    start_card(late_cards[_i], INTEROP_CAPTURE, "48x8p50:yuv420p", 64);
    pass_good_frames();
    memset(pixels, 0, reply.format.size);
    const struct interop_completion done = next_frame();
    ck_assert_int_eq(done.status, 0);
    ck_assert_uint_ne(done.crc, crc_of_pixels());
    assert_ok(sim->registrar->read_frame(reply.handle, 0, pixels, reply.format.size, &error));
    ck_assert_uint_eq(done.crc, crc_of_pixels());
    finish();
}
END_TEST

START_TEST(dropout_has_no_signal_for_thirty_periods_which_are_no_frames)
{
    start_card("dropout", INTEROP_CAPTURE, MODE, 0);
    pass_good_frames();
    for (int i = 0; i < 30; i++)
        ck_assert_int_eq(next_frame().status, -ENOLINK);
    const struct interop_completion done = next_frame();
    ck_assert_int_eq(done.status, 0);
    ck_assert_uint_eq(done.counter, GOOD_FRAMES);
    finish();
}
END_TEST

START_TEST(an_input_does_not_open_during_a_dropout)
{
    start_card("dropout", INTEROP_CAPTURE, MODE, 0);
    pass_good_frames();
    close_card();
    sim_time_ns += 30 * PERIOD_NS;
    ck_assert_int_eq(open_card("dropout", INTEROP_CAPTURE, MODE, 0), -ENOLINK);
    sim_time_ns++;
    assert_ok(open_card("dropout", INTEROP_CAPTURE, MODE, 0));
    finish();
}
END_TEST

START_TEST(mode_change_fails_the_old_handle_and_opens_in_the_new_mode)
{
    char text[INTEROP_VIDEO_TEXT_SIZE];
    start_card("mode-change", INTEROP_CAPTURE, MODE, 0);
    pass_good_frames();
    ck_assert_int_eq(next_frame().status, -EREMCHG);
    assert_contains(error.message, "1280x720");
    close_card();
    assert_ok(open_card("mode-change", INTEROP_CAPTURE, MODE, 0));
    ck_assert_str_eq(interop_video_text(&reply.video, text), "1280x720p50:uyvy");
    ck_assert_uint_eq(reply.format.size, sizeof pixels);
    assert_ok(sim->registrar->start(reply.handle, &error));
    const struct interop_completion done = next_frame();
    ck_assert_int_eq(done.status, 0);
    ck_assert_uint_eq(done.crc, crc_of_pixels());
    finish();
}
END_TEST

START_TEST(playout_waits_for_the_presentation_time_and_logs_it)
{
    char line[256];
    FILE *log = option_file(0, "sink-log");
    sim_options[2] = "ppm";
    sim_options[3] = "-20000";
    start_card("sdi", INTEROP_PLAYOUT, "48x8p50:uyvy", 0);
    const struct interop_submission late = {.struct_size = sizeof late,
                                            .pin = pin,
                                            .sequence = 7,
                                            .presentation_ns = START_NS + 48 * PERIOD_NS};
    assert_ok(sim->registrar->submit_frame(reply.handle, &late, &error));
    const struct interop_completion done = await_frame();
    ck_assert_uint_eq(done.counter, 47);
    ck_assert_uint_eq((done.timestamp_ns - START_NS) / 1000, 48 * 1000000 / 49);
    ck_assert_ptr_nonnull(fgets(line, sizeof line, log));
    assert_contains(line, "{\"sequence\":7,\"presentation_ns\":1960000000,\"shown_ns\":19795918");
    finish();
    fclose(log);
}
END_TEST

START_TEST(a_source_file_is_captured_in_a_loop_into_padded_rows)
{
    FILE *file = option_file(0, "source");
    for (int row = 0; row < 3 * 8; row++)
        for (int i = 0; i < 96; i++)
            fputc(row, file);
    fflush(file);
    start_card(_i ? "sdi" : "queued", INTEROP_CAPTURE, MODE, 128);
    for (int frame = 0; frame < 7; frame++) {
        ck_assert_int_eq(next_frame().status, 0);
        for (int row = 0; row < 8; row++)
            ck_assert_int_eq(pixels[row * 128 + 95], frame % 3 * 8 + row);
    }
    close_card();
    ck_assert_int_eq(open_card(_i ? "sdi" : "queued", INTEROP_CAPTURE, "48x7:uyvy", 0), -EINVAL);
    assert_contains(error.message, "no whole frames");
    sim->stop(instance);
    side_data_close(&side_data);
    fclose(file);
}
END_TEST

START_TEST(the_sink_file_gets_what_is_played_from_the_first_flow_on_but_no_standby)
{
    uint8_t found[3 * FRAME_BYTES];
    FILE *file = option_file(0, "sink");
    assert_ok(sim_start("queued"));
    assert_ok(open_card("queued", INTEROP_PLAYOUT, MODE, 128));
    assert_ok(sim->registrar->transfer(reply.handle, pin, &error));
    assert_ok(sim->registrar->start(reply.handle, &error));
    memset(pixels, 1, reply.format.size);
    ck_assert_int_eq(next_frame().status, 0);
    sim->registrar->stop(reply.handle);
    memset(pixels, 2, reply.format.size);
    assert_ok(sim->registrar->transfer(reply.handle, pin, &error));
    close_card();
    open_flags = INTEROP_OPEN_STANDBY;
    assert_ok(open_card("queued", INTEROP_PLAYOUT, MODE, 128));
    assert_ok(sim->registrar->transfer(reply.handle, pin, &error));
    ck_assert_uint_eq(fread(found, 1, sizeof found, file), 2 * (size_t)FRAME_BYTES);
    for (int i = 0; i < 2 * FRAME_BYTES; i++)
        ck_assert_int_eq(found[i], 1 + i / FRAME_BYTES);
    finish();
    fclose(file);
}
END_TEST

static const char *const bad_options[][2] = {
    {"source", "/no/such/file"}, {"source", "/"}, {"ppm", "fast"}, {"ppm", "100001"}};

START_TEST(a_bad_option_is_refused_by_name)
{
    memcpy(sim_options, bad_options[_i], sizeof bad_options[_i]);
    ck_assert_int_eq(sim_start("sdi"), -EINVAL);
    assert_contains(error.message, bad_options[_i][0]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sim flow");
    TCase *tests = test_case(suite, "queue");
    tcase_add_test(tests, sdi_captures_the_test_card_at_its_rate_with_all_that_belongs_to_it);
    tcase_add_test(tests, the_tone_runs_on_from_frame_to_frame_at_a_fractional_rate);
    tcase_add_test(tests, frames_that_find_no_buffer_are_dropped_and_counted);
    tcase_add_loop_test(tests, the_checksum_is_of_what_the_card_holds_and_not_of_what_arrived, 0,
                        COUNT_OF(late_cards));
    tcase_add_test(tests, dropout_has_no_signal_for_thirty_periods_which_are_no_frames);
    tcase_add_test(tests, an_input_does_not_open_during_a_dropout);
    tcase_add_test(tests, mode_change_fails_the_old_handle_and_opens_in_the_new_mode);
    tcase_add_test(tests, playout_waits_for_the_presentation_time_and_logs_it);
    tcase_add_loop_test(tests, a_source_file_is_captured_in_a_loop_into_padded_rows, 0, 2);
    tcase_add_test(tests, the_sink_file_gets_what_is_played_from_the_first_flow_on_but_no_standby);
    tcase_add_loop_test(tests, a_bad_option_is_refused_by_name, 0, COUNT_OF(bad_options));
    return suite;
}
