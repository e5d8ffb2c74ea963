/* SPDX-License-Identifier: MIT */
#include "pool.h"

#include "caps.h"
#include "cuda_memory.h"

#include <errno.h>

/* If frames stay upstream this long while the sink is idle, some element is collecting them. */
#define HOARDING_MS 500

/* It is attached to the pool, since pools of two parent types share this code. */
struct state {
    struct endpoint *sink; /* its element has a reference */
    struct interop_video video;
    struct interop_video standard;    /* in GStreamer's own layout */
    struct interop_pool *host_frames; /* for a sink whose own the CPU cannot reach; or NULL */
    struct cuda_link *cuda;           /* or NULL */
    GstBufferPoolClass *parent;
    bool takes_any_layout;
    atomic_bool is_hoarded;
};

/* Set with the pool's class. */
static GQuark state_quark;

static struct state *state_of(GstBufferPool *pool)
{
    return g_object_get_qdata(G_OBJECT(pool), state_quark);
}

static void free_state(void *data)
{
    struct state *state = data;
    if (state->cuda)
        cuda_ops()->link_unref(state->cuda);
    interop_pool_destroy(state->host_frames);
    gst_object_unref(state->sink->element);
    g_free(state);
}

static const gchar **get_options(GstBufferPool *pool)
{
    static const gchar *options[] = {GST_BUFFER_POOL_OPTION_VIDEO_META, NULL};
    (void)pool;
    return options;
}

/* The parent's own buffers stand in for frames, and are allocated only when they are needed. */
static gboolean set_config(GstBufferPool *pool, GstStructure *config)
{
    struct state *state = state_of(pool);
    GstCaps *caps = NULL;
    guint size = 0;
    guint least = 0;
    if (!gst_buffer_pool_config_get_params(config, &caps, &size, &least, NULL) || !caps ||
        !caps_describe(caps, &state->video))
        return FALSE;
    state->takes_any_layout =
        state->cuda || gst_buffer_pool_config_has_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    state->is_hoarded = least > MOST_LENT_UPSTREAM;
    gst_caps_ref(caps);
    gst_buffer_pool_config_set_params(config, caps, MAX(size, (guint)state->standard.size), 0, 0);
    gst_caps_unref(caps);
    return state->parent->set_config(pool, config);
}

static int try_frame(struct state *state, guint timeout_ms, struct interop_frame **frame)
{
    struct endpoint *sink = state->sink;
    if (!lender_await_fewer(sink->lender, MOST_LENT_UPSTREAM, state->is_hoarded ? 0 : timeout_ms))
        return state->is_hoarded ? -EBUSY : -ETIMEDOUT;
    if (state->host_frames)
        return interop_pool_acquire(state->host_frames, timeout_ms, frame, NULL);
    if (!endpoint_enter(sink))
        return -ESHUTDOWN;
    const int status = interop_sink_acquire(sink->sink, timeout_ms, frame, NULL);
    endpoint_leave(sink);
    return status;
}

static bool is_flowing(GstBufferPool *pool, struct endpoint *sink)
{
    GST_OBJECT_LOCK(sink->pad);
    const bool is_flushing = GST_PAD_IS_FLUSHING(sink->pad);
    GST_OBJECT_UNLOCK(sink->pad);
    return !is_flushing && !GST_BUFFER_POOL_IS_FLUSHING(pool);
}

/* NULL if an ordinary buffer must do. A failure of the sink shows when that is written. */
static struct interop_frame *await_frame(GstBufferPool *pool, bool may_wait)
{
    struct state *state = state_of(pool);
    struct interop_frame *frame = NULL;
    for (guint idle_ms = 0; idle_ms < HOARDING_MS;) {
        const int status = try_frame(state, may_wait ? SLICE_MS : 0, &frame);
        if ((status != -ETIMEDOUT && status != -ENOBUFS) || !may_wait ||
            !is_flowing(pool, state->sink))
            return frame;
        const bool has_none = lender_await_fewer(state->sink->lender, 1, 0);
        idle_ms = has_none || state->sink->is_rendering ? 0 : idle_ms + SLICE_MS;
    }
    state->is_hoarded = true;
    return NULL;
}

static bool fits(const struct state *state, const struct interop_frame *frame)
{
    GstVideoInfo info;
    if (!interop_video_same_picture(&frame->video, &state->video))
        return false;
    if (state->cuda)
        return cuda_ops()->can_lend(interop_memory_id(frame->memory), &frame->video);
    return frame->host && (layout_equal(&frame->video, &state->standard) ||
                           (state->takes_any_layout && layout_to_info(&frame->video, &info)));
}

