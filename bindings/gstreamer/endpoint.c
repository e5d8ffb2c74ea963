/* SPDX-License-Identifier: MIT */
#include "endpoint.h"

#include "cuda_memory.h"
#include "stats.h"

#include <errno.h>

#define UPSTREAM_QUERY "interop-source"

void endpoint_install_properties(GObjectClass *class)
{
    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
    GParamSpec *properties[FIRST_OWN_PROPERTY] = {
        [PROPERTY_LOCATION] = g_param_spec_string(
            "location", "Location", "A name such as share:cam or device:v4l2:video0", NULL, flags),
        [PROPERTY_MEMORY] = g_param_spec_string("memory", "Memory",
                                                "Where frames live, such as cuda:0", NULL, flags),
        [PROPERTY_OPTIONS] = g_param_spec_string(
            "options", "Options",
            "Options of plugins and settings, between spaces: \"sim.cards=sdi format=720p50:v210\"",
            NULL, flags),
        [PROPERTY_TIMEOUT] = g_param_spec_uint("timeout", "Timeout",
                                               "Milliseconds to wait for a peer or a device (0: "
                                               "any time for a peer, 10 s for a device)",
                                               0, G_MAXINT, 0, flags),
        [PROPERTY_STATS] =
            g_param_spec_boxed("stats", "Stats", "Counts of frames, losses and copies",
                               GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS),
    };
    g_object_class_install_properties(class, FIRST_OWN_PROPERTY, properties);
}

void endpoint_init(struct endpoint *endpoint, GstElement *element, GstPad *pad, uint32_t role)
{
    endpoint->element = element;
    endpoint->pad = pad;
    endpoint->role = role;
    endpoint->lender = lender_new();
    endpoint->notices = g_async_queue_new_full((GDestroyNotify)gst_structure_free);
    endpoint->last_stats = stats_to_structure(&(struct interop_io_stats){0});
    g_rw_lock_init(&endpoint->lock);
}

void endpoint_finalize(struct endpoint *endpoint)
{
    g_rw_lock_clear(&endpoint->lock);
    gst_structure_free(endpoint->last_stats);
    g_async_queue_unref(endpoint->notices);
    lender_unref(endpoint->lender);
    options_unref(endpoint->options);
    g_free(endpoint->name);
    g_free(endpoint->location);
    g_free(endpoint->memory);
    g_free(endpoint->options_text);
}

static char **text_property(struct endpoint *endpoint, guint id)
{
    return id == PROPERTY_LOCATION ? &endpoint->location
           : id == PROPERTY_MEMORY ? &endpoint->memory
                                   : &endpoint->options_text;
}

void endpoint_set_property(struct endpoint *endpoint, guint id, const GValue *value)
{
    GST_OBJECT_LOCK(endpoint->element);
    if (id == PROPERTY_TIMEOUT) {
        endpoint->timeout_ms = g_value_get_uint(value);
    } else {
        g_free(*text_property(endpoint, id));
        *text_property(endpoint, id) = g_value_dup_string(value);
    }
    GST_OBJECT_UNLOCK(endpoint->element);
}

static void update_stats(struct endpoint *endpoint)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    if (!endpoint_enter(endpoint))
        return;
    const int status = interop_io_get_stats(endpoint->source, endpoint->sink, &stats, NULL);
    endpoint_leave(endpoint);
    if (status != 0)
        return;
    lender_add_counts(endpoint->lender, &stats);
    GstStructure *structure = stats_to_structure(&stats);
    GST_OBJECT_LOCK(endpoint->element);
    gst_structure_free(endpoint->last_stats);
    endpoint->last_stats = structure;
    GST_OBJECT_UNLOCK(endpoint->element);
}

