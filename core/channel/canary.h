/* SPDX-License-Identifier: MIT */
/*
 * The watchdog for capture. Before each transfer, a word of a fresh pattern goes into every 4 KiB
 * of the payload that the device is to write. A whole word that is still there was not written: no
 * content equals it by chance. Used by one thread.
 */
#ifndef CORE_CHANNEL_CANARY_H
#define CORE_CHANNEL_CANARY_H

#include "channel/slot.h"
#include "survey/route.h"

struct canaries {
    struct interop_span *spans; /* each run holds one whole word */
    size_t span_count;          /* 0: no watchdog, or rows too short for a word */
    uint64_t next_nonce;
    struct memory host;
    struct pool results; /* for each slot, a comparison for each span */
};

/* Needs canaries_close() even if it fails. That is harmless on a zeroed one. */
int canaries_open(struct canaries *canaries, const struct pool *frames,
                  const struct interop_format *format, struct interop_error *error);
void canaries_close(struct canaries *canaries);

/* Both may leave the slot busy. */
int canaries_arm(struct canaries *canaries, const struct route *route, struct slot *slot,
                 struct interop_error *error);
int canaries_look(const struct canaries *canaries, const struct route *route, struct slot *slot,
                  struct interop_error *error);

/* After a look, once the slot is not busy. Fails with -EBADMSG if a canary has survived. */
int canaries_judge(const struct canaries *canaries, const struct slot *slot,
                   struct interop_error *error);

#endif
