/* SPDX-License-Identifier: MIT */
/* The element interopmux: gives each frame the audio that sounds while it shows. */
#include "audio.h"
#include "caps.h"
#include "elements.h"
#include "meta.h"

#include <gst/base/base.h>
#include <string.h>

/* Times that are nearer than this to where the last buffer ended are taken to follow it. */
#define JITTER (20 * GST_MSECOND)

/* Places in the audio are counted in samples of running time. */
typedef struct {
    GstAggregator parent;
    GstAggregatorPad *video;
    GstAggregatorPad *audio;

    /* The rest is the streaming thread's. */
    GstClockTime frame_duration; /* from the caps, or GST_CLOCK_TIME_NONE */
    GstAudioInfo info;
    GstAdapter *samples;
    guint64 first;     /* the place of the first of `samples` */
    guint64 frame_end; /* the place at which the last frame ended */
    bool has_audio_begun;
    bool has_video_begun;
} GstInteropMux;
typedef GstAggregatorClass GstInteropMuxClass;

G_DEFINE_TYPE(GstInteropMux, gst_interop_mux, GST_TYPE_AGGREGATOR)
#define PARENT_CLASS GST_AGGREGATOR_CLASS(gst_interop_mux_parent_class)

static GstClockTime running_time_of(GstAggregatorPad *pad, GstBuffer *buffer)
{
    GST_OBJECT_LOCK(pad);
    const GstClockTime time =
        pad->segment.format == GST_FORMAT_TIME
            ? gst_segment_to_running_time(&pad->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
            : GST_CLOCK_TIME_NONE;
    GST_OBJECT_UNLOCK(pad);
    return time;
}

static guint64 place_of(const GstInteropMux *self, GstClockTime time)
{
    return gst_util_uint64_scale_int_round(time, self->info.rate, GST_SECOND);
}

static guint64 snap(const GstInteropMux *self, guint64 place, guint64 expected, GstClockTime within)
{
    return MAX(place, expected) - MIN(place, expected) < place_of(self, within) ? expected : place;
}

static guint64 samples_end(const GstInteropMux *self)
{
    return self->first + gst_adapter_available(self->samples) / (gsize)self->info.bpf;
}

/* Moves the samples that lie in [start, end) to their places in `to`, and drops earlier ones. */
static void take_samples(GstInteropMux *self, guint64 start, guint64 end, uint8_t *to)
{
    const gsize bytes = (gsize)self->info.bpf;
    const guint64 from = CLAMP(start, self->first, samples_end(self));
    const guint64 until = CLAMP(end, from, samples_end(self));
    if (until > from)
        gst_adapter_copy(self->samples, to + (from - start) * bytes, (from - self->first) * bytes,
                         (until - from) * bytes);
    gst_adapter_flush(self->samples, (until - self->first) * bytes);
    self->first = until;
}

/* Queues the next audio buffer, unless it lies after a gap and after `end`. */
static bool queue_audio(GstInteropMux *self, guint64 start, guint64 end)
{
    g_autoptr(GstBuffer) buffer = gst_aggregator_pad_peek_buffer(self->audio);
    const gsize bytes = (gsize)self->info.bpf;
    const GstClockTime time = running_time_of(self->audio, buffer);
    const guint64 expected = samples_end(self);
    guint64 place = GST_CLOCK_TIME_IS_VALID(time) ? place_of(self, time) : expected;
    if (self->has_audio_begun && !GST_BUFFER_IS_DISCONT(buffer))
        place = snap(self, place, expected, JITTER);
    if (place >= end)
        return false;
    gst_aggregator_pad_drop_buffer(self->audio);
    self->has_audio_begun = true;
    if (expected <= start) {
        gst_adapter_clear(self->samples);
        self->first = place;
    } else if (place > expected) {
        GstBuffer *silence = gst_buffer_new_allocate(NULL, (place - expected) * bytes, NULL);
        gst_buffer_memset(silence, 0, 0, (place - expected) * bytes);
        gst_adapter_push(self->samples, silence);
    }
    const gsize size = gst_buffer_get_size(buffer) / bytes * bytes;
    const gsize overlap = place < samples_end(self) ? (samples_end(self) - place) * bytes : 0;
    if (overlap < size)
        gst_adapter_push(self->samples, gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY,
                                                               overlap, size - overlap));
    return true;
}

