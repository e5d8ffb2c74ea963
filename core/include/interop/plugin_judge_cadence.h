/* SPDX-License-Identifier: MIT */
/*
 * The part of <interop/plugin_judge.h> that needs no IO: what the end of a frame says about that
 * frame, and about the frames whose ends were lost before it.
 */
#ifndef INTEROP_PLUGIN_JUDGE_CADENCE_H
#define INTEROP_PLUGIN_JUDGE_CADENCE_H

#include <interop/plugin_resident.h>
#include <interop/plugin_transport.h>
#include <stdbool.h>

#ifdef __CUDACC__
#define JUDGE_RULE static __device__ __forceinline__
#define JUDGE_PORT static __device__ __forceinline__
#else
#define JUDGE_RULE static inline
#define JUDGE_PORT
#endif

#define JUDGE_WORD 8U
/* A packet is taken to arrive no more than this many places late. */
#define JUDGE_MOST_LATE_PACKETS 64U

/* A write with immediate, as the transport reports it. */
struct judge_end {
    uint32_t immediate;
    uint32_t length;
    uint32_t covered; /* the frame's first bytes that are known to have come, or UINT32_MAX */
    uint32_t flaw;    /* enum interop_roce_flaw: one that the caller has found, or 0 */
};

/* In the processor's byte order. */
struct judge_metadata {
    uint64_t bytes_written;
    uint32_t flags;
    uint32_t psn;
    uint32_t crc;
    uint32_t frame_number;
};

/* What the next frame will have. Starts zeroed. */
struct judge_cadence {
    uint32_t next_psn, next_number, next_page;
    uint32_t frame_packets; /* 0 until one sender has ended two frames */
    bool has_begun;
};

struct judge_step {
    uint32_t frames; /* this one, and those whose ends were lost before it */
    bool is_break;   /* another sender, or so long a loss that any page may have been written */
};

JUDGE_RULE uint32_t judge_page_of(const struct interop_resident_plan *plan, uint32_t immediate)
{
    return immediate & ((1U << plan->page_bits) - 1);
}

JUDGE_RULE uint32_t judge_page_before(const struct interop_resident_plan *plan, uint32_t page)
{
    return (page ? page : plan->pages) - 1;
}

JUDGE_RULE uint32_t judge_page_after(const struct interop_resident_plan *plan, uint32_t page)
{
    return page + 1 == plan->pages ? 0 : page + 1;
}

/* Where a frame's last 1 to 8 bytes start. */
JUDGE_RULE uint64_t judge_tail_offset(const struct interop_resident_plan *plan)
{
    return (plan->frame_size - 1) / JUDGE_WORD * JUDGE_WORD;
}

/* Whether the end names a page, whose metadata the caller must then read. */
JUDGE_RULE bool judge_names_page(const struct interop_resident_plan *plan, struct judge_end end)
{
    return judge_page_of(plan, end.immediate) < plan->pages &&
           end.length >= INTEROP_ROCE_METADATA_USED && end.flaw != INTEROP_FLAW_NO_PAGE &&
           end.flaw != INTEROP_FLAW_REPLACED;
}

/* Whether the page's metadata is this frame's, and not that of another lap. */
JUDGE_RULE bool judge_has_metadata(const struct interop_resident_plan *plan, struct judge_end end,
                                   struct judge_metadata metadata)
{
    return judge_names_page(plan, end) &&
           (metadata.psn << plan->page_bits | judge_page_of(plan, end.immediate)) == end.immediate;
}

/* The CRC that the frame must have, or 0 if none will be checked. */
JUDGE_RULE uint32_t judge_crc_of(const struct interop_resident_plan *plan,
                                 struct judge_metadata metadata)
{
    return plan->flags & INTEROP_RESIDENT_CHECKS_CRC ? metadata.crc : 0;
}

/* The enum interop_roce_flaw that shows without a look at the frame's bytes. */
JUDGE_RULE uint32_t judge_flaw(const struct interop_resident_plan *plan, struct judge_end end,
                               struct judge_metadata metadata)
{
    const uint64_t written = metadata.bytes_written;
    const bool is_short = written < plan->frame_size;
    if (!judge_names_page(plan, end))
        return end.flaw == INTEROP_FLAW_REPLACED ? INTEROP_FLAW_REPLACED : INTEROP_FLAW_NO_PAGE;
    if (!judge_has_metadata(plan, end, metadata))
        return INTEROP_FLAW_REPLACED;
    /* A sensor may pad its last word. */
    if (written > judge_tail_offset(plan) + JUDGE_WORD || written <= plan->picture_offset ||
        (is_short && !(metadata.flags & INTEROP_ROCE_ENDED_EARLY)))
        return INTEROP_FLAW_LENGTH;
    if (is_short && !(plan->flags & INTEROP_RESIDENT_SHORT_FRAMES))
        return INTEROP_FLAW_ENDED_EARLY;
    if (end.covered < written)
        return INTEROP_FLAW_LOSS;
    if ((plan->flags & INTEROP_RESIDENT_NEEDS_CRC) && !metadata.crc)
        return INTEROP_FLAW_NO_CRC;
    return end.flaw;
}

