/* SPDX-License-Identifier: MIT */
#include "roce/cadence.h"

#include "roce/wire.h"

/* 0 if the frame number and the PSN do not tell one story. */
static uint32_t frames_since(const struct cadence *cadence,
                             const struct interop_roce_metadata *metadata, uint64_t frame_size)
{
    const uint64_t least = (frame_size - 1) / INTEROP_ROCE_MAX_PAYLOAD + 2;
    const uint64_t most = (frame_size - 1) / LEAST_PAYLOAD + 2;
    const uint32_t packets = (metadata->psn + 1 - cadence->next_psn) & INTEROP_ROCE_PSN_MASK;
    const uint32_t frames = (uint16_t)(metadata->frame_number - cadence->next_number) + 1U;
    if (packets > 0 && packets < 2 * least)
        return 1;
    if (frames == 1)
        return !cadence->has_begun || (packets > 0 && packets <= most);
    return packets % frames == 0 && packets / frames >= least && packets / frames <= most ? frames
                                                                                          : 0;
}

struct step cadence_step(struct cadence *cadence, const struct interop_roce_metadata *metadata,
                         uint64_t frame_size)
{
    struct step step = {.frames = frames_since(cadence, metadata, frame_size)};
    if (step.frames == 0) {
        const uint32_t since_restart = frames_since(&(struct cadence){0}, metadata, frame_size);
        step = (struct step){.frames = since_restart ? since_restart : 1, .is_break = true};
    }
    *cadence = (struct cadence){true, metadata->psn + 1, metadata->frame_number + 1};
    return step;
}
