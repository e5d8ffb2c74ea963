/* SPDX-License-Identifier: MIT */
#include "roce/wire.h"

#include "base/error.h"
#include "base/macros.h"

#include <inttypes.h>
#include <string.h>

int geometry_init(struct geometry *geometry, uint64_t frame_size, uint32_t pages,
                  enum interop_roce_layout layout, struct interop_error *error)
{
    if (layout != INTEROP_ROCE_PAGE_12_BITS && layout != INTEROP_ROCE_PAGE_8_BITS)
        return error_set(error, -EINVAL, "%d is no layout of the immediate", (int)layout);
    const uint32_t page_bits = layout == INTEROP_ROCE_PAGE_8_BITS ? 8 : 12;
    if (frame_size == 0)
        return error_set(error, -EINVAL, "the frame size is 0");
    if (frame_size > INTEROP_MAX_FRAME_SIZE)
        return error_set(error, -EFBIG, "a frame has at most %" PRIu64 " bytes, not %" PRIu64,
                         INTEROP_MAX_FRAME_SIZE, frame_size);
    if (pages == 0 || pages > 1U << page_bits)
        return error_set(error, -EINVAL,
                         "with %u page bits in the immediate, a ring has 1 to %u pages, not %u",
                         page_bits, 1U << page_bits, pages);
    *geometry = (struct geometry){
        .frame_size = frame_size,
        .stride = round_up(frame_size, INTEROP_ROCE_METADATA_SIZE) + INTEROP_ROCE_METADATA_SIZE,
        .pages = pages,
        .page_bits = page_bits,
    };
    return 0;
}

int packet_size_check(uint32_t size, struct interop_error *error)
{
    if (size < INTEROP_ROCE_LEAST_PAYLOAD || size > INTEROP_ROCE_MAX_PAYLOAD || size % 8)
        return error_set(error, -EINVAL, "a packet size is a multiple of 8 from %u to %u, not %u",
                         INTEROP_ROCE_LEAST_PAYLOAD, INTEROP_ROCE_MAX_PAYLOAD, size);
    return 0;
}

uint64_t wire_get(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

void wire_put(uint8_t *bytes, size_t size, uint64_t value)
{
    for (; size > 0; value >>= 8)
        bytes[--size] = (uint8_t)value;
}

void metadata_decode(struct interop_roce_metadata *metadata,
                     const uint8_t bytes[INTEROP_ROCE_METADATA_USED])
{
    *metadata = (struct interop_roce_metadata){
        .flags = (uint32_t)wire_get(bytes + INTEROP_ROCE_METADATA_FLAGS, 4),
        .psn = (uint32_t)wire_get(bytes + INTEROP_ROCE_METADATA_PSN, 4),
        .crc = (uint32_t)wire_get(bytes + INTEROP_ROCE_METADATA_CRC, 4),
        .start_seconds = wire_get(bytes + INTEROP_ROCE_METADATA_START_SECONDS, 8),
        .start_nanoseconds = (uint32_t)wire_get(bytes + INTEROP_ROCE_METADATA_START_NANOSECONDS, 4),
        .bytes_written = wire_get(bytes + INTEROP_ROCE_METADATA_BYTES_WRITTEN, 8),
        .frame_number = (uint32_t)wire_get(bytes + INTEROP_ROCE_METADATA_FRAME_NUMBER, 2),
        .sent_seconds = wire_get(bytes + INTEROP_ROCE_METADATA_SENT_SECONDS, 8),
        .sent_nanoseconds = (uint32_t)wire_get(bytes + INTEROP_ROCE_METADATA_SENT_NANOSECONDS, 4),
    };
}

void metadata_encode(uint8_t bytes[INTEROP_ROCE_METADATA_USED],
                     const struct interop_roce_metadata *metadata)
{
    memset(bytes, 0, INTEROP_ROCE_METADATA_USED);
    wire_put(bytes + INTEROP_ROCE_METADATA_FLAGS, 4, metadata->flags);
    wire_put(bytes + INTEROP_ROCE_METADATA_PSN, 4, metadata->psn);
    wire_put(bytes + INTEROP_ROCE_METADATA_CRC, 4, metadata->crc);
    wire_put(bytes + INTEROP_ROCE_METADATA_START_SECONDS, 8, metadata->start_seconds);
    wire_put(bytes + INTEROP_ROCE_METADATA_START_NANOSECONDS, 4, metadata->start_nanoseconds);
    wire_put(bytes + INTEROP_ROCE_METADATA_BYTES_WRITTEN, 8, metadata->bytes_written);
    wire_put(bytes + INTEROP_ROCE_METADATA_FRAME_NUMBER, 2, metadata->frame_number);
    wire_put(bytes + INTEROP_ROCE_METADATA_SENT_SECONDS, 8, metadata->sent_seconds);
    wire_put(bytes + INTEROP_ROCE_METADATA_SENT_NANOSECONDS, 4, metadata->sent_nanoseconds);
}
