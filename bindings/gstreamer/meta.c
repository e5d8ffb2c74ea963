/* SPDX-License-Identifier: MIT */
#include "meta.h"

#include <gst/video/video.h>
#include <string.h>

/* Custom metas, so that an application in any language reads them with no header of ours. */
#define FRAME_META "InteropFrameMeta"
#define SIDE_DATA_META "InteropSideDataMeta"

/* SMPTE 334. */
#define CAPTION_DID 0x61
#define CEA708_SDID 1
#define CEA608_SDID 2
#define CEA608_PACKET_BYTES 3

enum {
    SEQUENCE,
    TIMESTAMP,
    PRESENTATION,
    EVIDENCE,
    HOPS,
    BLANK,
    FROZEN,
    FIELD_COUNT
};

/* Looking these up by name would be much of what a frame costs. */
static const GstMetaInfo *frame_info;
static const GstMetaInfo *side_data_info;
static GQuark fields[FIELD_COUNT];

void meta_register(void)
{
    static const gchar *no_tags[] = {NULL};
    static const char *const names[FIELD_COUNT] = {
        "sequence", "timestamp-ns", "presentation-ns", "evidence", "hops", "blank", "frozen"};
    frame_info = gst_meta_register_custom(FRAME_META, no_tags, NULL, NULL, NULL);
    side_data_info = gst_meta_register_custom(SIDE_DATA_META, no_tags, NULL, NULL, NULL);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = g_quark_from_static_string(names[i]);
}

static GstStructure *add_custom(GstBuffer *buffer, const GstMetaInfo *info)
{
    return gst_custom_meta_get_structure((GstCustomMeta *)gst_buffer_add_meta(buffer, info, NULL));
}

static void add_side_data(GstBuffer *buffer, uint32_t type, const char *name, GBytes *data)
{
    gst_structure_set(add_custom(buffer, side_data_info), "type", G_TYPE_UINT, type, "name",
                      G_TYPE_STRING, name, "data", G_TYPE_BYTES, data, NULL);
    g_bytes_unref(data);
}

static GBytes *bytes_of(GstMeta *meta, uint32_t *type, const char **name)
{
    const GstStructure *structure = gst_custom_meta_get_structure((GstCustomMeta *)meta);
    const char *given = gst_structure_get_string(structure, "name");
    *type = INTEROP_SIDE_DATA_NAMED;
    *name = given ? given : "";
    gst_structure_get_uint(structure, "type", type);
    return gst_structure_has_field_typed(structure, "data", G_TYPE_BYTES)
               ? g_value_get_boxed(gst_structure_get_value(structure, "data"))
               : NULL;
}

static GstVideoCaptionType caption_type_of(const struct interop_side_item *item)
{
    const struct interop_ancillary *packet = item->data;
    if (item->type != INTEROP_SIDE_DATA_ANCILLARY || item->size <= sizeof *packet ||
        packet->did != CAPTION_DID)
        return GST_VIDEO_CAPTION_TYPE_UNKNOWN;
    return packet->sdid == CEA708_SDID   ? GST_VIDEO_CAPTION_TYPE_CEA708_CDP
           : packet->sdid == CEA608_SDID ? GST_VIDEO_CAPTION_TYPE_CEA608_S334_1A
                                         : GST_VIDEO_CAPTION_TYPE_UNKNOWN;
}

static const uint8_t *words_of(const struct interop_side_item *item)
{
    return (const uint8_t *)item->data + sizeof(struct interop_ancillary);
}

static size_t word_count_of(const struct interop_side_item *item)
{
    return item->size - sizeof(struct interop_ancillary);
}

/* ---- From a frame ---- */

static void add_timecode(GstBuffer *buffer, const struct interop_frame *frame)
{
    const struct interop_timecode *is = &frame->timecode;
    const struct interop_video *video = &frame->video;
    GstVideoTimeCode timecode;
    if (!(is->flags & INTEROP_TIMECODE_VALID))
        return;
    gst_video_time_code_init(
        &timecode, video->rate.numerator, MAX(video->rate.denominator, 1), NULL,
        (is->flags & INTEROP_TIMECODE_DROP_FRAME ? GST_VIDEO_TIME_CODE_FLAGS_DROP_FRAME : 0) |
            (video->scan > INTEROP_SCAN_PROGRESSIVE ? GST_VIDEO_TIME_CODE_FLAGS_INTERLACED : 0),
        is->hours, is->minutes, is->seconds, is->frames, 0);
    gst_buffer_add_video_time_code_meta(buffer, &timecode);
}

