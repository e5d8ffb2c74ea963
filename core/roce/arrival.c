/* SPDX-License-Identifier: MIT */
#include "roce/arrival.h"

#include <string.h>

int arrival_read_metadata(const struct ring *ring, uint32_t page,
                          uint8_t bytes[INTEROP_ROCE_METADATA_SIZE], struct interop_error *error)
{
    return memory_read(ring_landing(ring)->memory,
                       ring_landed(ring, 0) + geometry_metadata(&ring->geometry, page), bytes,
                       INTEROP_ROCE_METADATA_SIZE, error);
}

static int read_named_page(struct arrival *arrival, const struct ring *ring,
                           const struct interop_resident_plan *plan,
                           const struct interop_arrival *reported, struct interop_error *error)
{
    const bool sees_writes = reported->coverage != INTEROP_COVERAGE_UNKNOWN;
    const uint32_t page = judge_page_of(plan, reported->immediate);
    uint8_t again[sizeof arrival->bytes] = {0};
    *arrival = (struct arrival){
        .end = {.immediate = reported->immediate,
                .length = reported->length,
                .covered =
                    reported->coverage == INTEROP_COVERAGE_PARTIAL ? reported->covered : UINT32_MAX,
                .flaw = sees_writes && page != reported->page ? INTEROP_FLAW_NO_PAGE : 0},
    };
    if (!judge_names_page(plan, arrival->end))
        return 0;
    int status = arrival_read_metadata(ring, page, arrival->bytes, error);
    metadata_decode(&arrival->metadata, arrival->bytes);
    if (status != 0 || sees_writes)
        return status;
    /* A NIC may replace it during the read, and leave this frame's PSN with another's number. */
    status = arrival_read_metadata(ring, page, again, error);
    if (memcmp(again, arrival->bytes, sizeof again) != 0)
        arrival->end.flaw = INTEROP_FLAW_REPLACED;
    return status;
}

static bool has_metadata(const struct interop_resident_plan *plan, const struct arrival *arrival)
{
    return judge_has_metadata(plan, arrival->end, metadata_for_judge(&arrival->metadata));
}

int arrival_read(struct arrival *arrival, const struct ring *ring,
                 const struct interop_resident_plan *plan, const struct interop_arrival *reported,
                 struct interop_error *error)
{
    int status = memory_flush(ring_landing(ring)->memory, error);
    if (status == 0)
        status = read_named_page(arrival, ring, plan, reported, error);
    if (status != 0 || has_metadata(plan, arrival))
        return status;
    struct interop_resident_plan other_plan = *plan;
    struct arrival other;
    other_plan.page_bits = plan->page_bits == 8 ? 12 : 8;
    arrival->fits_other_layout = read_named_page(&other, ring, &other_plan, reported, NULL) == 0 &&
                                 has_metadata(&other_plan, &other);
    if (arrival->fits_other_layout)
        arrival->end.flaw = INTEROP_FLAW_NO_PAGE;
    return 0;
}
