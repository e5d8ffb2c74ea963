/* SPDX-License-Identifier: MIT */
/* The rules on a memory table. Each step is made on the memory and on a model of it in the host. */
#include "base/macros.h"
#include "conformance/census.h"
#include "conformance/rules.h"
#include "memory/checksum.h"
#include "video/crc32.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Past the pieces of 4 MiB in which a provider may copy. */
#define SAMPLE_SIZE ((UINT64_C(8) << 20) + 200003)

static const struct interop_span odd_spans[] = {
    {0, 1, 0, 1},
    {1, 4097, 0, 1},
    {65533, 7, 0, 1},
    {70001, 131, 257, 9},
    {99999, SAMPLE_SIZE - 99999, 0, 1},
};

struct sample {
    struct exam *exam;
    struct memory memory;
    struct memory host;
    struct pool pool;
    struct pool host_pool;
    uint64_t address;
    uint8_t *model;
    uint8_t *seen;
};

static bool sample_open(struct sample *sample, uint32_t flags)
{
    struct exam *exam = sample->exam;
    memory_open_host(&sample->host, exam->runtime);
    stage_enter(exam->observer, STAGE_OPEN_MEMORY);
    if (memory_open(&sample->memory, exam->runtime, exam->subject->memory, &exam->error) != 0)
        return false;
    stage_enter(exam->observer, STAGE_ALLOCATE);
    if (pool_create(&sample->pool, &sample->memory, SAMPLE_SIZE, 1, flags, &exam->error) != 0 ||
        pool_create(&sample->host_pool, &sample->host, SAMPLE_SIZE, 2, 0, &exam->error) != 0)
        return false;
    sample->address = pool_frame(&sample->pool, 0);
    sample->model = address_pointer(pool_frame(&sample->host_pool, 0));
    sample->seen = address_pointer(pool_frame(&sample->host_pool, 1));
    return true;
}

static void sample_close(struct sample *sample)
{
    pool_destroy(&sample->host_pool);
    pool_destroy(&sample->pool);
    memory_close(&sample->memory);
}

static bool cycle_once(struct exam *exam, void *context, uint32_t index)
{
    (void)context;
    struct sample sample = {.exam = exam};
    struct pool exported = {0};
    int32_t fd = -1;
    uint64_t offset = 0;
    bool kept = sample_open(&sample, 0);
    if (!kept && index == 0 && !sample.memory.ops) {
        exam->outcome->out_of_reach = true;
        return exam_not_run(exam, "%s", exam->error.message);
    }
    kept = exam_expect(exam, !kept, "open() or allocate()") &&
           exam_expect(exam, pool_lock(&sample.host_pool, &sample.memory, &exam->error),
                       "lock_host()");
    /* A machine may have no dma-bufs, and then the refusal must not leak either. */
    if (kept &&
        pool_create(&exported, &sample.memory, SAMPLE_SIZE, 1, INTEROP_ALLOCATE_DMABUF, NULL) ==
            0 &&
        pool_export_dmabuf(&exported, 0, &fd, &offset, NULL) == 0 && close(fd) != 0)
        kept = exam_broken(exam, "export_dmabuf() gave %d, which is no open descriptor", fd);
    pool_destroy(&exported);
    sample_close(&sample);
    return kept;
}

bool examine_memory_balance(struct exam *exam)
{
    return census_watch(exam, "opening, allocating, locking and exporting", cycle_once, NULL);
}

static bool put(const struct sample *sample, uint64_t offset, uint64_t length)
{
    return EXAM_CALL(sample->exam, sample->memory.ops, write, sample->memory.handle,
                     sample->address + offset, sample->model + offset, length);
}

/* Whether a range reads as the model has it, with nothing written beside it. */
static bool matches(const struct sample *sample, uint64_t offset, uint64_t length,
                    const char *hooks, const struct interop_span *span)
{
    memset(sample->seen, 0, SAMPLE_SIZE + 1);
    if (!EXAM_CALL(sample->exam, sample->memory.ops, read, sample->memory.handle,
                   sample->address + offset, sample->seen + offset, length))
        return false;
    if (memcmp(sample->seen + offset, sample->model + offset, length) == 0 &&
        !(sample->seen + offset)[-1] && !sample->seen[offset + length])
        return true;
    return exam_broken(sample->exam, "%s of %" PRIu64 " bytes at offset %" PRIu64 " was not exact",
                       hooks, span->length, span->offset);
}

