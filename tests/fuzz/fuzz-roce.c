/* SPDX-License-Identifier: MIT */
/*
 * Datagrams, each after a byte of length and a byte of timing, into a small ring.
 *
 * Needs: vendors/udp/coverage.c vendors/udp/packet.c vendors/udp/responder.c
 */
#include "../../vendors/udp/responder.h"
#include "fuzz/fuzz.h"

#include <string.h>

#define PAGES 2U
#define STRIDE 256U
#define FRAME_SIZE 21U

/* A model of its own: which bytes have been written since each page's last end. */
static bool written[PAGES * STRIDE];

/* The responder only compares two of these, so any hash will do. */
static uint32_t hash(uint32_t value, const void *bytes, uint64_t length)
{
    for (uint64_t i = 0; i < length; i++)
        value = value * 31 + ((const uint8_t *)bytes)[i];
    return value;
}

static void take(struct responder *responder, const struct datagram *datagram)
{
    uint8_t before[PAGES * STRIDE];
    struct interop_arrival arrival = {0};
    struct packet packet;
    const uint64_t accepted = responder->counts.accepted;
    memcpy(before, responder->ring, sizeof before);
    const bool ends_frame = responder_take(responder, datagram, &arrival);
    if (responder->counts.accepted == accepted) {
        fuzz_require(!ends_frame && memcmp(before, responder->ring, sizeof before) == 0);
        return;
    }
    fuzz_require(!packet_parse(&packet, datagram->bytes, datagram->size));
    fuzz_require(packet.qpn == responder->endpoint.qpn && packet.rkey == responder->endpoint.rkey);
    memset(written + packet.write.address, true, packet.write.length);
    if (!ends_frame)
        return;
    bool *page = written + (size_t)arrival.page * STRIDE;
    fuzz_require(arrival.coverage != INTEROP_COVERAGE_WHOLE || !memchr(page, false, FRAME_SIZE));
    memset(page, false, STRIDE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct responder responder = {
        .endpoint = {.qpn = 2, .rkey = 3, .stride = STRIDE, .pages = PAGES},
        .frame_size = FRAME_SIZE,
        .crc32 = hash,
        .ring = calloc(PAGES, STRIDE),
        .pages = calloc(PAGES, sizeof *responder.pages),
    };
    struct datagram datagram = {0};
    char text[256];
    fuzz_require(responder.ring && responder.pages);
    memset(written, false, sizeof written);
    for (; size >= 2 && data[0] <= size - 2; size -= 2U + data[0], data += 2 + data[0]) {
        uint8_t *exact = malloc(data[0]);
        fuzz_require(exact);
        datagram.bytes = memcpy(exact, data + 2, data[0]);
        datagram.size = data[0];
        datagram.source.sin_port = data[1] & 1;
        datagram.time_ns += data[1] / 2 * UINT64_C(1000000);
        take(&responder, &datagram);
        free(exact);
    }
    const struct interop_packet_counts *counts = &responder.counts;
    fuzz_require(counts->packets == counts->accepted + counts->duplicates + counts->malformed +
                                        counts->wrong_qp + counts->wrong_key +
                                        counts->out_of_bounds);
    responder_explain(&responder, text, sizeof text);
    free(responder.pages);
    free(responder.ring);
    return 0;
}
