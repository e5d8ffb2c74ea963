/* SPDX-License-Identifier: MIT */
/* The types that the plugin registers. */
#ifndef BINDINGS_GSTREAMER_ELEMENTS_H
#define BINDINGS_GSTREAMER_ELEMENTS_H

#include <gst/gst.h>

#define AUTHOR "The interop authors"

GType gst_interop_src_get_type(void);
GType gst_interop_sink_get_type(void);
GType gst_interop_demux_get_type(void);
GType gst_interop_mux_get_type(void);
GType gst_interop_device_provider_get_type(void);

/* Adds a pad that is always there, and takes over the caps. */
void add_pad_template(GstElementClass *class, const char *name, GstPadDirection direction,
                      GstCaps *caps, GType type);
/* Gives an element the pad of such a template. */
GstPad *add_pad(GstElement *element, const char *name);

#endif
