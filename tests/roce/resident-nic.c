/* SPDX-License-Identifier: MIT */
#include "roce/resident-nic.h"

#include "base/error.h"
#include "base/macros.h"
#include "roce/dma.h"
#include "video/crc32.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From struct mlx5_cqe64 and struct mlx5_err_cqe, and not from the code under test. */
enum {
    CQE_IMMEDIATE = 36,
    CQE_BYTE_COUNT = 44,
    CQE_VENDOR = 54,
    CQE_SYNDROME = 55,
    CQE_OWN = 63
};
enum {
    CQE_SIZE = 64,
    OPCODE_WRITE_IMMEDIATE = 1,
    OPCODE_RESPONSE_ERROR = 14,
    OPCODE_INVALID = 15
};

#define LARGEST_PAGE ((size_t)65536)

static struct interop_error failure;

static void require(int status)
{
    if (status == 0)
        return;
    fprintf(stderr, "the test's NIC failed: %s\n", failure.message);
    exit(EXIT_FAILURE);
}

static int32_t give_queue(void *handle, struct interop_native_queue *queue,
                          struct interop_error *error)
{
    const struct nic *nic = handle;
    if (nic->route > NIC_NATIVE_WIDE)
        return error_set(error, -EOPNOTSUPP, "this is no mlx5");
    *queue = nic->queue;
    return 0;
}

static int32_t tell_psn(void *handle, uint32_t *psn, struct interop_error *error)
{
    (void)error;
    *psn = ((struct nic *)handle)->psn;
    return 0;
}

static int32_t next(void *handle, struct interop_arrival *arrival, struct interop_error *error)
{
    struct nic *nic = handle;
    if (nic->failure)
        return error_set(error, nic->failure, "the cable was pulled");
    if (nic->relayed_out == nic->relayed_in)
        return -EAGAIN;
    arrival->immediate = nic->relayed[nic->relayed_out % NIC_RELAYED_MOST];
    arrival->length = INTEROP_ROCE_METADATA_SIZE;
    nic->relayed_out++;
    return 0;
}

static void tell_status(void *handle, struct interop_transport_status *status)
{
    (void)handle, (void)status;
}

static uint8_t *entry_at(const struct nic *nic, uint32_t index)
{
    const size_t end = (size_t)(index % NIC_ENTRIES + 1) * nic->queue.entry_size;
    return (uint8_t *)nic->queue.entries + end - CQE_SIZE;
}

static void make_queue(struct nic *nic)
{
    uint8_t *pages = aligned_alloc(LARGEST_PAGE, 2 * LARGEST_PAGE);
    if (!pages)
        abort();
    memset(pages, 0, 2 * LARGEST_PAGE);
    nic->written = nic->route == NIC_NATIVE_WIDE ? (1U << 24) - 5 : 0;
    nic->queue = (struct interop_native_queue){
        .struct_size = sizeof nic->queue,
        .entry_count = NIC_ENTRIES,
        .entry_size = nic->route == NIC_NATIVE_WIDE ? 2 * CQE_SIZE : CQE_SIZE,
        .receive_count = NIC_RECEIVES,
        .entries = pages,
        .completion_doorbell = (uint32_t *)(pages + LARGEST_PAGE + 64),
        .receive_doorbell = (uint32_t *)(pages + LARGEST_PAGE + 128),
    };
    *nic->queue.completion_doorbell = htobe32(nic->written);
    *nic->queue.receive_doorbell = htobe32((nic->written + NIC_RECEIVES) & 0xffff);
    for (uint32_t i = 0; i < NIC_ENTRIES; i++)
        entry_at(nic, i)[CQE_OWN] = OPCODE_INVALID << 4;
}

void nic_attach(struct nic *nic, struct interop_roce_receiver *receiver, enum nic_route route)
{
    *nic = (struct nic){.receiver = receiver,
                        .route = route,
                        .real_transport = receiver->transport,
                        .real_link = receiver->link,
                        .real_bounce = receiver->ring.bounce,
                        .frame = malloc(receiver->ring.geometry.frame_size)};
    make_queue(nic);
    receiver->link = nic;
    receiver->transport = (struct interop_transport_ops){
        .next = next, .status = tell_status, .native_queue = give_queue, .next_psn = tell_psn};
    if (route != NIC_BOUNCED)
        receiver->ring.bounce = (struct pool){0};
}

