/* SPDX-License-Identifier: MIT */
/* A frame's audio as caps, and back. */
#ifndef BINDINGS_GSTREAMER_AUDIO_H
#define BINDINGS_GSTREAMER_AUDIO_H

#include <gst/audio/audio.h>
#include <interop/frame.h>

GstCaps *audio_template(void);
/* False if the library has no such format. */
bool audio_to_info(const struct interop_audio *audio, GstAudioInfo *info);
/* For an info that the template allows. */
struct interop_audio audio_from_info(const GstAudioInfo *info, uint32_t samples);

#endif
