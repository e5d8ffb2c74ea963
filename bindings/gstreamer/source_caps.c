/* SPDX-License-Identifier: MIT */
#include "source_caps.h"

#include "caps.h"
#include "cuda_memory.h"

#include <errno.h>

/* Downstream's caps, within what this element can give. */
static GstCaps *wanted_caps(struct endpoint *endpoint)
{
    g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(endpoint->pad);
    g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(endpoint->pad, NULL);
    return gst_caps_intersect_full(wanted, template, GST_CAPS_INTERSECT_FIRST);
}

static int refuse(struct endpoint *endpoint, const char *gives, struct interop_error *error)
{
    g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(endpoint->pad, NULL);
    g_autofree char *text = gst_caps_to_string(wanted);
    return fail(error, -EREMCHG,
                "%s gives %s, which the next element does not take; a converter such as "
                "videoconvert may help. It takes: %s",
                endpoint->name, gives, text);
}

/* What nobody has stated stays open, rather than take the first value of a list. */
static GstCaps *fixate_near(const GstCaps *wanted, const GstCaps *own)
{
    static const char *const keys[] = {"format",      "width",          "height",
                                       "frame-size",  "framerate",      "pixel-aspect-ratio",
                                       "colorimetry", "interlace-mode", "field-order"};
    GstCaps *caps = gst_caps_copy_nth(wanted, 0);
    GstStructure *to = gst_caps_get_structure(caps, 0);
    const GstStructure *from = gst_caps_get_structure(own, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const GValue *is = gst_structure_get_value(from, keys[i]);
        const GValue *may_be = gst_structure_get_value(to, keys[i]);
        if (is && (!may_be || gst_value_intersect(NULL, is, may_be)))
            gst_structure_set_value(to, keys[i], is);
        else if (is && G_VALUE_HOLDS_INT(is))
            gst_structure_fixate_field_nearest_int(to, keys[i], g_value_get_int(is));
    }
    if (gst_structure_has_field(to, "framerate"))
        gst_structure_fixate_field_nearest_fraction(to, "framerate", 0, 1);
    if (gst_structure_has_field(to, "pixel-aspect-ratio"))
        gst_structure_fixate_field_nearest_fraction(to, "pixel-aspect-ratio", 1, 1);
    if (gst_structure_has_field(to, "interlace-mode"))
        gst_structure_fixate_field_string(to, "interlace-mode", "progressive");
    const GValue *colorimetry = gst_structure_get_value(to, "colorimetry");
    if (colorimetry && !gst_value_is_fixed(colorimetry))
        gst_structure_remove_field(to, "colorimetry");
    return gst_caps_fixate(caps);
}

static bool takes(const GstCaps *wanted, const struct interop_video *video)
{
    for (guint i = 0; i < gst_caps_get_size(wanted); i++) {
        g_autoptr(GstCaps) one = gst_caps_copy_nth(wanted, i);
        if (caps_describe(one, video))
            return true;
    }
    return false;
}

/* Such caps are as good as a stated format, which a file of raw frames needs to open at all. */
static bool states_picture(const GstCaps *wanted, struct interop_video *video)
{
    struct interop_error ignored;
    return gst_caps_get_size(wanted) == 1 && caps_to_video(wanted, video, &ignored) == 0;
}

int source_open(struct endpoint *endpoint, struct interop_error *error)
{
    g_autoptr(GstCaps) wanted = wanted_caps(endpoint);
    const bool may_choose = !options_state_format(endpoint->options);
    struct interop_video video = {0};
    if (gst_caps_is_empty(wanted))
        return refuse(endpoint, "raw video in the formats that gst-inspect-1.0 lists", error);
    g_autoptr(GstCaps) on_gpu = caps_only_cuda(wanted);
    g_autofree char *gpu = cuda_ops() && gst_caps_get_size(on_gpu) == gst_caps_get_size(wanted)
                               ? cuda_ops()->peer_memory(endpoint->pad)
                               : NULL;
    const struct opening chosen = {.video = &video, .memory = gpu};
    if (may_choose && states_picture(wanted, &video))
        return endpoint_open(endpoint, &chosen, error);
    const int status = endpoint_open(endpoint, &(struct opening){.memory = gpu}, error);
    if (status != 0 || !may_choose)
        return status;
    interop_source_video(endpoint->source, &video);
    if (takes(wanted, &video))
        return 0;
    /* The colours of one format say nothing of another's. */
    video.colorimetry = (struct interop_colorimetry){0};
    g_autoptr(GstCaps) own = caps_from_video(&video);
    g_autoptr(GstCaps) nearest = fixate_near(wanted, own);
    if (!video.pixel_format || caps_to_video(nearest, &video, error) != 0)
        return 0;
    endpoint_close(endpoint);
    return endpoint_open(endpoint, &chosen, error);
}

int source_choose_caps(struct endpoint *endpoint, const struct interop_video *video, GstCaps **caps,
                       struct interop_error *error)
{
    const char *memory = interop_memory_id(interop_source_memory(endpoint->source));
    char text[INTEROP_VIDEO_TEXT_SIZE];
    g_autoptr(GstCaps) own = caps_from_video(video);
    g_autoptr(GstCaps) peer = gst_pad_peer_query_caps(endpoint->pad, NULL);
    /* An element that takes any caps knows nothing of CUDA. */
    const bool offers_cuda =
        cuda_ops() && cuda_ops()->has_caps(memory, video) && !gst_caps_is_any(peer);
    GstCaps *on_gpu = offers_cuda ? cuda_ops()->caps(own) : gst_caps_new_empty();
    /* What needs no copy comes first. */
    g_autoptr(GstCaps) offer = offers_cuda && cuda_ops()->can_lend(memory, video)
                                   ? gst_caps_merge(on_gpu, gst_caps_ref(own))
                                   : gst_caps_merge(gst_caps_ref(own), on_gpu);
    g_autoptr(GstCaps) common = gst_caps_intersect_full(offer, peer, GST_CAPS_INTERSECT_FIRST);
    if (gst_caps_is_empty(common)) {
        g_autofree char *gives =
            g_strdup_printf("%s in %s memory", interop_video_text(video, text), memory);
        return refuse(endpoint, gives, error);
    }
    *caps = fixate_near(common, own);
    if (!gst_structure_has_field(gst_caps_get_structure(*caps, 0), "framerate"))
        gst_caps_set_simple(*caps, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
    return 0;
}
