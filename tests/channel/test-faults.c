/* SPDX-License-Identifier: MIT */
/*
 * Seeded faults against every means of checking. The card counts what it spoiled, so the channel's
 * counts are held against the truth, and so is the table in docs/verification.md.
 */
#include "base/text.h"
#include "channel/channel.h"
#include "channel/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#define PAGES 3
#define SHARES 4
#define FAULTS_UNDER_FULL 10000
#define FAULTS_UNDER_SAMPLE 120
/* Of a trial whose fault may take long to find: thrice round a pool of these frames, by count. */
#define LONG_RUN 600
#define HOST_RUNGS                                                                                 \
    (INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST) | INTEROP_RUNG_BIT(INTEROP_RUNG_STAGED))

struct trial {
    enum interop_direction direction;
    enum means means;
    bool is_full;
    const char *memory; /* on rdma-peer; NULL is host memory, on pinned-host */
    uint32_t depth;
    uint64_t frames;
    enum fault fault;
    uint32_t buffer;
    uint32_t page;
    uint64_t first_frame;
    uint64_t length;
};

struct outcome {
    uint64_t spoiled;
    uint64_t passed; /* spoiled frames that were handed over, or that counted as delivered */
    enum interop_frame_evidence evidence; /* of the last frame that was captured */
    struct interop_channel_stats stats;
};

static struct faulty *card;
static uint32_t seed;

static uint32_t draw(uint32_t count)
{
    seed = seed * 1664525U + 1013904223U;
    return (seed >> 8) % count;
}

/* Check's own macros write to a file when they pass, which would take most of the time here. */
#define require(condition, trial)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_trial(#condition, trial);                                                         \
    } while (0)

static void fail_trial(const char *what, const struct trial *trial)
{
    ck_abort_msg("not %s: %s, means %d, full %d, %s, depth %u, fault %d in buffer %d, page %u, "
                 "from frame %lu for %lu (%s)",
                 what, interop_direction_name(trial->direction), trial->means, trial->is_full,
                 trial->memory ? trial->memory : "host", trial->depth, trial->fault,
                 (int)trial->buffer, trial->page, (unsigned long)trial->first_frame,
                 (unsigned long)trial->length, error.message);
}

/* No worker is asked, since one for each trial would take minutes. The pool is still proved. */
static struct interop_channel *open_trial(const struct trial *trial)
{
    struct interop_channel_request request =
        request_for("faulty:card", trial->memory, trial->direction);
    const struct channel_options options = {
        .known_rungs = HOST_RUNGS | (trial->memory ? INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER) : 0)};
    struct interop_channel *channel = NULL;
    request.format.size = (uint64_t)PAGES * FAULTY_PAGE_BYTES;
    request.depth = trial->depth;
    request.flags = trial->is_full ? INTEROP_CHANNEL_CHECK_FULL : 0;
    *card = (struct faulty){.means = trial->means,
                            .fault = trial->fault,
                            .buffer = trial->buffer,
                            .page = trial->page,
                            .first_frame = trial->first_frame,
                            .length = trial->length};
    require(channel_open(runtime, &request, &options, &channel, &error) == 0, trial);
    return channel;
}

static bool is_good(const struct interop_frame *frame)
{
    uint8_t bytes[PAGES * FAULTY_PAGE_BYTES];
    const struct interop_span whole = {.length = sizeof bytes, .count = 1};
    struct interop_comparison comparison;
    uint64_t nonce = 0;
    if (interop_memory_read(frame->memory, frame->address, bytes, sizeof bytes, &error) != 0 ||
        !interop_pattern_identify(bytes, sizeof bytes, &nonce))
        return false;
    interop_pattern_compare(bytes, &whole, nonce, &comparison);
    /* The card's number runs behind the channel's by the buffers that a demotion wrote off. */
    return comparison.bad_bytes == 0 && nonce <= frame->sequence &&
           (frame->sequence >= FAULTY_MOST_FRAMES || nonce + 1 != frame->sequence ||
            card->fault != FAULT_STALE || !card->spoiled[frame->sequence]);
}

