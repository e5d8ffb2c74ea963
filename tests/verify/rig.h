/* SPDX-License-Identifier: MIT */
/* A probe with a card made of memcpy(), whose every hook can be made to misbehave. */
#ifndef TESTS_VERIFY_RIG_H
#define TESTS_VERIFY_RIG_H

#include "base/macros.h"
#include "support/unit.h"

#include <interop/verify.h>

#define RIG_GUARD 128
#define RIG_NONCE UINT64_C(0x3c1f2e4d5a697887)
#define PAGE UINT64_C(4096)

enum rig_mode {
    RIG_PLAYOUT,
    RIG_CAPTURE,
    RIG_LIVE
};

/* A rig must not move once it is open. */
struct rig {
    enum rig_mode mode;
    uint64_t size;
    struct interop_probe probe;
    struct interop_verdict verdict;
    struct interop_probe_io io; /* of the frame and the witness */
    uint8_t *frame;
    uint8_t *witness;
    uint8_t *card;
    void *allocations[2];

    /* Takes the place of the transfer's memcpy(). */
    void (*move)(struct rig *rig, uint8_t *to, const uint8_t *from);
    const void *user;
    unsigned calls;        /* to any hook */
    unsigned failing_call; /* counting from 1: it fails with -EIO */
    unsigned idle_call;    /* this one returns 0 and does nothing */
    const char *odd_hook;  /* the hook that either of them struck */
    unsigned transfers;
    uint64_t seeded_bytes;
};

/* `skew` moves the buffers off their alignment. A live card holds noise, any other zeros. */
void rig_open(struct rig *rig, enum rig_mode mode, uint64_t size, unsigned skew);
void rig_close(struct rig *rig);
/* Lays the frame out as rows with padding. */
void rig_pad(struct rig *rig, uint32_t row_bytes, uint32_t stride);
enum interop_result rig_run(struct rig *rig);
void rig_drop(struct rig *rig, uint8_t *to, const uint8_t *from);

/* By name, for a readable failure. */
#define assert_result(rig, name) ck_assert_str_eq(interop_result_name(rig_run(rig)), (name))

#define assert_fault(rig, name)                                                                    \
    do {                                                                                           \
        assert_result((rig), "content_mismatch");                                                  \
        ck_assert_str_eq(interop_fault_name((rig)->verdict.fault.kind), (name));                   \
    } while (0)

#endif
