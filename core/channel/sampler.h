/* SPDX-License-Identifier: MIT */
/*
 * The watchdog for playout. Now and then it reads parts of a frame back from the device, and
 * compares them with the slot. It never writes to a slot. Used by one thread.
 */
#ifndef CORE_CHANNEL_SAMPLER_H
#define CORE_CHANNEL_SAMPLER_H

#include "channel/port.h"

#define SAMPLE_WINDOWS 2
#define SAMPLE_WINDOW_BYTES 32768

struct sample_window {
    uint64_t offset;
    uint64_t length;
};

struct sampler {
    bool enabled;
    struct interop_span payload;
    uint64_t end; /* of the payload */
    uint32_t frames_since;
    uint64_t due_ns;
    uint64_t round;
    uint64_t sequence; /* of the frame in `sent` */
    struct sample_window windows[SAMPLE_WINDOWS];
    bool has_previous;
    bool changed; /* a match shows nothing otherwise, since the device may have held it already */
    /* What the last sampled frame held in the windows that the next sample will read. */
    uint8_t previous[SAMPLE_WINDOWS][SAMPLE_WINDOW_BYTES];
    uint8_t sent[SAMPLE_WINDOWS][SAMPLE_WINDOW_BYTES];
    uint8_t received[SAMPLE_WINDOWS][SAMPLE_WINDOW_BYTES];
};

void sampler_reset(struct sampler *sampler, const struct interop_format *format, bool enabled);
/* Call once for each frame that goes to the device. True if that one is to be sampled. */
bool sampler_wants(struct sampler *sampler, uint64_t now_ns);
/* Reads the slot's side while its transfer runs, since the device stands idle during the check. */
int sampler_prepare(struct sampler *sampler, const struct port *port, const struct slot *slot,
                    struct interop_error *error);
/* The same in two steps, for a frame that may turn out to need a check when its slot is gone. */
int sampler_keep(struct sampler *sampler, const struct port *port, const struct slot *slot,
                 struct interop_error *error);
void sampler_prepare_kept(struct sampler *sampler);
/* Once the device has that frame, and no later one. Fails with -EBADMSG if it differs. */
int sampler_check(struct sampler *sampler, const struct port *port, struct interop_error *error);

#endif
