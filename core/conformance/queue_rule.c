/* SPDX-License-Identifier: MIT */
/*
 * The rule on a queue table. One stream fills a frame behind a fence; another waits for an event of
 * the first, and then copies and compares the frame.
 */
#include "base/clock.h"
#include "base/macros.h"
#include "conformance/rules.h"
#include "video/crc32.h"

#include <stdatomic.h>

#define FRAME_SIZE UINT64_C(70001)
#define HOLD_NS (20 * NS_PER_MS)

static const struct interop_span whole = {.length = FRAME_SIZE, .count = 1};

/* In locked host memory. */
struct mailbox {
    uint32_t gate;
    uint32_t done;
    struct interop_comparison comparison;
    struct interop_checksum checksum;
    atomic_uint notices;
};

struct lanes {
    struct exam *exam;
    const struct interop_queue_ops *ops;
    struct memory memory;
    struct memory host;
    struct pool frames;
    struct pool locked; /* the frame's copy, then the mailbox */
    struct mailbox *mailbox;
    void *producer;
    void *consumer;
    void *event;
};

#define QUEUE_CALL(lanes, hook, ...)                                                               \
    EXAM_CALL((lanes)->exam, (lanes)->ops, hook, (lanes)->memory.handle, __VA_ARGS__)

static void count_notice(void *mailbox)
{
    atomic_fetch_add(&((struct mailbox *)mailbox)->notices, 1);
}

static bool lanes_open(struct lanes *lanes)
{
    struct exam *exam = lanes->exam;
    struct interop_error *error = &exam->error;
    memory_open_host(&lanes->host, exam->runtime);
    const bool failed = memory_open(&lanes->memory, exam->runtime, exam->subject->memory, error) ||
                        pool_create(&lanes->frames, &lanes->memory, FRAME_SIZE, 2, 0, error) ||
                        pool_create(&lanes->locked, &lanes->host, FRAME_SIZE, 2, 0, error) ||
                        pool_lock(&lanes->locked, &lanes->memory, error);
    if (!exam_expect(exam, failed, "preparing its memory"))
        return false;
    lanes->mailbox = address_pointer(pool_frame(&lanes->locked, 1));
    *lanes->mailbox = (struct mailbox){0};
    return QUEUE_CALL(lanes, stream_create, &lanes->producer) &&
           QUEUE_CALL(lanes, stream_create, &lanes->consumer) &&
           QUEUE_CALL(lanes, event_create, 0, &lanes->event) &&
           QUEUE_CALL(lanes, event_query, lanes->event);
}

static void lanes_close(struct lanes *lanes)
{
    lanes->ops->event_destroy(lanes->memory.handle, lanes->event);
    lanes->ops->stream_destroy(lanes->memory.handle, lanes->consumer);
    lanes->ops->stream_destroy(lanes->memory.handle, lanes->producer);
    pool_destroy(&lanes->locked);
    pool_destroy(&lanes->frames);
    memory_close(&lanes->memory);
}

static bool enqueue(struct lanes *lanes, uint32_t round, uint64_t nonce)
{
    struct mailbox *mailbox = lanes->mailbox;
    const uint64_t first = pool_frame(&lanes->frames, 0);
    const uint64_t second = pool_frame(&lanes->frames, 1);
    void *consumer = lanes->consumer;
    mailbox->comparison = (struct interop_comparison){.bad_bytes = FRAME_SIZE};
    mailbox->checksum = (struct interop_checksum){0};
    return QUEUE_CALL(lanes, fence_wait, lanes->producer, &mailbox->gate, round) &&
           QUEUE_CALL(lanes, fill, lanes->producer, first, &whole, nonce) &&
           QUEUE_CALL(lanes, event_record, lanes->event, lanes->producer) &&
           QUEUE_CALL(lanes, event_wait, lanes->event, consumer) &&
           QUEUE_CALL(lanes, copy, consumer, INTEROP_COPY_WITHIN, second, first, FRAME_SIZE) &&
           QUEUE_CALL(lanes, compare, consumer, second, &whole, nonce, &mailbox->comparison) &&
           QUEUE_CALL(lanes, copy, consumer, INTEROP_COPY_TO_HOST, pool_frame(&lanes->locked, 0),
                      second, FRAME_SIZE) &&
           (!lanes->ops->crc32 ||
            QUEUE_CALL(lanes, crc32, consumer, second, &whole, 1, &mailbox->checksum)) &&
           QUEUE_CALL(lanes, fence_signal, consumer, &mailbox->done, round) &&
           QUEUE_CALL(lanes, notify, consumer, count_notice, mailbox);
}

