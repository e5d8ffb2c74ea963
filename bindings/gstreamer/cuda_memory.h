/* SPDX-License-Identifier: MIT */
/* Frames as GStreamer's memory:CUDAMemory, which needs its version 1.24. */
#ifndef BINDINGS_GSTREAMER_CUDA_MEMORY_H
#define BINDINGS_GSTREAMER_CUDA_MEMORY_H

#include "config.h"
#include "loan.h"

#define CUDA_FEATURE "memory:CUDAMemory"

/* A GPU's context and a stream, with the GstMemory of each frame that has been lent. Counted. */
struct cuda_link;

struct cuda_ops {
    /* The same caps with CUDA's feature. */
    GstCaps *(*caps)(const GstCaps *system);
    /* Whether GStreamer's CUDA elements know such frames. */
    bool (*has_caps)(const char *memory, const struct interop_video *video);
    /* Whether they can also use that layout in place. */
    bool (*can_lend)(const char *memory, const struct interop_video *video);
    /*
     * Gives a neighbour the library's context, so that both share streams and no context switch
     * lies between them. It is of `memory` if that is a GPU's, and otherwise of the first GPU.
     */
    bool (*answer)(GstElement *element, GstQuery *query, const char *memory);
    /* The GPU of the pad's peer, as "cuda:0". For g_free(). */
    char *(*peer_memory)(GstPad *pad);

    /* For a source, with the stream that an allocation query proposes. NULL if CUDA fails. */
    struct cuda_link *(*link_downstream)(const char *memory, GstQuery *allocation);
    /* For a sink, with a stream of its own. NULL if CUDA fails. */
    struct cuda_link *(*link_upstream)(const char *memory);
    void (*link_unref)(struct cuda_link *link);
    /* What a pool must derive from for CUDA's elements to accept it. */
    GType (*pool_type)(void);
    /* Gives a pool of that type the link's context, and its configuration the stream. */
    void (*set_up_pool)(struct cuda_link *link, GstBufferPool *pool, GstStructure *config);

    /* Takes over the loan. The link's stream waits for the frame, and the frame then for it. */
    int (*lend)(struct cuda_link *link, struct loan *loan, GstMemory **memory,
                struct interop_error *error);
    /* Orders the frame after the work that is queued on a buffer, if that is CUDA memory. */
    int (*record)(GstBuffer *buffer, const struct interop_frame *frame,
                  struct interop_error *error);
    /* Whether a buffer is CUDA memory on that GPU. */
    bool (*is_on)(GstBuffer *buffer, const char *memory);
    /* Copies the pixels within one GPU, between any strides. */
    int (*copy)(GstBuffer *buffer, const struct interop_frame *frame, bool is_to_frame,
                struct interop_error *error);
};

#ifdef HAVE_GST_CUDA
const struct cuda_ops *cuda_ops(void);
#else
static inline const struct cuda_ops *cuda_ops(void)
{
    return NULL;
}
#endif

#endif
