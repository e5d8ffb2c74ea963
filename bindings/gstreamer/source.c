/* SPDX-License-Identifier: MIT */
/* The element interopsrc. */
#include "caps.h"
#include "cuda_memory.h"
#include "elements.h"
#include "meta.h"
#include "pool.h"
#include "source_caps.h"
#include "timeline.h"

#include <errno.h>
#include <gst/base/gstpushsrc.h>
#include <string.h>

#define DEFAULT_MAX_HELD 4
/* What such a subscriber gets unless it asks for more. */
#define NEWEST_ONLY_LEASES 3
/* After this long with every frame held downstream, it says why nothing moves. */
#define STARVED_MS 5000

enum {
    PROPERTY_IS_LIVE = FIRST_OWN_PROPERTY,
    PROPERTY_MAX_HELD,
};

typedef struct {
    GstPushSrc parent;
    struct endpoint endpoint;
    atomic_uint max_held;
    _Atomic GstClockTime latency;

    /* The rest is the streaming thread's. */
    struct interop_memory *host;
    struct interop_video video; /* that the caps are for */
    guint spare_frames;         /* that the source can do without, as far as its settings tell */
    struct timeline timeline;
    struct interop_error refusal; /* why the last negotiation failed */

    /* What downstream has said in the allocation query. */
    GstBufferPool *sink_pool; /* an interopsink's, or NULL */
    struct cuda_link *cuda;   /* with CUDA's caps; or NULL */
    bool takes_layout;
    bool has_default_layout;
    guint least_held;
} GstInteropSrc;
typedef GstPushSrcClass GstInteropSrcClass;

G_DEFINE_TYPE(GstInteropSrc, gst_interop_src, GST_TYPE_PUSH_SRC)
#define PARENT_CLASS GST_BASE_SRC_CLASS(gst_interop_src_parent_class)

/* ---- Negotiation ---- */

static void forget_downstream(GstInteropSrc *self)
{
    gst_clear_object(&self->sink_pool);
    if (self->cuda)
        cuda_ops()->link_unref(g_steal_pointer(&self->cuda));
}

/* Until the first read has opened the source, there is nothing to say. */
static gboolean negotiate(GstBaseSrc *base)
{
    GstInteropSrc *self = (GstInteropSrc *)base;
    g_autoptr(GstCaps) caps = NULL;
    if (!self->video.size)
        return TRUE;
    if (source_choose_caps(&self->endpoint, &self->video, &caps, &self->refusal) != 0)
        return FALSE;
    const GstClockTime duration = duration_of(&self->video);
    const GstClockTime latency = GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0;
    if (!gst_base_src_set_caps(base, caps))
        return FALSE;
    if (atomic_exchange(&self->latency, latency) != latency)
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
    return TRUE;
}

static gboolean decide_allocation(GstBaseSrc *base, GstQuery *query)
{
    GstInteropSrc *self = (GstInteropSrc *)base;
    const struct interop_video standard = layout_default(&self->video);
    g_autoptr(GstBufferPool) proposed = NULL;
    GstCaps *caps = NULL;
    GstVideoInfo info;
    forget_downstream(self);
    gst_query_parse_allocation(query, &caps, NULL);
    self->least_held = 0;
    self->has_default_layout = layout_equal(&self->video, &standard);
    if (gst_query_get_n_allocation_pools(query) > 0)
        gst_query_parse_nth_allocation_pool(query, 0, &proposed, NULL, &self->least_held, NULL);
    if (proposed && pool_sink(proposed))
        self->sink_pool = gst_object_ref(proposed);
    if (cuda_ops() && caps && caps_are_cuda(caps) && self->video.size) {
        const char *memory = interop_memory_id(interop_source_memory(self->endpoint.source));
        self->cuda = cuda_ops()->link_downstream(memory, query);
        self->takes_layout = cuda_ops()->can_lend(memory, &self->video);
    } else {
        self->takes_layout = self->sink_pool || self->has_default_layout ||
                             (layout_to_info(&self->video, &info) &&
                              gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL));
    }
    while (gst_query_get_n_allocation_pools(query) > 0)
        gst_query_remove_nth_allocation_pool(query, 0);
    if (!caps || !self->video.size)
        return TRUE;

    /* For the frames that must be copied. It allocates nothing until then. */
    g_autoptr(GstBufferPool) pool =
        self->cuda ? gst_object_ref_sink(g_object_new(cuda_ops()->pool_type(), NULL))
                   : gst_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(pool);
    if (self->cuda)
        cuda_ops()->set_up_pool(self->cuda, pool, config);
    gst_buffer_pool_config_set_params(config, caps, (guint)standard.size, 0, 0);
    gst_query_add_allocation_pool(query, pool, (guint)standard.size, 0, 0);
    return gst_buffer_pool_set_config(pool, config) && caps_are_cuda(caps) == (self->cuda != NULL);
}

