/* SPDX-License-Identifier: MIT */
/* interopmux and interopdemux. Each sample's value is its place in time, counted from 1. */
#include "gstreamer/rig.h"

#define VIDEO_CAPS "video/x-raw,format=GRAY8,width=4,height=4,framerate=30000/1001"
#define AUDIO_CAPS "audio/x-raw,format=S32LE,layout=interleaved,rate=48000,channels=1"
#define RATE 48000
#define FRAMES 10

struct rig {
    GstHarness *video;
    GstHarness *audio;
    GstHarness *demux;
};

static GstClockTime frame_time(guint64 number)
{
    return gst_util_uint64_scale(number, 1001 * GST_SECOND, 30000);
}

static gint32 first_sample(guint64 frame)
{
    return (gint32)gst_util_uint64_scale_round(frame, 1001 * RATE, 30000);
}

static struct rig start(bool is_live)
{
    struct rig rig = {.video = gst_harness_new_with_padnames("interopmux", "video", "src"),
                      .demux = gst_harness_new_with_padnames("interopdemux", "sink", "audio")};
    rig.audio = gst_harness_new_with_element(rig.video->element, "audio", NULL);
    gst_harness_set_live(rig.video, is_live);
    gst_harness_set_live(rig.audio, is_live);
    gst_harness_use_systemclock(rig.video);
    gst_harness_set_src_caps_str(rig.video, VIDEO_CAPS);
    gst_harness_set_src_caps_str(rig.audio, AUDIO_CAPS);
    gst_harness_set_src_caps_str(rig.demux, VIDEO_CAPS);
    return rig;
}

static void stop(struct rig *rig)
{
    gst_harness_teardown(rig->demux);
    gst_harness_teardown(rig->audio);
    gst_harness_teardown(rig->video);
}

static GstBuffer *picture(guint64 number)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, 16, NULL);
    GST_BUFFER_PTS(buffer) = frame_time(number);
    GST_BUFFER_DURATION(buffer) = frame_time(number + 1) - frame_time(number);
    return buffer;
}

/* Samples [from, to) in buffers of `step`, but for those in [gap, gap_end). */
static const struct sound {
    gint32 from, to, step, gap, gap_end;
    GstClockTime jitter;
} sounds[] = {
    {0, 20000, 1000, 0, 0, 0},       {0, 20000, 100, 0, 0, 0},
    {0, 20000, 20000, 0, 0, 0},      {2500, 9000, 500, 0, 0, 0},
    {0, 20000, 1000, 3000, 8000, 0}, {0, 20000, 1000, 0, 0, 3 * GST_MSECOND},
    {0, 20000, 100, 1700, 2900, 0},
};

struct playing {
    GstHarness *harness;
    const struct sound *sound;
};

static gpointer play_sound(gpointer context)
{
    const struct playing *playing = context;
    const struct sound *sound = playing->sound;
    for (gint32 at = sound->from; at < sound->to; at += sound->step) {
        if (at >= sound->gap && at < sound->gap_end)
            continue;
        gint32 *samples = g_new(gint32, (gsize)sound->step);
        for (gint32 i = 0; i < sound->step; i++)
            samples[i] = at + i + 1;
        GstBuffer *buffer = gst_buffer_new_wrapped(samples, (gsize)sound->step * sizeof *samples);
        GST_BUFFER_PTS(buffer) = gst_util_uint64_scale_int((guint64)at, GST_SECOND, RATE) +
                                 (at / sound->step % 2 ? sound->jitter : 0);
        gst_harness_push(playing->harness, buffer);
    }
    gst_harness_push_event(playing->harness, gst_event_new_eos());
    return NULL;
}

static void assert_sound(struct rig *rig, const struct sound *sound, guint64 number)
{
    GstMapInfo map;
    ck_assert_int_eq(gst_harness_push(rig->demux, gst_harness_pull(rig->video)), GST_FLOW_OK);
    g_autoptr(GstBuffer) audio = gst_harness_pull(rig->demux);
    ck_assert_uint_eq(GST_BUFFER_PTS(audio), frame_time(number));
    ck_assert(gst_buffer_map(audio, &map, GST_MAP_READ));
    ck_assert_int_eq((gint32)(map.size / 4), first_sample(number + 1) - first_sample(number));
    for (gint32 i = 0, at = first_sample(number); at < first_sample(number + 1); i++, at++) {
        const bool is_silent =
            at < sound->from || at >= sound->to || (at >= sound->gap && at < sound->gap_end);
        if (((const gint32 *)(void *)map.data)[i] != (is_silent ? 0 : at + 1))
            ck_abort_msg("sample %d is wrong", at);
    }
    gst_buffer_unmap(audio, &map);
}

START_TEST(each_frame_gets_the_samples_of_its_time)
{
    struct rig rig = start(false);
    struct playing playing = {rig.audio, &sounds[_i]};
    GThread *thread = g_thread_new("sound", play_sound, &playing);
    for (guint64 number = 0; number < FRAMES; number++) {
        /* The sound of a frame that was lost goes with it. */
        if (number == 6)
            continue;
        ck_assert_int_eq(gst_harness_push(rig.video, picture(number)), GST_FLOW_OK);
        assert_sound(&rig, playing.sound, number);
    }
    assert_caps(rig.demux->sinkpad, AUDIO_CAPS);
    gst_harness_push_event(rig.video, gst_event_new_eos());
    gst_element_set_state(rig.video->element, GST_STATE_NULL);
    g_thread_join(thread);
    stop(&rig);
}
END_TEST

START_TEST(a_live_picture_goes_on_when_its_sound_stops)
{
    struct rig rig = start(true);
    for (guint64 number = 0; number < 3; number++) {
        ck_assert_int_eq(gst_harness_push(rig.video, picture(number)), GST_FLOW_OK);
        assert_sound(&rig, &(struct sound){0}, number);
    }
    stop(&rig);
}
END_TEST

START_TEST(a_frame_with_no_sound_is_a_gap)
{
    GstClockTime time = 0;
    GstHarness *demux = gst_harness_new_with_padnames("interopdemux", "sink", "audio");
    gst_harness_set_src_caps_str(demux, VIDEO_CAPS);
    ck_assert_int_eq(gst_harness_push(demux, picture(3)), GST_FLOW_OK);
    const GstEventType types[] = {GST_EVENT_STREAM_START, GST_EVENT_CAPS, GST_EVENT_SEGMENT,
                                  GST_EVENT_GAP};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autoptr(GstEvent) event = gst_harness_pull_event(demux);
        ck_assert_int_eq(GST_EVENT_TYPE(event), types[i]);
        if (types[i] == GST_EVENT_GAP)
            gst_event_parse_gap(event, &time, NULL);
    }
    ck_assert_uint_eq(time, frame_time(3));
    gst_harness_teardown(demux);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("audio");
    TCase *tests = rig_case(suite, "audio");
    tcase_add_loop_test(tests, each_frame_gets_the_samples_of_its_time, 0, G_N_ELEMENTS(sounds));
    tcase_add_test(tests, a_live_picture_goes_on_when_its_sound_stops);
    tcase_add_test(tests, a_frame_with_no_sound_is_a_gap);
    return suite;
}
