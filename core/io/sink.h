/* SPDX-License-Identifier: MIT */
/* The inside of a sink. */
#ifndef CORE_IO_SINK_H
#define CORE_IO_SINK_H

#include "io/end.h"

/* The io's mutex guards it all. */
struct interop_sink {
    struct io io;
    struct interop_video taken; /* the last that it was given, which needs no second look */
    /* A write that had to wait: the caller's frame, and it or its copy, ready for the kind. */
    const struct interop_frame *offered;
    const struct interop_frame *going;
    struct interop_mapper *mapper; /* into its memory, made at the first need; or NULL */
    bool has_tried_mapper;
    uint64_t next_sequence;
    bool is_finishing;
    bool has_finished;
    struct interop_error cause; /* of an end that is not clean */
};

/*
 * One step of lending a frame to a source that fills it; a wait becomes that source's. It gives 0
 * and no frame if the sink has no buffers of its own for that picture.
 */
int sink_lend_to(struct interop_sink *sink, struct end *source, struct frame **frame,
                 struct interop_error *error);
/* Tells it that its source waits. A failure is the sink's, and lasts. */
int sink_note_idle(struct interop_sink *sink, struct interop_error *error);

#endif
