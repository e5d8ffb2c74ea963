/* SPDX-License-Identifier: MIT */
/* The flags blank and frozen. */
#include "base/text.h"
#include "frame/picture.h"
#include "pixels/fixture.h"

#include <interop/convert.h>
#include <interop/io.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define BOTH (INTEROP_FRAME_BLANK | INTEROP_FRAME_FROZEN)

static uint32_t flags_of(struct picture_history *history, struct interop_frame *frame)
{
    assert_ok(picture_check(history, frame, &error));
    return frame->flags & BOTH;
}

static void flip(const struct interop_frame *frame, uint64_t offset)
{
    uint8_t *byte = download(frame->address + offset, 1);
    *byte ^= 0x40;
    assert_ok(interop_memory_write(fixture.memory, frame->address + offset, byte, 1, &error));
    free(byte);
}

/* Paints the frame from an array of three bytes, with these strides. */
static void paint(struct interop_frame *frame, const uint8_t *colours, int64_t pixel_stride)
{
    const struct interop_array array = {
        .struct_size = sizeof array,
        .dtype = {INTEROP_DTYPE_UINT, 8, 1},
        .memory = fixture.memory,
        .address = upload(colours, 64),
        .rank = 3,
        .shape = {frame->video.height, frame->video.width, 3},
        .strides = {0, pixel_stride, 1},
    };
    assert_ok(interop_frame_from_rgb(frame, &array, "bt709", INTEROP_NO_STREAM, &error));
}

START_TEST(one_colour_is_blank_and_one_byte_ends_it)
{
    static const char *const formats[] = {"50x7:v210", "51x7:uyvy",  "51x7:yuv420p",
                                          "50x6:p010", "51x7:rgb24", "50x7:bgra"};
    fixture_open(_i);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct interop_video video = video_of(formats[i], NULL);
        assert_ok(interop_video_set_stride(&video, 256, &error));
        const struct interop_plane *last = &video.planes[video.plane_count - 1];
        uint8_t *bytes = random_bytes(video.size);
        struct interop_frame *frame = frame_with(&video, bytes);
        struct picture_history history = {0};
        ck_assert_uint_eq(flags_of(&history, frame), 0);
        ck_assert_uint_eq(flags_of(&history, frame), INTEROP_FRAME_FROZEN);
        paint(frame, bytes, 1); /* every row is the same, as in colour bars */
        ck_assert_uint_eq(flags_of(&history, frame), 0);
        paint(frame, bytes, 0);
        ck_assert_uint_eq(flags_of(&history, frame), INTEROP_FRAME_BLANK);
        flip(frame, video.size - 1); /* padding */
        ck_assert_uint_eq(flags_of(&history, frame), BOTH);
        flip(frame, last->offset + (uint64_t)(last->rows - 1) * last->stride + 9);
        ck_assert_uint_eq(flags_of(&history, frame), 0);
        interop_frame_release(frame);
        free(bytes);
    }
}
END_TEST

START_TEST(a_source_flags_on_request_and_drops_nothing)
{
    static const char frames[] = "aaaaaaaaabcdabcdabcezzzz";
    static const uint32_t flags[] = {INTEROP_FRAME_BLANK,  BOTH, 0,
                                     INTEROP_FRAME_FROZEN, 0,    INTEROP_FRAME_BLANK};
    char name[32];
    char memory[96];
    fixture_open(_i);
    const int fd = memfd_create("frames", 0);
    ck_assert_int_eq(write(fd, frames, sizeof frames - 1), sizeof frames - 1);
    text_format(name, sizeof name, "file:/dev/fd/%d", fd);
    text_format(memory, sizeof memory, "memory=%s", interop_memory_id(fixture.memory));
    for (uint32_t asks = 0; asks < 2; asks++) {
        const struct interop_io_request request = {
            .struct_size = sizeof request,
            .settings =
                (const char *[]){"frame-size=4", memory, asks ? "check-picture" : NULL, NULL},
        };
        struct interop_source *source = NULL;
        struct interop_io_stats stats = {.struct_size = sizeof stats};
        assert_ok(interop_source_open(fixture.runtime, name, &request, &source, &error));
        for (size_t i = 0; i < COUNT_OF(flags); i++) {
            const struct interop_frame *frame = NULL;
            assert_ok(interop_source_read(source, UINT16_MAX, &frame, &error));
            ck_assert_uint_eq(frame->flags & BOTH, asks ? flags[i] : 0);
            interop_frame_release(frame);
        }
        assert_ok(interop_source_get_stats(source, &stats, &error));
        ck_assert_uint_eq(stats.blank, asks ? 3 : 0);
        ck_assert_uint_eq(stats.frozen, asks ? 2 : 0);
        interop_source_close(source);
    }
    close(fd);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("picture");
    TCase *tests = fixture_case(suite, "picture");
    tcase_add_loop_test(tests, one_colour_is_blank_and_one_byte_ends_it, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, a_source_flags_on_request_and_drops_nothing, 0, MEMORY_COUNT);
    return suite;
}
