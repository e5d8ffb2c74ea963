/* SPDX-License-Identifier: MIT */
/*
 * The check of a capture that has no checksum. Before each transfer, a word of a fresh pattern goes
 * into every 4 KiB of the payload, and the pattern into all of the slot's window. A whole word that
 * is still there was not written: no content equals it by chance. Used by one thread.
 */
#ifndef CORE_CHANNEL_CANARY_H
#define CORE_CHANNEL_CANARY_H

#include "channel/slot.h"
#include "survey/route.h"

struct canaries {
    struct interop_span *spans; /* each run holds one whole word. The last is the payload's end. */
    size_t span_count;          /* 0 if the rows are too short for a word */
    uint64_t next_nonce;
    struct memory host;
    struct pool results; /* what the memory's processor has found, for each slot */
};

/* Needs canaries_close() even if it fails. That is harmless on a zeroed one. */
int canaries_open(struct canaries *canaries, const struct route *route,
                  struct interop_error *error);
void canaries_close(struct canaries *canaries);

/* Whether a buffer gets its last canary alone, since each one would cost a call to its driver. */
bool canaries_are_sparse(const struct route_slot *target);

/* Both do what slot->check says, and may queue work on the slot's stream. */
int canaries_arm(struct canaries *canaries, const struct route *route, struct slot *slot,
                 struct interop_error *error);
int canaries_look(const struct canaries *canaries, const struct route *route, struct slot *slot,
                  struct interop_error *error);

/* The first offsets that were not written, or INTEROP_NO_OFFSET. */
struct survivors {
    uint64_t canary;
    uint64_t poison;
};

/* After a look, once its work has ended. */
struct survivors canaries_judge(const struct canaries *canaries, const struct route *route,
                                const struct slot *slot);

/* A place for the slot's CRC, in host memory that the frames' processor can write. */
struct interop_checksum *canaries_checksum(const struct canaries *canaries,
                                           const struct slot *slot);

#endif
