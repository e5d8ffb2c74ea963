/* SPDX-License-Identifier: MIT */
/*
 * The steps that move slots along, in each direction. They run on the engine's thread and wait for
 * no transfer. A failure that they return ends the channel; a rung that goes bad sets flow.fault.
 */
#ifndef CORE_CHANNEL_FLOW_H
#define CORE_CHANNEL_FLOW_H

#include "channel/state.h"

/* How long a device may keep the last frame in its queue before we stop waiting for it. */
#define LAST_FRAME_TIMEOUT_MS 2000

struct flow_ops {
    /* Takes a frame that the device has finished. If it failed, `error` arrives saying why. */
    int (*complete)(struct interop_channel *channel, const struct port_completion *completion,
                    struct interop_error *error);
    /* Moves every slot as far as it can go. */
    int (*advance)(struct interop_channel *channel, struct interop_error *error);
    /* Stops the port, and makes its slots pending again. The rung is bad if there is a fault. */
    void (*stop)(struct interop_channel *channel);
};

extern const struct flow_ops capture_flow;
extern const struct flow_ops playout_flow;

/* Tells the application, after the device's name. */
void flow_notify(struct interop_channel *channel, enum channel_event event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Asks for another round by then. */
void flow_wake_at(struct interop_channel *channel, uint64_t time_ns);
/* Hands pending slot `index`, which is empty and at rest, to whoever reserves it, if anyone does.
 */
bool flow_grant(struct interop_channel *channel, uint32_t index);

/* Notes a frame that failed for the reason in `error`. Fails if the device is gone. */
int flow_count_failure(struct interop_channel *channel, struct slot *slot,
                       const struct interop_error *error);
/* The slot's frame has shown that the rung is bad, as `suspects` others before it may have been. */
void flow_report_fault(struct interop_channel *channel, struct slot *slot, uint64_t suspects,
                       const struct interop_error *error);
/* All of the slot's frame has passed a check, which proves its buffer. */
void flow_note_proof(struct interop_channel *channel, const struct slot *slot);

/* The part of the slot's next frame to check byte by byte. */
struct window flow_next_window(struct interop_channel *channel, const struct slot *slot);
/* Whether the device can read back its frames at all, now that they flow. */
bool flow_can_read(const struct interop_channel *channel);

enum reading {
    READING_NONE,      /* the device could not read it back */
    READING_UNCHANGED, /* it matched, but the device may have held the same already */
    READING_MATCHED,
    READING_FAULT, /* which has been reported */
};

/* Compares a window of the frame that ended last with the device's copy. */
enum reading flow_read_back(struct interop_channel *channel, struct slot *slot,
                            struct window window);

/* A frame's pixels where their CRC is quickest to make. */
struct summed_buffer {
    const struct memory *memory;
    uint64_t address;
};

struct summed_buffer flow_buffer_to_sum(const struct interop_channel *channel, struct slot *slot);

/* Whether frames may go to the device. */
static inline bool flow_is_open(const struct interop_channel *channel)
{
    return channel->port.route && !channel->flow.fault.code && !channel->flow.switch_by_ns;
}

static inline bool flow_is_whole(const struct interop_channel *channel, struct window window)
{
    return window.length == channel->format.size;
}

#endif
