/* SPDX-License-Identifier: MIT */
/*
 * The udp transport on loopback, beside bare recvmmsg loops that discard the data.
 *
 * "Drain" fills a socket and times the receiver alone as it empties it. "Stream" runs our sender
 * flat out beside the receiver, and counts what arrives.
 */
#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "bench/bench.h"
#include "roce/receiver.h"

#include <arpa/inet.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FRAME_SIZE 4147200U /* 1080p UYVY */
#define FRAME_PACKETS (FRAME_SIZE / INTEROP_ROCE_MAX_PAYLOAD + 2)
#define PACKET_OVERHEAD 32U
#define BATCH 32U
#define SLOT_SIZE (65536U + 4160U)
#define BUFFER_BYTES (32 << 20)
#define DRAIN_ROUNDS 101U
#define STREAM_ROUNDS 5U
#define STREAM_FRAMES 60U
#define QUIET_MS 100

enum kind {
    OURS,
    BARE,
    BARE_WITH_GRO,
    KINDS
};

struct subject {
    struct interop_roce_receiver *receiver; /* or NULL, with a socket */
    int fd;
    struct interop_roce_sender *sender;
    uint32_t frames; /* for the sender to send */
};

static struct interop_error error;
static uint8_t frame[FRAME_SIZE];
static uint8_t slots[BATCH][SLOT_SIZE];

static uint32_t open_socket(struct subject *subject, int gro)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int buffer = BUFFER_BYTES;
    subject->fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (subject->fd < 0 || bind(subject->fd, (struct sockaddr *)&address, size) != 0 ||
        getsockname(subject->fd, (struct sockaddr *)&address, &size) != 0)
        bench_require(-1, &(struct interop_error){.message = "cannot bind a socket"});
    if (setsockopt(subject->fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer, sizeof buffer) != 0)
        setsockopt(subject->fd, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
    setsockopt(subject->fd, SOL_UDP, UDP_GRO, &gro, sizeof gro);
    return ntohs(address.sin_port);
}

static void open_subject(struct subject *subject, struct interop_runtime *runtime, enum kind kind)
{
    const struct interop_roce_receiver_request wanted = {
        .struct_size = sizeof wanted, .format.size = FRAME_SIZE, .address = "127.0.0.1"};
    struct interop_roce_sender_request request = {
        .struct_size = sizeof request,
        .endpoint = {.stride = FRAME_SIZE + INTEROP_ROCE_METADATA_SIZE, .pages = 2},
        .frame_size = FRAME_SIZE,
        .address = "127.0.0.1",
    };
    *subject = (struct subject){.fd = -1};
    if (kind == OURS) {
        bench_require(interop_roce_receiver_open(runtime, &wanted, &subject->receiver, &error),
                      &error);
        request.endpoint = *interop_roce_receiver_endpoint(subject->receiver);
    } else {
        request.endpoint.port = open_socket(subject, kind == BARE_WITH_GRO);
    }
    bench_require(interop_roce_sender_open(runtime, &request, &subject->sender, &error), &error);
}

static void *send_frames(void *context)
{
    const struct subject *subject = context;
    struct interop_error failure;
    for (uint32_t i = 0; i < subject->frames; i++)
        bench_require(
            interop_roce_sender_send(subject->sender, NULL, pointer_address(frame), &failure),
            &failure);
    return NULL;
}

/* Each of these receives until it is quiet, and returns bytes. `last_ns` is when the last came. */

static double discard(const struct subject *subject, int quiet_ms, uint64_t *last_ns)
{
    struct iovec vectors[BATCH];
    struct mmsghdr messages[BATCH];
    double bytes = 0;
    for (uint32_t i = 0; i < BATCH; i++) {
        vectors[i] = (struct iovec){slots[i], SLOT_SIZE};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &vectors[i], .msg_iovlen = 1}};
    }
    do {
        for (int count; (count = recvmmsg(subject->fd, messages, BATCH, MSG_DONTWAIT, NULL)) > 0;)
            while (count-- > 0)
                bytes += messages[count].msg_len;
        *last_ns = clock_now_ns();
    } while (poll(&(struct pollfd){subject->fd, POLLIN, 0}, 1, quiet_ms) > 0);
    const uint32_t wire_bytes = FRAME_SIZE + FRAME_PACKETS * PACKET_OVERHEAD;
    return bytes * FRAME_SIZE / wire_bytes;
}

