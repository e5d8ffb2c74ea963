/* SPDX-License-Identifier: MIT */
/*
 * Canaries show the loss that a UC queue pair hides. They are the pattern of <interop/pattern.h>,
 * with offsets counted from the page: one word every `spacing` bytes, and the tail, which is the
 * frame's last 1 to 8 bytes from a multiple of 8. A canary that is still there marks a lost packet.
 *
 * Arming spoils the frame in the page, so it follows the release. It is safe at any time before the
 * next check, even under the NIC's writes: at worst a whole frame is taken for incomplete. A page
 * vouches for one frame per arming, so it must be armed again after a frame whose end was lost.
 */
#ifndef CORE_ROCE_CANARY_H
#define CORE_ROCE_CANARY_H

#include "memory/memory.h"

struct canaries {
    uint64_t nonce;
    struct interop_span words; /* count may be 0 */
    struct interop_span tail;
};

/* `spacing` is a multiple of 8. */
void canaries_init(struct canaries *canaries, uint64_t frame_size, uint32_t spacing);
int canaries_plant(const struct canaries *canaries, const struct memory *memory, uint64_t page,
                   struct interop_error *error);
/* Each says whether all that it looks at have been written over. */
int canaries_gone(const struct canaries *canaries, const struct memory *memory, uint64_t page,
                  bool *gone, struct interop_error *error);
int canaries_tail_gone(const struct canaries *canaries, const struct memory *memory, uint64_t page,
                       bool *gone, struct interop_error *error);
/* Whether some are gone beyond one that stands, which no frame that arrives in order explains. */
int canaries_find_strays(const struct canaries *canaries, const struct memory *memory,
                         uint64_t page, bool *strays, struct interop_error *error);

#endif
