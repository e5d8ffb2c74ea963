/* SPDX-License-Identifier: MIT */
/* The sink `null`. */
#include "pipe/endpoint.h"

static enum step consume(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    (void)pipe;
    (void)state;
    (void)frame;
    return STEP_DONE;
}

const struct endpoint null_endpoint = {
    .name = "null",
    .summary = "discards the frames",
    .sink = &(const struct sink_ops){.consume = consume},
};
