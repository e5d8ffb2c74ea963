/* SPDX-License-Identifier: MIT */
/* The source `pattern`: the probe's pattern, with the frame's number as its nonce. */
#include "pipe/endpoint.h"

static enum step fill(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    uint64_t *number = state;
    const struct interop_span whole = {.length = frame->format.size, .count = 1};
    struct interop_error error;
    if (interop_memory_fill(frame->memory, frame->address, &whole, (*number)++, &error) != 0)
        return pipe_fail(pipe, STATUS_FAILED, "%s", error.message);
    return STEP_DONE;
}

const struct endpoint pattern_endpoint = {
    .name = "pattern",
    .summary = "test frames, each of which carries its number",
    .source = &(const struct source_ops){.end.state_size = sizeof(uint64_t), .fill = fill},
};
