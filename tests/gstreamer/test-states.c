/* SPDX-License-Identifier: MIT */
/* Whole pipelines go through every state, under the leak tracer, and none of their waits hangs. */
#include "gstreamer/rig.h"

#define PICTURE "video/x-raw,format=UYVY,width=64,height=32,framerate=200/1"
#define ROUNDS 12

static const char *const flowing[] = {
    "videotestsrc ! " PICTURE " ! queue ! interopsink name=counted location=" SHARE,
    "interopsrc location=testcard ! " PICTURE " ! queue ! interopsink name=counted location=" SHARE,
    "videotestsrc is-live=true ! " PICTURE " ! interopmux name=mux ! interopsink name=counted "
    "location=null audiotestsrc is-live=true samplesperbuffer=200 ! mux.audio",
    "interopsrc name=counted location=device:sim:honest options=sim.cards=honest memory=sim:gpu "
    "! " PICTURE
    " ! interopdemux name=demux demux.video ! queue ! fakesink demux.audio ! queue ! fakesink",
};

static const char *const waiting[] = {
    "interopsrc location=" SHARE " ! fakesink",
    "videotestsrc ! " PICTURE " ! interopsink location=" SHARE " options=subscribers=1",
    "videotestsrc is-live=true ! " PICTURE " ! queue ! interopsink location=" SHARE
    " options=subscribers=1",
    "interopsrc location=testcard ! " PICTURE " ! queue ! interopsink location=" SHARE
    " options=subscribers=1",
};

static GstTracer *start_tracer(void)
{
    g_autoptr(GstPluginFeature) factory = gst_registry_lookup_feature(gst_registry_get(), "leaks");
    return gst_object_ref_sink(
        g_object_new(gst_tracer_factory_get_tracer_type(GST_TRACER_FACTORY(factory)), NULL));
}

/* The report owns the objects that it lists, so it is freed only if there are none. */
static void assert_no_leaks(GstTracer *tracer)
{
    GstStructure *report = NULL;
    gst_task_cleanup_all();
    g_signal_emit_by_name(tracer, "get-live-objects", &report);
    ck_assert_msg(gst_value_list_get_size(gst_structure_get_value(report, "live-objects-list")) ==
                      0,
                  "%s", gst_structure_to_string(report));
    gst_structure_free(report);
}

static void await_frames(GstElement *pipeline)
{
    g_autoptr(GstElement) counted = gst_bin_get_by_name(GST_BIN(pipeline), "counted");
    /* The stats of the last run stay until it has opened again. */
    guint64 last = stat_of(counted, "frames");
    for (int changes = 0, tries = 0; changes < 2; tries++) {
        ck_assert_int_lt(tries, DEADLINE_MS);
        g_usleep(G_TIME_SPAN_MILLISECOND);
        const guint64 now = stat_of(counted, "frames");
        changes += now != last;
        last = now;
    }
}

static void set_state(GstElement *pipeline, GstState state)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    ck_assert_msg(!message, "%s", gst_structure_to_string(gst_message_get_structure(message)));
    ck_assert_int_ne(gst_element_set_state(pipeline, state), GST_STATE_CHANGE_FAILURE);
}

static void cycle(const char *description, bool flows)
{
    static const GstState lower[] = {GST_STATE_PAUSED, GST_STATE_READY, GST_STATE_NULL};
    uint64_t seed = 1;
    GstTracer *tracer = start_tracer();
    GstElement *pipeline = gst_parse_launch(description, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        set_state(pipeline, GST_STATE_PLAYING);
        if (flows && round % 2)
            await_frames(pipeline);
        else
            g_usleep(test_random(&seed) % (20 * G_TIME_SPAN_MILLISECOND));
        /* After a pause in mid-preroll, GStreamer itself can lose the next change to PLAYING. */
        if (flows && lower[round % 3] == GST_STATE_PAUSED)
            gst_element_get_state(pipeline, NULL, NULL, DEADLINE_MS * GST_MSECOND);
        set_state(pipeline, lower[round % 3]);
    }
    gst_object_unref(pipeline);
    assert_no_leaks(tracer);
    gst_object_unref(tracer);
}

START_TEST(frames_flow_again_after_each_state)
{
    cycle(flowing[_i], true);
}
END_TEST

START_TEST(a_wait_for_a_peer_ends_with_the_state)
{
    cycle(waiting[_i], false);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("states");
    TCase *tests = rig_case(suite, "states");
    tcase_add_loop_test(tests, frames_flow_again_after_each_state, 0, G_N_ELEMENTS(flowing));
    tcase_add_loop_test(tests, a_wait_for_a_peer_ends_with_the_state, 0, G_N_ELEMENTS(waiting));
    return suite;
}
