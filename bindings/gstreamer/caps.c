/* SPDX-License-Identifier: MIT */
#include "caps.h"

#include "cuda_memory.h"
#include "options.h"

#include <errno.h>
#include <string.h>

#define RAW "video/x-raw"
#define BAYER "video/x-bayer"
/* Plain bytes, and pixels for which GStreamer has no name. */
#define OTHER "application/x-interop"

#define H273_UNSPECIFIED 2
#define MOST_PIXEL_FORMATS 256

static const char *name_of(const struct interop_video *video)
{
    return interop_video_pixels_name(video, INTEROP_NAMING_GSTREAMER);
}

/* Each frame asks, and both tables are searched name by name. */
static GstVideoFormat raw_format_of(const struct interop_video *video)
{
    static _Atomic GstVideoFormat known[MOST_PIXEL_FORMATS];
    if (video->bayer || video->pixel_format >= G_N_ELEMENTS(known))
        return GST_VIDEO_FORMAT_UNKNOWN;
    if (!known[video->pixel_format] && name_of(video))
        known[video->pixel_format] = gst_video_format_from_string(name_of(video));
    return known[video->pixel_format];
}

static void append_formats(GstCaps *caps, const char *media_type, bool is_bayer)
{
    GString *text = g_string_new(NULL);
    for (uint32_t pixels = 1; interop_pixel_format_name(pixels); pixels++) {
        for (uint32_t bayer = is_bayer; bayer <= (is_bayer ? INTEROP_BAYER_GBRG : 0); bayer++) {
            const char *name =
                name_of(&(struct interop_video){.pixel_format = pixels, .bayer = bayer});
            if (name)
                g_string_append_printf(text, "%s%s", text->len ? "," : "", name);
        }
    }
    g_autofree char *description =
        g_strdup_printf("%s,format=(string){%s},width=" GST_VIDEO_SIZE_RANGE
                        ",height=" GST_VIDEO_SIZE_RANGE ",framerate=" GST_VIDEO_FPS_RANGE,
                        media_type, text->str);
    gst_caps_append(caps, gst_caps_from_string(description));
    g_string_free(text, TRUE);
}

GstCaps *caps_template(void)
{
    GstCaps *system = gst_caps_new_empty();
    append_formats(system, RAW, false);
    GstCaps *caps = cuda_ops() ? cuda_ops()->caps(system) : gst_caps_new_empty();
    gst_caps_append(caps, system);
    append_formats(caps, BAYER, true);
    gst_caps_append_structure(caps, gst_structure_new_empty(OTHER));
    return caps;
}

bool caps_are_cuda(const GstCaps *caps)
{
    return gst_caps_features_contains(gst_caps_get_features(caps, 0), CUDA_FEATURE);
}

GstCaps *caps_only_cuda(const GstCaps *caps)
{
    GstCaps *only = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        const GstCapsFeatures *features = gst_caps_get_features(caps, i);
        if (!gst_caps_features_is_any(features) &&
            gst_caps_features_contains(features, CUDA_FEATURE))
            gst_caps_append(only, gst_caps_copy_nth(caps, i));
    }
    return only;
}

/* ---- To caps ---- */

static void set_fraction(GstStructure *structure, const char *key, struct interop_fraction value)
{
    if (value.numerator && value.numerator <= G_MAXINT && value.denominator <= G_MAXINT)
        gst_structure_set(structure, key, GST_TYPE_FRACTION, (gint)value.numerator,
                          (gint)value.denominator, NULL);
}

static void set_scan(GstStructure *structure, uint32_t scan)
{
    if (scan == INTEROP_SCAN_PROGRESSIVE)
        gst_structure_set(structure, "interlace-mode", G_TYPE_STRING, "progressive", NULL);
    else if (scan)
        gst_structure_set(
            structure, "interlace-mode", G_TYPE_STRING, "interleaved", "field-order", G_TYPE_STRING,
            scan == INTEROP_SCAN_TFF ? "top-field-first" : "bottom-field-first", NULL);
}

static void set_colorimetry(GstStructure *structure, const struct interop_video *video)
{
    const struct interop_colorimetry *is = &video->colorimetry;
    const GstVideoFormatInfo *format = gst_video_format_get_info(raw_format_of(video));
    if (!is->primaries && !is->transfer && !is->matrix && !is->range)
        return;
    const GstVideoColorimetry colorimetry = {
        .range = is->range == INTEROP_RANGE_FULL      ? GST_VIDEO_COLOR_RANGE_0_255
                 : is->range == INTEROP_RANGE_LIMITED ? GST_VIDEO_COLOR_RANGE_16_235
                                                      : GST_VIDEO_COLOR_RANGE_UNKNOWN,
        .matrix = GST_VIDEO_FORMAT_INFO_IS_RGB(format) ? GST_VIDEO_COLOR_MATRIX_RGB
                  : is->matrix                         ? gst_video_color_matrix_from_iso(is->matrix)
                                                       : GST_VIDEO_COLOR_MATRIX_UNKNOWN,
        .transfer = gst_video_transfer_function_from_iso(is->transfer),
        .primaries = gst_video_color_primaries_from_iso(is->primaries),
    };
    g_autofree char *text = gst_video_colorimetry_to_string(&colorimetry);
    if (text)
        gst_structure_set(structure, "colorimetry", G_TYPE_STRING, text, NULL);
}

