/* SPDX-License-Identifier: MIT */
#include "roce/judge.h"

#include "base/macros.h"

#include <string.h>

static int read_metadata(const struct ring *ring, uint32_t page, uint8_t bytes[METADATA_USED],
                         struct interop_error *error)
{
    return memory_read(ring_landing(ring)->memory,
                       ring_landed(ring, 0) + geometry_metadata(&ring->geometry, page), bytes,
                       METADATA_USED, error);
}

/* Reads the metadata that the immediate names, and says whether it belongs to that immediate. */
static int read_ending(const struct ring *ring, const struct geometry *geometry,
                       const struct interop_arrival *arrival, struct ending *ending,
                       struct interop_error *error)
{
    uint8_t bytes[METADATA_USED];
    uint8_t again[METADATA_USED];
    const uint32_t page = immediate_page(geometry, arrival->immediate);
    *ending = (struct ending){.flaw = FLAW_PAGE, .page = page};
    if (page >= geometry->pages || (arrival->coverage && page != arrival->page))
        return 0;
    /* A NIC may replace it during the read, and leave this frame's PSN with another's number. */
    const bool may_be_torn = arrival->coverage == INTEROP_COVERAGE_UNKNOWN;
    int status = read_metadata(ring, page, bytes, error);
    if (status == 0 && may_be_torn)
        status = read_metadata(ring, page, again, error);
    if (status != 0)
        return status;
    metadata_decode(&ending->metadata, bytes);
    ending->has_metadata =
        immediate_make(geometry, page, ending->metadata.psn) == arrival->immediate &&
        !(may_be_torn && memcmp(bytes, again, sizeof bytes) != 0);
    ending->flaw = ending->has_metadata ? FLAW_NONE : FLAW_METADATA_REPLACED;
    return 0;
}

static bool fits_other_layout(const struct ring *ring, const struct interop_arrival *arrival)
{
    struct geometry other = ring->geometry;
    struct ending ending;
    other.page_bits = other.page_bits == 8 ? 12 : 8;
    return read_ending(ring, &other, arrival, &ending, NULL) == 0 && ending.has_metadata;
}

int judge_ending(const struct ring *ring, const struct interop_arrival *arrival,
                 struct ending *ending, struct interop_error *error)
{
    const uint64_t size = ring->geometry.frame_size;
    if (arrival->length < METADATA_USED) {
        *ending = (struct ending){.flaw = FLAW_PAGE};
        return 0;
    }
    int status = memory_flush(ring_landing(ring)->memory, error);
    if (status == 0)
        status = read_ending(ring, &ring->geometry, arrival, ending, error);
    if (status != 0)
        return status;
    /* A sensor may pad its last word. */
    const uint64_t written = ending->metadata.bytes_written;
    if (!ending->has_metadata)
        ending->flaw = fits_other_layout(ring, arrival) ? FLAW_LAYOUT : ending->flaw;
    else if (written < size || written > round_up(size, sizeof(uint64_t)))
        ending->flaw = FLAW_LENGTH;
    else if (arrival->coverage == INTEROP_COVERAGE_PARTIAL)
        ending->flaw = FLAW_LOSS;
    return 0;
}
