/* SPDX-License-Identifier: MIT */
/*
 * The controls of a test plugin with two cards. Each has a queue, and a fault that a test chooses,
 * which strikes the first rung of a flow and never a probe. It counts the frames that it spoiled.
 * faulty:card is as fast as it can be, and faulty:paced says that it is paced and on air. Its
 * memory, faulty:plain, has no hook that it can do without.
 *
 * Frame N of a capture is the pattern of nonce N. Set the controls while no channel is open.
 */
#ifndef TESTS_CHANNEL_FAULTY_H
#define TESTS_CHANNEL_FAULTY_H

#include <interop/plugin.h>
#include <stdatomic.h>
#include <stdbool.h>

#define FAULTY_MOST_FRAMES 4096
#define FAULTY_PAGE_BYTES 4096
#define FAULTY_ANY_BUFFER UINT32_MAX

enum fault {
    FAULT_NONE,
    FAULT_LOST_FRAME,
    FAULT_LOST_PAGE,
    FAULT_LOST_BYTES, /* 256 of them, in the middle of the page */
    FAULT_SWAP,       /* the page and the next */
    FAULT_SHIFT,      /* the page is turned by 64 bytes */
    FAULT_FLIP,       /* one bit of the page */
    FAULT_STALE,      /* the frame before */
    FAULT_ONES,
    FAULT_COUNT,
};

/* What a card has for checks while frames flow. */
enum means {
    MEANS_NONE,
    MEANS_READBACK, /* as in ABI 1.0: of playout alone, with no frame in flight */
    MEANS_READ_FRAME,
    MEANS_CHECKSUM,
};

struct faulty {
    enum means means;
    enum fault fault;
    uint32_t buffer; /* by the order of pinning */
    uint32_t page;
    uint64_t first_frame; /* counted over every flow, from 0 */
    uint64_t length;      /* in frames */
    uint64_t skipped_at;  /* the capture's counter jumps by `skipped` here */
    uint64_t skipped;
    bool has_bad_side_data;
    bool has_no_standby;
    uint64_t unread_offset; /* unless it is 0, a flow's readbacks skip the page that starts here */

    /* These may change at any time. */
    atomic_bool is_unplugged;
    atomic_bool has_no_signal;
    atomic_uint least_queued; /* with fewer frames than this, none completes */
    atomic_uint refused_pins; /* INTEROP_RUNG_BIT of each rung that pins no read-only region */
    _Atomic uint64_t size;    /* of the signal's frames, or 0 for any */

    /* What it saw. */
    _Atomic uint64_t frames;
    _Atomic uint64_t spoiled_count;
    bool spoiled[FAULTY_MOST_FRAMES];
    uint64_t played[FAULTY_MOST_FRAMES]; /* each frame's first word, as it was sent */
    atomic_uint pins;                    /* ever made */
    atomic_uint probes_on_air;           /* since its first flow, on no standby handle */
    atomic_uint reads_in_flight;         /* readback() while a frame was queued */
    _Atomic uint64_t memory_calls;
    struct interop_video asked;
};

#endif
