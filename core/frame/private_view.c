/* SPDX-License-Identifier: MIT */
/* A view of a frame that takes writes, and keeps them to itself. */
#include "base/error.h"
#include "base/macros.h"
#include "frame/frame.h"

#include <sys/mman.h>
#include <unistd.h>

bool interop_frame_is_read_only(const struct interop_frame *frame)
{
    /* Nothing is known of memory that is in no pool. */
    const struct frame_pool *pool = frame ? frame_of(frame)->pool : NULL;
    return !pool || pool->buffers.is_mapping;
}

static size_t offset_in_page(const struct interop_frame *frame)
{
    return frame->address % (size_t)getpagesize();
}

int interop_frame_map_private(const struct interop_frame *frame, void **view,
                              struct interop_error *error)
{
    if (!frame || !view)
        return error_set(error, -EINVAL, "the frame or the place for the view is NULL");
    *view = NULL;
    const struct frame_pool *pool = frame_of(frame)->pool;
    if (!pool || pool->host_fd < 0)
        return error_set(error, -EOPNOTSUPP, "the frame is not in shared host memory");
    const size_t before = offset_in_page(frame);
    char *pages =
        mmap(NULL, before + frame->video.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
             pool->host_fd, (off_t)(frame->address - before - pool->buffers.address));
    if (pages == MAP_FAILED)
        return error_from_errno(error, "cannot map the frame");
    *view = pages + before;
    return 0;
}

void interop_frame_unmap_private(const struct interop_frame *frame, void *view)
{
    if (view)
        munmap((char *)view - offset_in_page(frame), offset_in_page(frame) + frame->video.size);
}