void meta_add_all(GstBuffer *buffer, const struct interop_frame *frame)
{
    struct interop_side_item item;
    /* Since 1.26 names are preferred to quarks, which still work. */
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    gst_structure_id_set(
        add_custom(buffer, frame_info), fields[SEQUENCE], G_TYPE_UINT64, frame->sequence,
        fields[TIMESTAMP], G_TYPE_UINT64, frame->timestamp_ns, fields[PRESENTATION], G_TYPE_UINT64,
        frame->presentation_ns, fields[EVIDENCE], G_TYPE_STRING,
        interop_frame_evidence_name(frame->evidence), fields[HOPS], G_TYPE_UINT, frame->hops,
        fields[BLANK], G_TYPE_BOOLEAN, (frame->flags & INTEROP_FRAME_BLANK) != 0, fields[FROZEN],
        G_TYPE_BOOLEAN, (frame->flags & INTEROP_FRAME_FROZEN) != 0, NULL);
    G_GNUC_END_IGNORE_DEPRECATIONS
    add_timecode(buffer, frame);
    for (uint32_t i = 0; interop_frame_get_side_data(frame, i, &item) == 0; i++) {
        add_side_data(buffer, item.type, item.name, g_bytes_new(item.data, item.size));
        if (caption_type_of(&item))
            gst_buffer_add_video_caption_meta(buffer, caption_type_of(&item), words_of(&item),
                                              word_count_of(&item));
    }
}

/* ---- To a frame ---- */

static struct interop_timecode timecode_of(GstBuffer *buffer)
{
    const GstVideoTimeCodeMeta *meta = gst_buffer_get_video_time_code_meta(buffer);
    if (!meta)
        return (struct interop_timecode){0};
    const bool drops = meta->tc.config.flags & GST_VIDEO_TIME_CODE_FLAGS_DROP_FRAME;
    return (struct interop_timecode){(uint8_t)meta->tc.hours, (uint8_t)meta->tc.minutes,
                                     (uint8_t)meta->tc.seconds, (uint8_t)meta->tc.frames,
                                     INTEROP_TIMECODE_VALID |
                                         (drops ? INTEROP_TIMECODE_DROP_FRAME : 0)};
}

/* Takes the caption meta that has the packet's words off the list. False if there is none. */
static bool take_caption(GPtrArray *captions, const struct interop_side_item *item)
{
    for (guint i = 0; i < captions->len; i++) {
        const GstVideoCaptionMeta *meta = captions->pdata[i];
        if (meta->caption_type == caption_type_of(item) && meta->size == word_count_of(item) &&
            memcmp(meta->data, words_of(item), meta->size) == 0)
            return g_ptr_array_remove_index(captions, i);
    }
    return false;
}

static uint8_t sdid_of(const GstVideoCaptionMeta *meta)
{
    if (meta->caption_type == GST_VIDEO_CAPTION_TYPE_CEA608_S334_1A)
        return CEA608_SDID;
    return meta->caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_CDP && meta->size <= UINT8_MAX
               ? CEA708_SDID
               : 0;
}

typedef int item_visitor(void *context, const struct interop_side_item *item);

static int visit_caption(const GstVideoCaptionMeta *meta, item_visitor *visit, void *context)
{
    const gsize step = sdid_of(meta) == CEA608_SDID ? CEA608_PACKET_BYTES : meta->size;
    struct {
        struct interop_ancillary head;
        uint8_t words[UINT8_MAX];
    } packet = {.head = {.did = CAPTION_DID, .sdid = sdid_of(meta), .count = (uint8_t)step}};
    const struct interop_side_item item = {INTEROP_SIDE_DATA_ANCILLARY,
                                           (uint32_t)(sizeof packet.head + step), "", &packet};
    int status = 0;
    for (gsize at = 0; status == 0 && step && at + step <= meta->size; at += step) {
        memcpy(packet.words, meta->data + at, step);
        status = visit(context, &item);
    }
    return status;
}

/*
 * The side data that the metas stand for. GStreamer's caption metas decide which captions there
 * are, and a packet that one of them came from keeps its line and its place.
 */