/* False if more audio may yet come for the frame. */
static bool gather(GstInteropMux *self, guint64 start, guint64 end)
{
    while (samples_end(self) < end) {
        if (!gst_aggregator_pad_has_buffer(self->audio))
            return gst_aggregator_pad_is_eos(self->audio);
        if (!queue_audio(self, start, end))
            break;
    }
    return true;
}

/* What is missing is silence, which is zeros in each format. */
static GBytes *cut_audio(GstInteropMux *self, guint64 start, guint64 end)
{
    const struct interop_audio head = audio_from_info(&self->info, (uint32_t)(end - start));
    const gsize size = sizeof head + head.samples * (gsize)self->info.bpf;
    uint8_t *bytes = g_malloc0(size);
    memcpy(bytes, &head, sizeof head);
    take_samples(self, start, end, bytes + sizeof head);
    self->frame_end = end;
    self->has_video_begun = true;
    return g_bytes_new_take(bytes, size);
}

static GstFlowReturn refuse(GstInteropMux *self, const char *message)
{
    GST_ELEMENT_ERROR(self, STREAM, MUX, ("%s", message), (NULL));
    return GST_FLOW_ERROR;
}

static GstFlowReturn aggregate(GstAggregator *base, gboolean is_late)
{
    GstInteropMux *self = (GstInteropMux *)base;
    g_autoptr(GstBuffer) frame = gst_aggregator_pad_peek_buffer(self->video);
    GBytes *audio = NULL;
    if (!frame)
        return gst_aggregator_pad_is_eos(self->video) ? GST_FLOW_EOS
                                                      : GST_AGGREGATOR_FLOW_NEED_DATA;
    const GstClockTime time = running_time_of(self->video, frame);
    const GstClockTime duration =
        GST_BUFFER_DURATION_IS_VALID(frame) ? GST_BUFFER_DURATION(frame) : self->frame_duration;
    /* The base class makes an empty buffer of a gap. A frame may also lie outside its segment. */
    if (gst_buffer_get_size(frame) == 0 ||
        (GST_BUFFER_PTS_IS_VALID(frame) && !GST_CLOCK_TIME_IS_VALID(time))) {
        gst_aggregator_pad_drop_buffer(self->video);
        return GST_FLOW_OK;
    }
    if (!GST_CLOCK_TIME_IS_VALID(time) || !GST_CLOCK_TIME_IS_VALID(duration))
        return refuse(self, "to be given audio, frames need times and a rate; videorate sets both");
    if (self->info.rate) {
        guint64 start = place_of(self, time);
        if (self->has_video_begun)
            start = snap(self, start, self->frame_end, duration / 2);
        const guint64 end = MAX(place_of(self, time + duration), start + 1);
        if ((end - start) * (gsize)self->info.bpf > INTEROP_MAX_SIDE_DATA_SIZE)
            return refuse(self, "the audio of one frame is over the limit of 1 MiB");
        if (!gather(self, start, end) && !is_late)
            return GST_AGGREGATOR_FLOW_NEED_DATA;
        audio = cut_audio(self, start, end);
    } else {
        gst_aggregator_pad_drop_buffer(self->audio);
    }
    gst_aggregator_pad_drop_buffer(self->video);
    frame = gst_buffer_make_writable(frame);
    if (audio)
        meta_set_audio(frame, audio);
    GST_BUFFER_PTS(frame) = time;
    GST_BUFFER_DTS(frame) = GST_CLOCK_TIME_NONE;
    GST_AGGREGATOR_PAD(base->srcpad)->segment.position = time + duration;
    return gst_aggregator_finish_buffer(base, g_steal_pointer(&frame));
}

/* In a live pipeline, a frame waits for its audio until this time and the latency have passed. */
static GstClockTime get_next_time(GstAggregator *base)
{
    GstInteropMux *self = (GstInteropMux *)base;
    g_autoptr(GstBuffer) frame = gst_aggregator_pad_peek_buffer(self->video);
    return frame ? running_time_of(self->video, frame) : GST_CLOCK_TIME_NONE;
}

