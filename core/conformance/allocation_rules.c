/* SPDX-License-Identifier: MIT */
/* The rules on a memory's allocations: they are really freed, and threads do not mix them up. */
#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "conformance/census.h"
#include "conformance/rules.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)
/* Larger than any step in which an allocator or a thread takes address space. */
#define LARGE_SIZE (128 * MIB)
/* Of LARGE_SIZE, that is more than any GPU has. */
#define MOST_LEAK_ROUNDS 2048U
#define MOST_LEAKING_MS 250U

#define THREADS 4U
#define THREAD_BYTES UINT64_C(262147)
#define FEWEST_THREAD_ROUNDS 8U
#define RACING_MS 250U

static int allocate_and_release(struct exam *exam, const struct memory *memory, uint64_t size,
                                uint32_t flags)
{
    void *allocation = NULL;
    uint64_t address = 0;
    const int status = CALL_HOOK(&exam->error, memory->ops, allocate, memory->handle, size, flags,
                                 &allocation, &address);
    if (status == 0)
        memory->ops->release(memory->handle, allocation);
    return status;
}

/* A device's memory shows as address space where it is mapped. Where not, it runs out. */
static bool is_given_back(struct exam *exam, const struct memory *memory, uint32_t flags)
{
    uint64_t size = LARGE_SIZE;
    stage_enter(exam->observer, STAGE_ALLOCATE);
    while (size >= MIB && allocate_and_release(exam, memory, size, flags) != 0)
        size /= 4;
    const uint64_t deadline = clock_deadline(MOST_LEAKING_MS);
    const int64_t before = census_address_space();
    for (uint32_t round = 1; size >= MIB && round <= MOST_LEAK_ROUNDS; round++) {
        if (allocate_and_release(exam, memory, size, flags) != 0)
            return exam_broken(exam,
                               "%" PRIu64 " MiB were allocated and released %u times, and then "
                               "allocate() failed: %s",
                               size / MIB, round, exam->error.message);
        if (round < CENSUS_COUNTED_ROUNDS)
            continue;
        if (round == CENSUS_COUNTED_ROUNDS && size == LARGE_SIZE &&
            census_address_space() - before >= (int64_t)((round - 1) * size))
            return exam_broken(exam,
                               "%" PRIu64 " MiB were allocated and released %u times, and the "
                               "process grew by as much each time",
                               size / MIB, round);
        if (clock_now_ns() >= deadline)
            break;
    }
    return true;
}

bool examine_memory_leaks(struct exam *exam)
{
    struct memory memory = {0};
    stage_enter(exam->observer, STAGE_OPEN_MEMORY);
    const bool kept =
        exam_expect(exam, memory_open(&memory, exam->runtime, exam->subject->memory, &exam->error),
                    "open()") &&
        is_given_back(exam, &memory, 0) &&
        is_given_back(exam, &memory, INTEROP_ALLOCATE_DMABUF | INTEROP_ALLOCATE_SHAREABLE);
    memory_close(&memory);
    return kept;
}

struct racer {
    const struct memory *memory;
    atomic_bool *is_over;
    uint64_t deadline_ns;
    pthread_t thread;
    uint8_t *sent;
    uint8_t *seen;
    struct interop_error error;
};

static int copy_both_ways(struct racer *racer, uint64_t address, uint64_t nonce)
{
    const struct interop_span all = {.length = THREAD_BYTES, .count = 1};
    const struct memory *memory = racer->memory;
    struct interop_error *error = &racer->error;
    struct interop_comparison found = {0};
    interop_pattern_fill(racer->sent, &all, nonce);
    if (memory_write(memory, address, racer->sent, THREAD_BYTES, error) != 0 ||
        memory_read(memory, address, racer->seen, THREAD_BYTES, error) != 0)
        return error->code;
    if (memcmp(racer->sent, racer->seen, THREAD_BYTES) != 0)
        return error_set(error, -EILSEQ, "read() did not give what write() had been given");
    if (memory_fill(memory, address, &all, ~nonce, error) != 0 ||
        memory_compare(memory, address, &all, ~nonce, &found, error) != 0)
        return error->code;
    return found.bad_bytes ? error_set(error, -EILSEQ, "compare() did not find what fill() wrote")
                           : 0;
}

static void *race(void *context)
{
    struct racer *racer = context;
    for (uint32_t round = 0;
         !*racer->is_over && (round < FEWEST_THREAD_ROUNDS || clock_now_ns() < racer->deadline_ns);
         round++) {
        struct pool pool = {0};
        int status = pool_create(&pool, racer->memory, THREAD_BYTES, 1, 0, &racer->error);
        /* Most of the time goes to copying, which is where a buffer is most often shared. */
        for (uint32_t i = 0; status == 0 && i < 4; i++)
            status = copy_both_ways(racer, pool_frame(&pool, 0), interop_pattern_nonce());
        pool_destroy(&pool);
        if (status != 0)
            *racer->is_over = true;
    }
    return NULL;
}

static bool run_racers(struct exam *exam, const struct memory *memory, uint8_t *buffers)
{
    struct racer racers[THREADS];
    atomic_bool is_over = false;
    uint32_t started = 0;
    for (; started < THREADS; started++) {
        struct racer *racer = &racers[started];
        *racer = (struct racer){
            .memory = memory, .is_over = &is_over, .deadline_ns = clock_deadline(RACING_MS)};
        racer->sent = buffers + started * 2 * THREAD_BYTES;
        racer->seen = racer->sent + THREAD_BYTES;
        if (thread_start(&racer->thread, "interop-exam", race, racer, &exam->error) != 0)
            break;
    }
    bool kept = started == THREADS || exam_not_run(exam, "%s", exam->error.message);
    for (uint32_t i = 0; i < started; i++) {
        pthread_join(racers[i].thread, NULL);
        if (racers[i].error.code)
            kept = exam_broken(exam, "with %u threads, each on an allocation of its own: %s",
                               THREADS, racers[i].error.message);
    }
    return kept;
}

bool examine_memory_threads(struct exam *exam)
{
    struct memory memory = {0};
    uint8_t *buffers = malloc(2 * THREAD_BYTES * THREADS);
    stage_enter(exam->observer, STAGE_OPEN_MEMORY);
    bool kept =
        (buffers || exam_not_run(exam, "out of memory")) &&
        exam_expect(exam, memory_open(&memory, exam->runtime, exam->subject->memory, &exam->error),
                    "open()");
    stage_enter(exam->observer, STAGE_SEED);
    kept = kept && run_racers(exam, &memory, buffers);
    memory_close(&memory);
    free(buffers);
    return kept;
}
