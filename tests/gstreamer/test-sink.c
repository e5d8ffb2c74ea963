/* SPDX-License-Identifier: MIT */
/* interopsink, with the library as its subscriber. */
#include "gstreamer/rig.h"

#include <errno.h>

#define PUBLISHER "interopsink sync=false location=" SHARE
#define SMALL_CAPS "video/x-raw,format=UYVY,width=64,height=32,framerate=50/1"
#define SMALL_BYTES 4096

struct rig {
    GstHarness *harness;
    GstBufferPool *pool;
    struct interop_source *source;
};

static GstBufferPool *proposed_pool(GstHarness *harness, bool takes_strides)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->srcpad);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
    GstBufferPool *pool = NULL;
    ck_assert(gst_pad_peer_query(harness->srcpad, query));
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
    GstStructure *config = gst_buffer_pool_get_config(pool);
    if (takes_strides)
        gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    ck_assert(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
    return pool;
}

static struct rig start(const char *caps, bool takes_strides)
{
    struct rig rig = {.harness = harness_new(PUBLISHER)};
    gst_harness_set_src_caps_str(rig.harness, caps);
    rig.pool = proposed_pool(rig.harness, takes_strides);
    rig.source = subscribe();
    return rig;
}

static void stop(struct rig *rig)
{
    interop_source_close(rig->source);
    gst_harness_teardown(rig->harness);
    gst_buffer_pool_set_active(rig->pool, FALSE);
    gst_object_unref(rig->pool);
}

/* From the pool if there is one. */
static GstBuffer *painted_buffer(GstBufferPool *pool, gsize size, uint8_t value)
{
    GstBuffer *buffer = pool ? NULL : gst_buffer_new_allocate(NULL, size, NULL);
    if (pool)
        ck_assert_int_eq(gst_buffer_pool_acquire_buffer(pool, &buffer, NULL), GST_FLOW_OK);
    gst_buffer_memset(buffer, 0, value, gst_buffer_get_size(buffer));
    return buffer;
}

static const struct interop_frame *pass(struct rig *rig, GstBuffer *buffer)
{
    ck_assert_int_eq(gst_harness_push(rig->harness, buffer), GST_FLOW_OK);
    return receive_frame(rig->source);
}

static uint8_t last_byte(const struct interop_frame *frame)
{
    return ((const uint8_t *)frame->host)[frame->video.size - 1];
}

START_TEST(a_buffer_of_the_pool_is_not_copied_and_any_other_is)
{
    struct rig rig = start(SMALL_CAPS, false);
    for (uint8_t i = 0; i < 24; i++) {
        GstBuffer *buffer = painted_buffer(i < 20 ? rig.pool : NULL, SMALL_BYTES, i);
        GST_BUFFER_PTS(buffer) = i * 20 * GST_MSECOND;
        const struct interop_frame *frame = pass(&rig, buffer);
        ck_assert_uint_eq(last_byte(frame), i);
        ck_assert_uint_eq(frame->sequence, i);
        ck_assert_uint_eq(frame->presentation_ns, i * 20 * GST_MSECOND);
        interop_frame_release(frame);
    }
    ck_assert_uint_eq(stat_of(rig.harness->element, "copies"), 4);
    stop(&rig);
}
END_TEST

static const struct {
    const char *caps;
    const char *video;
    const char *colorimetry;
    GstVideoBufferFlags flags;
} videos[] = {
    {"video/x-raw,format=I422_10LE,width=64,height=32,framerate=60000/1001,"
     "interlace-mode=progressive,colorimetry=bt2100-pq",
     "64x32p59.94:yuv422p10le", "bt2100-pq", 0},
    {SMALL_CAPS ",interlace-mode=interleaved,field-order=bottom-field-first,colorimetry=bt601",
     "64x32ib100:uyvy", "bt601", 0},
    {SMALL_CAPS ",interlace-mode=mixed", "64x32it100:uyvy", NULL,
     GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF},
    {"video/x-bayer,format=bggr,width=66,height=32,framerate=0/1", "66x32:bayer_bggr8", NULL, 0},
};

