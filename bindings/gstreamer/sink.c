/* SPDX-License-Identifier: MIT */
/* The element interopsink. */
#include "caps.h"
#include "cuda_memory.h"
#include "elements.h"
#include "meta.h"
#include "pool.h"
#include "sink_frames.h"
#include "timeline.h"

#include <errno.h>
#include <gst/base/gstbasesink.h>
#include <string.h>

typedef struct {
    GstBaseSink parent;
    struct endpoint endpoint;

    /* The rest is the streaming thread's. */
    struct intake intake;
    struct endpoint *upstream;    /* the interopsrc that feeds it, with a reference; or NULL */
    struct options *options;      /* whose runtime it was opened in */
    struct interop_error failure; /* of an opening inside a query, or zeroed */
    bool has_finished;
    bool has_warned_of_captions;
} GstInteropSink;
typedef GstBaseSinkClass GstInteropSinkClass;

G_DEFINE_TYPE(GstInteropSink, gst_interop_sink, GST_TYPE_BASE_SINK)
#define PARENT_CLASS GST_BASE_SINK_CLASS(gst_interop_sink_parent_class)

static bool may_retry(int status)
{
    return status == -ETIMEDOUT || status == -ENOBUFS;
}

/* ---- Opening and closing ---- */

/* Whether that source's frames arrive as they are. If so, the sink takes their layout. */
static bool is_fed_by(GstInteropSink *self, struct endpoint *upstream, struct interop_video *video)
{
    struct interop_video given;
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(upstream->pad);
    if (!caps || !gst_caps_is_equal(caps, self->intake.caps) || !endpoint_enter(upstream))
        return false;
    interop_source_video(upstream->source, &given);
    endpoint_leave(upstream);
    if (!interop_video_same_picture(&given, video))
        return false;
    memcpy(video->planes, given.planes, sizeof video->planes);
    video->plane_count = given.plane_count;
    video->size = given.size;
    return true;
}

/* With no plugin options of its own, it joins its source's runtime. */
static struct options *choose_runtime(GstInteropSink *self)
{
    struct options *own = self->endpoint.options;
    struct options *theirs =
        self->upstream && !*own->plugin_options ? endpoint_options(self->upstream) : NULL;
    return theirs ? theirs : options_ref(own);
}

static int open_once(GstInteropSink *self, struct interop_error *error)
{
    struct interop_video video = self->intake.video;
    if (self->endpoint.sink)
        return 0;
    if (self->failure.code) {
        *error = self->failure;
        return error->code;
    }
    if (!self->upstream)
        self->upstream = endpoint_find_upstream(&self->endpoint);
    if (!self->options)
        self->options = choose_runtime(self);
    g_autofree char *gpu = cuda_ops() && caps_are_cuda(self->intake.caps)
                               ? cuda_ops()->peer_memory(self->endpoint.pad)
                               : NULL;
    const bool follows = self->upstream && is_fed_by(self, self->upstream, &video);
    const struct opening opening = {
        .runtime = self->options->runtime,
        .video = &video,
        .memory = follows ? NULL : gpu,
        .upstream = follows ? self->upstream : NULL,
    };
    const int status = self->intake.host
                           ? 0
                           : interop_memory_open(opening.runtime, NULL, &self->intake.host, error);
    return status ? status : endpoint_open(&self->endpoint, &opening, error);
}

/* A failure of this element, or of the interopsrc before it, is the cause of the end. */
static struct interop_error cause_of_end(GstInteropSink *self)
{
    const struct interop_error own = endpoint_failure(&self->endpoint);
    return own.code || !self->upstream ? own : endpoint_failure(self->upstream);
}

static int finish(GstInteropSink *self, uint32_t timeout_ms, struct interop_error *error)
{
    const struct interop_error cause = cause_of_end(self);
    return interop_sink_finish(self->endpoint.sink, cause.code ? &cause : NULL, timeout_ms, error);
}

static void close_sink(GstInteropSink *self)
{
    if (self->endpoint.sink && !self->has_finished)
        (void)finish(self, 0, NULL);
    endpoint_close(&self->endpoint);
    interop_memory_close(g_steal_pointer(&self->intake.host));
    options_unref(g_steal_pointer(&self->options));
    if (self->upstream)
        gst_object_unref(g_steal_pointer(&self->upstream)->element);
    self->intake.has_begun = self->has_finished = self->has_warned_of_captions = false;
    self->intake.last_lent = NULL;
    self->intake.offset = 0;
    self->failure.code = 0;
}

/* ---- Negotiation ---- */

