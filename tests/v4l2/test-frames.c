/* SPDX-License-Identifier: MIT */
/* Layouts and driver replies that vivid never produces. */
#include "base/macros.h"
#include "support/unit.h"
#include "v4l2/flow.h"
#include "v4l2/video.h"

#include <errno.h>

#define UNNAMED v4l2_fourcc('A', 'B', 'C', 'D')

static struct v4l2_format format_of(uint32_t fourcc, uint32_t stride, uint32_t size,
                                    uint32_t second_size)
{
    return (struct v4l2_format){
        .type = V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE,
        .fmt.pix_mp = {.width = 16,
                       .height = 4,
                       .pixelformat = fourcc,
                       .num_planes = second_size ? 2 : 1,
                       .plane_fmt = {{.sizeimage = size, .bytesperline = stride},
                                     {.sizeimage = second_size, .bytesperline = stride}}},
    };
}

/* All are 16 x 4. No rows: a frame cannot express it. */
static const struct {
    uint32_t fourcc, stride, least_stride, size, second_size;
    uint32_t rows, row_bytes;
} layouts[] = {
    {V4L2_PIX_FMT_YUYV, 64, 64, 4096, 0, 4, 32},
    {V4L2_PIX_FMT_YUYV, 64, 64, 224, 0, 4, 32},
    {V4L2_PIX_FMT_YUYV, 64, 64, 223, 0, 0, 0},
    {V4L2_PIX_FMT_YUYV, 31, 31, 4096, 0, 0, 0},
    {V4L2_PIX_FMT_SRGGB10P, 32, 32, 128, 0, 4, 20},
    {V4L2_PIX_FMT_NV12, 16, 16, 96, 0, 6, 16},
    {V4L2_PIX_FMT_NV12M, 32, 32, 128, 64, 6, 16},
    {V4L2_PIX_FMT_NV12M, 32, 32, 160, 64, 0, 0},
    {V4L2_PIX_FMT_NV16M, 32, 32, 128, 128, 0, 0},
    {V4L2_PIX_FMT_MJPEG, 0, 0, 4096, 0, 0, 0},
    {UNNAMED, 128, 40, 512, 0, 4, 32},
    {UNNAMED, 16, 16, 128, 0, 8, 16},
    {UNNAMED, 16, 16, 80, 0, 4, 16},
};

START_TEST(the_payload_is_what_the_device_writes)
{
    struct layout layout;
    const struct v4l2_format format = format_of(layouts[_i].fourcc, layouts[_i].stride,
                                                layouts[_i].size, layouts[_i].second_size);
    ck_assert_int_eq(layout_init(&layout, &format, layouts[_i].least_stride), layouts[_i].rows > 0);
    if (!layouts[_i].rows)
        return;
    ck_assert_uint_eq(layout.frame.rows, layouts[_i].rows);
    ck_assert_uint_eq(layout.frame.row_bytes, layouts[_i].row_bytes);
    ck_assert_uint_eq(layout.frame.stride, layouts[_i].stride);
    ck_assert_uint_eq(layout.frame.size, layouts[_i].size + layouts[_i].second_size);
}
END_TEST

START_TEST(three_planes_are_named_only_if_they_are_unpadded)
{
    struct layout layout;
    struct v4l2_format format = format_of(V4L2_PIX_FMT_YUV420, 16, 96, 0);
    ck_assert(layout_init(&layout, &format, 16));
    ck_assert_uint_eq(layout.frame.pixel_format, INTEROP_PIXEL_YUV420P);
    ck_assert_uint_eq(layout.frame.rows, 0);
    ck_assert_uint_eq(layout.plane_payload[0], 96);
    format = format_of(V4L2_PIX_FMT_YUV420, 32, 192, 0);
    ck_assert(layout_init(&layout, &format, 16));
    ck_assert_uint_eq(layout.frame.pixel_format, INTEROP_PIXEL_NONE);
}
END_TEST

START_TEST(a_measured_period_gives_the_standard_rate)
{
    static const uint32_t rates[][3] = {
        {16666667, 60, 1},       {16668000, 60, 1}, {16683333, 60000, 1001},
        {16682000, 60000, 1001}, {40000000, 25, 1}, {41708333, 24000, 1001},
        {16700000, 59880, 1000},
    };
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        ck_assert_uint_eq(rate_of_period(rates[i][0]).numerator, rates[i][1]);
        ck_assert_uint_eq(rate_of_period(rates[i][0]).denominator, rates[i][2]);
    }
}
END_TEST