static GstFlowReturn acquire_buffer(GstBufferPool *pool, GstBuffer **buffer,
                                    GstBufferPoolAcquireParams *params)
{
    struct state *state = state_of(pool);
    struct interop_error error;
    GstMemory *memory = NULL;
    struct interop_frame *frame =
        await_frame(pool, !params || !(params->flags & GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT));
    if (frame && fits(state, frame)) {
        struct loan *loan = loan_new_empty(state->sink->lender, frame);
        if (state->cuda)
            (void)cuda_ops()->lend(state->cuda, loan, &memory, &error);
        else
            memory = loan_to_memory(loan);
    } else {
        interop_frame_release(frame);
    }
    if (!memory)
        return state->parent->acquire_buffer(pool, buffer, params);
    *buffer = gst_buffer_new();
    gst_buffer_append_memory(*buffer, memory);
    if (state->takes_any_layout)
        layout_add_meta(&frame->video, *buffer);
    gst_mini_object_set_qdata(GST_MINI_OBJECT(*buffer), state_quark, state, NULL);
    return GST_FLOW_OK;
}

static bool is_frame(GstBuffer *buffer)
{
    return gst_mini_object_get_qdata(GST_MINI_OBJECT(buffer), state_quark);
}

static void reset_buffer(GstBufferPool *pool, GstBuffer *buffer)
{
    if (!is_frame(buffer))
        state_of(pool)->parent->reset_buffer(pool, buffer);
}

static void release_buffer(GstBufferPool *pool, GstBuffer *buffer)
{
    if (is_frame(buffer))
        gst_buffer_unref(buffer);
    else
        state_of(pool)->parent->release_buffer(pool, buffer);
}

static void init_class(gpointer class, gpointer unused)
{
    GstBufferPoolClass *pool_class = class;
    (void)unused;
    state_quark = g_quark_from_static_string("InteropPoolState");
    pool_class->get_options = get_options;
    pool_class->set_config = set_config;
    pool_class->acquire_buffer = acquire_buffer;
    pool_class->reset_buffer = reset_buffer;
    pool_class->release_buffer = release_buffer;
}

static GType derive_type(GType parent, const char *name)
{
    static GMutex mutex;
    GTypeQuery sizes;
    g_type_query(parent, &sizes);
    g_mutex_lock(&mutex);
    GType type = g_type_from_name(name);
    if (!type)
        type = g_type_register_static_simple(parent, name, sizes.class_size, init_class,
                                             sizes.instance_size, NULL, 0);
    g_mutex_unlock(&mutex);
    return type;
}

static bool find_frames(struct state *state, struct interop_runtime *runtime, bool is_cuda)
{
    const struct interop_memory *memory = interop_sink_memory(state->sink->sink);
    if (is_cuda && cuda_ops())
        return (state->cuda = cuda_ops()->link_upstream(interop_memory_id(memory))) != NULL;
    /* The library page-locks such a pool for its copies. */
    const struct interop_pool_request request = {
        .struct_size = sizeof request, .depth = MOST_LENT_UPSTREAM, .video = state->video};
    return interop_memory_is_host(memory) ||
           interop_pool_create(runtime, &request, &state->host_frames, NULL) == 0;
}

GstBufferPool *pool_new(struct endpoint *sink, struct interop_runtime *runtime, GstCaps *caps,
                        guint *size)
{
    struct state *state = g_new0(struct state, 1);
    state->sink = sink;
    gst_object_ref(sink->element);
    interop_sink_video(sink->sink, &state->video);
    state->standard = layout_default(&state->video);
    if (!find_frames(state, runtime, caps_are_cuda(caps))) {
        free_state(state);
        return NULL;
    }
    const GType parent = state->cuda ? cuda_ops()->pool_type() : GST_TYPE_BUFFER_POOL;
    GstBufferPool *pool = gst_object_ref_sink(g_object_new(
        derive_type(parent, state->cuda ? "GstInteropCudaPool" : "GstInteropPool"), NULL));
    state->parent = g_type_class_peek(parent);
    g_object_set_qdata_full(G_OBJECT(pool), state_quark, state, free_state);

    GstStructure *config = gst_buffer_pool_get_config(pool);
    if (state->cuda)
        cuda_ops()->set_up_pool(state->cuda, pool, config);
    *size = (guint)state->standard.size;
    gst_buffer_pool_config_set_params(config, caps, *size, 0, 0);
    if (!gst_buffer_pool_set_config(pool, config))
        gst_clear_object(&pool);
    return pool;
}

struct endpoint *pool_sink(GstBufferPool *pool)
{
    return GST_BUFFER_POOL_GET_CLASS(pool)->acquire_buffer == acquire_buffer ? state_of(pool)->sink
                                                                             : NULL;
}