START_TEST(the_frames_say_what_the_caps_say)
{
    struct interop_error error;
    struct interop_video expected;
    struct rig rig = start(videos[_i].caps, false);
    GstBuffer *buffer = painted_buffer(rig.pool, 0, 3);
    GST_BUFFER_FLAG_SET(buffer, videos[_i].flags);
    const struct interop_frame *frame = pass(&rig, buffer);
    assert_ok(interop_video_parse(&expected, videos[_i].video, &error));
    ck_assert(interop_video_same_picture(&frame->video, &expected));
    ck_assert_uint_eq(frame->video.bayer, expected.bayer);
    ck_assert_uint_eq(frame->video.scan, expected.scan);
    ck_assert_mem_eq(&frame->video.rate, &expected.rate, sizeof expected.rate);
    ck_assert_pstr_eq(interop_video_colorimetry_name(&frame->video), videos[_i].colorimetry);
    ck_assert_uint_eq(last_byte(frame), 3);
    interop_frame_release(frame);
    stop(&rig);
}
END_TEST

START_TEST(an_element_that_knows_no_strides_gets_gstreamers_own)
{
    const bool takes_strides = _i;
    const gsize stride = takes_strides ? 66 : 68;
    struct rig rig =
        start("video/x-raw,format=NV12,width=66,height=4,framerate=0/1", takes_strides);
    GstBuffer *buffer = painted_buffer(rig.pool, 0, 0);
    ck_assert_uint_eq(gst_buffer_get_size(buffer), 6 * stride);
    gst_buffer_memset(buffer, 5 * stride + 65, 9, 1);
    const struct interop_frame *frame = pass(&rig, buffer);
    ck_assert_uint_eq(last_byte(frame), 9);
    ck_assert_uint_eq(stat_of(rig.harness->element, "copies"), !takes_strides);
    interop_frame_release(frame);
    stop(&rig);
}
END_TEST

START_TEST(timecode_and_captions_go_with_the_frame)
{
    static const uint8_t two_fields[] = {0x80, 1, 2, 0x00, 3, 4};
    struct interop_side_item item;
    char text[INTEROP_TIMECODE_TEXT_SIZE];
    struct rig rig = start(SMALL_CAPS, false);
    GstBuffer *buffer = painted_buffer(_i ? rig.pool : NULL, SMALL_BYTES, 0);
    gst_buffer_add_video_time_code_meta_full(buffer, 50, 1, NULL, 0, 1, 2, 3, 49, 0);
    gst_buffer_add_video_caption_meta(buffer, GST_VIDEO_CAPTION_TYPE_CEA608_S334_1A, two_fields, 6);
    gst_buffer_add_video_caption_meta(buffer, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, two_fields, 6);
    const struct interop_frame *frame = pass(&rig, buffer);
    ck_assert_str_eq(interop_timecode_text(&frame->timecode, text), "01:02:03:49");
    for (uint32_t i = 0; i < 2; i++) {
        ck_assert_int_eq(interop_frame_get_side_data(frame, i, &item), 0);
        const struct interop_ancillary *packet = item.data;
        ck_assert(packet->did == 0x61 && packet->sdid == 2 && packet->count == 3);
        ck_assert_mem_eq(packet + 1, two_fields + 3 * i, 3);
    }
    ck_assert_int_eq(interop_frame_get_side_data(frame, 2, &item), -ENOENT);
    gst_message_unref(await_message(rig.harness->element, GST_MESSAGE_WARNING));
    interop_frame_release(frame);
    stop(&rig);
}
END_TEST

START_TEST(a_frame_that_went_out_is_never_written_again)
{
    struct rig rig = start(SMALL_CAPS, false);
    GstBuffer *buffer = painted_buffer(rig.pool, 0, 1);
    const struct interop_frame *first = pass(&rig, gst_buffer_ref(buffer));
    const struct interop_frame *again = pass(&rig, gst_buffer_ref(buffer));
    gst_buffer_memset(buffer, 0, 2, SMALL_BYTES);
    const struct interop_frame *changed = pass(&rig, buffer);
    ck_assert(last_byte(first) == 1 && last_byte(again) == 1 && last_byte(changed) == 2);
    ck_assert(first->sequence == 0 && again->sequence == 1 && changed->sequence == 2);
    interop_frame_release(first);
    interop_frame_release(again);
    interop_frame_release(changed);
    stop(&rig);
}
END_TEST

