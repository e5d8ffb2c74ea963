/* SPDX-License-Identifier: MIT */
#include "config.h"

#include "elements.h"
#include "meta.h"
#include "options.h"

GST_DEBUG_CATEGORY(interop_debug);

void add_pad_template(GstElementClass *class, const char *name, GstPadDirection direction,
                      GstCaps *caps, GType type)
{
    gst_element_class_add_pad_template(
        class, gst_pad_template_new_with_gtype(name, direction, GST_PAD_ALWAYS, caps, type));
    gst_caps_unref(caps);
}

GstPad *add_pad(GstElement *element, const char *name)
{
    GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
    gst_element_add_pad(element, pad);
    return pad;
}

static gboolean start(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(interop_debug, "interop", 0, "interop's elements and library");
    meta_register();
    return gst_element_register(plugin, "interopsrc", GST_RANK_NONE, gst_interop_src_get_type()) &&
           gst_element_register(plugin, "interopsink", GST_RANK_NONE,
                                gst_interop_sink_get_type()) &&
           gst_element_register(plugin, "interopdemux", GST_RANK_NONE,
                                gst_interop_demux_get_type()) &&
           gst_element_register(plugin, "interopmux", GST_RANK_NONE, gst_interop_mux_get_type()) &&
           gst_device_provider_register(plugin, "interopdeviceprovider", GST_RANK_SECONDARY,
                                        gst_interop_device_provider_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, interop,
                  "Frames from and to capture cards, NICs, GPUs and processes, by proved routes",
                  start, PACKAGE_VERSION, "MIT/X11", PACKAGE_NAME, "Unknown package origin")