GstCaps *caps_from_video(const struct interop_video *video)
{
    const char *name = name_of(video);
    GstStructure *structure = gst_structure_new_empty(!name ? OTHER : video->bayer ? BAYER : RAW);
    if (video->pixel_format)
        gst_structure_set(structure, "format", G_TYPE_STRING,
                          name ? name : interop_video_pixels_name(video, INTEROP_NAMING_INTEROP),
                          "width", G_TYPE_INT, (gint)video->width, "height", G_TYPE_INT,
                          (gint)video->height, NULL);
    else
        gst_structure_set(structure, "frame-size", G_TYPE_INT, (gint)video->size, NULL);
    set_fraction(structure, "framerate", video->rate);
    set_fraction(structure, "pixel-aspect-ratio", video->aspect);
    set_scan(structure, video->scan);
    if (raw_format_of(video))
        set_colorimetry(structure, video);
    return gst_caps_new_full(structure, NULL);
}

/* ---- From caps ---- */

static struct interop_fraction get_fraction(const GstStructure *structure, const char *key)
{
    gint numerator = 0;
    gint denominator = 0;
    if (!gst_structure_get_fraction(structure, key, &numerator, &denominator) || numerator <= 0)
        return (struct interop_fraction){0};
    return (struct interop_fraction){(uint32_t)numerator, (uint32_t)denominator};
}

static uint32_t get_scan(const GstStructure *structure)
{
    const char *mode = gst_structure_get_string(structure, "interlace-mode");
    const char *order = gst_structure_get_string(structure, "field-order");
    if (g_strcmp0(mode, "interleaved") != 0)
        return g_strcmp0(mode, "progressive") == 0 ? INTEROP_SCAN_PROGRESSIVE : 0;
    return g_strcmp0(order, "top-field-first") == 0      ? INTEROP_SCAN_TFF
           : g_strcmp0(order, "bottom-field-first") == 0 ? INTEROP_SCAN_BFF
                                                         : 0;
}

static uint8_t code_point(guint iso)
{
    return iso == H273_UNSPECIFIED ? 0 : (uint8_t)iso;
}

static struct interop_colorimetry get_colorimetry(const GstStructure *structure)
{
    const char *text = gst_structure_get_string(structure, "colorimetry");
    GstVideoColorimetry is = {0};
    if (!text || !gst_video_colorimetry_from_string(&is, text))
        return (struct interop_colorimetry){0};
    const char *name = gst_structure_get_string(structure, "format");
    if (name &&
        GST_VIDEO_FORMAT_INFO_IS_RGB(gst_video_format_get_info(gst_video_format_from_string(name))))
        is.matrix = GST_VIDEO_COLOR_MATRIX_RGB;
    return (struct interop_colorimetry){
        .primaries = code_point(gst_video_color_primaries_to_iso(is.primaries)),
        .transfer = code_point(gst_video_transfer_function_to_iso(is.transfer)),
        .matrix = code_point(gst_video_color_matrix_to_iso(is.matrix)),
        .range = is.range == GST_VIDEO_COLOR_RANGE_0_255    ? INTEROP_RANGE_FULL
                 : is.range == GST_VIDEO_COLOR_RANGE_16_235 ? INTEROP_RANGE_LIMITED
                                                            : INTEROP_RANGE_UNKNOWN,
    };
}

static int get_picture(const GstStructure *structure, struct interop_video *video,
                       struct interop_error *error)
{
    const char *format = gst_structure_get_string(structure, "format");
    const char *mode = gst_structure_get_string(structure, "interlace-mode");
    enum interop_pixel_format pixels = INTEROP_PIXEL_NONE;
    enum interop_bayer bayer = INTEROP_BAYER_UNKNOWN;
    gint width = 0;
    gint height = 0;
    gint size = 0;
    if (gst_structure_get_int(structure, "frame-size", &size))
        return interop_video_init_size(video, (uint64_t)MAX(size, 0), error);
    if (!format || !gst_structure_get_int(structure, "width", &width) ||
        !gst_structure_get_int(structure, "height", &height))
        return fail(error, -EINVAL, "they need a format, a width and a height, or a frame-size");
    if (g_strcmp0(mode, "alternate") == 0 || g_strcmp0(mode, "fields") == 0)
        return fail(error, -EINVAL,
                    "a frame holds both fields, so interlace-mode must be "
                    "progressive, interleaved or mixed");
    int status = interop_pixel_format_parse(&pixels, &bayer, format, error);
    if (status == 0)
        status = interop_video_init(video, pixels, (uint32_t)width, (uint32_t)height, error);
    video->bayer = bayer;
    return status;
}

