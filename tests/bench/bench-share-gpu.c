/* SPDX-License-Identifier: MIT */
/*
 * A ping-pong of kernels between two processes. Each turn waits for the other's kernel on the GPU,
 * runs one, and tells the other. The floor does that with a word of shared memory and no frame.
 */
#include "base/clock.h"
#include "base/macros.h"
#include "bench/bench-share.h"
#include "bench/bench.h"
#include "ipc/kernel.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCKS 10
#define ROUNDS_PER_BLOCK 100
#define ROUNDS ((size_t)BLOCKS * ROUNDS_PER_BLOCK)

#define FENCE_FUNCTIONS(REQUIRED, OPTIONAL)                                                        \
    REQUIRED(cuStreamWaitValue32) REQUIRED(cuStreamWriteValue32)
CUDA_FUNCTION_TABLE(fences, FENCE_FUNCTIONS);

enum way {
    BY_US,
    BY_STREAM_WAIT,
    BY_CPU_WAIT,
    WAY_COUNT
};

static struct court {
    struct {
        _Alignas(64) _Atomic uint32_t fence;
        _Alignas(64) _Atomic uint32_t queued;
    } sides[2];
    double samples[WAY_COUNT][ROUNDS];
} * court;

static struct {
    int side;
    CUstream stream;
    CUdeviceptr scratch;
    uint32_t sent;
    uint32_t received;
    struct interop_publisher *publisher;
    struct interop_subscriber *subscriber;
    struct interop_access *reading;
} me;

static void receive(enum way way)
{
    _Atomic uint32_t *fence = &court->sides[!me.side].fence;
    if (way == BY_US) {
        struct interop_buffer *buffer = share_receive(me.subscriber, true);
        REQUIRE(interop_buffer_read(buffer, NULL, me.stream, &me.reading, &share_error));
        interop_buffer_release(buffer);
        return;
    }
    me.received++;
    while (*(way == BY_CPU_WAIT ? fence : &court->sides[!me.side].queued) < me.received)
        continue;
    if (way == BY_STREAM_WAIT)
        bare_check(fences.cuStreamWaitValue32(me.stream, pointer_address(fence), me.received, 0),
                   "wait");
}

static void send_ours(void)
{
    struct interop_buffer *buffer = NULL;
    struct interop_access *writing = NULL;
    REQUIRE(interop_publisher_allocate(me.publisher, SHARE_TIMEOUT_MS, &buffer, &share_error));
    REQUIRE(interop_buffer_write(buffer, NULL, me.stream, &writing, &share_error));
    walk_launch(me.stream, (struct walk){.frame = pointer_address(interop_access_pointer(writing)),
                                         .words = 1});
    REQUIRE(interop_access_end(writing, &share_error));
    REQUIRE(interop_publisher_publish(me.publisher, buffer, &share_error));
    interop_buffer_release(buffer);
}

static void send(enum way way)
{
    if (way == BY_US) {
        send_ours();
    } else {
        walk_launch(me.stream, (struct walk){.frame = me.scratch, .words = 1});
        bare_check(fences.cuStreamWriteValue32(
                       me.stream, pointer_address(&court->sides[me.side].fence), ++me.sent, 0),
                   "signal");
        court->sides[me.side].queued = me.sent;
    }
    REQUIRE(interop_access_end(me.reading, &share_error));
    me.reading = NULL;
}

/* Side 0 serves, and times each round from the end of one of its kernels to the end of the next. */
static void play_block(enum way way, double *samples)
{
    uint64_t last = 0;
    if (me.side == 0)
        send(way);
    for (int round = -SHARE_WARM_UP; round < ROUNDS_PER_BLOCK; round++) {
        receive(way);
        send(way);
        if (me.side != 0)
            continue;
        BARE(cuStreamSynchronize(me.stream));
        const uint64_t now = clock_now_ns();
        if (round >= 0)
            samples[round] = (double)(now - last) / 2e3;
        last = now;
    }
    if (me.side != 0)
        receive(way);
    REQUIRE(interop_access_end(me.reading, &share_error));
    me.reading = NULL;
    BARE(cuStreamSynchronize(me.stream));
}

static void play(int side)
{
    static const char *const names[] = {"ping", "pong"};
    me.side = side;
    bare_start();
    bare_load(&fences_table);
    walk_load();
    BARE(cuStreamCreate(&me.stream, CU_STREAM_NON_BLOCKING));
    BARE(cuMemAlloc(&me.scratch, sizeof(uint32_t)));
    BARE(cuMemHostRegister(court, sizeof *court, CU_MEMHOSTREGISTER_DEVICEMAP));
    me.publisher = share_publish(names[side], "cuda:0", SHARE_FRAME_BYTES);
    me.subscriber = share_subscribe(names[!side], "cuda:0");
    REQUIRE(interop_publisher_await_subscribers(me.publisher, 1, SHARE_TIMEOUT_MS, &share_error));
    for (size_t block = 0; block < BLOCKS; block++)
        for (enum way way = 0; way < WAY_COUNT; way++)
            play_block(way, &court->samples[way][block * ROUNDS_PER_BLOCK]);
    interop_subscriber_destroy(me.subscriber);
    interop_publisher_destroy(me.publisher);
    _exit(EXIT_SUCCESS);
}

struct kernel_latencies measure_kernels(void)
{
    pid_t children[2];
    court = share_map(sizeof *court);
    for (int side = 0; side < 2; side++)
        if ((children[side] = share_fork()) == 0)
            play(side);
    share_join(children[0]);
    share_join(children[1]);
    const struct latency on_gpu = latency_of(court->samples[BY_STREAM_WAIT], ROUNDS);
    const struct latency on_cpu = latency_of(court->samples[BY_CPU_WAIT], ROUNDS);
    return (struct kernel_latencies){latency_of(court->samples[BY_US], ROUNDS),
                                     on_gpu.p50 < on_cpu.p50 ? on_gpu : on_cpu};
}

bool share_has_gpu(void)
{
    int status = 0;
    const pid_t child = share_fork();
    if (child == 0) {
        bare_require_gpus(1);
        _exit(EXIT_SUCCESS);
    }
    return waitpid(child, &status, 0) == child && status == 0;
}