static bool copies_exactly(const struct sample *sample, const struct interop_span *span)
{
    const struct interop_span run = {span->offset, span->length, 0, 1};
    interop_pattern_fill(sample->model, &run, interop_pattern_nonce());
    return put(sample, run.offset, run.length) &&
           matches(sample, 0, SAMPLE_SIZE, "write() or read()", &run) &&
           matches(sample, run.offset, run.length, "read()", &run);
}

static bool compares_alike(const struct sample *sample, const struct interop_span *span,
                           uint64_t nonce)
{
    struct exam *exam = sample->exam;
    struct interop_comparison expected;
    struct interop_comparison found = {0};
    interop_pattern_compare(sample->model, span, nonce, &expected);
    if (!exam_expect(
            exam,
            memory_compare(&sample->memory, sample->address, span, nonce, &found, &exam->error),
            "compare()"))
        return false;
    return memcmp(&found, &expected, sizeof found) == 0 ||
           exam_broken(exam,
                       "compare() at offset %" PRIu64 " found %" PRIu64 " bad bytes and %" PRIu64
                       " intact words; there are %" PRIu64 " and %" PRIu64 " (the first of each "
                       "must be right too)",
                       span->offset, found.bad_bytes, found.intact_words, expected.bad_bytes,
                       expected.intact_words);
}

static bool knows_pattern(const struct sample *sample, const struct interop_span *span)
{
    struct exam *exam = sample->exam;
    const uint64_t nonce = interop_pattern_nonce();
    const uint64_t last = span->offset + (span->count - 1) * span->stride + span->length - 1;
    interop_pattern_fill(sample->model, span, nonce);
    if (!exam_expect(exam, memory_fill(&sample->memory, sample->address, span, nonce, &exam->error),
                     "fill()") ||
        !matches(sample, 0, SAMPLE_SIZE, "fill()", span) || !compares_alike(sample, span, nonce))
        return false;
    sample->model[last] ^= 1;
    return put(sample, last, 1) && compares_alike(sample, span, nonce);
}

static bool sums_alike(const struct sample *sample, const struct interop_span *span)
{
    struct exam *exam = sample->exam;
    const struct interop_span spans[] = {*span, {3, 5, 11, 2}};
    uint32_t found = 0;
    const int status = memory_crc32(&sample->memory, sample->address, spans, COUNT_OF(spans),
                                    &found, &exam->error);
    return exam_expect(exam, status, "crc32()") &&
           (found == crc32_of_spans(NULL, sample->model, spans, COUNT_OF(spans)) ||
            exam_broken(exam,
                        "crc32() of two spans, the first of %" PRIu64 " bytes at offset %" PRIu64
                        ", is not zlib's",
                        span->length, span->offset));
}

static bool examine_spans(struct exam *exam,
                          bool (*step)(const struct sample *, const struct interop_span *))
{
    const struct interop_span all = {.length = SAMPLE_SIZE, .count = 1};
    struct sample sample = {.exam = exam};
    bool kept = exam_expect(exam, !sample_open(&sample, 0), "open() or allocate()");
    stage_enter(exam->observer, STAGE_SEED);
    kept = kept && copies_exactly(&sample, &all);
    for (size_t i = 0; kept && i < COUNT_OF(odd_spans); i++)
        kept = step(&sample, &odd_spans[i]);
    sample_close(&sample);
    return kept;
}

bool examine_memory_io(struct exam *exam)
{
    return examine_spans(exam, copies_exactly);
}

bool examine_memory_pattern(struct exam *exam)
{
    if (!exam->plugin->memory.fill && !exam->plugin->memory.compare)
        return exam_not_applicable(exam);
    return examine_spans(exam, knows_pattern);
}

bool examine_memory_checksum(struct exam *exam)
{
    return exam->plugin->memory.crc32 ? examine_spans(exam, sums_alike) : exam_not_applicable(exam);
}
