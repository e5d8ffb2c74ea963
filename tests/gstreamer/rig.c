/* SPDX-License-Identifier: MIT */
#include "gstreamer/rig.h"

struct interop_runtime *runtime;
static char *directory;

static void load_plugin(const char *folder, const char *name)
{
    g_autoptr(GError) problem = NULL;
    g_autofree char *path = g_strdup_printf("%s/libgst%s.so", folder, name);
    GstPlugin *plugin = gst_plugin_load_file(path, &problem);
    ck_assert_msg(plugin, "%s", problem ? problem->message : path);
    gst_object_unref(plugin);
}

void rig_start(void)
{
    static const char *const plugins[] = {"coreelements", "videotestsrc", "audiotestsrc",
                                          "videorate"};
    struct interop_error error;
    directory = g_dir_make_tmp("interop-XXXXXX", NULL);
    g_setenv("XDG_RUNTIME_DIR", directory, TRUE);
    g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    gst_init(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++)
        load_plugin(SYSTEM_PLUGINS, plugins[i]);
    load_plugin(SYSTEM_PLUGINS, "coretracers");
    g_autofree char *built =
        g_build_filename(g_getenv("INTEROP_BUILD_DIR"), "bindings/gstreamer/.libs", NULL);
    load_plugin(built, "interop");
    assert_ok(interop_runtime_create(&runtime, &error));
}

void rig_stop(void)
{
    interop_runtime_destroy(runtime);
    g_autofree char *quoted = g_shell_quote(directory);
    g_autofree char *command = g_strconcat("rm -r ", quoted, NULL);
    g_spawn_command_line_sync(command, NULL, NULL, NULL, NULL);
    g_free(directory);
}

TCase *rig_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, rig_start, rig_stop);
    return tests;
}

GstHarness *harness_new(const char *description)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_parse_launch(description, NULL));
    g_autoptr(GstBus) bus = gst_bus_new();
    g_autoptr(GstClock) clock = gst_system_clock_obtain();
    const bool is_source = GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SOURCE);
    gst_element_set_bus(element, bus);
    GstHarness *harness =
        gst_harness_new_with_element(element, is_source ? NULL : "sink", is_source ? "src" : NULL);
    gst_harness_use_systemclock(harness);
    gst_element_set_base_time(element, gst_clock_get_time(clock));
    return harness;
}

GstMessage *await_message(GstElement *element, GstMessageType types)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(element);
    GstMessage *message = gst_bus_timed_pop_filtered(bus, DEADLINE_MS * GST_MSECOND, types);
    ck_assert_ptr_nonnull(message);
    return message;
}

void await_error(GstElement *element, GQuark domain, const char *part)
{
    g_autoptr(GstMessage) message = await_message(element, GST_MESSAGE_ERROR);
    g_autoptr(GError) problem = NULL;
    gst_message_parse_error(message, &problem, NULL);
    assert_contains(problem->message, part);
    ck_assert_uint_eq(problem->domain, domain);
}

guint64 stat_of(GstElement *element, const char *key)
{
    g_autoptr(GstStructure) stats = NULL;
    guint64 value = 0;
    g_object_get(element, "stats", &stats, NULL);
    ck_assert(gst_structure_get_uint64(stats, key, &value));
    return value;
}

void assert_caps(GstPad *pad, const char *expected)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    g_autoptr(GstCaps) wanted = gst_caps_from_string(expected);
    g_autofree char *text = gst_caps_to_string(caps);
    ck_assert_msg(gst_caps_is_equal(caps, wanted), "the caps are %s", text);
}

struct interop_sink *publish(const char *settings)
{
    struct interop_error error;
    struct interop_sink *sink = NULL;
    g_auto(GStrv) words = g_strsplit(settings, " ", 0);
    const struct interop_io_request request = {.struct_size = sizeof request,
                                               .settings = (const char *const *)words,
                                               .peer_timeout_ms = DEADLINE_MS};
    assert_ok(interop_sink_open(runtime, SHARE, &request, &sink, &error));
    return sink;
}

struct interop_source *subscribe(void)
{
    struct interop_error error;
    struct interop_source *source = NULL;
    const struct interop_io_request request = {.struct_size = sizeof request,
                                               .peer_timeout_ms = DEADLINE_MS};
    assert_ok(interop_source_open(runtime, SHARE, &request, &source, &error));
    return source;
}

struct interop_frame *painted_frame(struct interop_sink *sink, uint8_t value)
{
    struct interop_error error;
    struct interop_frame *frame = NULL;
    assert_ok(interop_sink_acquire(sink, DEADLINE_MS, &frame, &error));
    memset(frame->host, value, frame->video.size);
    return frame;
}

void send_frame(struct interop_sink *sink, struct interop_frame *frame)
{
    struct interop_error error;
    assert_ok(interop_sink_write(sink, frame, DEADLINE_MS, &error));
    interop_frame_release(frame);
}

const struct interop_frame *receive_frame(struct interop_source *source)
{
    struct interop_error error;
    const struct interop_frame *frame = NULL;
    assert_ok(interop_source_read(source, DEADLINE_MS, &frame, &error));
    return frame;
}

uint8_t byte_at(GstBuffer *buffer, gsize offset)
{
    uint8_t value = 0;
    ck_assert_uint_eq(gst_buffer_extract(buffer, offset, &value, 1), 1);
    return value;
}
