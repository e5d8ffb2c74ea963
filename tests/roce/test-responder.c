/* SPDX-License-Identifier: MIT */
/* The udp transport's protocol, with no socket. */
#include "base/macros.h"
#include "support/unit.h"
#include "udp/responder.h"
#include "video/crc32.h"

#include <interop/verify.h>

#define PAYLOAD 64U
#define FRAME_SIZE 501U /* the last packet needs padding */
#define STRIDE 640U
#define PAGES 2U
#define PACKETS 9U /* of a frame, with its end */
#define QPN 0x1234U
#define RKEY 0xfedcba98U

struct wire_packet {
    uint8_t bytes[PACKET_MOST_HEADER + STRIDE + PACKET_MOST_TRAILER];
    size_t size;
};

static const struct interop_span whole = {.length = FRAME_SIZE, .count = 1};
static uint8_t ring[PAGES * STRIDE];
static struct responder_page pages[PAGES];
static struct responder responder;
static struct datagram origin; /* the source and the time of the next packet */
static struct interop_arrival arrival;

static void set_up(void)
{
    memset(ring, 0, sizeof ring);
    memset(pages, 0, sizeof pages);
    origin = (struct datagram){.source.sin_port = 1};
    responder = (struct responder){
        .endpoint = {.qpn = QPN, .rkey = RKEY, .stride = STRIDE, .pages = PAGES},
        .frame_size = FRAME_SIZE,
        .crc32 = crc32_add,
        .ring = ring,
        .pages = pages,
    };
}

static struct wire_packet encode(const struct packet *packet)
{
    struct wire_packet wire = {.size = packet_size(&packet->write)};
    struct wrapping wrapping;
    packet_wrap(&wrapping, packet, &(struct envelope){0}, crc32_add);
    memcpy(wire.bytes, wrapping.header, wrapping.header_size);
    memcpy(wire.bytes + wrapping.header_size, packet->write.source, packet->write.length);
    memcpy(wire.bytes + wire.size - wrapping.trailer_size, wrapping.trailer, wrapping.trailer_size);
    return wire;
}

/* Packet `index` of a stream. Its immediate is the frame's nonce. */
static struct wire_packet stream_packet(uint32_t first_psn, uint32_t first_nonce, uint32_t index)
{
    uint8_t frame[STRIDE] = {0};
    const uint32_t number = index / PACKETS;
    const uint32_t offset = index % PACKETS * PAYLOAD;
    const bool is_end = index % PACKETS == PACKETS - 1;
    interop_pattern_fill(frame, &whole, first_nonce + number);
    const struct interop_write write = {
        .source = frame + offset,
        .address = number % PAGES * STRIDE + offset,
        .length =
            is_end ? INTEROP_ROCE_METADATA_SIZE : (uint32_t)min_u64(PAYLOAD, FRAME_SIZE - offset),
        .has_immediate = is_end,
        .immediate = first_nonce + number,
    };
    return encode(&(struct packet){QPN, first_psn + index, RKEY, write});
}

/* Returns whether it ends a whole frame, whose content is then checked. */
static bool take(struct wire_packet wire)
{
    struct interop_comparison comparison;
    struct datagram datagram = origin;
    datagram.bytes = wire.bytes;
    datagram.size = wire.size;
    if (!responder_take(&responder, &datagram, &arrival) ||
        arrival.coverage != INTEROP_COVERAGE_WHOLE)
        return false;
    interop_pattern_compare(ring + (size_t)arrival.page * STRIDE, &whole, arrival.immediate,
                            &comparison);
    ck_assert_uint_eq(comparison.bad_bytes, 0);
    return true;
}

static uint32_t take_range(uint32_t first_psn, uint32_t first_nonce, uint32_t from, uint32_t to)
{
    uint32_t good = 0;
    for (uint32_t i = from; i < to; i++)
        good += take(stream_packet(first_psn, first_nonce, i));
    return good;
}

START_TEST(frames_pass_a_psn_wrap_at_any_packet)
{
    ck_assert_uint_eq(take_range(INTEROP_ROCE_PSN_MASK - (uint32_t)_i, 0, 0, 4 * PACKETS), 4);
    ck_assert_uint_eq(responder.counts.gaps, 0);
}