void endpoint_get_property(struct endpoint *endpoint, guint id, GValue *value)
{
    if (id == PROPERTY_STATS)
        update_stats(endpoint);
    GST_OBJECT_LOCK(endpoint->element);
    if (id == PROPERTY_STATS)
        g_value_set_boxed(value, endpoint->last_stats);
    else if (id == PROPERTY_TIMEOUT)
        g_value_set_uint(value, endpoint->timeout_ms);
    else
        g_value_set_string(value, *text_property(endpoint, id));
    GST_OBJECT_UNLOCK(endpoint->element);
}

/* ---- Starting and opening ---- */

static int check_settings(const struct endpoint *endpoint, const struct options *options,
                          struct interop_error *error)
{
    const struct interop_kind *kind = NULL;
    /* It stands in for the caps, which a setting such as `stride` will apply to. */
    struct interop_video smallest;
    (void)interop_video_init(&smallest, INTEROP_PIXEL_GRAY8, 1, 1, NULL);
    const struct interop_io_request request = {.struct_size = sizeof request,
                                               .settings = (const char *const *)options->settings,
                                               .video = options_state_format(options) ? NULL
                                                                                      : &smallest};
    if (!endpoint->name)
        return fail(error, -EINVAL, "the property location is not set; try location=share:NAME");
    const int status =
        interop_kind_find(options->runtime, endpoint->name, endpoint->role, &kind, error);
    return status ? status : interop_kind_check(kind, endpoint->role, &request, error);
}

bool endpoint_start(struct endpoint *endpoint)
{
    struct interop_error error;
    GST_OBJECT_LOCK(endpoint->element);
    g_free(endpoint->name);
    endpoint->name = g_strdup(endpoint->location);
    endpoint->failure.code = 0;
    g_autofree char *memory = endpoint->memory ? g_shell_quote(endpoint->memory) : NULL;
    g_autofree char *text = g_strconcat(endpoint->options_text ? endpoint->options_text : "",
                                        memory ? " memory=" : NULL, memory, NULL);
    GST_OBJECT_UNLOCK(endpoint->element);

    struct options *options = options_parse(text, &error);
    if (!options || check_settings(endpoint, options, &error) != 0) {
        options_unref(options);
        endpoint_flow(endpoint, &error);
        return false;
    }
    lender_forget_counts(endpoint->lender);
    GST_OBJECT_LOCK(endpoint->element);
    endpoint->options = options;
    GST_OBJECT_UNLOCK(endpoint->element);
    return true;
}

void endpoint_stop(struct endpoint *endpoint)
{
    endpoint_close(endpoint);
    GST_OBJECT_LOCK(endpoint->element);
    struct options *options = g_steal_pointer(&endpoint->options);
    GST_OBJECT_UNLOCK(endpoint->element);
    options_unref(options);
}

struct options *endpoint_options(struct endpoint *endpoint)
{
    GST_OBJECT_LOCK(endpoint->element);
    struct options *options = endpoint->options ? options_ref(endpoint->options) : NULL;
    GST_OBJECT_UNLOCK(endpoint->element);
    return options;
}

/* A sink that is opened inside a query is unlocked for too short a time to see it. */
static bool is_cancelled(void *context)
{
    const struct endpoint *endpoint = context;
    GST_OBJECT_LOCK(endpoint->pad);
    const bool is_flushing = GST_PAD_IS_FLUSHING(endpoint->pad);
    GST_OBJECT_UNLOCK(endpoint->pad);
    return is_flushing || endpoint->is_interrupted;
}

static void queue_notice(void *context, const struct interop_notice *notice)
{
    struct endpoint *endpoint = context;
    g_async_queue_push(endpoint->notices, notice_to_structure(notice));
}

static void pass_on_interrupt(struct endpoint *endpoint)
{
    const bool on = endpoint->is_interrupted || endpoint->is_closing;
    interop_source_interrupt(endpoint->source, on);
    interop_sink_interrupt(endpoint->sink, on);
}