static GstCaps *stated_caps(const struct options *options, GstCaps *caps)
{
    struct interop_video video;
    const char *format = options_setting(options, "format");
    const char *memory = options_setting(options, "memory");
    if (format && interop_video_parse(&video, format, NULL) == 0) {
        g_autoptr(GstCaps) system = caps_from_video(&video);
        g_autoptr(GstCaps) stated = cuda_ops() ? cuda_ops()->caps(system) : gst_caps_new_empty();
        gst_caps_append(stated, gst_caps_ref(system));
        gst_caps_take(&caps, gst_caps_intersect_full(stated, caps, GST_CAPS_INTERSECT_FIRST));
    }
    if (memory && !g_str_has_prefix(memory, "cuda:") && !gst_caps_is_empty(caps) &&
        caps_are_cuda(caps)) {
        caps = gst_caps_make_writable(caps);
        gst_caps_remove_structure(caps, 0);
    }
    return caps;
}

static GstCaps *get_caps(GstBaseSink *base, GstCaps *filter)
{
    struct options *options = endpoint_options(&((GstInteropSink *)base)->endpoint);
    GstCaps *caps = gst_pad_get_pad_template_caps(GST_BASE_SINK_PAD(base));
    if (options)
        caps = stated_caps(options, caps);
    options_unref(options);
    if (!filter)
        return caps;
    /* Given the choice, cudaupload would leave its frames in system memory. */
    g_autoptr(GstCaps) on_gpu = caps_only_cuda(filter);
    gst_caps_take(&caps,
                  gst_caps_intersect_full(gst_caps_can_intersect(on_gpu, caps) ? on_gpu : filter,
                                          caps, GST_CAPS_INTERSECT_FIRST));
    return caps;
}

static gboolean set_caps(GstBaseSink *base, GstCaps *caps)
{
    GstInteropSink *self = (GstInteropSink *)base;
    struct interop_error error;
    struct interop_video video = {0};
    if (caps_to_video(caps, &video, &error) != 0) {
        endpoint_flow(&self->endpoint, &error);
        return FALSE;
    }
    gst_caps_replace(&self->intake.caps, caps);
    self->intake.interlace_mode =
        gst_structure_get_string(gst_caps_get_structure(caps, 0), "interlace-mode");
    self->intake.video = video;
    self->intake.agreed = (struct interop_video){0};
    return TRUE;
}

static gboolean propose_allocation(GstBaseSink *base, GstQuery *query)
{
    GstInteropSink *self = (GstInteropSink *)base;
    struct interop_error error;
    GstCaps *caps = NULL;
    guint size = 0;
    gst_query_parse_allocation(query, &caps, NULL);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    if (!caps || !self->intake.caps || !gst_caps_is_equal(caps, self->intake.caps) ||
        endpoint_failure(&self->endpoint).code)
        return TRUE;
    /* A query cannot stop the stream, so the first buffer reports what fails here. */
    if (open_once(self, &error) != 0) {
        if (error.code != -ECANCELED)
            self->failure = error;
        return TRUE;
    }
    if (interop_sink_set_video(self->endpoint.sink, &self->intake.video, SLICE_MS, NULL) != 0)
        return TRUE;
    g_autoptr(GstBufferPool) pool = pool_new(&self->endpoint, self->options->runtime, caps, &size);
    if (pool)
        gst_query_add_allocation_pool(query, pool, size, 0, 0);
    return TRUE;
}

/* ---- Frames ---- */

/*
 * Whether to try a call again. An interrupt is a pause, which waits here, or a flush. Otherwise
 * `flow` is the result.
 */
static bool goes_on(GstInteropSink *self, int status, const struct interop_error *error,
                    GstFlowReturn *flow)
{
    endpoint_post_notices(&self->endpoint);
    if (status == -EINTR || status == -ECANCELED) {
        *flow = gst_base_sink_wait_preroll(GST_BASE_SINK(self));
        return *flow == GST_FLOW_OK;
    }
    if (status == -ESTALE)
        lender_count_loss(self->endpoint.lender);
    *flow = status == 0 || status == -ESTALE || may_retry(status)
                ? GST_FLOW_OK
                : endpoint_flow(&self->endpoint, error);
    return may_retry(status);
}

static struct buffer_times times_of(GstBaseSink *base, GstBuffer *buffer)
{
    struct buffer_times times = {.running_time = gst_segment_to_running_time(
                                     &base->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))};
    /* Only a live source's times say when its frames were captured. */
    const GstClockTime now = gst_base_sink_get_latency(base) > 0
                                 ? gst_element_get_current_running_time(GST_ELEMENT(base))
                                 : GST_CLOCK_TIME_NONE;
    if (GST_CLOCK_TIME_IS_VALID(now) && times.running_time < now)
        times.timestamp_ns = monotonic_ns() - MIN(now - times.running_time, monotonic_ns());
    return times;
}

static GstFlowReturn prepare(GstBaseSink *base, GstBuffer *buffer)
{
    GstInteropSink *self = (GstInteropSink *)base;
    self->endpoint.is_rendering = true;
    if (!self->has_warned_of_captions && meta_has_raw_captions(buffer)) {
        self->has_warned_of_captions = true;
        GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                            ("captions are left out unless they are CEA-708 in CDP or CEA-608 in "
                             "S334-1A; ccconverter makes those"),
                            (NULL));
    }
    return GST_FLOW_OK;
}