static int follow_video(GstInteropSrc *self, const struct interop_video *video,
                        struct interop_error *error)
{
    char text[INTEROP_VIDEO_TEXT_SIZE];
    if (memcmp(video, &self->video, sizeof *video) == 0)
        return 0;
    self->video = *video;
    set_error(&self->refusal, -EREMCHG, "the next element has refused %s from %s",
              interop_video_text(video, text), self->endpoint.name);
    if (gst_base_src_negotiate(GST_BASE_SRC(self)))
        return 0;
    self->video.size = 0;
    g_autoptr(GstPad) peer = gst_pad_get_peer(self->endpoint.pad);
    if (GST_PAD_IS_FLUSHING(self->endpoint.pad) || (peer && GST_PAD_IS_FLUSHING(peer)))
        return fail(error, -EINTR, "the pipeline is flushing");
    *error = self->refusal;
    return -EREMCHG;
}

/* The caps go out before the first read, so that an interopsink can prove the buffers. */
static int prepare(GstInteropSrc *self, struct interop_error *error)
{
    struct endpoint *endpoint = &self->endpoint;
    struct interop_video video;
    int status =
        self->host ? 0 : interop_memory_open(endpoint->options->runtime, NULL, &self->host, error);
    if (status == 0 && !endpoint->source)
        status = source_open(endpoint, error);
    if (status != 0 || self->video.size)
        return status;
    interop_source_video(endpoint->source, &video);
    return follow_video(self, &video, error);
}

/* ---- Frames ---- */

/* A source with no buffers of its own writes straight into those of an interopsink. */
static int read_once(GstInteropSrc *self, const struct interop_frame **frame,
                     struct interop_error *error)
{
    struct interop_source *source = self->endpoint.source;
    struct endpoint *sink = self->sink_pool ? pool_sink(self->sink_pool) : NULL;
    if (!sink ||
        !lender_await_fewer(self->endpoint.lender, MOST_LENT_UPSTREAM,
                            interop_source_is_live(source) ? 0 : SLICE_MS) ||
        !endpoint_enter(sink))
        return interop_source_read(source, SLICE_MS, frame, error);
    const int status = interop_source_read_for(source, sink->sink, SLICE_MS, frame, error);
    endpoint_leave(sink);
    return status;
}

static int read_frame(GstInteropSrc *self, const struct interop_frame **frame,
                      struct interop_error *error)
{
    for (guint starved_ms = 0;;) {
        const int status = read_once(self, frame, error);
        endpoint_post_notices(&self->endpoint);
        if (status != -ETIMEDOUT && status != -ENOBUFS)
            return status;
        const bool is_playing = GST_STATE(self) == GST_STATE_PLAYING;
        starved_ms = status == -ENOBUFS && is_playing ? starved_ms + SLICE_MS : 0;
        if (starved_ms == STARVED_MS)
            GST_ELEMENT_WARNING(self, RESOURCE, READ, ("%s, or lower max-held", error->message),
                                (NULL));
    }
}

static const char *reason_to_copy(GstInteropSrc *self, const struct interop_frame *frame)
{
    const guint most = MIN(self->max_held, self->spare_frames);
    if (!self->takes_layout)
        return "the next element cannot take the frame's strides";
    if (self->sink_pool && self->least_held < self->max_held)
        return NULL;
    if (frame->flags & INTEROP_FRAME_VOLATILE)
        return "a device may overwrite the frame while it is in use";
    if (self->least_held >= most || !lender_await_fewer(self->endpoint.lender, most, 0))
        return "the pipeline holds max-held frames already";
    return NULL;
}

