/* SPDX-License-Identifier: MIT */
/* Where things lie in a ring, in an immediate and in the metadata. Pure. */
#ifndef CORE_ROCE_WIRE_H
#define CORE_ROCE_WIRE_H

#include <interop/roce.h>

struct geometry {
    uint64_t frame_size;
    uint64_t stride; /* the metadata is a page's last INTEROP_ROCE_METADATA_SIZE bytes */
    uint32_t pages;
    uint32_t page_bits; /* the immediate's low bits; the low bits of the PSN lie above */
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

/* Big-endian numbers of `size` bytes. */
uint64_t wire_get(const uint8_t *bytes, size_t size);
void wire_put(uint8_t *bytes, size_t size, uint64_t value);

void metadata_decode(struct interop_roce_metadata *metadata,
                     const uint8_t bytes[INTEROP_ROCE_METADATA_USED]);
void metadata_encode(uint8_t bytes[INTEROP_ROCE_METADATA_USED],
                     const struct interop_roce_metadata *metadata);

#endif