START_TEST(an_element_that_collects_buffers_is_not_starved)
{
    GstBuffer *held[12];
    struct rig rig = start(SMALL_CAPS, false);
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++)
        held[i] = painted_buffer(rig.pool, 0, (uint8_t)i);
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++) {
        const struct interop_frame *frame = pass(&rig, held[i]);
        ck_assert_uint_eq(last_byte(frame), i);
        interop_frame_release(frame);
    }
    stop(&rig);
}
END_TEST

START_TEST(new_caps_change_the_mode)
{
    struct rig rig = start(SMALL_CAPS, false);
    interop_frame_release(pass(&rig, painted_buffer(rig.pool, 0, 1)));
    gst_harness_set_src_caps_str(rig.harness,
                                 "video/x-raw,format=RGBA,width=128,height=64,framerate=25/1");
    g_autoptr(GstBufferPool) pool = proposed_pool(rig.harness, false);
    const struct interop_frame *frame = pass(&rig, painted_buffer(pool, 0, 2));
    ck_assert(frame->video.width == 128 && frame->video.rate.numerator == 25);
    ck_assert_uint_eq(last_byte(frame), 2);
    ck_assert_uint_eq(stat_of(rig.harness->element, "copies"), 0);
    interop_frame_release(frame);
    gst_buffer_pool_set_active(pool, FALSE);
    stop(&rig);
}
END_TEST

START_TEST(a_short_buffer_is_an_error_that_reaches_the_subscriber)
{
    struct interop_error error;
    const struct interop_frame *frame = NULL;
    struct rig rig = start(SMALL_CAPS, false);
    ck_assert_int_eq(gst_harness_push(rig.harness, painted_buffer(NULL, SMALL_BYTES - 1, 0)),
                     GST_FLOW_NOT_NEGOTIATED);
    await_error(rig.harness->element, GST_STREAM_ERROR, "4095 bytes is no whole frame of 64x32");
    gst_element_set_state(rig.harness->element, GST_STATE_READY);
    ck_assert_int_eq(interop_source_read(rig.source, DEADLINE_MS, &frame, &error), -EREMOTEIO);
    assert_contains(error.message, "no whole frame");
    stop(&rig);
}
END_TEST

static const struct {
    const char *caps;
    const char *message;
} refused[] = {
    {SMALL_CAPS ",interlace-mode=alternate", "a frame holds both fields"},
    {"video/x-raw,format=v210,width=63,height=32,framerate=0/1", "v210 needs an even width"},
    {"video/x-raw,format=RGBA,width=65536,height=65536,framerate=0/1", "over the limit of 1 GiB"},
    {"application/x-interop", "or a frame-size"},
};

START_TEST(caps_that_cannot_be_served_say_why)
{
    GstHarness *harness = harness_new(PUBLISHER);
    g_autoptr(GstCaps) caps = gst_caps_from_string(refused[_i].caps);
    gst_harness_push_event(harness, gst_event_new_caps(caps));
    await_error(harness->element, GST_STREAM_ERROR, refused[_i].message);
    gst_harness_teardown(harness);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("interopsink");
    TCase *tests = rig_case(suite, "sink");
    tcase_add_test(tests, a_buffer_of_the_pool_is_not_copied_and_any_other_is);
    tcase_add_loop_test(tests, the_frames_say_what_the_caps_say, 0, G_N_ELEMENTS(videos));
    tcase_add_loop_test(tests, an_element_that_knows_no_strides_gets_gstreamers_own, 0, 2);
    tcase_add_loop_test(tests, timecode_and_captions_go_with_the_frame, 0, 2);
    tcase_add_test(tests, a_frame_that_went_out_is_never_written_again);
    tcase_add_test(tests, an_element_that_collects_buffers_is_not_starved);
    tcase_add_test(tests, new_caps_change_the_mode);
    tcase_add_test(tests, a_short_buffer_is_an_error_that_reaches_the_subscriber);
    tcase_add_loop_test(tests, caps_that_cannot_be_served_say_why, 0, G_N_ELEMENTS(refused));
    return suite;
}