static void capture(const struct trial *trial, struct interop_channel *channel,
                    struct outcome *outcome)
{
    uint64_t previous = 0;
    for (uint64_t i = 0; i < trial->frames; i++) {
        const struct interop_frame *frame = NULL;
        require(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error) == 0, trial);
        /* The fault is on the first rung, where the two numberings are the same up to any gap. */
        const bool is_before_gap = frame->sequence == i;
        const bool is_spoiled = is_before_gap && card->spoiled[i];
        require(is_spoiled || is_good(frame), trial);
        require(i == 0 || frame->sequence > previous, trial);
        previous = frame->sequence;
        outcome->passed += is_spoiled;
        outcome->evidence = (enum interop_frame_evidence)frame->evidence;
        require(!is_spoiled || frame->evidence < INTEROP_FRAME_EVIDENCE_READBACK, trial);
        interop_frame_release(frame);
    }
}

static void play_out(const struct trial *trial, struct interop_channel *channel)
{
    for (uint64_t i = 0; i < trial->frames; i++) {
        const struct interop_frame *frame = NULL;
        require(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error) == 0, trial);
        const struct interop_span whole = {.length = frame->format.size, .count = 1};
        require(interop_memory_fill(frame->memory, frame->address, &whole, i, &error) == 0, trial);
        require(interop_channel_submit(channel, frame, INTEROP_NO_STREAM, 0, &error) == 0, trial);
    }
    require(interop_channel_drain(channel, PATIENCE_MS, &error) == 0, trial);
}

static struct outcome run(const struct trial *trial)
{
    struct outcome outcome = {.stats.struct_size = sizeof outcome.stats};
    struct interop_channel_stats *stats = &outcome.stats;
    struct interop_channel *channel = open_trial(trial);
    if (trial->direction == INTEROP_CAPTURE)
        capture(trial, channel, &outcome);
    else
        play_out(trial, channel);
    require(interop_channel_get_stats(channel, stats, &error) == 0, trial);
    interop_channel_close(channel);
    require(stats->offered == stats->delivered + stats->dropped + stats->failed + stats->in_flight,
            trial);
    outcome.spoiled = card->spoiled_count;
    if (trial->direction == INTEROP_PLAYOUT)
        outcome.passed = outcome.spoiled - min_u64(outcome.spoiled, stats->failed);
    require(card->probes_on_air == 0 && card->reads_in_flight == 0, trial);
    require(outcome.spoiled > 0 || stats->failed + stats->suspect + stats->demotions == 0, trial);
    return outcome;
}

static struct trial draw_trial(void)
{
    static const char *const memories[] = {NULL, NULL, "faulty:plain", "sim:gpu"};
    struct trial trial = {.direction = draw(2) ? INTEROP_CAPTURE : INTEROP_PLAYOUT};
    trial.means =
        trial.direction == INTEROP_PLAYOUT ? MEANS_READBACK + draw(3) : MEANS_READ_FRAME + draw(2);
    trial.depth = 1 + draw(6);
    trial.memory = memories[draw(16) ? draw(3) : 3];
    trial.fault = FAULT_LOST_FRAME + draw(FAULT_COUNT - 1);
    trial.buffer = draw(3) ? draw(trial.depth) : FAULTY_ANY_BUFFER;
    trial.page = draw(PAGES);
    trial.first_frame = draw(8);
    trial.length = draw(2) ? 1 + draw(2 * trial.depth) : UINT32_MAX;
    return trial;
}

START_TEST(under_full_no_bad_frame_passes)
{
    card = add_faulty();
    seed = (uint32_t)_i;
    for (int faults = 0; faults < FAULTS_UNDER_FULL / SHARES;) {
        struct trial trial = draw_trial();
        trial.is_full = true;
        trial.frames = trial.first_frame + 2 * trial.depth + 1;
        const struct outcome outcome = run(&trial);
        const bool is_met = outcome.stats.demotions > 0 || trial.direction == INTEROP_PLAYOUT;
        /* A capture runs ahead of its reader, so its fault may lie behind the last frame read. */
        faults += outcome.spoiled > 0 && is_met;
        require(outcome.passed == 0, &trial);
        require(!is_met || outcome.stats.suspect >= outcome.spoiled, &trial);
        require(!is_met || outcome.stats.demotions == (outcome.spoiled > 0), &trial);
    }
}
END_TEST