int caps_to_video(const GstCaps *caps, struct interop_video *video, struct interop_error *error)
{
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    struct interop_error cause;
    int status = get_picture(structure, video, &cause);
    video->rate = get_fraction(structure, "framerate");
    video->aspect = get_fraction(structure, "pixel-aspect-ratio");
    video->scan = get_scan(structure);
    video->colorimetry = get_colorimetry(structure);
    if (status == 0)
        status = interop_video_check(video, &cause);
    if (status == 0)
        return 0;
    g_autofree char *text = gst_caps_to_string(caps);
    return fail(error, -EREMCHG, "these caps cannot be served: %s: %s", cause.message, text);
}

static bool differ(uint8_t a, uint8_t b)
{
    return a && b && a != b;
}

bool caps_describe(const GstCaps *caps, const struct interop_video *video)
{
    g_autoptr(GstCaps) own = caps_from_video(video);
    GstStructure *is = gst_caps_get_structure(own, 0);
    const GstStructure *said = gst_caps_get_structure(caps, 0);
    const struct interop_colorimetry a = get_colorimetry(is);
    const struct interop_colorimetry b = get_colorimetry(said);
    /* The same colours have several spellings. */
    if (gst_structure_get_string(said, "colorimetry"))
        gst_structure_remove_field(is, "colorimetry");
    return !differ(a.primaries, b.primaries) && !differ(a.transfer, b.transfer) &&
           !differ(a.matrix, b.matrix) && !differ(a.range, b.range) &&
           gst_structure_can_intersect(is, said);
}

/* ---- Layouts ---- */

struct interop_video layout_default(const struct interop_video *video)
{
    struct interop_video standard;
    struct interop_video result = *video;
    GstVideoInfo info;
    if (interop_video_init(&standard, video->pixel_format, video->width, video->height, NULL) != 0)
        return result;
    /* Caps of Bayer pixels have no GstVideoInfo. Their elements pad rows to 4 pixels. */
    if (name_of(video) && video->bayer)
        (void)interop_video_set_stride(
            &standard, (video->width + 3) / 4 * 4 * (standard.planes[0].stride / video->width),
            NULL);
    memcpy(result.planes, standard.planes, sizeof result.planes);
    result.size = standard.size;
    if (!raw_format_of(video) ||
        !gst_video_info_set_format(&info, raw_format_of(video), video->width, video->height))
        return result;
    for (uint32_t i = 0; i < result.plane_count; i++) {
        result.planes[i].offset = info.offset[i];
        result.planes[i].stride = (uint32_t)info.stride[i];
    }
    result.size = info.size;
    return result;
}

struct interop_video layout_of_buffer(const struct interop_video *video, GstBuffer *buffer)
{
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    struct interop_video result = meta ? *video : layout_default(video);
    for (uint32_t i = 0; meta && i < result.plane_count; i++) {
        result.planes[i].offset = meta->offset[i];
        result.planes[i].stride = (uint32_t)MAX(meta->stride[i], 0);
    }
    const gsize size = gst_buffer_get_size(buffer);
    result.size = meta || !video->pixel_format ? size : MIN(size, result.size);
    return result;
}

bool layout_equal(const struct interop_video *a, const struct interop_video *b)
{
    return a->size == b->size &&
           (!a->pixel_format ||
            memcmp(a->planes, b->planes, sizeof *a->planes * a->plane_count) == 0);
}

bool layout_to_info(const struct interop_video *video, GstVideoInfo *info)
{
    if (!raw_format_of(video) ||
        !gst_video_info_set_format(info, raw_format_of(video), video->width, video->height))
        return false;
    for (uint32_t i = 0; i < video->plane_count; i++) {
        info->offset[i] = video->planes[i].offset;
        info->stride[i] = (gint)video->planes[i].stride;
    }
    info->size = video->size;
    return true;
}

void layout_add_meta(const struct interop_video *video, GstBuffer *buffer)
{
    gsize offsets[GST_VIDEO_MAX_PLANES] = {0};
    gint strides[GST_VIDEO_MAX_PLANES] = {0};
    for (uint32_t i = 0; i < video->plane_count; i++) {
        offsets[i] = video->planes[i].offset;
        strides[i] = (gint)video->planes[i].stride;
    }
    if (raw_format_of(video))
        gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, raw_format_of(video),
                                       video->width, video->height, video->plane_count, offsets,
                                       strides);
}
