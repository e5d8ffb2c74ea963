/* SPDX-License-Identifier: MIT */
/*
 * A memory is where frames live: "host", "cuda:0". A place in it is a 64-bit address, which is a
 * pointer's value in host memory and a CUdeviceptr in CUDA memory. As with memcpy(), the caller
 * answers for the range. Every function is thread-safe, and returns when its work is done.
 */
#ifndef INTEROP_MEMORY_H
#define INTEROP_MEMORY_H

#include <interop/runtime.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where a function takes a native stream (a CUstream, so NULL is the default stream): none. */
#define INTEROP_NO_STREAM ((void *)UINTPTR_MAX)

struct interop_memory;

/* What happens when frames come faster than they are taken. */
enum interop_delivery {
    /* Every frame. The faster side waits, if it can: a video signal or a sensor cannot. */
    INTEROP_DELIVERY_IN_ORDER = 0,
    /* A frame that still waits is dropped for a newer one. */
    INTEROP_DELIVERY_NEWEST_ONLY = 1,
};

/* How well a frame was checked, weakest first. */
enum interop_frame_evidence {
    INTEROP_FRAME_EVIDENCE_NONE = 0,
    INTEROP_FRAME_EVIDENCE_SAMPLED = 1,     /* part of it was compared */
    INTEROP_FRAME_EVIDENCE_OVERWRITTEN = 2, /* data came, which does not show that it is right */
    INTEROP_FRAME_EVIDENCE_READBACK = 3,    /* all of it matched the device's own copy */
    INTEROP_FRAME_EVIDENCE_CHECKSUM = 4,    /* all of it matched a CRC-32 from its origin */
};

#define INTEROP_FRAME_PACED 0x1U   /* a signal or a sensor clocks its source, which may repeat */
#define INTEROP_FRAME_HAS_CRC 0x2U /* `crc` is set */
#define INTEROP_FRAME_BLANK 0x4U   /* these two are set by a source with `check-picture` */
#define INTEROP_FRAME_FROZEN 0x8U
/* A device may overwrite it while it is held. Ask interop_frame_check() after reading it. */
#define INTEROP_FRAME_VOLATILE 0x10U

/*
 * One frame in some memory, with a reference count: see <interop/frame.h>. The library owns it, and
 * may add members at its end.
 */
struct interop_frame {
    struct interop_memory *memory;
    uint64_t address;
    void *host;                   /* the same bytes for the CPU, or NULL */
    struct interop_format format; /* the layout of `video`, in short */
    uint64_t sequence;            /* counts from 0; a gap is a frame that was lost */
    uint64_t timestamp_ns;        /* CLOCK_MONOTONIC, when it was captured or made */
    struct interop_video video;
    uint64_t presentation_ns; /* on its source's own time line, or INTEROP_NO_TIME */
    struct interop_timecode timecode;
    uint32_t flags;    /* INTEROP_FRAME_* */
    uint32_t crc;      /* zlib's, of the payload without row padding */
    uint32_t evidence; /* enum interop_frame_evidence: that of the weakest of its hops */
    uint32_t hops;     /* between devices or hosts, so far */
};

/* A NULL id is "host"; an unknown one fails with -ENODEV. Release with interop_memory_close(). */
int interop_memory_open(struct interop_runtime *runtime, const char *id,
                        struct interop_memory **memory, struct interop_error *error);
/* Frees and unlocks what is left. Not for the memory of a frame, which belongs to its source. */
void interop_memory_close(struct interop_memory *memory);

/* Its id, such as "cuda:0". Valid until it is closed. */
const char *interop_memory_id(const struct interop_memory *memory);
/* Whether its addresses are the CPU's pointers. */
bool interop_memory_is_host(const struct interop_memory *memory);

/* `address` is aligned to INTEROP_ALIGNMENT. Freeing any other address does nothing. */
int interop_memory_allocate(struct interop_memory *memory, uint64_t length, uint64_t *address,
                            struct interop_error *error);
void interop_memory_free(struct interop_memory *memory, uint64_t address);

/*
 * Page-locks host memory, so that copies between it and `memory` run at full speed, and a stream
 * queues them without waiting. It does nothing for a memory that has no use for it, such as "host".
 * A range that overlaps a locked one may fail with -EEXIST. Unlock it once those copies have
 * completed, and before it is freed; that may wait for the GPU. Unlocking any other pointer does
 * nothing.
 */
int interop_memory_lock_host(struct interop_memory *memory, void *host, uint64_t length,
                             struct interop_error *error);
void interop_memory_unlock_host(struct interop_memory *memory, void *host);

/* Copies bytes from the memory to the host. */
int interop_memory_read(const struct interop_memory *memory, uint64_t address, void *destination,
                        uint64_t length, struct interop_error *error);
/* Copies bytes from the host to the memory. */
int interop_memory_write(const struct interop_memory *memory, uint64_t address, const void *source,
                         uint64_t length, struct interop_error *error);

/* Between any two memories, or within one. The ranges must not overlap. */
int interop_memory_copy(const struct interop_memory *to_memory, uint64_t to,
                        const struct interop_memory *from_memory, uint64_t from, uint64_t length,
                        struct interop_error *error);

/* The pattern of <interop/pattern.h>, in place. A difference is data, not an error. */
int interop_memory_fill(const struct interop_memory *memory, uint64_t frame,
                        const struct interop_span *span, uint64_t nonce,
                        struct interop_error *error);
int interop_memory_compare(const struct interop_memory *memory, uint64_t frame,
                           const struct interop_span *span, uint64_t nonce,
                           struct interop_comparison *comparison, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
