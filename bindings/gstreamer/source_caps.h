/* SPDX-License-Identifier: MIT */
/* Opens a source with a video that downstream takes, and chooses the caps for a video. */
#ifndef BINDINGS_GSTREAMER_SOURCE_CAPS_H
#define BINDINGS_GSTREAMER_SOURCE_CAPS_H

#include "endpoint.h"

/* Unless the options state a format, downstream's caps choose one for a source that can. */
int source_open(struct endpoint *endpoint, struct interop_error *error);
/* Fixed caps for frames of the open source. Fails with -EREMCHG, and says what is wanted. */
int source_choose_caps(struct endpoint *endpoint, const struct interop_video *video, GstCaps **caps,
                       struct interop_error *error);

#endif
