/* SPDX-License-Identifier: MIT */
/* interopsrc, with the library as its publisher. */
#include "gstreamer/rig.h"

#include <errno.h>

#define SUBSCRIBER "interopsrc location=" SHARE
#define SMALL "subscribers=1 format=64x32p50:uyvy"

static GstHarness *start(const char *description, bool takes_strides)
{
    GstHarness *harness = harness_new(description);
    if (takes_strides)
        gst_harness_add_propose_allocation_meta(harness, GST_VIDEO_META_API_TYPE, NULL);
    gst_harness_play(harness);
    return harness;
}

static void await_eos(GstHarness *harness)
{
    for (bool has_ended = false; !has_ended;) {
        g_autoptr(GstEvent) event = gst_harness_pull_event(harness);
        ck_assert_ptr_nonnull(event);
        has_ended = GST_EVENT_TYPE(event) == GST_EVENT_EOS;
    }
}

static void stop(GstHarness *harness, struct interop_sink *sink)
{
    gst_harness_teardown(harness);
    interop_sink_close(sink);
}

static const struct {
    const char *settings;
    const char *caps;
} videos[] = {
    {"format=1080i59.94:v210 colorimetry=bt709",
     "video/x-raw,format=v210,width=1920,height=1080,framerate=30000/1001,colorimetry=bt709,"
     "interlace-mode=interleaved,field-order=top-field-first"},
    {"format=64x32p25:p010 colorimetry=bt2100-hlg",
     "video/x-raw,format=P010_10LE,width=64,height=32,framerate=25/1,colorimetry=bt2100-hlg,"
     "interlace-mode=progressive"},
    {"format=64x32:bgra colorimetry=srgb",
     "video/x-raw,format=BGRA,width=64,height=32,framerate=0/1,colorimetry=sRGB"},
    {"format=64x32:bayer_grbg8", "video/x-bayer,format=grbg,width=64,height=32,framerate=0/1"},
    {"format=64x32:raw10", "application/x-interop,format=raw10,width=64,height=32,framerate=0/1"},
    {"frame-size=4096", "application/x-interop,frame-size=4096,framerate=0/1"},
};

START_TEST(the_caps_say_what_is_known_and_no_more)
{
    GstHarness *harness = start(SUBSCRIBER, false);
    g_autofree char *settings = g_strconcat("subscribers=1 depth=3 ", videos[_i].settings, NULL);
    struct interop_sink *sink = publish(settings);
    send_frame(sink, painted_frame(sink, 7));
    GstBuffer *buffer = gst_harness_pull(harness);
    assert_caps(harness->sinkpad, videos[_i].caps);
    ck_assert_int_eq(GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF), _i == 0);
    ck_assert_uint_eq(byte_at(buffer, gst_buffer_get_size(buffer) - 1), 7);
    gst_buffer_unref(buffer);
    stop(harness, sink);
}
END_TEST

START_TEST(strides_are_a_meta_or_else_a_counted_copy)
{
    const bool takes_strides = _i;
    GstHarness *harness = start(SUBSCRIBER, takes_strides);
    struct interop_sink *sink = publish("subscribers=1 format=66x4:nv12");
    struct interop_frame *frame = painted_frame(sink, 0);
    ((uint8_t *)frame->host)[frame->video.planes[1].offset + 66] = 9;
    send_frame(sink, frame);
    GstBuffer *buffer = gst_harness_pull(harness);
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    const gsize stride = takes_strides ? 66 : 68;
    ck_assert_uint_eq(meta ? (gsize)meta->stride[1] : 68, stride);
    ck_assert_uint_eq(byte_at(buffer, 5 * stride), 9);
    ck_assert_uint_eq(stat_of(harness->element, "copies"), !takes_strides);
    gst_buffer_unref(buffer);
    stop(harness, sink);
}
END_TEST