static GstFlowReturn render(GstBaseSink *base, GstBuffer *buffer)
{
    GstInteropSink *self = (GstInteropSink *)base;
    const struct interop_frame *frame = NULL;
    struct interop_error error = endpoint_failure(&self->endpoint);
    GstFlowReturn flow = GST_FLOW_OK;
    int status = error.code;
    if (status == 0 && !self->intake.caps)
        status = fail(&error, -EREMCHG,
                      "a buffer has come with no caps; rawvideoparse gives raw bytes some");
    if (status != 0)
        return endpoint_flow(&self->endpoint, &error);
    const struct buffer_times times = base->segment.format == GST_FORMAT_TIME
                                          ? times_of(base, buffer)
                                          : (struct buffer_times){GST_CLOCK_TIME_NONE, 0};
    do {
        status = open_once(self, &error);
        if (status == 0 && !frame)
            status = intake_frame(&self->intake, buffer, times, &frame, &error);
        if (status == 0)
            status = interop_sink_write(self->endpoint.sink, frame, SLICE_MS, &error);
    } while (goes_on(self, status, &error, &flow));
    interop_frame_release(frame);
    self->endpoint.is_rendering = false;
    return flow;
}

/* The bus hears of the end only when every frame has arrived. */
static GstFlowReturn wait_event(GstBaseSink *base, GstEvent *event)
{
    GstInteropSink *self = (GstInteropSink *)base;
    struct interop_error error;
    GstFlowReturn flow = PARENT_CLASS->wait_event(base, event);
    if (flow != GST_FLOW_OK || GST_EVENT_TYPE(event) != GST_EVENT_EOS)
        return flow;
    if (!self->endpoint.sink)
        return self->failure.code ? endpoint_flow(&self->endpoint, &self->failure) : flow;
    while (goes_on(self, finish(self, SLICE_MS, &error), &error, &flow))
        continue;
    self->has_finished = true;
    endpoint_post_stats(&self->endpoint);
    return flow == GST_FLOW_EOS ? GST_FLOW_OK : flow;
}

/* ---- The element ---- */

static gboolean event(GstBaseSink *base, GstEvent *event)
{
    GstInteropSink *self = (GstInteropSink *)base;
    /* A seek after the end starts a new stream. */
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP && self->has_finished)
        close_sink(self);
    return PARENT_CLASS->event(base, event);
}

static gboolean query(GstBaseSink *base, GstQuery *query)
{
    return endpoint_answer(&((GstInteropSink *)base)->endpoint, query) ||
           PARENT_CLASS->query(base, query);
}

static gboolean unlock(GstBaseSink *base)
{
    endpoint_interrupt(&((GstInteropSink *)base)->endpoint, true);
    return TRUE;
}

static gboolean unlock_stop(GstBaseSink *base)
{
    endpoint_interrupt(&((GstInteropSink *)base)->endpoint, false);
    return TRUE;
}

/* The base class calls start() and stop() a state lower, where properties could not change. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange change)
{
    GstInteropSink *self = (GstInteropSink *)element;
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !endpoint_start(&self->endpoint))
        return GST_STATE_CHANGE_FAILURE;
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(gst_interop_sink_parent_class)->change_state(element, change);
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
        close_sink(self);
        gst_clear_caps(&self->intake.caps);
        endpoint_stop(&self->endpoint);
    }
    return result;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    (void)spec;
    endpoint_set_property(&((GstInteropSink *)object)->endpoint, id, value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    (void)spec;
    endpoint_get_property(&((GstInteropSink *)object)->endpoint, id, value);
}

static void finalize(GObject *object)
{
    endpoint_finalize(&((GstInteropSink *)object)->endpoint);
    G_OBJECT_CLASS(gst_interop_sink_parent_class)->finalize(object);
}

static void gst_interop_sink_class_init(GstInteropSinkClass *class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(class);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    endpoint_install_properties(object_class);
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "interop sink", "Sink/Video",
        "Writes frames to a card, a share, a NIC or a file, with no copy", AUTHOR);
    add_pad_template(GST_ELEMENT_CLASS(class), "sink", GST_PAD_SINK, caps_template(), GST_TYPE_PAD);
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    class->get_caps = get_caps;
    class->set_caps = set_caps;
    class->propose_allocation = propose_allocation;
    class->prepare = prepare;
    class->render = render;
    class->wait_event = wait_event;
    class->event = event;
    class->query = query;
    class->unlock = unlock;
    class->unlock_stop = unlock_stop;
}

static void gst_interop_sink_init(GstInteropSink *self)
{
    endpoint_init(&self->endpoint, GST_ELEMENT(self), GST_BASE_SINK_PAD(self), INTEROP_ROLE_SINK);
    self->intake.endpoint = &self->endpoint;
    /* It would hold a frame. */
    gst_base_sink_set_last_sample_enabled(GST_BASE_SINK(self), FALSE);
}