void nic_detach(struct nic *nic)
{
    nic->receiver->transport = nic->real_transport;
    nic->receiver->link = nic->real_link;
    nic->receiver->ring.bounce = nic->real_bounce;
    free(nic->queue.entries);
    free(nic->frame);
    nic->receiver = NULL;
}

static void write_page(const struct nic *nic, uint64_t offset, const void *bytes, uint64_t length)
{
    const struct ring *ring = &nic->receiver->ring;
    if (length == 0)
        return;
    DMA_BEGIN();
    const int status = memory_write(ring_landing(ring)->memory,
                                    ring_landed(ring, nic->page) + offset, bytes, length, &failure);
    DMA_END();
    require(status);
}

/* Returns the CRC that the sensor would send. */
static uint32_t write_payload(const struct nic *nic, uint64_t size, struct nic_damage damage)
{
    const uint64_t packets = (size + NIC_PACKET - 1) / NIC_PACKET - damage.lost_tail;
    const uint64_t end = min_u64(packets * NIC_PACKET, size);
    const uint64_t hole = damage.lost_packet ? (damage.lost_packet - 1) * NIC_PACKET : end;
    const uint64_t rest = min_u64(hole + NIC_PACKET, end);
    interop_pattern_fill(nic->frame, &(struct interop_span){0, size, size, 1}, nic->number + 1);
    const uint32_t crc = nic->has_crc ? ~crc32_add(0, nic->frame, size) : 0;
    if (damage.changed_byte)
        nic->frame[damage.changed_byte - 1] ^= 1;
    write_page(nic, 0, nic->frame, hole);
    write_page(nic, rest, nic->frame + rest, end - rest);
    return crc;
}

void nic_land(struct nic *nic, struct nic_damage damage)
{
    const struct geometry *geometry = &nic->receiver->ring.geometry;
    const uint64_t size = geometry->frame_size - damage.short_by;
    uint8_t bytes[INTEROP_ROCE_METADATA_USED];
    const uint32_t crc = damage.has_no_payload ? 0 : write_payload(nic, size, damage);
    nic->psn += (uint32_t)((geometry->frame_size + NIC_PACKET - 1) / NIC_PACKET);
    metadata_encode(bytes, &(struct interop_roce_metadata){.flags = damage.ends_early,
                                                           .crc = crc,
                                                           .psn = nic->psn & INTEROP_ROCE_PSN_MASK,
                                                           .frame_number = (uint16_t)nic->number,
                                                           .bytes_written = size});
    if (!damage.loses_end)
        write_page(nic, geometry_metadata(geometry, 0), bytes, sizeof bytes);
    nic->immediate = immediate_make(geometry, nic->page, nic->psn++);
    nic->page = (nic->page + 1) % geometry->pages;
    nic->number++;
}

void nic_post(struct nic *nic, uint8_t opcode, uint32_t immediate)
{
    const uint32_t posted = be32toh(__atomic_load_n(nic->queue.receive_doorbell, __ATOMIC_ACQUIRE));
    const uint32_t words[] = {htobe32(immediate), htobe32(INTEROP_ROCE_METADATA_SIZE)};
    uint8_t *entry = entry_at(nic, nic->written);
    if (posted == (nic->written & 0xffff))
        return;
    memcpy(entry + CQE_IMMEDIATE, &words[0], sizeof *words);
    memcpy(entry + CQE_BYTE_COUNT, &words[1], sizeof *words);
    entry[CQE_VENDOR] = opcode == OPCODE_RESPONSE_ERROR ? 0x88 : 0;
    entry[CQE_SYNDROME] = opcode == OPCODE_RESPONSE_ERROR ? 0x13 : 0;
    __atomic_store_n(&entry[CQE_OWN],
                     (uint8_t)((uint32_t)opcode << 4 | (nic->written / NIC_ENTRIES & 1)),
                     __ATOMIC_RELEASE);
    nic->written++;
}

void nic_complete(struct nic *nic)
{
    if (nic->route <= NIC_NATIVE_WIDE) {
        nic_post(nic, OPCODE_WRITE_IMMEDIATE, nic->immediate);
        return;
    }
    nic->relayed[nic->relayed_in % NIC_RELAYED_MOST] = nic->immediate;
    nic->relayed_in++;
}

void nic_send(struct nic *nic, uint32_t frames)
{
    for (uint32_t i = 0; i < frames; i++) {
        nic_land(nic, (struct nic_damage){0});
        nic_complete(nic);
    }
}
