/* SPDX-License-Identifier: MIT */
/*
 * Seeded loss, reordering, duplication and restarts, racing with a consumer that holds its frames.
 * STRESS_ROUNDS=N runs every set-up with N seeds.
 */
#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "roce/soft-nic.h"
#include "udp/packet.h"
#include "video/crc32.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define FRAMES 300U
#define MOST_LATE 8U
#define MOST_PAGES 4U
/* A sender whose every end is lost would look like its forerunner, which the docs name a limit. */
#define LEAST_FRAMES_OF_A_SENDER 20U

static const uint32_t page_counts[] = {2, 2, 3, MOST_PAGES};
#define SET_UPS (16 * COUNT_OF(page_counts))

struct late_packet {
    uint32_t slots_left; /* 0 if there is none */
    int fd;
    struct sensor_packet packet;
};

static struct {
    bool is_udp;
    uint64_t seed;
    struct sensor sensor;
    int fd, old_fd; /* udp: of this sender, and of the one before */
    uint32_t burst_left;
    uint32_t
        strays[MOST_PAGES]; /* a bit for each packet that was held back in the page's last lap */
    struct late_packet late[MOST_LATE];
} network;

static struct {
    uint64_t seed;
    atomic_bool is_stopping;
    atomic_uint good, damaged;
    atomic_uint passed; /* one more than the latest good frame's pattern */
} consumer;

static uint64_t stall_seed; /* under the receiver's link mutex */

static uint32_t roll(uint64_t *seed, uint32_t sides)
{
    return (uint32_t)(test_random(seed) % sides);
}

static void dawdle(uint64_t *seed, uint32_t one_in, uint32_t most_us)
{
    if (roll(seed, one_in) == 0)
        clock_sleep_ns(roll(seed, most_us) * UINT64_C(1000));
}

static void stall(void)
{
    dawdle(&stall_seed, 12, 1500);
}

static void deliver(int fd, const struct sensor_packet *sent)
{
    if (!network.is_udp) {
        soft_nic_take(sent);
        return;
    }
    const struct interop_roce_endpoint *endpoint = interop_roce_receiver_endpoint(receiver);
    struct packet packet = {endpoint->qpn, sent->psn, endpoint->rkey, sent->write};
    struct wrapping wrapping;
    packet.write.source = sent->bytes;
    packet_wrap(&wrapping, &packet, &(struct envelope){0}, crc32_add);
    const struct iovec parts[] = {
        {wrapping.header, wrapping.header_size},
        {address_pointer(pointer_address(sent->bytes)), sent->write.length},
        {wrapping.trailer, wrapping.trailer_size},
    };
    if (writev(fd, parts, COUNT_OF(parts)) < 0)
        ck_abort_msg("cannot send: %s", strerror(errno));
}

static void deliver_late(uint32_t slots)
{
    for (struct late_packet *late = network.late; late < network.late + MOST_LATE; late++) {
        if (late->slots_left && late->slots_left <= slots)
            deliver(late->fd, &late->packet);
        late->slots_left -= (uint32_t)min_u64(late->slots_left, slots);
    }
}

/* Otherwise the damage stays within the blind spots that docs/roce.md lists. */
static bool sees_everything(void)
{
    return network.is_udp || network.sensor.has_crc;
}

static bool hold_back(const struct sensor_packet *packet)
{
    struct late_packet *late = &network.late[roll(&network.seed, MOST_LATE)];
    const uint32_t most_slots = sees_everything() ? 3 * request.pages * FRAME_PACKETS : 4;
    if (late->slots_left)
        return false;
    *late = (struct late_packet){1 + roll(&network.seed, most_slots), network.fd, *packet};
    return true;
}

static void send_roughly(uint32_t index, uint32_t *strays)
{
    const struct sensor_packet packet = sensor_packet(&network.sensor, index);
    const uint32_t dice = roll(&network.seed, 300);
    const bool must_arrive = !sees_everything() && *strays >> index & 1;
    *strays &= ~(1U << index);
    deliver_late(1);
    if (dice == 0)
        network.burst_left = roll(&network.seed, request.pages * FRAME_PACKETS);
    bool is_lost = network.burst_left || dice < 3 || (index == DATA_PACKETS && dice < 50);
    network.burst_left -= network.burst_left > 0;
    if (!is_lost && dice >= 292 && hold_back(&packet)) {
        *strays |= 1U << index;
        is_lost = dice % 2;
    }
    if (!is_lost || must_arrive)
        deliver(network.fd, &packet);
    dawdle(&network.seed, FRAME_PACKETS, 200);
}

static void start_sender(void)
{
    static const uint32_t first_psns[] = {0, 0, INTEROP_ROCE_PSN_MASK - 100, 70000};
    network.sensor.number = 0;
    network.sensor.first_psn = first_psns[roll(&network.seed, COUNT_OF(first_psns))];
    if (!network.is_udp) {
        deliver_late(UINT32_MAX);
        return;
    }
    const struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)interop_roce_receiver_endpoint(receiver)->port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    ck_assert_int_eq(connect(fd, (const struct sockaddr *)&address, sizeof address), 0);
    if (network.old_fd)
        close(network.old_fd);
    network.old_fd = network.fd;
    network.fd = fd;
}

