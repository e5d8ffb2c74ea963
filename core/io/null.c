/* SPDX-License-Identifier: MIT */
/* The sink `null`. */
#include "io/kind.h"

static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    (void)end;
    (void)frame;
    (void)error;
    return 0;
}

const struct io_kind null_kind = {
    .about = {.name = "null", .summary = "discards the frames", .roles = INTEROP_ROLE_SINK},
    .sink = &(const struct sink_ops){.write = write_frame,
                                     .write_flags = SINK_TAKES_QUEUED | SINK_TAKES_VOLATILE},
};
