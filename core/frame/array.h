/* SPDX-License-Identifier: MIT */
/* What the functions of <interop/convert.h> share: the caller's array, and the caller's stream. */
#ifndef CORE_FRAME_ARRAY_H
#define CORE_FRAME_ARRAY_H

#include "frame/frame.h"

#include <interop/convert.h>

#define ARRAY_TEXT_SIZE 96

/* Copies and checks it. Dimensions past its rank get a size of 1. Fails with -EINVAL. */
int array_take(struct interop_array *array, const struct interop_array *given,
               struct interop_error *error);
uint32_t array_element_bytes(const struct interop_array *array);
/* Fails with -EINVAL unless its address and strides are multiples of an element. */
int array_check_alignment(const struct interop_array *array, struct interop_error *error);
/* Writes "(1080, 1920, 3) of uint8", and returns `text`. */
const char *array_text(const struct interop_array *array, char text[ARRAY_TEXT_SIZE]);

/* One call's work on a frame and an array. */
struct array_work {
    struct frame *frame;
    const struct memory *memory; /* that the stream belongs to */
    void *stream;                /* to queue the work on */
    bool is_queued;              /* the call returns without waiting for it */
    bool owns_stream;
};

/* Orders the work after the frame's own. Needs array_work_end(), even if it fails. */
int array_work_begin(struct array_work *work, const struct interop_frame *frame,
                     const struct memory *array_memory, void *stream, struct interop_error *error);
/* Records the work on the frame, or waits for it. Returns `status` if that is a failure. */
int array_work_end(struct array_work *work, int status, struct interop_error *error);

#endif