static GstFlowReturn flush(GstAggregator *base)
{
    GstInteropMux *self = (GstInteropMux *)base;
    gst_adapter_clear(self->samples);
    self->first = 0;
    self->has_audio_begun = self->has_video_begun = false;
    return GST_FLOW_OK;
}

static gboolean stop(GstAggregator *base)
{
    gst_audio_info_init(&((GstInteropMux *)base)->info);
    return flush(base) == GST_FLOW_OK;
}

static void set_video_caps(GstInteropMux *self, GstCaps *caps)
{
    gint frames = 0;
    gint seconds = 0;
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
    self->frame_duration =
        frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : GST_CLOCK_TIME_NONE;
    if (frames > 0)
        gst_aggregator_set_latency(&self->parent, self->frame_duration, self->frame_duration);
    gst_aggregator_set_src_caps(&self->parent, caps);
}

static gboolean sink_event(GstAggregator *base, GstAggregatorPad *pad, GstEvent *event)
{
    GstInteropMux *self = (GstInteropMux *)base;
    GstCaps *caps = NULL;
    GstAudioInfo info;
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS)
        gst_event_parse_caps(event, &caps);
    if (caps && pad == self->video) {
        set_video_caps(self, caps);
    } else if (caps && gst_audio_info_from_caps(&info, caps) &&
               !gst_audio_info_is_equal(&info, &self->info)) {
        self->info = info;
        flush(base);
    }
    return PARENT_CLASS->sink_event(base, pad, event);
}

/* The video passes through, so what it asks is for the pad across. */
static gboolean sink_query(GstAggregator *base, GstAggregatorPad *pad, GstQuery *query)
{
    const GstQueryType type = GST_QUERY_TYPE(query);
    if (pad == ((GstInteropMux *)base)->video && gst_pad_is_linked(base->srcpad) &&
        (type == GST_QUERY_CAPS || type == GST_QUERY_ACCEPT_CAPS || type == GST_QUERY_ALLOCATION))
        return gst_pad_peer_query(base->srcpad, query);
    return type != GST_QUERY_ALLOCATION && PARENT_CLASS->sink_query(base, pad, query);
}

static gboolean negotiate(GstAggregator *base)
{
    (void)base;
    return TRUE;
}

static void finalize(GObject *object)
{
    g_object_unref(((GstInteropMux *)object)->samples);
    G_OBJECT_CLASS(gst_interop_mux_parent_class)->finalize(object);
}

static void gst_interop_mux_class_init(GstInteropMuxClass *class)
{
    GstElementClass *element_class = GST_ELEMENT_CLASS(class);
    G_OBJECT_CLASS(class)->finalize = finalize;
    gst_element_class_set_static_metadata(element_class, "interop audio embedder",
                                          "Muxer/Audio/Video",
                                          "Puts audio into the frames for interopsink", AUTHOR);
    add_pad_template(element_class, "video", GST_PAD_SINK, caps_template(),
                     GST_TYPE_AGGREGATOR_PAD);
    add_pad_template(element_class, "audio", GST_PAD_SINK, audio_template(),
                     GST_TYPE_AGGREGATOR_PAD);
    add_pad_template(element_class, "src", GST_PAD_SRC, caps_template(), GST_TYPE_AGGREGATOR_PAD);
    class->aggregate = aggregate;
    class->get_next_time = get_next_time;
    class->flush = flush;
    class->stop = stop;
    class->sink_event = sink_event;
    class->sink_query = sink_query;
    class->negotiate = negotiate;
}

static void gst_interop_mux_init(GstInteropMux *self)
{
    self->video = GST_AGGREGATOR_PAD(add_pad(GST_ELEMENT(self), "video"));
    self->audio = GST_AGGREGATOR_PAD(add_pad(GST_ELEMENT(self), "audio"));
    self->samples = gst_adapter_new();
    self->frame_duration = GST_CLOCK_TIME_NONE;
    gst_audio_info_init(&self->info);
}