static int copy_to_host(GstInteropSrc *self, GstBuffer *buffer, const struct interop_frame *frame,
                        struct interop_error *error)
{
    struct interop_frame *copy = NULL;
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE))
        return fail(error, -ENOMEM, "a buffer for a copy cannot be mapped");
    const struct interop_frame_wrap wrap = {.struct_size = sizeof wrap,
                                            .memory = self->host,
                                            .address = (uintptr_t)map.data,
                                            .video = layout_default(&frame->video)};
    /* Padding would otherwise carry whatever the heap held. */
    if (!layout_equal(&wrap.video, &frame->video))
        memset(map.data, 0, map.size);
    int status = interop_frame_wrap(&wrap, &copy, error);
    if (status == 0)
        status = interop_frame_copy(copy, frame, error);
    interop_frame_release(copy);
    gst_buffer_unmap(buffer, &map);
    return status;
}

static int copy_frame(GstInteropSrc *self, const struct interop_frame *frame, GstBuffer **buffer,
                      struct interop_error *error)
{
    g_autoptr(GstBufferPool) pool = gst_base_src_get_buffer_pool(GST_BASE_SRC(self));
    const GstFlowReturn flow =
        pool ? gst_buffer_pool_acquire_buffer(pool, buffer, NULL) : GST_FLOW_FLUSHING;
    if (flow != GST_FLOW_OK)
        return fail(error, flow == GST_FLOW_FLUSHING ? -EINTR : -ENOMEM,
                    "there is no memory for a copy of a frame");
    return self->cuda ? cuda_ops()->copy(*buffer, frame, false, error)
                      : copy_to_host(self, *buffer, frame, error);
}

static int lend_frame(GstInteropSrc *self, const struct interop_frame *frame, GstBuffer **buffer,
                      struct interop_error *error)
{
    /* A map could not report a writer that failed. */
    int status =
        self->cuda || self->sink_pool
            ? 0
            : interop_frame_wait(frame, INTEROP_NO_STREAM, INTEROP_DEFAULT_TIMEOUT_MS, error);
    if (status != 0)
        return status;
    struct loan *loan = loan_new(self->endpoint.lender, interop_frame_retain(frame));
    GstMemory *memory = self->cuda ? NULL : loan_to_memory(loan);
    status = self->cuda ? cuda_ops()->lend(self->cuda, loan, &memory, error) : 0;
    if (status != 0)
        return status;
    *buffer = gst_buffer_new();
    gst_buffer_append_memory(*buffer, memory);
    if (self->cuda || !self->has_default_layout)
        layout_add_meta(&frame->video, *buffer);
    return 0;
}

static void describe(GstInteropSrc *self, const struct interop_frame *frame, GstBuffer *buffer)
{
    const struct arrival arrival = {
        .running_time = gst_base_src_is_live(GST_BASE_SRC(self))
                            ? gst_element_get_current_running_time(GST_ELEMENT(self))
                            : GST_CLOCK_TIME_NONE,
        .monotonic_ns = monotonic_ns(),
        .is_live = interop_source_is_live(self->endpoint.source),
    };
    timeline_stamp(&self->timeline, frame, &arrival, buffer);
    if (frame->video.scan > INTEROP_SCAN_PROGRESSIVE)
        GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
    if (frame->video.scan == INTEROP_SCAN_TFF)
        GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF);
    meta_add_all(buffer, frame);
}

static int make_buffer(GstInteropSrc *self, GstBuffer **buffer, struct interop_error *error)
{
    const struct interop_frame *frame = NULL;
    int status = read_frame(self, &frame, error);
    if (status == 0)
        status = follow_video(self, &frame->video, error);
    const char *reason = status == 0 ? reason_to_copy(self, frame) : NULL;
    if (status == 0)
        status = reason ? copy_frame(self, frame, buffer, error)
                        : lend_frame(self, frame, buffer, error);
    if (reason)
        lender_count_copy(self->endpoint.lender, reason);
    if (status == 0)
        describe(self, frame, *buffer);
    else
        gst_clear_buffer(buffer);
    interop_frame_release(frame);
    return status;
}

static GstFlowReturn create(GstPushSrc *base, GstBuffer **result)
{
    GstInteropSrc *self = (GstInteropSrc *)base;
    struct interop_error error;
    GstBuffer *buffer = NULL;
    int status = prepare(self, &error);
    while (status == 0 && (status = make_buffer(self, &buffer, &error)) == -ESTALE) {
        lender_count_loss(self->endpoint.lender);
        status = 0;
    }
    if (status == -ESHUTDOWN)
        endpoint_post_stats(&self->endpoint);
    if (status != 0)
        return endpoint_flow(&self->endpoint, &error);
    *result = buffer;
    return GST_FLOW_OK;
}

/* ---- The element ---- */