START_TEST(the_counter_outlasts_a_sequence_that_wraps_stands_still_or_goes_back)
{
    static const uint32_t steps[][2] = {
        {UINT32_MAX - 1, 0}, {UINT32_MAX, 1}, {2, 4}, {2, 5}, {0, 6}, {10, 16}};
    struct frame_count count = {0};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        ck_assert_uint_eq(frame_count_add(&count, steps[i][0]), steps[i][1]);
}
END_TEST

START_TEST(rows_cross_between_strides_and_planes)
{
    const uint32_t stride = 16 + 8 * (uint32_t)_i;
    const struct v4l2_format format = format_of(V4L2_PIX_FMT_NV12M, 24, 96, 48);
    uint8_t frame[6 * 32];
    uint8_t back[6 * 32] = {0};
    uint8_t luma[96];
    uint8_t chroma[48];
    void *const planes[] = {luma, chroma};
    struct layout layout;
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = (uint8_t)(i + 1);
    ck_assert(layout_init(&layout, &format, 24));
    layout_write(&layout, planes, stride, frame, 6 * stride);
    ck_assert_mem_eq(luma + 3 * 24, frame + 3 * stride, 16);
    ck_assert_mem_eq(chroma + 24, frame + 5 * stride, 16);
    layout_read(&layout, planes, stride, 5, back + 5, 6 * stride - 5);
    layout_read(&layout, planes, stride, 0, back, 5);
    for (uint32_t row = 0; row < 6; row++)
        ck_assert_mem_eq(back + row * stride, frame + row * stride, 16);
}
END_TEST

static const struct reply {
    uint32_t flags, bytesused, data_offset;
    const char *fault;
} replies[] = {
    {0, 256, 0, NULL},
    {0, 224, 0, NULL},
    {0, 223, 0, "less than a whole frame"},
    {0, 0, 0, "less than a whole frame"},
    {0, 256, 8, "header"},
    {V4L2_BUF_FLAG_ERROR, 256, 0, "damaged"},
};

static const struct reply *next_reply;

int __wrap_ioctl(int fd, unsigned long request, struct v4l2_buffer *buffer);

/* A signal interrupts every other call. */
int __wrap_ioctl(int fd, unsigned long request, struct v4l2_buffer *buffer)
{
    static unsigned calls;
    (void)fd;
    ck_assert_uint_eq(request, VIDIOC_DQBUF);
    errno = EINTR;
    if (calls++ % 2 == 0)
        return -1;
    buffer->flags = next_reply->flags;
    buffer->m.planes[0].bytesused = next_reply->bytesused;
    buffer->m.planes[0].data_offset = next_reply->data_offset;
    return 0;
}

START_TEST(a_damaged_or_short_frame_is_a_fault)
{
    const struct v4l2_format format = format_of(V4L2_PIX_FMT_YUYV, 64, 256, 0);
    struct queue queue = {.port.type = format.type, .count = 1};
    ck_assert(layout_init(&queue.port.layout, &format, 64));
    next_reply = &replies[_i];
    ck_assert_int_eq(queue_reap(&queue, NULL), 0);
    if (next_reply->fault)
        assert_contains(queue.returned->fault ? queue.returned->fault : "", next_reply->fault);
    else
        ck_assert_ptr_null(queue.returned->fault);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("v4l2 frames");
    TCase *tests = test_case(suite, "frames");
    tcase_add_loop_test(tests, the_payload_is_what_the_device_writes, 0, COUNT_OF(layouts));
    tcase_add_test(tests, three_planes_are_named_only_if_they_are_unpadded);
    tcase_add_test(tests, a_measured_period_gives_the_standard_rate);
    tcase_add_test(tests, the_counter_outlasts_a_sequence_that_wraps_stands_still_or_goes_back);
    tcase_add_loop_test(tests, rows_cross_between_strides_and_planes, 0, 3);
    tcase_add_loop_test(tests, a_damaged_or_short_frame_is_a_fault, 0, COUNT_OF(replies));
    return suite;
}
