/* SPDX-License-Identifier: MIT */
/* Modes, counters and changes of signal, on the HDMI input and output of the lab's vivid. */
#include "base/macros.h"
#include "plugin/plugin.h"
#include "plugin/runtime.h"
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <interop/runtime.h>
#include <interop/video.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEPTH 3
#define PATIENCE_MS 20000
#define SIGNAL_MODE "DV Timings Signal Mode"

static struct interop_error error;
static struct interop_runtime *runtime;
static struct plugin *plugin;
static const struct interop_registrar_ops *hooks;
static struct interop_open_request request;
static struct interop_open_reply reply;
static struct interop_region regions[DEPTH];
static void *pins[DEPTH];

/* A menu takes the item that starts with `item`; any other control, `value`. */
static void set_control(const char *name, const char *item, int value)
{
    const int fd = open("/dev/video0", O_RDWR | O_CLOEXEC);
    struct v4l2_queryctrl found = {0};
    do {
        found.id |= V4L2_CTRL_FLAG_NEXT_CTRL;
        ck_assert_msg(ioctl(fd, VIDIOC_QUERYCTRL, &found) == 0, "no control '%s'", name);
    } while (strcmp((const char *)found.name, name) != 0);
    for (struct v4l2_querymenu menu = {.id = found.id}; item; menu.index++) {
        ck_assert_msg(ioctl(fd, VIDIOC_QUERYMENU, &menu) == 0, "no item '%s'", item);
        value = (int)menu.index;
        item = strncmp((const char *)menu.name, item, strlen(item)) == 0 ? NULL : item;
    }
    struct v4l2_control control = {found.id, value};
    ck_assert_int_eq(ioctl(fd, VIDIOC_S_CTRL, &control), 0);
    close(fd);
}

static void send_signal(const char *mode)
{
    set_control("DV Timings", mode, 0);
    set_control(SIGNAL_MODE, "Selected", 0);
}

static void set_up(void)
{
    set_control("HDMI 000-0 Is Connected To", "Test Pattern", 0);
    set_control(SIGNAL_MODE, "Current", 0);
    set_control("Percentage of Dropped Buffers", NULL, 0);
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(runtime_load_plugin(runtime, "v4l2", &plugin, &error));
    assert_ok(plugin_start(plugin, &error));
    hooks = &plugin->registrar;
}

static void tear_down(void)
{
    interop_runtime_destroy(runtime);
}

static void ask_for(enum interop_direction direction, const char *mode)
{
    request = (struct interop_open_request){
        .struct_size = sizeof request,
        .direction = direction,
        .rung = INTEROP_RUNG_PINNED_HOST,
        .depth = DEPTH,
        .timeout_ms = PATIENCE_MS,
        .name = direction == INTEROP_CAPTURE ? "video0" : "video1",
    };
    assert_ok(interop_video_parse(&request.video, mode, &error));
}

static int open_device(void)
{
    interop_video_to_format(&request.video, &request.format);
    reply = (struct interop_open_reply){
        .struct_size = sizeof reply, .format = request.format, .video = request.video};
    return hooks->open(plugin->state, &request, &reply, &error);
}

static const char *mode_given(void)
{
    static char text[INTEROP_VIDEO_TEXT_SIZE];
    struct interop_video video;
    interop_video_from_format(&video, &reply.format);
    video.rate = reply.video.rate;
    video.scan = reply.video.scan;
    video.bayer = reply.video.bayer;
    return interop_video_text(&video, text);
}

static void start_flow(void)
{
    assert_ok(open_device());
    for (size_t i = 0; i < DEPTH; i++) {
        regions[i] = (struct interop_region){.dmabuf_fd = -1, .length = reply.format.size};
        ck_assert_int_eq(posix_memalign(&regions[i].host, INTEROP_ALIGNMENT, reply.format.size), 0);
        assert_ok(hooks->pin(reply.handle, &regions[i], &pins[i], &error));
    }
    assert_ok(hooks->start(reply.handle, &error));
    for (size_t i = 0; i < DEPTH; i++)
        assert_ok(hooks->submit(reply.handle, pins[i], &error));
}

static void end_flow(void)
{
    hooks->stop(reply.handle);
    for (size_t i = DEPTH; i-- > 0;) {
        hooks->unpin(reply.handle, pins[i]);
        free(regions[i].host);
    }
    hooks->close(reply.handle);
}

/* The buffer goes straight back. */
static struct interop_completion next_frame(void)
{
    struct pollfd polled = {.fd = hooks->poll_fd(reply.handle), .events = POLLIN};
    struct interop_completion done = {.struct_size = sizeof done};
    int status = -EAGAIN;
    for (int wakes = 0; status == -EAGAIN; wakes++) {
        ck_assert_msg(wakes < 1000, "the descriptor is readable for nothing");
        ck_assert_int_eq(poll(&polled, 1, PATIENCE_MS), 1);
        status = hooks->complete(reply.handle, &done, &error);
    }
    assert_ok(status);
    ck_assert_int_eq(hooks->submit(reply.handle, done.pin, NULL), 0);
    return done;
}

/* Frames that were captured before a change may still come. */
static struct interop_completion first_with_status(int status)
{
    struct interop_completion done = next_frame();
    for (int i = 0; done.status != status; i++) {
        ck_assert_msg(i < DEPTH, "the status is %d, not %d", done.status, status);
        done = next_frame();
    }
    return done;
}

