/* SPDX-License-Identifier: MIT */
/*
 * The watchdog for playout. Now and then it reads parts of a frame back from the device, and
 * compares them with the slot. It never writes to a slot. Used by one thread.
 */
#ifndef CORE_CHANNEL_SAMPLER_H
#define CORE_CHANNEL_SAMPLER_H

#include "channel/port.h"

#define SAMPLE_WINDOWS 4
#define SAMPLE_WINDOW_BYTES 16384

struct sampler {
    bool enabled;
    struct interop_span payload;
    uint64_t end; /* of the payload */
    uint32_t frames_since;
    uint64_t due_ns;
    uint64_t round;
    bool has_previous;
    /* What the last sampled frame held in the windows that the next sample will read. */
    uint8_t previous[SAMPLE_WINDOWS][SAMPLE_WINDOW_BYTES];
    uint8_t sent[SAMPLE_WINDOW_BYTES];
    uint8_t received[SAMPLE_WINDOW_BYTES];
};

void sampler_reset(struct sampler *sampler, const struct interop_format *format, bool enabled);
/* Call once for each frame that goes to the device. True if that one is to be sampled. */
bool sampler_wants(struct sampler *sampler, uint64_t now_ns);
/*
 * For the frame that the device received last. Fails with -EBADMSG if it differs. A match shows
 * nothing unless the content had `changed`, since the device may have held it already.
 */
int sampler_check(struct sampler *sampler, const struct port *port, const struct slot *slot,
                  bool *changed, struct interop_error *error);

#endif