/* Only whole frames count. */
static double assemble(const struct subject *subject, uint64_t *last_ns)
{
    struct interop_arrival arrival;
    const bool is_whole = receiver_next(subject->receiver, QUIET_MS, &arrival, &error) == 0 &&
                          arrival.coverage == INTEROP_COVERAGE_WHOLE;
    *last_ns = clock_now_ns();
    return is_whole ? FRAME_SIZE : 0;
}

static double consume(const struct subject *subject, uint64_t *last_ns)
{
    const struct interop_frame *taken = NULL;
    double bytes = 0;
    while (interop_roce_receiver_acquire(subject->receiver, QUIET_MS, &taken, NULL) == 0) {
        bytes += interop_roce_receiver_release(subject->receiver, taken, NULL) ? 0 : FRAME_SIZE;
        *last_ns = clock_now_ns();
    }
    return bytes;
}

/* These two return gigabytes of frames a second. */

static double drain(struct subject *subject)
{
    uint64_t last_ns = 0;
    subject->frames = 1;
    send_frames(subject);
    const uint64_t start = clock_now_ns();
    const double bytes =
        subject->receiver ? assemble(subject, &last_ns) : discard(subject, 0, &last_ns);
    return bytes / (double)(last_ns - start);
}

static double stream(struct subject *subject)
{
    pthread_t thread;
    subject->frames = STREAM_FRAMES;
    if (subject->receiver)
        bench_require(interop_roce_receiver_start(subject->receiver, &error), &error);
    const uint64_t start = clock_now_ns();
    uint64_t last_ns = start + 1;
    bench_require(thread_start(&thread, "sender", send_frames, subject, &error), &error);
    const double bytes =
        subject->receiver ? consume(subject, &last_ns) : discard(subject, QUIET_MS, &last_ns);
    pthread_join(thread, NULL);
    if (subject->receiver)
        interop_roce_receiver_stop(subject->receiver);
    return bytes / (double)(last_ns - start);
}

static void compare(struct subject subjects[KINDS], const char *name,
                    double (*measure)(struct subject *subject), size_t rounds)
{
    double rates[KINDS][DRAIN_ROUNDS];
    char text[TEXT_LINE_SIZE];
    for (size_t round = 0; round < rounds; round++)
        for (int kind = 0; kind < KINDS; kind++)
            rates[kind][round] = measure(&subjects[kind]);
    const double ours = bench_percentile(rates[OURS], rounds, 0.5);
    bench_print_row(name, ours, "GB/s", "bare recvmmsg",
                    bench_percentile(rates[BARE], rounds, 0.5));
    bench_print_row(name, ours, "GB/s", "bare, with GRO",
                    bench_percentile(rates[BARE_WITH_GRO], rounds, 0.5));
    interop_roce_receiver_diagnose(subjects[OURS].receiver, text, sizeof text);
    if (*text && measure == stream)
        printf("  %s\n", text);
}

static void run(const char *option, const char *stream_name, const char *drain_name)
{
    struct interop_runtime *runtime = NULL;
    struct subject subjects[KINDS];
    bench_require(interop_runtime_create(&runtime, &error), &error);
    bench_require(interop_runtime_set_option(runtime, option, &error), &error);
    for (int kind = 0; kind < KINDS; kind++)
        open_subject(&subjects[kind], runtime, (enum kind)kind);
    compare(subjects, stream_name, stream, STREAM_ROUNDS);
    compare(subjects, drain_name, drain, DRAIN_ROUNDS);
    for (int kind = 0; kind < KINDS; kind++) {
        interop_roce_sender_close(subjects[kind].sender);
        interop_roce_receiver_close(subjects[kind].receiver);
        if (subjects[kind].fd >= 0)
            close(subjects[kind].fd);
    }
    interop_runtime_destroy(runtime);
}

int main(void)
{
    interop_pattern_fill(frame, &(struct interop_span){.length = FRAME_SIZE, .count = 1}, 1);
    bench_print_machine();
    run("udp.gso=off", "udp stream, single packets", "udp drain, single packets");
    run("udp.gso=on", "udp stream, trains", "udp drain, trains");
    return 0;
}