int endpoint_open(struct endpoint *endpoint, const struct opening *opening,
                  struct interop_error *error)
{
    struct interop_source *source = NULL;
    struct interop_sink *sink = NULL;
    struct interop_runtime *runtime =
        opening->runtime ? opening->runtime : endpoint->options->runtime;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *memory = g_strconcat("memory=", opening->memory, NULL);
    if (opening->memory)
        g_strv_builder_add(builder, memory);
    g_strv_builder_addv(builder, (const char **)endpoint->options->settings);
    g_auto(GStrv) settings = g_strv_builder_end(builder);

    const bool has_upstream = opening->upstream && endpoint_enter(opening->upstream);
    const guint timeout_ms = endpoint->timeout_ms;
    const bool is_source = endpoint->role == INTEROP_ROLE_SOURCE;
    const struct interop_io_request request = {
        .struct_size = sizeof request,
        .flags = is_source ? INTEROP_IO_PAUSED | INTEROP_IO_QUEUED : 0,
        .settings = (const char *const *)settings,
        .video = opening->video,
        .source = has_upstream ? opening->upstream->source : NULL,
        .peer_timeout_ms = timeout_ms ? timeout_ms : INTEROP_FOREVER,
        .device_timeout_ms = timeout_ms ? timeout_ms : INTEROP_DEFAULT_TIMEOUT_MS,
        .cancelled = is_cancelled,
        .notify = queue_notice,
        .context = endpoint,
    };
    const int status = is_source
                           ? interop_source_open(runtime, endpoint->name, &request, &source, error)
                           : interop_sink_open(runtime, endpoint->name, &request, &sink, error);
    if (has_upstream)
        endpoint_leave(opening->upstream);

    g_rw_lock_writer_lock(&endpoint->lock);
    endpoint->source = source;
    endpoint->sink = sink;
    pass_on_interrupt(endpoint);
    g_rw_lock_writer_unlock(&endpoint->lock);
    endpoint_post_notices(endpoint);
    return status;
}

void endpoint_close(struct endpoint *endpoint)
{
    update_stats(endpoint);
    endpoint->is_closing = true;
    endpoint_interrupt(endpoint, endpoint->is_interrupted);
    g_rw_lock_writer_lock(&endpoint->lock);
    struct interop_source *source = g_steal_pointer(&endpoint->source);
    struct interop_sink *sink = g_steal_pointer(&endpoint->sink);
    endpoint->is_closing = false;
    g_rw_lock_writer_unlock(&endpoint->lock);
    interop_source_close(source);
    interop_sink_close(sink);
    endpoint_post_notices(endpoint);
}

void endpoint_interrupt(struct endpoint *endpoint, bool on)
{
    g_rw_lock_reader_lock(&endpoint->lock);
    endpoint->is_interrupted = on;
    pass_on_interrupt(endpoint);
    g_rw_lock_reader_unlock(&endpoint->lock);
}

bool endpoint_enter(struct endpoint *endpoint)
{
    g_rw_lock_reader_lock(&endpoint->lock);
    if (!endpoint->is_closing && (endpoint->source || endpoint->sink))
        return true;
    endpoint_leave(endpoint);
    return false;
}

void endpoint_leave(struct endpoint *endpoint)
{
    g_rw_lock_reader_unlock(&endpoint->lock);
}

/* ---- The bus ---- */

static void post(struct endpoint *endpoint, GstStructure *structure)
{
    gst_element_post_message(endpoint->element,
                             gst_message_new_element(GST_OBJECT(endpoint->element), structure));
}

void endpoint_post_notices(struct endpoint *endpoint)
{
    for (GstStructure *notice; (notice = g_async_queue_try_pop(endpoint->notices));) {
        if (notice_is_warning(notice))
            gst_element_message_full(endpoint->element, GST_MESSAGE_WARNING, GST_RESOURCE_ERROR,
                                     GST_RESOURCE_ERROR_FAILED,
                                     g_strdup(gst_structure_get_string(notice, "message")), NULL,
                                     __FILE__, GST_FUNCTION, __LINE__);
        post(endpoint, notice);
    }
}

