/* SPDX-License-Identifier: MIT */
/* Frames for a kind that has no buffers of its own. */
#include "base/macros.h"
#include "io/end.h"

/* A pool that nobody sized has this many frames, or fewer if they are very large. */
#define OWN_DEPTH 8
#define OWN_BYTES (UINT64_C(1) << 30)

uint32_t end_pool_depth(const struct end *end)
{
    const uint64_t fitting = min_u64(max_u64(OWN_BYTES / end->video.size, 2), OWN_DEPTH);
    return (uint32_t)setting_number(&end->settings, "depth", fitting);
}

int end_wait_for_pool(struct end *end, const struct interop_pool *pool, int status)
{
    if (status == -ENOBUFS)
        return end_wait(end, (struct wait){.what = "no free frame",
                                           .fd = pool->returned.fd,
                                           .events = POLLIN,
                                           .needs_release = true});
    return status == -EAGAIN
               ? end_wait(end, (struct wait){.what = "no free frame", .is_polled = true})
               : status;
}

static int take_from(struct io *io, struct interop_pool **pool, const char *memory, uint32_t depth,
                     struct frame **frame, struct interop_error *error)
{
    struct end *end = &io->end;
    if (*pool && (*pool)->video.size != end->video.size) {
        interop_pool_destroy(*pool);
        *pool = NULL;
    }
    int status =
        *pool ? 0 : free_list_create(end->runtime, memory, &end->video, depth, 0, pool, error);
    if (status == 0)
        status = free_list_take(*pool, frame, error);
    if (status == 0)
        frame_set_video(*frame, &end->video);
    return *pool ? end_wait_for_pool(end, *pool, status) : status;
}

int io_take_own(struct io *io, struct frame **frame, struct interop_error *error)
{
    const uint32_t depth = io->own ? io->own->depth : end_pool_depth(&io->end);
    return take_from(io, &io->own, interop_memory_id(io->memory), depth, frame, error);
}

int io_take_staging(struct io *io, struct frame **frame, struct interop_error *error)
{
    return take_from(io, &io->staging, HOST_MEMORY_ID, 1, frame, error);
}
