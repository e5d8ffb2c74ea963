/* SPDX-License-Identifier: MIT */
/* A frame of the application's own memory. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "frame/frame.h"

#include <stdlib.h>

struct wrapped {
    struct frame frame;
    void (*release)(void *context);
    void *context;
};

static void recycle(struct frame *frame)
{
    struct wrapped *wrapped = CONTAINER_OF(frame, struct wrapped, frame);
    frame_destroy(frame);
    if (wrapped->release)
        wrapped->release(wrapped->context);
    free(wrapped);
}

int interop_frame_wrap(const struct interop_frame_wrap *wrap, struct interop_frame **frame,
                       struct interop_error *error)
{
    static const struct frame_ops ops = {.recycle = recycle};
    struct interop_frame_wrap taken;
    int status = sized_copy(&taken, sizeof taken, wrap,
                            SIZE_THROUGH(struct interop_frame_wrap, context), "the wrap", error);
    if (status == 0 && (!frame || !taken.memory || !taken.address))
        status = error_set(error, -EINVAL, "the memory, the address or the frame's place is NULL");
    if (status == 0)
        status = interop_video_check(&taken.video, error);
    if (status != 0)
        return status;
    struct wrapped *wrapped = malloc(sizeof *wrapped);
    if (!wrapped)
        return error_no_memory(error);
    wrapped->release = taken.release;
    wrapped->context = taken.context;
    frame_init(&wrapped->frame, &ops, taken.memory);
    frame_place_at(&wrapped->frame, taken.address);
    frame_set_video(&wrapped->frame, &taken.video);
    *frame = frame_lend(&wrapped->frame);
    return 0;
}
