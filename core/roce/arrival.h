/* SPDX-License-Identifier: MIT */
/* Turns what a transport reports, and the metadata in the ring, into what the judge takes. */
#ifndef CORE_ROCE_ARRIVAL_H
#define CORE_ROCE_ARRIVAL_H

#include "roce/ring.h"

#include <interop/plugin_judge_cadence.h>

struct arrival {
    struct judge_end end;
    struct interop_roce_metadata metadata;
    uint8_t bytes[INTEROP_ROCE_METADATA_SIZE];
    bool fits_other_layout; /* it has no metadata, but would with the other layout */
};

int arrival_read(struct arrival *arrival, const struct ring *ring,
                 const struct interop_resident_plan *plan, const struct interop_arrival *reported,
                 struct interop_error *error);
/* Of a page where packets land. */
int arrival_read_metadata(const struct ring *ring, uint32_t page,
                          uint8_t bytes[INTEROP_ROCE_METADATA_SIZE], struct interop_error *error);

static inline struct judge_metadata metadata_for_judge(const struct interop_roce_metadata *metadata)
{
    return (struct judge_metadata){metadata->bytes_written, metadata->flags, metadata->psn,
                                   metadata->crc, metadata->frame_number};
}

#endif
