/* SPDX-License-Identifier: MIT */
#include "roce/cadence.h"

#include "base/macros.h"

static uint64_t packets_of(uint64_t frame_size, uint32_t payload)
{
    return (frame_size - 1) / payload + 2;
}

/* 0 if the frame number and the PSN do not tell one story. */
static uint32_t frames_since(const struct cadence *cadence, uint32_t number, uint32_t packets,
                             uint64_t frame_size)
{
    const uint64_t least = packets_of(frame_size, INTEROP_ROCE_MAX_PAYLOAD);
    const uint64_t most = packets_of(frame_size, LEAST_PAYLOAD);
    const uint32_t frames = (uint16_t)(number - cadence->next_number) + 1U;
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
    const uint32_t packets = (metadata->psn + 1 - cadence->next_psn) & INTEROP_ROCE_PSN_MASK;
    const uint32_t frames = frames_since(cadence, metadata->frame_number, packets, frame_size);
    *cadence = (struct cadence){
        .has_begun = true,
        .next_psn = metadata->psn + 1,
        .next_number = metadata->frame_number + 1,
        .frame_packets = cadence->has_begun && frames ? packets / frames : 0,
    };
    /* A late end looks like a restart, so the frames before a break are not counted as lost. */
    return (struct step){.frames = frames ? frames : 1, .is_break = frames == 0};
}

/*
 * A NIC tells the PSN of the latest packet to land, which is behind the sender's if that one was
 * late, so the last packets of a lap count as the lap. A PSN from before the frame's end is a
 * restarted sender's, or a late packet's.
 */
bool cadence_has_come_round(const struct cadence *cadence, const struct geometry *geometry,
                            uint32_t end_psn, struct progress progress)
{
    if (!progress.has_psn)
        return progress.is_unknown;
    const uint64_t packets = (progress.next_psn - 1 - end_psn) & INTEROP_ROCE_PSN_MASK;
    /* While a frame's packets are not known, the fewest that there can be. */
    const uint64_t each =
        max_u64(cadence->frame_packets, packets_of(geometry->frame_size, INTEROP_ROCE_MAX_PAYLOAD));
    const uint64_t lap = min_u64((geometry->pages - 1) * each, INTEROP_ROCE_PSN_MASK / 2);
    return packets > 0 && packets + min_u64(each / 2, MOST_LATE_PACKETS) >= lap;
}
