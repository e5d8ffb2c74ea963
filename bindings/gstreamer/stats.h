/* SPDX-License-Identifier: MIT */
/* The library's stats and notices, as the structures that properties and messages hold. */
#ifndef BINDINGS_GSTREAMER_STATS_H
#define BINDINGS_GSTREAMER_STATS_H

#include <gst/gst.h>
#include <interop/io.h>

GstStructure *stats_to_structure(const struct interop_io_stats *stats);
GstStructure *notice_to_structure(const struct interop_notice *notice);
/* Whether it is bad news, which gst-launch-1.0 should print unasked. */
bool notice_is_warning(const GstStructure *notice);

#endif