/* The packets that a whole frame's data takes. Its metadata may take one more. */
JUDGE_RULE uint32_t judge_packets(const struct interop_resident_plan *plan, uint32_t payload)
{
    return (uint32_t)(plan->frame_size - 1) / payload + 1;
}

/* Whether `frames` frames can have taken `packets` packets. */
JUDGE_RULE bool judge_adds_up(const struct interop_resident_plan *plan, uint32_t frames,
                              uint32_t packets)
{
    const uint32_t each = packets / frames;
    if (each == 0 || each > judge_packets(plan, INTEROP_ROCE_LEAST_PAYLOAD) + 1)
        return false;
    return (plan->flags & INTEROP_RESIDENT_SHORT_FRAMES) ||
           (packets % frames == 0 && each >= judge_packets(plan, INTEROP_ROCE_MAX_PAYLOAD));
}

/* Believes in lost frames only where the frame number and the PSN agree on them. */
JUDGE_RULE struct judge_step judge_count(const struct judge_cadence *cadence,
                                         const struct interop_resident_plan *plan, uint32_t page,
                                         uint32_t frames, uint32_t packets)
{
    const bool is_too_few_for_two =
        packets > 0 && packets < 2 * (judge_packets(plan, INTEROP_ROCE_MAX_PAYLOAD) + 1);
    struct judge_step step = {1, true};
    if (frames > 1 && judge_adds_up(plan, frames, packets)) {
        step.is_break = (cadence->next_page + frames - 1) % plan->pages != page;
        /* A sensor need not count from 0, so a loss before its first frame must fit the page. */
        if (!step.is_break || (cadence->has_begun && !is_too_few_for_two)) {
            step.frames = frames;
            return step;
        }
    }
    const bool is_next =
        is_too_few_for_two ||
        (frames == 1 &&
         (!cadence->has_begun || packets - 1 <= judge_packets(plan, INTEROP_ROCE_LEAST_PAYLOAD)));
    /* A sensor may start on any page. */
    step.is_break = !is_next || (cadence->has_begun && page != cadence->next_page);
    return step;
}

/* For each frame that has metadata. */
JUDGE_RULE struct judge_step judge_step_to(struct judge_cadence *cadence,
                                           const struct interop_resident_plan *plan, uint32_t page,
                                           struct judge_metadata metadata)
{
    const uint32_t packets = (metadata.psn + 1 - cadence->next_psn) & INTEROP_ROCE_PSN_MASK;
    const uint32_t frames = ((metadata.frame_number - cadence->next_number) & UINT16_MAX) + 1;
    const struct judge_step step = judge_count(cadence, plan, page, frames, packets);
    cadence->frame_packets = step.frames == 1 ? packets : packets / step.frames;
    if (!cadence->has_begun || (step.is_break && step.frames == 1))
        cadence->frame_packets = 0;
    cadence->has_begun = true;
    cadence->next_psn = metadata.psn + 1;
    cadence->next_number = metadata.frame_number + 1;
    cadence->next_page = judge_page_after(plan, page);
    return step;
}

/*
 * Whether a NIC that expects `next_psn` may be back at the page of the frame that ended with
 * `end_psn`. Its latest packet may have been late, so the last packets of a lap count as the lap. A
 * PSN from before the frame's end is a restarted sender's, or a late packet's.
 */
JUDGE_RULE bool judge_has_come_round(const struct judge_cadence *cadence,
                                     const struct interop_resident_plan *plan, uint32_t end_psn,
                                     uint32_t next_psn)
{
    const uint32_t packets = (next_psn - 1 - end_psn) & INTEROP_ROCE_PSN_MASK;
    const uint32_t each = cadence->frame_packets ? cadence->frame_packets
                                                 : judge_packets(plan, INTEROP_ROCE_MAX_PAYLOAD);
    const uint32_t margin = each / 2 < JUDGE_MOST_LATE_PACKETS ? each / 2 : JUDGE_MOST_LATE_PACKETS;
    return packets > 0 && (packets + margin >= (uint64_t)(plan->pages - 1) * each ||
                           packets + margin >= INTEROP_ROCE_PSN_MASK / 2);
}

#endif