START_TEST(timecode_captions_and_evidence_are_metas)
{
    static const uint8_t words[] = {0x96, 0x69, 0x55};
    const struct interop_ancillary packet = {.line = 9, .did = 0x61, .sdid = 1, .count = 3};
    struct interop_error error;
    GstHarness *harness = start(SUBSCRIBER, false);
    struct interop_sink *sink = publish("subscribers=1 format=64x32p29.97:uyvy");
    struct interop_frame *frame = painted_frame(sink, 0);
    frame->timecode = (struct interop_timecode){
        10, 1, 2, 3, INTEROP_TIMECODE_VALID | INTEROP_TIMECODE_DROP_FRAME};
    frame->evidence = INTEROP_FRAME_EVIDENCE_OVERWRITTEN;
    frame->hops = 1;
    assert_ok(interop_frame_add_ancillary(frame, &packet, words, &error));
    send_frame(sink, frame);

    GstBuffer *buffer = gst_harness_pull(harness);
    g_autofree char *timecode =
        gst_video_time_code_to_string(&gst_buffer_get_video_time_code_meta(buffer)->tc);
    ck_assert_str_eq(timecode, "10:01:02;03");
    const GstVideoCaptionMeta *captions = gst_buffer_get_video_caption_meta(buffer);
    ck_assert_int_eq(captions->caption_type, GST_VIDEO_CAPTION_TYPE_CEA708_CDP);
    ck_assert_uint_eq(captions->size, sizeof words);
    ck_assert_mem_eq(captions->data, words, sizeof words);
    const GstStructure *ours =
        gst_custom_meta_get_structure(gst_buffer_get_custom_meta(buffer, "InteropFrameMeta"));
    ck_assert_str_eq(gst_structure_get_string(ours, "evidence"), "overwritten");
    gst_buffer_unref(buffer);
    stop(harness, sink);
}
END_TEST

START_TEST(a_gap_is_a_discontinuity_and_keeps_its_time)
{
    static const uint64_t sequences[] = {0, 1, 4, 5};
    GstHarness *harness = start(SUBSCRIBER " is-live=false", false);
    struct interop_sink *sink = publish(SMALL);
    for (size_t i = 0; i < G_N_ELEMENTS(sequences); i++) {
        struct interop_frame *frame = painted_frame(sink, 0);
        frame->sequence = sequences[i];
        frame->presentation_ns = GST_SECOND + sequences[i] * 20 * GST_MSECOND;
        send_frame(sink, frame);
        g_autoptr(GstBuffer) buffer = gst_harness_pull(harness);
        ck_assert_int_eq(GST_BUFFER_IS_DISCONT(buffer), i % 2 == 0);
        ck_assert_uint_eq(GST_BUFFER_PTS(buffer), sequences[i] * 20 * GST_MSECOND);
        ck_assert_uint_eq(GST_BUFFER_DURATION(buffer), 20 * GST_MSECOND);
    }
    ck_assert_uint_eq(stat_of(harness->element, "dropped"), 2);
    stop(harness, sink);
}
END_TEST

START_TEST(it_is_live_on_the_clock_with_a_frame_of_latency)
{
    GstHarness *harness = start(SUBSCRIBER, false);
    struct interop_sink *sink = publish(SMALL);
    gboolean is_live = FALSE;
    GstClockTime latency = 0;
    const GstClockTime before = gst_element_get_current_running_time(harness->element);
    send_frame(sink, painted_frame(sink, 0));
    GstBuffer *buffer = gst_harness_pull(harness);
    ck_assert_uint_ge(GST_BUFFER_PTS(buffer), before);
    ck_assert_uint_le(GST_BUFFER_PTS(buffer),
                      gst_element_get_current_running_time(harness->element));
    g_autoptr(GstQuery) query = gst_query_new_latency();
    ck_assert(gst_pad_peer_query(harness->sinkpad, query));
    gst_query_parse_latency(query, &is_live, &latency, NULL);
    ck_assert(is_live);
    ck_assert_uint_eq(latency, 20 * GST_MSECOND);
    gst_buffer_unref(buffer);
    stop(harness, sink);
}
END_TEST

START_TEST(a_mode_change_renegotiates_or_says_why_not)
{
    struct interop_error error;
    struct interop_video video;
    GstHarness *harness = harness_new(SUBSCRIBER);
    gst_harness_set_sink_caps_str(harness, _i ? "video/x-raw,format=UYVY" : "video/x-raw");
    gst_harness_play(harness);
    struct interop_sink *sink = publish(SMALL);
    send_frame(sink, painted_frame(sink, 1));
    GstBuffer *old = gst_harness_pull(harness);
    assert_ok(interop_video_parse(&video, "128x64p25:rgba", &error));
    assert_ok(interop_sink_set_video(sink, &video, DEADLINE_MS, &error));
    send_frame(sink, painted_frame(sink, 2));

    g_autoptr(GstMessage) notice = await_message(harness->element, GST_MESSAGE_ELEMENT);
    ck_assert_str_eq(gst_structure_get_string(gst_message_get_structure(notice), "kind"),
                     "mode-changed");
    if (_i) {
        await_error(harness->element, GST_STREAM_ERROR, "gives 128x64p25:rgba");
    } else {
        g_autoptr(GstBuffer) buffer = gst_harness_pull(harness);
        assert_caps(harness->sinkpad, "video/x-raw,format=RGBA,width=128,height=64,framerate=25/1,"
                                      "interlace-mode=progressive");
        ck_assert_uint_eq(byte_at(buffer, 128 * 64 * 4 - 1), 2);
    }
    stop(harness, sink);
    ck_assert_uint_eq(byte_at(old, 0), 1);
    gst_buffer_unref(old);
}
END_TEST

