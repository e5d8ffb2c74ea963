/* SPDX-License-Identifier: MIT */
/* Seeded random probes: no corruption passes, and no clean run fails. */
#include "verify/rig.h"

#define ROUNDS 10000
#define SIZE_BITS 22
/* Frames past this many bits take nearly all the time, so only some rounds may draw them. */
#define COMMON_SIZE_BITS 17
#define LARGE_ROUND_PERIOD 16

enum harm {
    FLIP,
    ZERO,
    SET,
    LOSE,
    REPLACE,
    DISPLACE,
    HARM_COUNT
};

struct corruption {
    enum harm harm;
    uint64_t offset;
    uint64_t length;
    uint64_t random;
    struct interop_fault *truth;
};

/* From 1 to 2^bits, about evenly in the logarithm. */
static uint64_t log_uniform(uint64_t *state, unsigned bits)
{
    const uint64_t least = UINT64_C(1) << test_random(state) % bits;
    return least + test_random(state) % least;
}

static void do_harm(const struct corruption *corruption, uint8_t *to, const uint8_t *from,
                    uint64_t size)
{
    const uint64_t offset = corruption->offset;
    const uint64_t length = corruption->length;
    memcpy(to, from, offset);
    memcpy(to + offset + length, from + offset + length, size - offset - length);
    if (corruption->harm == FLIP)
        memcpy(to + offset, from + offset, length);
    else if (corruption->harm == ZERO || corruption->harm == SET)
        memset(to + offset, corruption->harm == ZERO ? 0 : 0xff, length);
    else if (corruption->harm == REPLACE)
        interop_pattern_fill(to, &(struct interop_span){offset, length, 0, 1}, corruption->random);
    else if (corruption->harm == DISPLACE)
        memcpy(to + offset, from + corruption->random % (size - length + 1), length);

    /* Also for any other harm that happened to change nothing. */
    if (memcmp(to + offset, from + offset, length) == 0)
        to[offset + length - 1] ^= (uint8_t)(1U << corruption->random % 8);
}

static void move_corrupted(struct rig *rig, uint8_t *to, const uint8_t *from)
{
    const struct corruption *corruption = rig->user;
    do_harm(corruption, to, from, rig->size);
    for (uint64_t i = corruption->offset; i < corruption->offset + corruption->length; i++)
        if (to[i] != from[i] && corruption->truth->bad_bytes++ == 0)
            corruption->truth->first_bad_offset = (int64_t)i;
}

static void open_at_random(struct rig *rig, enum rig_mode mode, int round, uint64_t *state)
{
    const unsigned bits = round % LARGE_ROUND_PERIOD == 0 ? SIZE_BITS : COMMON_SIZE_BITS;
    const uint64_t size = log_uniform(state, bits);
    rig_open(rig, mode, size, (unsigned)(test_random(state) % 64));
    rig->probe.nonce = test_random(state);
    if (test_random(state) % 4 == 0)
        rig->io.compare = NULL;
}

START_TEST(no_corruption_passes)
{
    uint64_t state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        struct rig rig;
        open_at_random(&rig, (enum rig_mode)(test_random(&state) % 2), round, &state);
        struct interop_fault truth = {.bad_bytes = 0};
        struct corruption corruption = {.truth = &truth};
        corruption.harm = (enum harm)(test_random(&state) % HARM_COUNT);
        corruption.length = min_u64(log_uniform(&state, SIZE_BITS), rig.size);
        corruption.offset = test_random(&state) % (rig.size - corruption.length + 1);
        corruption.random = test_random(&state);
        rig.move = move_corrupted;
        rig.user = &corruption;

        ck_assert_msg(rig_run(&rig) == INTEROP_RESULT_CONTENT_MISMATCH &&
                          rig.verdict.fault.first_bad_offset == truth.first_bad_offset &&
                          rig.verdict.fault.bad_bytes == truth.bad_bytes,
                      "round %d", round);
        rig_close(&rig);
    }
}
END_TEST

START_TEST(no_clean_run_fails)
{
    uint64_t state = 2;
    for (int round = 0; round < ROUNDS; round++) {
        struct rig rig;
        open_at_random(&rig, (enum rig_mode)(test_random(&state) % 3), round, &state);
        rig.probe.quick = test_random(&state) % 4 == 0;
        if (test_random(&state) % 4 == 0) {
            const uint32_t stride = (uint32_t)min_u64(log_uniform(&state, 15), rig.size);
            rig_pad(&rig, 1 + (uint32_t)(test_random(&state) % stride), stride);
        }
        ck_assert_msg(rig_run(&rig) == INTEROP_RESULT_DELIVERED, "round %d: %s", round,
                      interop_result_name(rig.verdict.result));
        rig_close(&rig);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("property");
    TCase *tests = test_case(suite, "property");
    tcase_add_test(tests, no_corruption_passes);
    tcase_add_test(tests, no_clean_run_fails);
    return suite;
}