static bool is_held(struct lanes *lanes, uint32_t round)
{
    void *memory = lanes->memory.handle;
    clock_sleep_ns(HOLD_NS);
    return (CALL_HOOK(NULL, lanes->ops, stream_query, memory, lanes->consumer) == -EAGAIN &&
            CALL_HOOK(NULL, lanes->ops, event_query, memory, lanes->event) == -EAGAIN &&
            __atomic_load_n(&lanes->mailbox->done, __ATOMIC_ACQUIRE) != round &&
            atomic_load(&lanes->mailbox->notices) < round) ||
           exam_broken(lanes->exam, "work behind a closed fence ran, or was reported as done");
}

static bool finishes(struct lanes *lanes, uint32_t round, uint64_t nonce)
{
    struct exam *exam = lanes->exam;
    const struct mailbox *mailbox = lanes->mailbox;
    const uint64_t deadline = clock_deadline(exam->runtime->timeout_ms / 2);
    int status = 0;
    while ((status = CALL_HOOK(&exam->error, lanes->ops, stream_query, lanes->memory.handle,
                               lanes->consumer)) == -EAGAIN ||
           (status == 0 && atomic_load(&mailbox->notices) < round)) {
        if (clock_now_ns() >= deadline)
            return exam_broken(exam, status ? "a stream never finished" : "no notice came");
        clock_sleep_ns(NS_PER_MS);
    }
    struct interop_comparison copied;
    const void *copy = address_pointer(pool_frame(&lanes->locked, 0));
    interop_pattern_compare(copy, &whole, nonce, &copied);
    if (!exam_expect(exam, status, "stream_query()"))
        return false;
    if (__atomic_load_n(&mailbox->done, __ATOMIC_ACQUIRE) != round)
        return exam_broken(exam, "a stream finished without signalling its fence");
    if (lanes->ops->crc32 && copied.bad_bytes == 0 &&
        (!mailbox->checksum.is_done || mailbox->checksum.crc != crc32_add(0, copy, FRAME_SIZE)))
        return exam_broken(exam, "a queued crc32() was not done, or is not zlib's");
    return (copied.bad_bytes == 0 && mailbox->comparison.bad_bytes == 0) ||
           exam_broken(exam,
                       "a frame that was filled, copied and compared in order came out wrong");
}

/* The first round has its gate open, since a first launch may load code and wait for the device. */
static bool run_round(struct lanes *lanes, uint32_t round)
{
    const uint64_t nonce = interop_pattern_nonce();
    __atomic_store_n(&lanes->mailbox->gate, 1, __ATOMIC_RELEASE);
    const bool kept = enqueue(lanes, round, nonce) && (round == 1 || is_held(lanes, round));
    __atomic_store_n(&lanes->mailbox->gate, round, __ATOMIC_RELEASE);
    return kept && finishes(lanes, round, nonce);
}

bool examine_queue(struct exam *exam)
{
    struct lanes lanes = {.exam = exam, .ops = &exam->plugin->queue};
    if (!lanes.ops->struct_size)
        return exam_not_applicable(exam);
    stage_enter(exam->observer, STAGE_QUEUE);
    /* Work may still be running after a failure, so nothing is freed: the suite ends the worker. */
    if (!lanes_open(&lanes) || !run_round(&lanes, 1) || !run_round(&lanes, 2))
        return false;
    lanes_close(&lanes);
    return true;
}
