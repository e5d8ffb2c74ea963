/* SPDX-License-Identifier: MIT */
#include "audio.h"

static const GstAudioFormat formats[] = {
    [INTEROP_SAMPLE_S16] = GST_AUDIO_FORMAT_S16,
    [INTEROP_SAMPLE_S32] = GST_AUDIO_FORMAT_S32,
    [INTEROP_SAMPLE_F32] = GST_AUDIO_FORMAT_F32,
};

GstCaps *audio_template(void)
{
    GstCaps *caps = gst_audio_make_raw_caps(formats + 1, G_N_ELEMENTS(formats) - 1,
                                            GST_AUDIO_LAYOUT_INTERLEAVED);
    gst_caps_set_simple(caps, "channels", GST_TYPE_INT_RANGE, 1, INTEROP_MAX_AUDIO_CHANNELS, NULL);
    return caps;
}

bool audio_to_info(const struct interop_audio *audio, GstAudioInfo *info)
{
    GstAudioChannelPosition unplaced[INTEROP_MAX_AUDIO_CHANNELS];
    if (!audio->sample_format || audio->sample_format >= G_N_ELEMENTS(formats) ||
        !audio->channels || audio->channels > INTEROP_MAX_AUDIO_CHANNELS || !audio->sample_rate ||
        audio->sample_rate > G_MAXINT)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(unplaced); i++)
        unplaced[i] = GST_AUDIO_CHANNEL_POSITION_NONE;
    gst_audio_info_set_format(info, formats[audio->sample_format], (gint)audio->sample_rate,
                              (gint)audio->channels, audio->channels > 2 ? unplaced : NULL);
    return true;
}

struct interop_audio audio_from_info(const GstAudioInfo *info, uint32_t samples)
{
    struct interop_audio audio = {0, (uint32_t)info->rate, (uint32_t)info->channels, samples};
    for (uint32_t i = 1; i < G_N_ELEMENTS(formats); i++)
        if (formats[i] == GST_AUDIO_INFO_FORMAT(info))
            audio.sample_format = i;
    return audio;
}
