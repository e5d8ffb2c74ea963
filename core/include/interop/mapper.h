/* SPDX-License-Identifier: MIT */
/*
 * A mapper makes frames usable in place somewhere else on their GPU: in another memory, or in a
 * device that the application made. It imports each pool once, and proves that mapping by content
 * before it gives a frame. A mapper is for one thread at a time.
 *
 * For an application's VkDevice, use <interop/vulkan.h>, which fills in the hooks.
 */
#ifndef INTEROP_MAPPER_H
#define INTEROP_MAPPER_H

#include <interop/io.h>
#include <interop/plugin_share.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Imports pools, and remembers them. */
struct interop_mapper;

/** The most that one call of a device's copy() moves. */
#define INTEROP_MAPPER_COPY_SIZE 0x200000U

/** A pool, as a device imports it. The library may add members at the end. */
struct interop_external_memory {
    void *host;      /**< whole pages of host memory, or NULL */
    uint64_t length; /**< of all of the allocation */
    int fd;          /**< an opaque fd unless `host` is set. The mapper keeps it. */
    struct interop_segment_origin origin;
};

/** A device that the application made. A hook returns 0, or fills `error` and returns its code. */
struct interop_mapper_device {
    uint32_t struct_size;
    uint8_t uuid[16]; /**< of its GPU */
    /**
     * Two timeline semaphores of the device as opaque fds, which the caller keeps, or -1. The
     * mapper signals the first, and the device's work the second.
     */
    int ready_fd;
    int done_fd;
    void *context;
    int (*import)(void *context, const struct interop_external_memory *memory, void **import,
                  struct interop_error *error);
    /** The device's work on it has ended. */
    void (*release)(void *context, void *import);
    /** For the proof: the device itself reads or writes these bytes, and the call waits for it. */
    int (*copy)(void *context, void *import, uint64_t offset, void *bytes, uint32_t length,
                bool is_write, uint32_t timeout_ms, struct interop_error *error);
    /** Waits until the second semaphore has reached a value, or fails with -ETIMEDOUT. */
    int (*wait)(void *context, uint64_t value, uint32_t timeout_ms, struct interop_error *error);
};

/** A mapper into a memory, such as "vulkan:0". Release with interop_mapper_destroy(). */
int interop_mapper_create(struct interop_runtime *runtime, const char *memory,
                          struct interop_mapper **mapper, struct interop_error *error);
/** A mapper into a device. Release with interop_mapper_destroy(). */
int interop_mapper_create_for_device(struct interop_runtime *runtime,
                                     const struct interop_mapper_device *device,
                                     struct interop_mapper **mapper, struct interop_error *error);
/** Waits for the device's work first. Frames that were mapped stay valid. NULL is harmless. */
void interop_mapper_destroy(struct interop_mapper *mapper);

/**
 * Imports and proves a source's pools now. Call it before the first read of a source that was
 * opened with INTEROP_IO_PAUSED: only a buffer that is free can be proved with a pattern.
 */
void interop_mapper_prepare(struct interop_mapper *mapper, struct interop_source *source);

/**
 * Gives the same pixels as a frame of the mapper's memory, with one reference, which holds `frame`.
 * The caller waits for the work on `frame`, and the last release for the work on `mapped`. Fails
 * with -EOPNOTSUPP, and says why, if only interop_frame_copy() can bring it there.
 */
int interop_mapper_map(struct interop_mapper *mapper, const struct interop_frame *frame,
                       const struct interop_frame **mapped, struct interop_error *error);

/** The device will write the frame, which must be an empty one. */
#define INTEROP_MAPPER_WRITE 0x1U

/** One use of a frame by a device. */
struct interop_mapper_use {
    void *import;    /**< as the hook gave it */
    uint64_t offset; /**< of the frame in it */
    uint64_t ready;  /**< the work must wait until the first semaphore has this value */
    /** The rest is the mapper's. */
    const struct interop_frame *frame;
    const struct interop_frame *copy;
    uint32_t flags;
    uint32_t reserved[5];
};

/**
 * Lends a frame to the device, and holds it until interop_mapper_end(). One that cannot be mapped
 * is copied through host memory, and counted. `flags` are INTEROP_MAPPER_*.
 */
int interop_mapper_begin(struct interop_mapper *mapper, const struct interop_frame *frame,
                         uint32_t flags, struct interop_mapper_use *use,
                         struct interop_error *error);
/**
 * Says that the device's work has been submitted, and will signal `done` on the second semaphore;
 * 0 if there is none. Sinks come after that work, and the buffer is not used again before it ends.
 * If a stream that writes any frame that was begun has failed, a frame that the device writes fails
 * too: here, or when something waits for it. A publisher that dies later shows only in
 * interop_frame_check() of the frame that was read.
 */
int interop_mapper_end(struct interop_mapper *mapper, struct interop_mapper_use *use, uint64_t done,
                       struct interop_error *error);

/** What a mapper has done. */
struct interop_mapper_stats {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t frames;
    uint64_t imports;           /**< pools that were imported and proved */
    uint64_t copies;            /**< frames that could not be used in place */
    uint64_t host_waits;        /**< frames that the host ordered, where no semaphore could */
    char copy_reason[256];      /**< of the last, or empty */
    char host_wait_reason[256]; /**< likewise */
    /** Frames that the host compared whole, since their buffer had not been free for its proof. */
    uint64_t compared_frames;
};

/** Set stats->struct_size first. */
int interop_mapper_get_stats(const struct interop_mapper *mapper,
                             struct interop_mapper_stats *stats, struct interop_error *error);

/**
 * Gives the handles by which a memory's own API knows an address. Set native->struct_size first.
 * Fails with -EOPNOTSUPP for a memory that has none.
 */
int interop_memory_get_native(const struct interop_memory *memory, uint64_t address,
                              struct interop_native *native, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
