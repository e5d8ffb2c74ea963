/* SPDX-License-Identifier: MIT */
/* Handing frames to another process, beside iceoryx, torch.multiprocessing, UCX and bare CUDA. */
#include "bench/bench-share.h"

#include "base/clock.h"
#include "base/macros.h"
#include "bench/bench.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 1000
#define HEATS 3
#define MOST_SUBSCRIBERS 32
/* Long enough for a receiver that sleeps to have fallen asleep. */
#define PAUSE_NS 200000

struct interop_error share_error;

static struct scores {
    _Alignas(64) _Atomic uint64_t arrival_ns[MOST_SUBSCRIBERS];
    _Atomic uint32_t arrivals;
    _Alignas(64) size_t count;
    double samples[HEATS * ROUNDS];
} * scores;

static char directory[] = "/tmp/interop-bench-XXXXXX";

/* ---- Processes ---- */

pid_t share_fork(void)
{
    (void)fflush(stdout);
    const pid_t child = fork();
    if (child < 0)
        abort();
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

void share_join(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    bench_require(status, NULL);
}

void *share_map(size_t size)
{
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        abort();
    return shared;
}

/* The distance between two cores matters as much as the code does, so all get the same two. */
static void pin(bool to_last)
{
    cpu_set_t allowed;
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    sched_getaffinity(0, sizeof allowed, &allowed);
    size_t cpu = to_last ? CPU_SETSIZE - 1 : 0;
    while (!CPU_ISSET(cpu, &allowed))
        cpu = to_last ? cpu - 1 : cpu + 1;
    CPU_SET(cpu, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

/* ---- This library ---- */

static struct interop_runtime *runtime(void)
{
    static struct interop_runtime *made;
    if (!made)
        REQUIRE(interop_runtime_create(&made, &share_error));
    return made;
}

struct interop_publisher *share_publish(const char *name, const char *memory, uint64_t size)
{
    char path[sizeof directory + 16];
    struct interop_publisher *made = NULL;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    const struct interop_publisher_request request = {
        sizeof request, path, memory, {.size = size}, .depth = 4};
    REQUIRE(interop_publisher_create(runtime(), &request, &made, &share_error));
    return made;
}

struct interop_subscriber *share_subscribe(const char *name, const char *memory)
{
    char path[sizeof directory + 16];
    struct interop_subscriber *made = NULL;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    const struct interop_subscriber_request request = {sizeof request, path, memory,
                                                       .policy = INTEROP_SHARE_REQUIRED,
                                                       .wait_ms = SHARE_TIMEOUT_MS};
    REQUIRE(interop_subscriber_create(runtime(), &request, &made, &share_error));
    return made;
}

struct interop_buffer *share_receive(struct interop_subscriber *subscriber, bool polling)
{
    struct interop_buffer *buffer = NULL;
    while (polling && interop_subscriber_receive(subscriber, 0, &buffer, NULL) == -ETIMEDOUT)
        continue;
    if (!buffer)
        REQUIRE(interop_subscriber_receive(subscriber, SHARE_TIMEOUT_MS, &buffer, &share_error));
    return buffer;
}

static struct {
    struct interop_publisher *publisher;
    struct interop_subscriber *subscribers[MOST_SUBSCRIBERS];
    uint32_t subscriber_count;
    struct interop_buffer *buffer;
    struct interop_access *access;
    void *volatile pointer;
} our;

static void open_sender(const struct trial *trial)
{
    our.publisher = share_publish("frames", trial->memory, trial->size);
    REQUIRE(interop_publisher_await_subscribers(our.publisher, trial->subscribers, SHARE_TIMEOUT_MS,
                                                &share_error));
}

static void prepare(const struct trial *trial)
{
    (void)trial;
    interop_buffer_release(our.buffer);
    REQUIRE(interop_publisher_allocate(our.publisher, SHARE_TIMEOUT_MS, &our.buffer, &share_error));
    REQUIRE(interop_buffer_write(our.buffer, NULL, NULL, &our.access, &share_error));
}

/* The write ends only now, so that the reader finds its fence pending and must queue a wait. */
static uint64_t publish(void)
{
    REQUIRE(interop_access_end(our.access, &share_error));
    const uint64_t start = clock_now_ns();
    REQUIRE(interop_publisher_publish(our.publisher, our.buffer, &share_error));
    return start;
}

static void close_sender(void)
{
    interop_buffer_release(our.buffer);
    interop_publisher_destroy(our.publisher);
}

static void open_receiver(const struct trial *trial)
{
    while (our.subscriber_count < (trial->one_process ? trial->subscribers : 1))
        our.subscribers[our.subscriber_count++] = share_subscribe("frames", trial->memory);
}

static void release(void)
{
    REQUIRE(interop_access_end(our.access, &share_error));
    interop_buffer_release(our.buffer);
}

static void take(const struct trial *trial)
{
    for (uint32_t i = 0; i < our.subscriber_count; i++) {
        if (i > 0)
            release();
        our.buffer = share_receive(our.subscribers[i], trial->polling);
        REQUIRE(interop_buffer_read(our.buffer, NULL, NULL, &our.access, &share_error));
        our.pointer = interop_access_pointer(our.access);
    }
}

static const struct contestant ours = {open_sender,   prepare, publish, close_sender,
                                       open_receiver, take,    release};

/* ---- The floor for a sleeper: a bare wake-up, and no frame ---- */

static int wake_fd;

static void skip(const struct trial *trial)
{
    (void)trial;
}

static void do_nothing(void)
{
}

static uint64_t wake(void)
{
    const uint64_t start = clock_now_ns();
    bench_require(eventfd_write(wake_fd, 1), NULL);
    return start;
}

static void sleep_until_woken(const struct trial *trial)
{
    eventfd_t count = 0;
    (void)trial;
    bench_require(eventfd_read(wake_fd, &count), NULL);
}

static const struct contestant bare_wake = {
    skip, skip, wake, do_nothing, skip, sleep_until_woken, do_nothing};

/* ---- The hand-over ---- */

static uint32_t receivers(const struct trial *trial)
{
    return trial->one_process ? 1 : trial->subscribers;
}

static uint64_t await_arrivals(const struct trial *trial)
{
    const uint64_t deadline = clock_deadline(SHARE_TIMEOUT_MS);
    uint64_t last = 0;
    while (scores->arrivals < receivers(trial)) {
        bench_require(clock_now_ns() > deadline ? -ETIMEDOUT : 0, NULL);
        sched_yield();
    }
    scores->arrivals = 0;
    for (uint32_t i = 0; i < receivers(trial); i++)
        last = max_u64(last, scores->arrival_ns[i]);
    return last;
}

static void run_sender(const struct contestant *contestant, const struct trial *trial)
{
    contestant->open_sender(trial);
    if (receivers(trial) == 1)
        pin(false);
    for (int round = -SHARE_WARM_UP; round < ROUNDS; round++) {
        contestant->prepare(trial);
        for (const uint64_t until = clock_now_ns() + PAUSE_NS; clock_now_ns() < until;)
            continue;
        const uint64_t start = contestant->publish();
        const uint64_t end = await_arrivals(trial);
        if (round >= 0)
            scores->samples[scores->count++] = (double)(end - start) / 1e3;
    }
    contestant->close_sender();
}

static void run_receiver(const struct contestant *contestant, const struct trial *trial,
                         uint32_t index)
{
    contestant->open_receiver(trial);
    if (receivers(trial) == 1)
        pin(true);
    for (int round = -SHARE_WARM_UP; round < ROUNDS; round++) {
        contestant->take(trial);
        scores->arrival_ns[index] = clock_now_ns();
        contestant->release();
        scores->arrivals++;
    }
}

static void run_heat(const struct contestant *contestant, const struct trial *trial)
{
    pid_t children[MOST_SUBSCRIBERS + 1];
    for (uint32_t i = 0; i <= receivers(trial); i++) {
        children[i] = share_fork();
        if (children[i] != 0)
            continue;
        if (i == receivers(trial))
            run_sender(contestant, trial);
        else
            run_receiver(contestant, trial, i);
        exit(EXIT_SUCCESS);
    }
    for (uint32_t i = receivers(trial) + 1; i-- > 0;)
        share_join(children[i]);
}

struct latency latency_of(double *samples, size_t count)
{
    return (struct latency){bench_percentile(samples, count, 0.5),
                            bench_percentile(samples, count, 0.99)};
}

static struct latency measure(const struct contestant *contestant, struct trial trial, int heats)
{
    scores->count = 0;
    for (int heat = 0; heat < heats; heat++)
        run_heat(contestant, &trial);
    return latency_of(scores->samples, scores->count);
}

/* ---- A death ---- */

static void hold_for_ever(const struct trial *trial)
{
    open_receiver(trial);
    take(trial);
    scores->arrivals++;
    pause();
}

/* It keeps every other slot, so that it waits for the victim's. */
static void kill_and_time(const struct trial *trial, pid_t victim)
{
    struct interop_buffer *buffer = NULL;
    open_sender(trial);
    prepare(trial);
    publish();
    await_arrivals(trial);
    interop_buffer_release(our.buffer);
    while (interop_publisher_allocate(our.publisher, 0, &buffer, NULL) == 0)
        continue;
    const uint64_t start = clock_now_ns();
    kill(victim, SIGKILL);
    REQUIRE(interop_publisher_allocate(our.publisher, SHARE_TIMEOUT_MS, &buffer, &share_error));
    scores->samples[0] = (double)(clock_now_ns() - start) / NS_PER_MS;
    interop_publisher_destroy(our.publisher);
    _exit(EXIT_SUCCESS);
}

static void bench_death(const char *memory)
{
    const struct trial trial = {memory, SHARE_FRAME_BYTES, 1, false, false};
    const pid_t victim = share_fork();
    if (victim == 0)
        hold_for_ever(&trial);
    const pid_t survivor = share_fork();
    if (survivor == 0)
        kill_and_time(&trial, victim);
    share_join(survivor);
    waitpid(victim, NULL, 0);
    bench_print_row("a killed subscriber's slot is back", scores->samples[0], "ms", NULL, 0);
}

/* ---- The report ---- */

static void print_rows(const char *name, struct latency value, const char *peer,
                       struct latency baseline)
{
    char row[80];
    const char *shown = baseline.p50 > 0 ? peer : NULL;
    snprintf(row, sizeof row, "%s, p50", name);
    bench_print_row(row, value.p50, "us", shown, baseline.p50);
    snprintf(row, sizeof row, "%s, p99", name);
    bench_print_row(row, value.p99, "us", shown, baseline.p99);
    if (peer && !shown)
        printf("    skipped: %s is not available\n", peer);
}

static struct latency measure_iceoryx(struct trial trial)
{
    if (!iceoryx_start())
        return (struct latency){0};
    const struct latency latency = measure(&iceoryx_contestant, trial, HEATS);
    iceoryx_stop();
    return latency;
}

static void bench_fan_out(bool polling)
{
    static const uint32_t counts[] = {1, 4, 16, MOST_SUBSCRIBERS};
    struct latency one = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        char name[48];
        const struct latency last = measure(
            &ours, (struct trial){"host", SHARE_FRAME_BYTES, counts[i], polling, polling}, 1);
        snprintf(name, sizeof name, "the last of %u %s", counts[i],
                 polling ? "polled in turn" : "sleeping processes");
        print_rows(name, last, i > 0 ? "one" : NULL, one);
        one = i == 0 ? last : one;
    }
}

static void bench_host(void)
{
    const struct trial large = {"host", SHARE_FRAME_BYTES, 1, true, false};
    const struct latency polling = measure(&ours, large, HEATS);
    printf("Host memory, 33 MB: publish until the pointer is in hand\n");
    print_rows("polling", polling, "iceoryx", measure_iceoryx(large));
    print_rows("polling, 4 KB", measure(&ours, (struct trial){"host", 4096, 1, true, false}, HEATS),
               "33 MB", polling);
    bench_fan_out(true);
    bench_fan_out(false);
    bench_death("host");
    bench_live(directory, "host");
}

/* It prints p50 and p99, or nothing if the peer is not installed. */
static struct latency measure_peer(const char *peer)
{
    char text[64] = "";
    int output[2];
    bench_require(pipe(output), NULL);
    const pid_t child = share_fork();
    if (child == 0) {
        dup2(output[1], STDOUT_FILENO);
        execlp("python3", "python3", "-m", "share_peers", peer, NULL);
        _exit(EXIT_SUCCESS);
    }
    close(output[1]);
    char *rest = text;
    if (read(output[0], text, sizeof text - 1) < 0)
        abort();
    close(output[0]);
    share_join(child);
    const double p50 = strtod(text, &rest);
    return (struct latency){p50, strtod(rest, NULL)};
}

static void bench_gpu(void)
{
    const struct latency torch = measure_peer("torch");
    const struct latency polling =
        measure(&ours, (struct trial){"cuda:0", SHARE_FRAME_BYTES, 1, true, false}, 1);
    printf("CUDA memory, 33 MB: publish until the pointer is in hand\n");
    print_rows("polling", polling, "torch.multiprocessing", torch);
    const struct trial asleep = {"cuda:0", SHARE_FRAME_BYTES, 1, false, false};
    const struct latency sleeping = measure(&ours, asleep, HEATS);
    print_rows("sleeping", sleeping, "torch.multiprocessing", torch);
    print_rows("sleeping", sleeping, "a bare eventfd", measure(&bare_wake, asleep, HEATS));
    print_rows("polling, 4 KB", measure(&ours, (struct trial){"cuda:0", 4096, 1, true, false}, 1),
               "33 MB", polling);
    bench_death("cuda:0");
    printf("CUDA memory, 33 MB: kernel to kernel, one way in a ping-pong\n");
    const struct kernel_latencies kernels = measure_kernels();
    print_rows("one way", kernels.ours, "bare CUDA", kernels.bare);
    print_rows("one way", kernels.ours, "UCX", measure_peer("ucx"));
    bench_live(directory, "cuda:0");
}

int main(void)
{
    scores = share_map(sizeof *scores);
    wake_fd = eventfd(0, EFD_CLOEXEC);
    if (wake_fd < 0 || !mkdtemp(directory))
        abort();
    bench_print_machine();
    if (share_has_gpu())
        bench_gpu();
    else
        printf("CUDA memory: skipped, for lack of a GPU or of the toolkit\n");
    bench_host();
    rmdir(directory);
    return 0;
}
