/* SPDX-License-Identifier: MIT */
/* The element interopdemux: gives the audio of each frame a pad of its own. */
#include "audio.h"
#include "caps.h"
#include "elements.h"
#include "meta.h"

#include <gst/base/gstflowcombiner.h>

typedef struct {
    GstElement parent;
    GstPad *sink;
    GstPad *video;
    GstPad *audio;

    /* The rest is the streaming thread's. */
    GstFlowCombiner *flows;
    GstAudioInfo info;
    GstEvent *segment; /* that the audio pad has yet to get, after its caps */
    bool follows_gap;
} GstInteropDemux;
typedef GstElementClass GstInteropDemuxClass;

G_DEFINE_TYPE(GstInteropDemux, gst_interop_demux, GST_TYPE_ELEMENT)

/* A sink must have caps before a gap, even if no sound ever comes. */
static GstCaps *caps_for_silence(GstInteropDemux *self)
{
    g_autoptr(GstCaps) usual = gst_caps_from_string("audio/x-raw,rate=48000,channels=2");
    GstCaps *allowed = gst_pad_get_allowed_caps(self->audio);
    if (!allowed)
        allowed = audio_template();
    if (gst_caps_can_intersect(allowed, usual))
        gst_caps_take(&allowed, gst_caps_intersect(allowed, usual));
    if (gst_caps_is_empty(allowed))
        gst_caps_take(&allowed, audio_template());
    return gst_caps_fixate(allowed);
}

/* `info` is NULL if there is no sound now. */
static void announce(GstInteropDemux *self, const GstAudioInfo *info)
{
    const bool has_caps = gst_pad_has_current_caps(self->audio);
    if (!has_caps || (info && !gst_audio_info_is_equal(info, &self->info))) {
        g_autoptr(GstCaps) caps = info ? gst_audio_info_to_caps(info) : caps_for_silence(self);
        gst_audio_info_init(&self->info);
        if (info)
            self->info = *info;
        gst_pad_push_event(self->audio, gst_event_new_caps(caps));
    }
    if (self->segment)
        gst_pad_push_event(self->audio, g_steal_pointer(&self->segment));
}

static GstBuffer *audio_of(GstBuffer *frame, GstAudioInfo *info)
{
    GBytes *bytes = meta_get_audio(frame);
    gsize size = 0;
    const struct interop_audio *audio = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    if (size <= sizeof *audio || !audio_to_info(audio, info) ||
        size - sizeof *audio != (gsize)info->bpf * audio->samples)
        return NULL;
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes(bytes);
    gst_buffer_resize(buffer, sizeof *audio, -1);
    GST_BUFFER_PTS(buffer) = GST_BUFFER_PTS(frame);
    GST_BUFFER_DURATION(buffer) = gst_util_uint64_scale_int(audio->samples, GST_SECOND, info->rate);
    return buffer;
}

static GstFlowReturn push_audio(GstInteropDemux *self, GstBuffer *frame)
{
    GstAudioInfo info;
    GstBuffer *audio = audio_of(frame, &info);
    announce(self, audio ? &info : NULL);
    if (audio && (self->follows_gap || GST_BUFFER_IS_DISCONT(frame)))
        GST_BUFFER_FLAG_SET(audio, GST_BUFFER_FLAG_DISCONT);
    self->follows_gap = !audio;
    if (audio)
        return gst_pad_push(self->audio, audio);
    if (GST_BUFFER_PTS_IS_VALID(frame))
        gst_pad_push_event(self->audio,
                           gst_event_new_gap(GST_BUFFER_PTS(frame), GST_BUFFER_DURATION(frame)));
    return gst_pad_is_linked(self->audio) ? GST_FLOW_OK : GST_FLOW_NOT_LINKED;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *frame)
{
    GstInteropDemux *self = (GstInteropDemux *)parent;
    (void)pad;
    const GstFlowReturn flow =
        gst_flow_combiner_update_pad_flow(self->flows, self->audio, push_audio(self, frame));
    if (flow == GST_FLOW_FLUSHING || flow <= GST_FLOW_NOT_NEGOTIATED) {
        gst_buffer_unref(frame);
        return flow;
    }
    return gst_flow_combiner_update_pad_flow(self->flows, self->video,
                                             gst_pad_push(self->video, frame));
}