START_TEST(an_end_is_eos_and_a_failure_has_its_cause)
{
    const struct interop_error cause = {.code = -EIO, .message = "the cable is cut"};
    GstHarness *harness = start(SUBSCRIBER, false);
    struct interop_sink *sink = publish(SMALL);
    send_frame(sink, painted_frame(sink, 0));
    gst_buffer_unref(gst_harness_pull(harness));
    (void)interop_sink_finish(sink, _i ? &cause : NULL, DEADLINE_MS, NULL);
    interop_sink_close(sink);
    await_eos(harness);
    if (_i)
        await_error(harness->element, GST_RESOURCE_ERROR, cause.message);
    else
        ck_assert_ptr_null(
            gst_bus_pop_filtered(GST_ELEMENT_BUS(harness->element), GST_MESSAGE_ERROR));
    gst_harness_teardown(harness);
}
END_TEST

START_TEST(a_pipeline_that_collects_frames_gets_copies_and_never_starves)
{
    GstBuffer *held[20];
    GstHarness *harness = start(_i ? SUBSCRIBER " options=newest-only" : SUBSCRIBER, false);
    struct interop_sink *sink = publish(SMALL);
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++) {
        send_frame(sink, painted_frame(sink, (uint8_t)i));
        held[i] = gst_harness_pull(harness);
    }
    ck_assert_uint_eq(stat_of(harness->element, "copies"), G_N_ELEMENTS(held) - (_i ? 2 : 4));
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++) {
        ck_assert_uint_eq(byte_at(held[i], 100), i);
        gst_buffer_unref(held[i]);
    }
    stop(harness, sink);
}
END_TEST

START_TEST(a_writer_downstream_gets_a_copy)
{
    GstHarness *harness = start(SUBSCRIBER, false);
    struct interop_sink *sink = publish(SMALL);
    send_frame(sink, painted_frame(sink, 5));
    GstBuffer *buffer = gst_harness_pull(harness);
    GstBuffer *part = gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, 10, 10);
    ck_assert_uint_eq(gst_buffer_memset(buffer, 0, 6, 20), 20);
    ck_assert_uint_eq(byte_at(buffer, 10), 6);
    ck_assert_uint_eq(byte_at(part, 0), 5);
    gst_buffer_unref(part);
    gst_buffer_unref(buffer);
    stop(harness, sink);
}
END_TEST

START_TEST(a_flush_ends_the_wait_for_a_frame_and_frames_follow)
{
    GstHarness *harness = start(SUBSCRIBER, false);
    struct interop_sink *sink = publish(SMALL);
    send_frame(sink, painted_frame(sink, 1));
    gst_buffer_unref(gst_harness_pull(harness));
    ck_assert(gst_element_send_event(harness->element, gst_event_new_flush_start()));
    ck_assert(gst_element_send_event(harness->element, gst_event_new_flush_stop(FALSE)));
    send_frame(sink, painted_frame(sink, 2));
    GstBuffer *buffer = gst_harness_pull(harness);
    ck_assert_uint_eq(byte_at(buffer, 0), 2);
    gst_buffer_unref(buffer);
    stop(harness, sink);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("interopsrc");
    TCase *tests = rig_case(suite, "source");
    tcase_add_loop_test(tests, the_caps_say_what_is_known_and_no_more, 0, G_N_ELEMENTS(videos));
    tcase_add_loop_test(tests, strides_are_a_meta_or_else_a_counted_copy, 0, 2);
    tcase_add_test(tests, timecode_captions_and_evidence_are_metas);
    tcase_add_test(tests, a_gap_is_a_discontinuity_and_keeps_its_time);
    tcase_add_test(tests, it_is_live_on_the_clock_with_a_frame_of_latency);
    tcase_add_loop_test(tests, a_mode_change_renegotiates_or_says_why_not, 0, 2);
    tcase_add_loop_test(tests, an_end_is_eos_and_a_failure_has_its_cause, 0, 2);
    tcase_add_loop_test(tests, a_pipeline_that_collects_frames_gets_copies_and_never_starves, 0, 2);
    tcase_add_test(tests, a_writer_downstream_gets_a_copy);
    tcase_add_test(tests, a_flush_ends_the_wait_for_a_frame_and_frames_follow);
    return suite;
}
