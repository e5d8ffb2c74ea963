/* SPDX-License-Identifier: MIT */
/* The source `pattern`: the probe's pattern, with the frame's number as its nonce. */
#include "io/kind.h"

static int fill(struct end *end, struct frame *frame, struct interop_error *error)
{
    uint64_t *number = end->state;
    const struct interop_span whole = {.length = frame->base.video.size, .count = 1};
    return memory_fill(frame_memory(frame), frame->base.address, &whole, (*number)++, error);
}

const struct io_kind pattern_kind = {
    .about = {.name = "pattern",
              .summary = "test frames, each of which carries its number",
              .roles = INTEROP_ROLE_SOURCE},
    .source = &(const struct source_ops){.end.state_size = sizeof(uint64_t), .fill = fill},
};