static gboolean query(GstBaseSrc *base, GstQuery *query)
{
    GstInteropSrc *self = (GstInteropSrc *)base;
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return endpoint_answer(&self->endpoint, query) || PARENT_CLASS->query(base, query);
    gst_query_set_latency(query, gst_base_src_is_live(base), self->latency, GST_CLOCK_TIME_NONE);
    return TRUE;
}

/* One more must be left for the frame that is read and copied. */
static guint spare_frames_of(const struct options *options)
{
    const char *leases = options_setting(options, "max-leases");
    const char *frames = leases ? leases : options_setting(options, "depth");
    if (frames)
        return (guint)MAX(g_ascii_strtoull(frames, NULL, 10), 1) - 1;
    return options_setting(options, "newest-only") ? NEWEST_ONLY_LEASES - 1 : G_MAXUINT;
}

static gboolean start(GstBaseSrc *base)
{
    GstInteropSrc *self = (GstInteropSrc *)base;
    if (!endpoint_start(&self->endpoint))
        return FALSE;
    self->spare_frames = spare_frames_of(self->endpoint.options);
    return TRUE;
}

static gboolean stop(GstBaseSrc *base)
{
    GstInteropSrc *self = (GstInteropSrc *)base;
    forget_downstream(self);
    interop_memory_close(g_steal_pointer(&self->host));
    endpoint_stop(&self->endpoint);
    self->video = (struct interop_video){0};
    self->timeline = (struct timeline){0};
    return TRUE;
}

static gboolean unlock(GstBaseSrc *base)
{
    endpoint_interrupt(&((GstInteropSrc *)base)->endpoint, true);
    return TRUE;
}

static gboolean unlock_stop(GstBaseSrc *base)
{
    endpoint_interrupt(&((GstInteropSrc *)base)->endpoint, false);
    return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstInteropSrc *self = (GstInteropSrc *)object;
    (void)spec;
    if (id == PROPERTY_IS_LIVE)
        gst_base_src_set_live(GST_BASE_SRC(self), g_value_get_boolean(value));
    else if (id == PROPERTY_MAX_HELD)
        self->max_held = g_value_get_uint(value);
    else
        endpoint_set_property(&self->endpoint, id, value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstInteropSrc *self = (GstInteropSrc *)object;
    (void)spec;
    if (id == PROPERTY_IS_LIVE)
        g_value_set_boolean(value, gst_base_src_is_live(GST_BASE_SRC(self)));
    else if (id == PROPERTY_MAX_HELD)
        g_value_set_uint(value, self->max_held);
    else
        endpoint_get_property(&self->endpoint, id, value);
}

static void finalize(GObject *object)
{
    endpoint_finalize(&((GstInteropSrc *)object)->endpoint);
    G_OBJECT_CLASS(gst_interop_src_parent_class)->finalize(object);
}

static void gst_interop_src_class_init(GstInteropSrcClass *class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(class);
    GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS(class);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    endpoint_install_properties(object_class);
    g_object_class_install_property(
        object_class, PROPERTY_IS_LIVE,
        g_param_spec_boolean("is-live", "Is live",
                             "Follow the pipeline's clock; otherwise the first frame has time 0",
                             TRUE,
                             G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY));
    g_object_class_install_property(
        object_class, PROPERTY_MAX_HELD,
        g_param_spec_uint("max-held", "Most frames held",
                          "While the pipeline holds this many frames in place, it gets copies", 0,
                          INTEROP_POOL_MAX_DEPTH, DEFAULT_MAX_HELD,
                          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS));
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "interop source", "Source/Video",
        "Reads frames from a card, a share, a NIC or a file, with no copy", AUTHOR);
    add_pad_template(GST_ELEMENT_CLASS(class), "src", GST_PAD_SRC, caps_template(), GST_TYPE_PAD);
    base_class->start = start;
    base_class->stop = stop;
    base_class->unlock = unlock;
    base_class->unlock_stop = unlock_stop;
    base_class->negotiate = negotiate;
    base_class->decide_allocation = decide_allocation;
    base_class->query = query;
    class->create = create;
}

static void gst_interop_src_init(GstInteropSrc *self)
{
    endpoint_init(&self->endpoint, GST_ELEMENT(self), GST_BASE_SRC_PAD(self), INTEROP_ROLE_SOURCE);
    self->max_held = DEFAULT_MAX_HELD;
    gst_base_src_set_live(GST_BASE_SRC(self), TRUE);
    gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}
