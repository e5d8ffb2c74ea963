/* SPDX-License-Identifier: MIT */
/* Side data and timecode, for the rules on devices and on sources and sinks alike. */
#ifndef CORE_CONFORMANCE_SIDE_DATA_H
#define CORE_CONFORMANCE_SIDE_DATA_H

#include "conformance/exam.h"
#include "video/side_data.h"

/* Whether what a plugin gave with a frame is valid. The rate may be unknown. */
bool exam_frame_is_described(struct exam *exam, const struct interop_side_data *items,
                             const struct interop_timecode *timecode, struct interop_fraction rate);
/* Adds a frame's silence, an ancillary packet, a named item and one of a type yet to be defined. */
bool exam_make_side_data(struct exam *exam, struct interop_side_data *items,
                         struct interop_fraction rate);

#endif