START_TEST(under_sample_a_lasting_fault_is_found_and_its_frames_are_suspect)
{
    card = add_faulty();
    seed = 100 + (uint32_t)_i;
    for (int i = 0; i < FAULTS_UNDER_SAMPLE / SHARES; i++) {
        struct trial trial = draw_trial();
        trial.depth = 1 + trial.depth % 3;
        trial.buffer =
            trial.buffer == FAULTY_ANY_BUFFER ? trial.buffer : trial.buffer % trial.depth;
        trial.first_frame = draw(150);
        trial.length = UINT32_MAX;
        trial.frames = trial.first_frame + 3 * LONG_RUN;
        const struct outcome outcome = run(&trial);
        require(outcome.spoiled > 0 && outcome.stats.demotions == 1, &trial);
        require(outcome.stats.suspect >= outcome.spoiled, &trial);
        require(trial.means != MEANS_CHECKSUM || outcome.passed == 0, &trial);
    }
}
END_TEST

/* ---- The table in the documentation ---- */

static const struct row {
    const char *name; /* its first two cells */
    enum interop_direction direction;
    enum means means;
    bool is_full;
    const char *memory;
    enum interop_frame_evidence evidence;
} rows[] = {
    {"| `checksum` | Capture; the device gives a CRC |", INTEROP_CAPTURE, MEANS_CHECKSUM, false,
     NULL, INTEROP_FRAME_EVIDENCE_CHECKSUM},
    {"| `checksum` | Playout; the device gives a CRC |", INTEROP_PLAYOUT, MEANS_CHECKSUM, false,
     NULL, 0},
    {"| `readback` | Capture with `read_frame`, under `full` |", INTEROP_CAPTURE, MEANS_READ_FRAME,
     true, NULL, INTEROP_FRAME_EVIDENCE_READBACK},
    {"| `readback` | Playout with either readback, under `full` |", INTEROP_PLAYOUT, MEANS_READBACK,
     true, NULL, 0},
    {"| `overwritten` | Capture with `read_frame`, under `sample` |", INTEROP_CAPTURE,
     MEANS_READ_FRAME, false, NULL, INTEROP_FRAME_EVIDENCE_OVERWRITTEN},
    {"| `overwritten` | Any other capture, under `full` |", INTEROP_CAPTURE, MEANS_NONE, true, NULL,
     INTEROP_FRAME_EVIDENCE_OVERWRITTEN},
    {"| `overwritten` | Any other capture, under `sample` |", INTEROP_CAPTURE, MEANS_NONE, false,
     NULL, INTEROP_FRAME_EVIDENCE_OVERWRITTEN},
    {"| `sampled` | The same, into a memory with no `fill` and `compare` |", INTEROP_CAPTURE,
     MEANS_NONE, false, "faulty:plain", INTEROP_FRAME_EVIDENCE_SAMPLED},
    {"| `sampled` | Playout with either readback, under `sample` |", INTEROP_PLAYOUT,
     MEANS_READ_FRAME, false, NULL, 0},
    {"| `none` | Any other playout |", INTEROP_PLAYOUT, MEANS_NONE, true, NULL, 0},
};

/* Its fault starts at several frames, so that one which happens to be sampled does not mislead. */
static const char *judge_cell(const struct row *row, enum fault fault)
{
    uint64_t passed = 0;
    uint32_t found = 0;
    const uint32_t starts = 3;
    for (uint32_t start = 0; start < starts; start++) {
        const struct trial trial = {.direction = row->direction,
                                    .means = row->means,
                                    .is_full = row->is_full,
                                    .memory = row->memory,
                                    .depth = 2,
                                    .frames = LONG_RUN / 2,
                                    .fault = fault,
                                    .buffer = FAULTY_ANY_BUFFER,
                                    .page = start % 2,
                                    .first_frame = 5 + start,
                                    .length = UINT32_MAX};
        const struct outcome outcome = run(&trial);
        require(outcome.stats.demotions == 0 || outcome.stats.suspect >= outcome.spoiled, &trial);
        passed += outcome.passed;
        found += outcome.stats.demotions;
    }
    ck_assert_msg(found == 0 || found == starts, "%s finds fault %d only at times", row->name,
                  fault);
    if (found == 0)
        return "never";
    return passed ? "2 s" : "at once";
}

