/* SPDX-License-Identifier: MIT */
/* The CPU's conversions of noise against ffmpeg's zscale, with its bilinear filter. */
#include "base/text.h"
#include "pixels/fixture.h"
#include "video/conversion.h"

#include <interop/convert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Wider than a piece that the CPU does at once, and it ends inside a group of v210. */
#define WIDTH 1280
#define HEIGHT 12
#define SAMPLES (3UL * WIDTH * HEIGHT)

static const struct row {
    const char *pixels;
    const char *colorimetry;
    const char *options; /* ffmpeg's, for such frames */
    const char *planar;  /* what zscale works on */
    const char *matrix;
    const char *range;
} rows[] = {
    {"v210", "bt709", "-c:v v210", "yuv422p10le", "709", "limited"},
    {"v210", "bt2100-pq", "-c:v v210", "yuv422p10le", "2020_ncl", "limited"},
    {"uyvy", "bt601", "-pix_fmt uyvy422", "yuv422p", "170m", "limited"},
    {"yuyv", "srgb", "-pix_fmt yuyv422", "yuv422p", "170m", "full"},
    {"nv12", "bt709", "-pix_fmt nv12", "yuv420p", "709", "limited"},
    {"p010", "bt2020", "-pix_fmt p010le", "yuv420p10le", "2020_ncl", "limited"},
    {"yuv420p", "srgb", "-pix_fmt yuv420p", "yuv420p", "170m", "full"},
    {"yuv422p", "bt709", "-pix_fmt yuv422p", "yuv422p", "709", "limited"},
    {"yuv422p10le", "srgb", "-pix_fmt yuv422p10le", "yuv422p10le", "170m", "full"},
};

static void run_ffmpeg(const char *input, const char *output, const void *from, size_t from_size,
                       void *to, size_t to_size)
{
    char command[1024];
    const int fd = memfd_create("input", 0);
    ck_assert_int_eq(write(fd, from, from_size), (ssize_t)from_size);
    text_format(command, sizeof command,
                "ffmpeg -v error -nostdin %s -video_size %dx%d -i /dev/fd/%d -filter_threads 1 %s "
                "-f rawvideo -",
                input, WIDTH, HEIGHT, fd, output);
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): the command is the test's own */
    ck_assert_ptr_nonnull(pipe);
    ck_assert_msg(fread(to, 1, to_size, pipe) == to_size, "%s gave no frame", command);
    ck_assert_int_eq(pclose(pipe), 0);
    close(fd);
}

static struct interop_video video_in(const struct row *row)
{
    char format[INTEROP_VIDEO_TEXT_SIZE];
    text_format(format, sizeof format, "%dx%d:%s", WIDTH, HEIGHT, row->pixels);
    return video_of(format, row->colorimetry);
}

static struct interop_array planar(const struct interop_video *video, const float *samples)
{
    struct interop_array array;
    uint64_t size = 0;
    assert_ok(interop_array_init_rgb(&array, video,
                                     (struct interop_dtype){INTEROP_DTYPE_FLOAT, 32, 1},
                                     INTEROP_RGB_PLANAR, &size, &error));
    array.memory = fixture.host;
    array.address = pointer_address(samples);
    return array;
}

/* Where ffmpeg's planes, which are G, B and R, have a sample of ours. */
static size_t theirs(size_t index)
{
    return (index + SAMPLES / 3 * 2) % SAMPLES;
}

START_TEST(to_rgb_agrees)
{
    static float found[SAMPLES];
    static float expected[SAMPLES];
    char input[128];
    char output[256];
    const struct row *row = &rows[_i];
    fixture_open(MEMORY_COUNT - 1);
    const struct interop_video video = video_in(row);
    uint8_t *bytes = random_bytes(video.size);
    for (uint64_t i = 0; i < video.size; i += 2) {
        bytes[i] &= video.pixel_format == INTEROP_PIXEL_P010 ? 0xc0 : 0xff;
        bytes[i + 1] &= video.pixel_format == INTEROP_PIXEL_YUV422P10 ? 3 : 0xff;
    }
    text_format(input, sizeof input, "-f %s %s",
                video.pixel_format == INTEROP_PIXEL_V210 ? "v210" : "rawvideo", row->options);
    text_format(output, sizeof output,
                "-vf format=%s,zscale=f=bilinear:cin=left:min=%s:rin=%s:m=gbr:r=full,"
                "format=gbrpf32le",
                row->planar, row->matrix, row->range);
    run_ffmpeg(input, output, bytes, video.size, expected, sizeof expected);
    struct interop_frame *frame = host_frame(&video, bytes);
    const struct interop_array array = planar(&video, found);
    assert_ok(interop_frame_to_rgb(frame, &array, NULL, NULL, &error));
    for (size_t i = 0; i < SAMPLES; i++)
        if (!(fabsf(found[i] - interop_clip(expected[theirs(i)], 0, 1)) < 0.1F / 1023))
            ck_abort_msg("%s: sample %zu is %g, not %g", row->pixels, i, found[i],
                         expected[theirs(i)]);
    interop_frame_release(frame);
    free(bytes);
}
END_TEST

START_TEST(from_rgb_agrees)
{
    static float ours[SAMPLES];
    static float given[SAMPLES];
    char output[256];
    const struct row *row = &rows[_i];
    fixture_open(MEMORY_COUNT - 1);
    const struct interop_video video = video_in(row);
    uint8_t *found = calloc(1, video.size);
    uint8_t *expected = calloc(1, video.size);
    for (size_t i = 0; i < SAMPLES; i++)
        ours[i] = given[theirs(i)] = (float)random_below(10007) / 10006;
    text_format(output, sizeof output,
                "-vf zscale=f=bilinear:c=left:min=gbr:rin=full:m=%s:r=%s,format=%s,"
                "setrange=limited %s",
                row->matrix, row->range, row->planar, row->options);
    run_ffmpeg("-f rawvideo -pix_fmt gbrpf32le", output, given, sizeof given, expected, video.size);
    struct interop_frame *frame = host_frame(&video, found);
    const struct interop_array array = planar(&video, ours);
    assert_ok(interop_frame_from_rgb(frame, &array, NULL, NULL, &error));
    struct interop_picture picture;
    video_picture(&video, &picture);
    const uint32_t as = picture.encoding;
    const uint64_t count = as == INTEROP_ENCODING_V210 ? video.size / 4 * 3 : video.size / as;
    uint64_t different = 0;
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const float gap = interop_load_sample(as, found, i) - interop_load_sample(as, expected, i);
        different += gap != 0;
        if (fabsf(gap) > (video.pixel_format == INTEROP_PIXEL_P010 ? 64.0F : 1.0F))
            ck_abort_msg("%s: sample %ld is off by %g", row->pixels, i, gap);
    }
    ck_assert_uint_lt(different, count / 100);
    interop_frame_release(frame);
    free(expected);
    free(found);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("zscale");
    TCase *tests = fixture_case(suite, "zscale");
    tcase_add_loop_test(tests, to_rgb_agrees, 0, COUNT_OF(rows));
    tcase_add_loop_test(tests, from_rgb_agrees, 0, COUNT_OF(rows));
    return suite;
}