static int visit_items(GstBuffer *buffer, item_visitor *visit, void *context)
{
    g_autoptr(GPtrArray) captions = g_ptr_array_new();
    gpointer state = NULL;
    GstMeta *meta = NULL;
    int status = 0;
    while (
        (meta = gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_CAPTION_META_API_TYPE)))
        if (sdid_of((GstVideoCaptionMeta *)meta))
            g_ptr_array_add(captions, meta);
    state = NULL;
    while (status == 0 &&
           (meta = gst_buffer_iterate_meta_filtered(buffer, &state, side_data_info->api))) {
        struct interop_side_item item;
        GBytes *bytes = bytes_of(meta, &item.type, &item.name);
        item.data = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
        item.size = bytes ? (uint32_t)MIN(g_bytes_get_size(bytes), UINT32_MAX) : 0;
        if (!caption_type_of(&item) || take_caption(captions, &item))
            status = visit(context, &item);
    }
    for (guint i = 0; status == 0 && i < captions->len; i++)
        status = visit_caption(captions->pdata[i], visit, context);
    return status;
}

struct filling {
    struct interop_frame *frame;
    struct interop_error *error;
};

static int add_item(void *context, const struct interop_side_item *item)
{
    const struct filling *filling = context;
    return interop_frame_add_side_data(filling->frame, item, filling->error);
}

int meta_fill_frame(GstBuffer *buffer, struct interop_frame *frame, struct interop_error *error)
{
    frame->timecode = timecode_of(buffer);
    return visit_items(buffer, add_item, &(struct filling){frame, error});
}

struct comparison {
    const struct interop_frame *frame;
    uint32_t index;
};

static int differs(void *context, const struct interop_side_item *item)
{
    struct comparison *comparison = context;
    struct interop_side_item own;
    return interop_frame_get_side_data(comparison->frame, comparison->index++, &own) != 0 ||
           own.type != item->type || own.size != item->size || strcmp(own.name, item->name) != 0 ||
           (own.size && memcmp(own.data, item->data, own.size) != 0);
}

bool meta_agrees(GstBuffer *buffer, const struct interop_frame *frame)
{
    struct comparison comparison = {frame, 0};
    struct interop_side_item next;
    const struct interop_timecode timecode = timecode_of(buffer);
    return (!((timecode.flags | frame->timecode.flags) & INTEROP_TIMECODE_VALID) ||
            memcmp(&timecode, &frame->timecode, sizeof timecode) == 0) &&
           visit_items(buffer, differs, &comparison) == 0 &&
           interop_frame_get_side_data(frame, comparison.index, &next) != 0;
}

bool meta_has_raw_captions(GstBuffer *buffer)
{
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(buffer, &state,
                                                                 GST_VIDEO_CAPTION_META_API_TYPE));)
        if (!sdid_of((GstVideoCaptionMeta *)meta))
            return true;
    return false;
}

bool meta_get_origin(GstBuffer *buffer, guint64 *sequence, guint64 *timestamp_ns)
{
    GstCustomMeta *meta = (GstCustomMeta *)gst_buffer_get_meta(buffer, frame_info->api);
    return meta && gst_structure_get(gst_custom_meta_get_structure(meta), "sequence", G_TYPE_UINT64,
                                     sequence, "timestamp-ns", G_TYPE_UINT64, timestamp_ns, NULL);
}

/* ---- Audio ---- */

static GstMeta *find_audio(GstBuffer *buffer, GBytes **bytes)
{
    gpointer state = NULL;
    for (GstMeta *meta;
         (meta = gst_buffer_iterate_meta_filtered(buffer, &state, side_data_info->api));) {
        uint32_t type = 0;
        const char *name = NULL;
        *bytes = bytes_of(meta, &type, &name);
        if (type == INTEROP_SIDE_DATA_AUDIO)
            return meta;
    }
    return NULL;
}

GBytes *meta_get_audio(GstBuffer *buffer)
{
    GBytes *bytes = NULL;
    return find_audio(buffer, &bytes) ? bytes : NULL;
}

void meta_set_audio(GstBuffer *buffer, GBytes *audio)
{
    GBytes *bytes = NULL;
    GstMeta *before = find_audio(buffer, &bytes);
    if (before)
        gst_buffer_remove_meta(buffer, before);
    add_side_data(buffer, INTEROP_SIDE_DATA_AUDIO, "", audio);
}