void endpoint_post_stats(struct endpoint *endpoint)
{
    GstStructure *stats = NULL;
    g_object_get(endpoint->element, "stats", &stats, NULL);
    post(endpoint, stats);
}

static GstResourceError resource_error(const struct endpoint *endpoint, int code)
{
    switch (-code) {
    case EINVAL:
    case EFBIG:
        return GST_RESOURCE_ERROR_SETTINGS;
    case ENODEV:
    case ENOENT:
        return GST_RESOURCE_ERROR_NOT_FOUND;
    case EBUSY:
    case EADDRINUSE:
        return GST_RESOURCE_ERROR_BUSY;
    case EACCES:
    case EPERM:
        return GST_RESOURCE_ERROR_NOT_AUTHORIZED;
    case ENOSPC:
        return GST_RESOURCE_ERROR_NO_SPACE_LEFT;
    default:
        return endpoint->role == INTEROP_ROLE_SOURCE ? GST_RESOURCE_ERROR_READ
                                                     : GST_RESOURCE_ERROR_WRITE;
    }
}

GstFlowReturn endpoint_flow(struct endpoint *endpoint, const struct interop_error *error)
{
    endpoint_post_notices(endpoint);
    if (error->code == -EINTR || error->code == -ECANCELED)
        return GST_FLOW_FLUSHING;
    if (error->code == -ESHUTDOWN)
        return GST_FLOW_EOS;
    GST_OBJECT_LOCK(endpoint->element);
    const bool is_first = !endpoint->failure.code;
    if (is_first)
        endpoint->failure = *error;
    GST_OBJECT_UNLOCK(endpoint->element);

    const bool is_format = error->code == -EREMCHG;
    if (is_first)
        gst_element_message_full_with_details(
            endpoint->element, GST_MESSAGE_ERROR, is_format ? GST_STREAM_ERROR : GST_RESOURCE_ERROR,
            is_format ? GST_STREAM_ERROR_FORMAT : (gint)resource_error(endpoint, error->code),
            g_strdup(error->message), NULL, __FILE__, GST_FUNCTION, __LINE__,
            gst_structure_new("details", "errno", G_TYPE_INT, -error->code, NULL));
    return is_format ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
}

struct interop_error endpoint_failure(struct endpoint *endpoint)
{
    GST_OBJECT_LOCK(endpoint->element);
    const struct interop_error failure = endpoint->failure;
    GST_OBJECT_UNLOCK(endpoint->element);
    return failure;
}

/* ---- Queries ---- */

struct endpoint *endpoint_find_upstream(struct endpoint *sink)
{
    struct endpoint *source = NULL;
    g_autoptr(GstQuery) query =
        gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(UPSTREAM_QUERY));
    if (!gst_pad_peer_query(sink->pad, query))
        return NULL;
    /* The element shows that the answer is from this process, and keeps the endpoint alive. */
    GstElement *element = NULL;
    gst_structure_get(gst_query_get_structure(query), "element", GST_TYPE_ELEMENT, &element,
                      "endpoint", G_TYPE_POINTER, &source, NULL);
    return element ? source : NULL;
}

bool endpoint_answer(struct endpoint *endpoint, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && cuda_ops()) {
        GST_OBJECT_LOCK(endpoint->element);
        g_autofree char *memory = g_strdup(endpoint->memory);
        GST_OBJECT_UNLOCK(endpoint->element);
        return cuda_ops()->answer(endpoint->element, query, memory);
    }
    if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM || endpoint->role != INTEROP_ROLE_SOURCE ||
        !gst_query_get_structure(query) ||
        !gst_structure_has_name(gst_query_get_structure(query), UPSTREAM_QUERY))
        return false;
    gst_structure_set(gst_query_writable_structure(query), "element", GST_TYPE_ELEMENT,
                      endpoint->element, "endpoint", G_TYPE_POINTER, endpoint, NULL);
    return true;
}