START_TEST(any_one_loss_costs_just_its_frame)
{
    const uint32_t lost = 2 * PACKETS + (uint32_t)_i;
    ck_assert_uint_eq(take_range(0, 0, 0, lost), 2);
    ck_assert_uint_eq(take_range(0, 0, lost + 1, 6 * PACKETS), 3);
    ck_assert_uint_eq(responder.counts.gaps, 1);
}

START_TEST(an_earlier_lap_does_not_fill_a_hole)
{
    take_range(0, 0, 0, PACKETS - 1);
    ck_assert_uint_eq(take_range(0, 0, 2 * PACKETS + 3, 3 * PACKETS), 0);
}

/* As the sensor bridge's emulator sends it: the last data, padding and the metadata in one write.
 */
static struct wire_packet joined_end(uint32_t last, uint32_t length)
{
    uint8_t frame[STRIDE] = {0};
    const uint32_t offset = last * PAYLOAD;
    interop_pattern_fill(frame, &whole, 0);
    return encode(&(struct packet){QPN, last, RKEY, {frame + offset, offset, length, true, 0}});
}

START_TEST(the_last_packet_may_join_data_and_metadata)
{
    const uint32_t last = (uint32_t)_i;
    take_range(0, 0, 0, last);
    ck_assert(!take(joined_end(last, STRIDE - last * PAYLOAD - 8)));
    ck_assert_uint_eq(responder.counts.out_of_bounds, 1);
    ck_assert(take(joined_end(last, STRIDE - last * PAYLOAD)));
    ck_assert_uint_eq(arrival.epoch, 1);
}

START_TEST(a_joined_end_does_not_hide_a_loss_before_it)
{
    take_range(0, 0, 0, PACKETS - 3);
    ck_assert(!take(joined_end(PACKETS - 2, STRIDE - (PACKETS - 2) * PAYLOAD)));
    ck_assert_uint_eq(arrival.coverage, INTEROP_COVERAGE_PARTIAL);
}

START_TEST(reversed_and_doubled_data_makes_a_whole_frame)
{
    for (uint32_t i = 2 * (PACKETS - 1); i-- > 0;)
        take(stream_packet(0, 0, i / 2));
    ck_assert(take(stream_packet(0, 0, PACKETS - 1)));
    ck_assert_uint_eq(take_range(0, 0, 0, PACKETS), 0);
    ck_assert_uint_eq(responder.counts.duplicates, 2 * PACKETS - 1);
    ck_assert_uint_eq(atomic_load(&pages[0].epoch), arrival.epoch);
}

START_TEST(a_restarted_sender_is_heard_at_once)
{
    /* Any one sign will do: another port, a pause, or other bytes. */
    take_range(0, 0, 0, (uint32_t)_i / 3 + 1);
    origin.source.sin_port = _i % 3 == 0 ? 2 : 1;
    origin.time_ns += _i % 3 == 1 ? 10000000 : 0;
    ck_assert_uint_eq(take_range(0, _i % 3 == 2 ? 100 : 0, 0, 3 * PACKETS), 3);
}

START_TEST(a_late_psn_0_after_a_wrap_is_no_restart)
{
    const uint32_t first_psn = INTEROP_ROCE_PSN_MASK;
    take_range(0, 0, 0, PACKETS);
    take_range(INTEROP_ROCE_PSN_MASK / 2, 1, 0, PACKETS);
    take_range(first_psn, 2, 0, 1);
    take_range(first_psn, 2, 2, 3);
    take_range(first_psn, 2, 1, 2);
    ck_assert_uint_eq(take_range(first_psn, 2, 3, PACKETS), 1);
}

START_TEST(two_senders_frames_are_not_spliced)
{
    take_range(0, 0, 0, 4);
    ck_assert_uint_eq(take_range(0, 100, 2, PACKETS), 0);
}

