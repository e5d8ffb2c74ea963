/* SPDX-License-Identifier: MIT */
/*
 * A probe's buffer, reached only through its injected IO, which is not trusted to have done what
 * it reports. Functions return 0 or a negative errno, and then fill `error`.
 */
#ifndef CORE_VERIFY_VIEW_H
#define CORE_VERIFY_VIEW_H

#include "verify/pattern.h"
#include "verify/plan.h"

struct view {
    const char *name; /* for messages */
    const struct plan *plan;
    struct interop_probe_io io;
    uint64_t address;
    uint64_t guard; /* the bytes in use on each side */
    /* Why a seeding could not be checked. It is kept, since its row of the table comes later. */
    struct interop_error blindness;
    /* If set, what a read leaves unwritten holds this nonce's pattern, not zeros. */
    const uint64_t *unread_nonce;
};

/* `plan` must outlive the view. There is nothing to release. */
int view_init(struct view *view, const char *name, const struct interop_probe_buffer *buffer,
              const struct plan *plan, struct interop_error *error);

/* These three read the ends of what they wrote, where the IO can read, to see that it is there. */
int view_seed(struct view *view, uint64_t nonce, struct interop_error *error);
int view_seed_span(struct view *view, const struct interop_span *span, uint64_t nonce,
                   struct interop_error *error);
int view_seed_guards(struct view *view, uint64_t nonce, struct interop_error *error);
/* Checks every byte of a seeding, for a verdict that rests on its absence. */
int view_confirm_seed(struct view *view, uint64_t nonce, struct interop_error *error);

/* Fails if a seeding went unchecked because reading failed. */
int view_check_sight(const struct view *view, struct interop_error *error);
/* Comes between a device's write and the functions below. */
int view_flush(const struct view *view, struct interop_error *error);

int view_compare(const struct view *view, uint64_t nonce, struct interop_comparison *comparison,
                 struct interop_error *error);
/* Fails unless the compare hook also rejects a pattern other than `nonce`, which the view holds. */
int view_challenge_compare(const struct view *view, uint64_t nonce, struct interop_error *error);
/* Adds written guard bytes to `fault`, which they make an overrun unless it is a shift. */
int view_check_guards(const struct view *view, uint64_t nonce, struct interop_fault *fault,
                      struct interop_error *error);

/* Copies spans to the host, in bounded memory, piece by piece until `visit` returns false. */
int view_walk(const struct view *view, const struct interop_span *spans, size_t count,
              bool (*visit)(void *context, struct piece piece), void *context,
              struct interop_error *error);

#endif
