/* SPDX-License-Identifier: MIT */
/* The parts of the sharing benchmark. Each measurement runs in processes of its own. */
#ifndef TESTS_BENCH_BENCH_SHARE_H
#define TESTS_BENCH_BENCH_SHARE_H

#include <interop/share.h>
#include <sys/types.h>

/* 3840x2160:bgra */
#define SHARE_FRAME_BYTES 33177600U
#define SHARE_TIMEOUT_MS 20000U
#define SHARE_WARM_UP 50

/* In microseconds. 0: not measured. */
struct latency {
    double p50;
    double p99;
};

struct trial {
    const char *memory;
    uint64_t size;
    uint32_t subscribers;
    bool polling;
    bool one_process; /* it holds all the subscribers, so that the number of cores plays no part */
};

/* One way to hand a frame over. The first four hooks run in the sender, the rest in a receiver. */
struct contestant {
    void (*open_sender)(const struct trial *trial);
    void (*prepare)(const struct trial *trial);
    uint64_t (*publish)(void); /* returns when it began */
    void (*close_sender)(void);
    void (*open_receiver)(const struct trial *trial);
    void (*take)(const struct trial *trial); /* returns with the pointer in hand */
    void (*release)(void);
};

extern const struct contestant iceoryx_contestant;
/* Starts iceoryx's daemon, or returns false if it is not installed. */
bool iceoryx_start(void);
void iceoryx_stop(void);

/* One way in a ping-pong of kernels. */
struct kernel_latencies {
    struct latency ours;
    struct latency bare;
};

bool share_has_gpu(void);
struct kernel_latencies measure_kernels(void);

/* A stopped reader and a publisher's return, with the shares in `directory`. */
void bench_live(const char *directory, const char *memory);

extern struct interop_error share_error;
#define REQUIRE(call) bench_require((call), &share_error)

struct interop_publisher *share_publish(const char *name, const char *memory, uint64_t size);
struct interop_subscriber *share_subscribe(const char *name, const char *memory);
struct interop_buffer *share_receive(struct interop_subscriber *subscriber, bool polling);

/* The child dies with this process. */
pid_t share_fork(void);
void share_join(pid_t child);
/* Zeroed, and shared with children. */
void *share_map(size_t size);
struct latency latency_of(double *samples, size_t count);

#endif