START_TEST(nor_if_one_goes_on_from_another_port_where_the_other_stopped)
{
    take_range(0, 0, 0, 4);
    origin.source.sin_port = 2;
    ck_assert_uint_eq(take_range(0, 100, 4, 2 * PACKETS), 1);
}

START_TEST(loss_reordering_and_duplication_never_damage_a_whole_frame)
{
    uint64_t seed = (uint64_t)_i;
    const uint32_t first_psn = INTEROP_ROCE_PSN_MASK - 500;
    const uint32_t frames = 200;
    uint32_t good = 0;
    for (uint32_t i = 4 * PACKETS; i < frames * PACKETS; i++) {
        const uint64_t roll = test_random(&seed) % 100;
        const uint32_t other = i + 8 - (uint32_t)(test_random(&seed) % 44);
        origin.time_ns += test_random(&seed) % 200 ? 0 : 200000000;
        if (roll < 12)
            good += take(stream_packet(first_psn, 0, other));
        if (roll >= 3)
            good += take(stream_packet(first_psn, 0, i));
        if (roll == 99)
            i += (uint32_t)(test_random(&seed) % 24);
    }
    ck_assert_uint_gt(good, frames / 4);
    ck_assert_uint_lt(good, frames - 10);
    ck_assert_uint_eq(responder.counts.packets,
                      responder.counts.accepted + responder.counts.duplicates);
}

static const struct {
    size_t byte; /* of the first packet, to be XORed */
    uint8_t mask;
    const uint64_t *counter;
    const char *words;
} damages[] = {
    {0, 0x20, &responder.counts.malformed, "UC write"},
    {1, 0x01, &responder.counts.malformed, "version"},
    {1, 0x10, &responder.counts.malformed, "pad count"},
    {7, 0x01, &responder.counts.wrong_qp, "QP 4661, but this is QP 4660"},
    {12, 0xff, &responder.counts.out_of_bounds, "2 pages of 640"},
    {18, 0x02, &responder.counts.out_of_bounds, "data at 512"},
    {18, 0x05, &responder.counts.out_of_bounds, "data at 1280"},
    {23, 0x01, &responder.counts.wrong_key, "rkey"},
    {24, 0x80, &responder.counts.malformed, "1 to 4096"},
    {27, 0x04, &responder.counts.malformed, "does not agree"},
};

START_TEST(a_bad_packet_is_named_and_writes_nothing)
{
    static const uint8_t zeros[sizeof ring];
    struct wire_packet wire = stream_packet(0, 0, 0);
    char text[256];
    wire.bytes[damages[_i].byte] ^= damages[_i].mask;
    take(wire);
    responder_explain(&responder, text, sizeof text);
    assert_contains(text, damages[_i].words);
    ck_assert_uint_eq(*damages[_i].counter, 1);
    ck_assert_mem_eq(ring, zeros, sizeof ring);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("responder");
    TCase *tests = test_case(suite, "protocol");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, frames_pass_a_psn_wrap_at_any_packet, 0, 2 * PACKETS);
    tcase_add_loop_test(tests, any_one_loss_costs_just_its_frame, 0, PACKETS);
    tcase_add_test(tests, an_earlier_lap_does_not_fill_a_hole);
    tcase_add_loop_test(tests, the_last_packet_may_join_data_and_metadata, 0, PACKETS - 1);
    tcase_add_test(tests, a_joined_end_does_not_hide_a_loss_before_it);
    tcase_add_test(tests, reversed_and_doubled_data_makes_a_whole_frame);
    tcase_add_loop_test(tests, a_restarted_sender_is_heard_at_once, 0, 6 * PACKETS + 6);
    tcase_add_test(tests, a_late_psn_0_after_a_wrap_is_no_restart);
    tcase_add_test(tests, two_senders_frames_are_not_spliced);
    tcase_add_test(tests, nor_if_one_goes_on_from_another_port_where_the_other_stopped);
    tcase_add_loop_test(tests, loss_reordering_and_duplication_never_damage_a_whole_frame, 0, 30);
    tcase_add_loop_test(tests, a_bad_packet_is_named_and_writes_nothing, 0, COUNT_OF(damages));
    return suite;
}