static bool documentation_has(const char *line)
{
    char path[TEXT_LINE_SIZE];
    char found[TEXT_LINE_SIZE];
    bool has = false;
    text_format(path, sizeof path, "%s/docs/verification.md", getenv("INTEROP_SOURCE_DIR"));
    FILE *file = fopen(path, "re");
    ck_assert_msg(file, "cannot read %s", path);
    while (!has && fgets(found, sizeof found, file))
        has = strncmp(found, line, strlen(line)) == 0;
    (void)fclose(file);
    return has;
}

START_TEST(the_documented_table_is_what_happens)
{
    const struct row *row = &rows[_i];
    char line[TEXT_LINE_SIZE];
    card = add_faulty();
    const struct trial healthy = {
        row->direction, row->means, row->is_full, row->memory, 2, 10, 0, 0, 0, 0, 0};
    ck_assert_int_eq(run(&healthy).evidence, row->evidence);
    text_format(line, sizeof line, "%s", row->name);
    for (int fault = FAULT_LOST_FRAME; fault < FAULT_COUNT; fault++) {
        text_append(line, sizeof line, " ", judge_cell(row, (enum fault)fault));
        text_append(line, sizeof line, " ", "|");
    }
    ck_assert_msg(documentation_has(line), "docs/verification.md lacks the row\n%s", line);
}
END_TEST

/* Such a frame is read back in several pieces, which reuse their buffers. */
START_TEST(a_large_frame_is_compared_to_its_end)
{
    static const uint32_t pages[] = {1, 511, 512, 1100, 1299};
    const uint32_t page = pages[_i / 2];
    const bool is_readback_at_fault = _i % 2;
    card = add_faulty();
    *card = (struct faulty){
        .means = MEANS_READ_FRAME, .buffer = FAULTY_ANY_BUFFER, .page = page, .length = 1};
    struct interop_channel_request request =
        request_for("faulty:card", page % 2 ? NULL : "faulty:plain", INTEROP_PLAYOUT);
    request.format.size = UINT64_C(1300) * FAULTY_PAGE_BYTES;
    request.depth = 1;
    struct interop_channel *channel = open_channel(&request);
    /* The same picture each time, so that what an earlier readback left behind would match. */
    for (int i = 0; i < 2; i++) {
        const struct interop_frame *frame = acquire(channel);
        paint(frame, 0);
        card->first_frame = 1;
        card->fault = is_readback_at_fault ? FAULT_NONE : FAULT_FLIP;
        card->unread_offset = i && is_readback_at_fault ? (uint64_t)page * FAULTY_PAGE_BYTES : 0;
        ck_assert_int_eq(
            interop_channel_submit(channel, frame, INTEROP_NO_STREAM, PATIENCE_MS, &error),
            i ? -EIO : 0);
    }
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_memory_with_no_pattern_hooks_is_not_called_for_each_page)
{
    card = add_faulty();
    struct interop_channel_request request =
        request_for("faulty:card", "faulty:plain", INTEROP_CAPTURE);
    request.format.size = UINT64_C(512) * FAULTY_PAGE_BYTES;
    struct interop_channel *channel = open_channel(&request);
    ck_assert_int_eq(stats_of(channel).rung, INTEROP_RUNG_RDMA_PEER);
    const uint64_t before = card->memory_calls;
    ck_assert(cycle(channel, INTEROP_CAPTURE, 100));
    /* A call for each canary would make it 1,024 a frame, and whole poison 128. */
    ck_assert_uint_lt(card->memory_calls - before, UINT64_C(100) * 64);
    interop_channel_close(channel);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("faults");
    TCase *tests = fixture_case(suite, "faults");
    tcase_add_loop_test(tests, under_full_no_bad_frame_passes, 0, SHARES);
    tcase_add_loop_test(tests, under_sample_a_lasting_fault_is_found_and_its_frames_are_suspect, 0,
                        SHARES);
    tcase_add_loop_test(tests, the_documented_table_is_what_happens, 0, COUNT_OF(rows));
    tcase_add_loop_test(tests, a_large_frame_is_compared_to_its_end, 0, 10);
    tcase_add_test(tests, a_memory_with_no_pattern_hooks_is_not_called_for_each_page);
    return suite;
}