static const char *const modes[] = {
    "1280x720p50:yuv420p",       "1280x720p59.94:yuv422p",   "1280x720p60:rgba",
    "1920x1080p25:bgr24",        "1920x1080p29.97:gray8",    "720x576p50:gray16",
    "720x480p59.94:bayer_gbrg8", "1280x720p24:bayer_bggr16",
};

START_TEST(an_output_takes_the_mode_asked_for)
{
    ask_for(INTEROP_PLAYOUT, modes[_i]);
    assert_ok(open_device());
    ck_assert_str_eq(mode_given(), modes[_i]);
    ck_assert_mem_eq(&reply.format, &request.format, sizeof reply.format);
    ck_assert_str_eq(reply.note, "");
    hooks->close(reply.handle);
}
END_TEST

START_TEST(an_output_is_told_the_stride_and_the_colours)
{
    struct v4l2_format format = {.type = V4L2_BUF_TYPE_VIDEO_OUTPUT};
    ask_for(INTEROP_PLAYOUT, "720p50:uyvy");
    assert_ok(interop_video_set_stride(&request.video, 2816, &error));
    assert_ok(interop_video_set_colorimetry(&request.video, "bt2020", &error));
    assert_ok(open_device());
    const int fd = open("/dev/video1", O_RDWR | O_CLOEXEC);
    ck_assert_int_eq(ioctl(fd, VIDIOC_G_FMT, &format), 0);
    ck_assert_uint_eq(format.fmt.pix.colorspace, V4L2_COLORSPACE_BT2020);
    ck_assert_uint_eq(reply.format.stride, 2816);
    close(fd);
    hooks->close(reply.handle);
}
END_TEST

START_TEST(an_input_reports_its_signal_and_not_the_request)
{
    send_signal("1280x720p50");
    set_control("Colorspace", "Rec. 709", 0);
    ask_for(INTEROP_CAPTURE, "720p60:yuyv");
    assert_ok(open_device());
    ck_assert_str_eq(mode_given(), "1280x720p50:yuyv");
    ck_assert_pstr_eq(interop_video_colorimetry_name(&reply.video), "bt709");
    assert_contains(reply.note, "50 progressive frames");
    hooks->close(reply.handle);
}
END_TEST

START_TEST(frames_that_the_driver_drops_leave_gaps)
{
    uint64_t last = 0;
    set_control("Percentage of Dropped Buffers", NULL, 50);
    ask_for(INTEROP_CAPTURE, "640x480:yuyv");
    start_flow();
    ck_assert_uint_eq(next_frame().counter, 0);
    for (int i = 0; i < 30; i++) {
        const struct interop_completion done = next_frame();
        ck_assert(done.flags & INTEROP_COMPLETION_COUNTER);
        ck_assert_uint_gt(done.counter, last);
        last = done.counter;
    }
    ck_assert_uint_gt(last, 30);
    end_flow();
}
END_TEST

START_TEST(a_signal_goes_and_comes_back)
{
    send_signal("640x480p59");
    ask_for(INTEROP_CAPTURE, "640x480:yuyv");
    start_flow();
    const uint64_t before = first_with_status(0).counter;
    set_control(SIGNAL_MODE, _i ? "No Lock" : "No Signal", 0);
    (void)first_with_status(-ENOLINK);
    for (int i = 0; i < 2 * DEPTH; i++)
        ck_assert_int_eq(next_frame().status, -ENOLINK);
    assert_contains(error.message, "no signal");
    set_control(SIGNAL_MODE, "Selected", 0);
    ck_assert_uint_gt(first_with_status(0).counter, before);
    ck_assert_int_eq(next_frame().status, 0);
    end_flow();
    set_control(SIGNAL_MODE, _i ? "No Lock" : "No Signal", 0);
    ck_assert_int_eq(open_device(), -ENOLINK);
}
END_TEST

START_TEST(a_new_mode_ends_the_handle_and_the_same_request_gets_it)
{
    send_signal("640x480p59");
    ask_for(INTEROP_CAPTURE, "640x480:v210");
    start_flow();
    (void)first_with_status(0);
    send_signal("720x576p50");
    (void)first_with_status(-EREMCHG);
    assert_contains(error.message, "720x576p50");
    end_flow();
    start_flow();
    assert_contains(mode_given(), "720x576p50");
    ck_assert_int_eq(next_frame().status, 0);
    end_flow();
}
END_TEST

Suite *test_suite(void)
{
    if (!getenv("INTEROP_LAB_MACHINE")) {
        puts("SKIP: this drives /dev/video1, so it runs only in the lab");
        exit(EXIT_SKIP);
    }
    Suite *suite = suite_create("v4l2 signal");
    TCase *tests = test_case(suite, "signal");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, an_output_takes_the_mode_asked_for, 0, COUNT_OF(modes));
    tcase_add_test(tests, an_output_is_told_the_stride_and_the_colours);
    tcase_add_test(tests, an_input_reports_its_signal_and_not_the_request);
    tcase_add_test(tests, frames_that_the_driver_drops_leave_gaps);
    tcase_add_loop_test(tests, a_signal_goes_and_comes_back, 0, 2);
    tcase_add_test(tests, a_new_mode_ends_the_handle_and_the_same_request_gets_it);
    return suite;
}