static void send_rough_frame(bool may_restart)
{
    const bool restarts = may_restart && network.sensor.number >= LEAST_FRAMES_OF_A_SENDER &&
                          roll(&network.seed, 10) == 0;
    const uint32_t packets = restarts ? roll(&network.seed, FRAME_PACKETS) : FRAME_PACKETS;
    for (uint32_t i = 0; i < packets; i++)
        send_roughly(i, &network.strays[network.sensor.number % request.pages]);
    sensor_advance(&network.sensor);
    if (restarts)
        start_sender();
    dawdle(&network.seed, 2, 300);
}

/* Returns once the latest frame has been consumed. */
static void send_until_one_passes(void)
{
    const uint64_t deadline = clock_deadline(PATIENCE_MS);
    deliver_late(UINT32_MAX);
    for (uint32_t pause_ms = 1; pause_ms == 1 || consumer.passed != network.sensor.pattern;
         pause_ms++) {
        ck_assert_uint_lt(clock_now_ns(), deadline);
        for (uint32_t i = 0; i < FRAME_PACKETS; i++) {
            const struct sensor_packet packet = sensor_packet(&network.sensor, i);
            deliver(network.fd, &packet);
        }
        sensor_advance(&network.sensor);
        clock_sleep_ns(pause_ms * NS_PER_MS);
    }
}

static bool holds_its_pattern(const struct interop_frame *frame, uint32_t pattern)
{
    const struct interop_span whole = {.length = FRAME_SIZE, .count = 1};
    struct interop_comparison found;
    return interop_memory_compare(frame->memory, frame->address, &whole, pattern, &found, NULL) ==
               0 &&
           found.bad_bytes == 0;
}

static void consume_one(const struct interop_frame *frame)
{
    const uint32_t pattern = (uint32_t)interop_roce_frame_metadata(frame)->sent_seconds;
    dawdle(&consumer.seed, 3, 800);
    const bool is_whole = holds_its_pattern(frame, pattern);
    /* Nothing writes to a copy, so it has no excuse. */
    const bool is_copy = !frame->host;
    const bool is_good = interop_roce_receiver_release(receiver, frame, NULL) == 0;
    consumer.damaged += !is_whole && (is_good || is_copy);
    consumer.good += is_good;
    if (is_good)
        consumer.passed = pattern + 1;
}

static void *consume(void *context)
{
    while (!consumer.is_stopping) {
        const struct interop_frame *frame = NULL;
        if (interop_roce_receiver_acquire(receiver, 2, &frame, NULL) == 0)
            consume_one(frame);
        dawdle(&consumer.seed, 8, 800);
    }
    return context;
}

START_TEST(seeded_damage_never_passes)
{
    const uint32_t round = (uint32_t)_i;
    const bool may_restart = (round / SET_UPS + round / 16) % 2;
    struct interop_roce_stats stats = {.struct_size = sizeof stats};
    pthread_t thread;
    memset(&network, 0, sizeof network);
    memset(&consumer, 0, sizeof consumer);
    network.seed = round;
    consumer.seed = test_random(&network.seed);
    stall_seed = test_random(&network.seed);
    network.is_udp = round & 1;
    network.sensor.has_crc = round & 8;
    request.memory = round & 2 ? "sim:gpu" : "host";
    request.delivery = round & 4 ? INTEROP_DELIVERY_NEWEST_ONLY : INTEROP_DELIVERY_IN_ORDER;
    request.pages = page_counts[round / 16 % COUNT_OF(page_counts)];
    if (!network.is_udp)
        soft_nic_install((struct soft_nic_traits){.before_next = stall});
    rig_start();
    start_sender();
    assert_ok(thread_start(&thread, "consumer", consume, NULL, &error));
    /* The count is exact once the receiver has seen two frames in step. */
    send_until_one_passes();
    send_until_one_passes();
    for (uint32_t i = 0; i < FRAMES; i++)
        send_rough_frame(may_restart);
    send_until_one_passes();
    consumer.is_stopping = true;
    pthread_join(thread, NULL);

    ck_assert_uint_eq(consumer.damaged, 0);
    assert_ok(interop_roce_receiver_get_stats(receiver, &stats, &error));
    ck_assert_uint_eq(stats.delivered, consumer.good);
    ck_assert_uint_eq(stats.waiting, 0);
    ck_assert_uint_gt(stats.incomplete, 0);
    ck_assert_uint_eq(stats.packets.packets, stats.packets.accepted + stats.packets.duplicates);
    /* A restart hides frames, and ends that come laps late can invent some. */
    if (!network.is_udp && network.sensor.has_crc)
        ck_assert_uint_gt(stats.crc_errors, 0);
    else if (!may_restart)
        ck_assert_uint_eq(stats.frames, network.sensor.pattern);
    else if (!network.is_udp)
        ck_assert_uint_le(stats.frames, network.sensor.pattern);
}

Suite *test_suite(void)
{
    const char *text = getenv("STRESS_ROUNDS");
    const long rounds = text ? strtol(text, NULL, 10) : 1;
    Suite *suite = suite_create("stress");
    TCase *tests = test_case(suite, "races");
    tcase_add_checked_fixture(tests, rig_set_up, rig_tear_down);
    tcase_add_loop_test(tests, seeded_damage_never_passes, 0, (int)(rounds * (long)SET_UPS));
    return suite;
}
