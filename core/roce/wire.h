/* SPDX-License-Identifier: MIT */
/* Where things lie in a ring, in an immediate and in the metadata. Pure. */
#ifndef CORE_ROCE_WIRE_H
#define CORE_ROCE_WIRE_H

#include <interop/roce.h>

#define LEAST_PAYLOAD 64U

struct geometry {
    uint64_t frame_size;
    uint64_t stride; /* the metadata is a page's last INTEROP_ROCE_METADATA_SIZE bytes */
    uint32_t pages;
    uint32_t page_bits; /* the immediate's low bits; the low bits of the PSN lie above */
};

/* Offsets of the metadata's big-endian fields. */
enum {
    METADATA_FLAGS = 0,
    METADATA_PSN = 4,
    METADATA_CRC = 8,
    METADATA_START_SECONDS = 12,
    METADATA_START_NANOSECONDS = 20,
    METADATA_BYTES_WRITTEN = 24,
    METADATA_FRAME_NUMBER = 34,
    METADATA_SENT_SECONDS = 36,
    METADATA_SENT_NANOSECONDS = 44,
    METADATA_USED = 48,
};

/* Fails with -EINVAL or -EFBIG, naming the limit. */
int geometry_init(struct geometry *geometry, uint64_t frame_size, uint32_t pages,
                  enum interop_roce_layout layout, struct interop_error *error);

/* Fails with -EINVAL, naming the limits. */
int packet_size_check(uint32_t size, struct interop_error *error);

static inline uint64_t geometry_metadata(const struct geometry *geometry, uint32_t page)
{
    return (page + UINT64_C(1)) * geometry->stride - INTEROP_ROCE_METADATA_SIZE;
}

static inline uint32_t immediate_make(const struct geometry *geometry, uint32_t page, uint32_t psn)
{
    return psn << geometry->page_bits | page;
}

static inline uint32_t immediate_page(const struct geometry *geometry, uint32_t immediate)
{
    return immediate & ((1U << geometry->page_bits) - 1);
}

void metadata_decode(struct interop_roce_metadata *metadata, const uint8_t bytes[METADATA_USED]);
void metadata_encode(uint8_t bytes[METADATA_USED], const struct interop_roce_metadata *metadata);

#endif