static void start_audio(GstInteropDemux *self, GstEvent *of_video)
{
    g_autofree char *id = NULL;
    const char *video_id = NULL;
    guint group = 0;
    gst_event_parse_stream_start(of_video, &video_id);
    id = g_strconcat(video_id, "/audio", NULL);
    GstEvent *event = gst_event_new_stream_start(id);
    if (gst_event_parse_group_id(of_video, &group))
        gst_event_set_group_id(event, group);
    gst_pad_push_event(self->audio, event);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstInteropDemux *self = (GstInteropDemux *)parent;
    (void)pad;
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_STREAM_START:
        gst_flow_combiner_reset(self->flows);
        start_audio(self, event);
        break;
    case GST_EVENT_SEGMENT:
        gst_event_replace(&self->segment, event);
        break;
    case GST_EVENT_EOS:
    case GST_EVENT_GAP:
        announce(self, NULL);
        gst_pad_push_event(self->audio, gst_event_ref(event));
        break;
    case GST_EVENT_FLUSH_STOP:
        gst_flow_combiner_reset(self->flows);
        gst_pad_push_event(self->audio, gst_event_ref(event));
        break;
    case GST_EVENT_FLUSH_START:
        gst_pad_push_event(self->audio, gst_event_ref(event));
        break;
    default:
        break;
    }
    return gst_pad_push_event(self->video, event) || !gst_pad_is_linked(self->video);
}

/* The video passes through, so what it asks is for the pad across. */
static gboolean video_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    GstInteropDemux *self = (GstInteropDemux *)parent;
    if (gst_pad_peer_query(pad == self->sink ? self->video : self->sink, query))
        return TRUE;
    return (GST_QUERY_TYPE(query) == GST_QUERY_CAPS ||
            (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS && !gst_pad_is_linked(self->video))) &&
           gst_pad_query_default(pad, parent, query);
}

static void finalize(GObject *object)
{
    GstInteropDemux *self = (GstInteropDemux *)object;
    gst_flow_combiner_free(self->flows);
    gst_clear_event(&self->segment);
    G_OBJECT_CLASS(gst_interop_demux_parent_class)->finalize(object);
}

static void gst_interop_demux_class_init(GstInteropDemuxClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    gst_element_class_set_static_metadata(class, "interop audio extractor", "Demuxer/Audio/Video",
                                          "Takes the audio out of interopsrc's frames", AUTHOR);
    add_pad_template(class, "sink", GST_PAD_SINK, caps_template(), GST_TYPE_PAD);
    add_pad_template(class, "video", GST_PAD_SRC, caps_template(), GST_TYPE_PAD);
    add_pad_template(class, "audio", GST_PAD_SRC, audio_template(), GST_TYPE_PAD);
}

static void gst_interop_demux_init(GstInteropDemux *self)
{
    GstElement *element = GST_ELEMENT(self);
    self->sink = add_pad(element, "sink");
    self->video = add_pad(element, "video");
    self->audio = add_pad(element, "audio");
    gst_pad_set_chain_function(self->sink, chain);
    gst_pad_set_event_function(self->sink, sink_event);
    gst_pad_set_query_function(self->sink, video_query);
    gst_pad_set_query_function(self->video, video_query);
    gst_pad_use_fixed_caps(self->audio);
    gst_audio_info_init(&self->info);
    self->flows = gst_flow_combiner_new();
    gst_flow_combiner_add_pad(self->flows, self->video);
    gst_flow_combiner_add_pad(self->flows, self->audio);
}
