/* SPDX-License-Identifier: MIT */
/*
 * The table by which a plugin's memory is mapped in another process. It needs a memory table, and
 * follows the rules of <interop/plugin.h>. Hooks may be called from several threads at once.
 */
#ifndef INTEROP_PLUGIN_SHARE_H
#define INTEROP_PLUGIN_SHARE_H

#include <interop/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_SHARE_HANDLE_SIZE 96

enum interop_segment_kind {
    INTEROP_SEGMENT_HANDLE = 0, /* named by bytes, and valid only while its owner keeps it */
    INTEROP_SEGMENT_FD = 1,     /* named by a descriptor, which keeps it alive */
};

/* A whole allocation, as another process names it. */
struct interop_segment {
    uint32_t kind; /* enum interop_segment_kind */
    uint32_t reserved;
    uint64_t id; /* never the same for two allocations of one process, unlike an address */
    uint64_t length;
    uint8_t handle[INTEROP_SHARE_HANDLE_SIZE];
};

/*
 * How the `handle` of an INTEROP_SEGMENT_FD starts, for an importer with another API (ABI 1.1). All
 * zeros is a descriptor that Vulkan takes as an opaque fd of device-local memory, such as CUDA's.
 */
struct interop_segment_origin {
    uint32_t api;            /* enum interop_api */
    uint32_t memory_type;    /* Vulkan's memoryTypeIndex */
    uint8_t driver_uuid[16]; /* Vulkan's driverUUID, which an importer must have too */
};

struct interop_share_ops {
    uint32_t struct_size;

    /*
     * All required, down to unmap(). locate() describes the allocation that holds a range, whoever
     * made it, and is called for every frame. One made with INTEROP_ALLOCATE_SHAREABLE must be an
     * INTEROP_SEGMENT_FD. -EOPNOTSUPP: it cannot be shared. -EFAULT: no allocation holds the range.
     */
    int32_t (*locate)(void *memory, uint64_t address, uint64_t length,
                      struct interop_segment *segment, uint64_t *offset,
                      struct interop_error *error);
    /* For the INTEROP_SEGMENT_FD that holds `address`. The caller owns `fd`. */
    int32_t (*export_fd)(void *memory, uint64_t address, int32_t *fd, struct interop_error *error);
    /*
     * Maps a segment, read-only where that can be enforced. `segment` and `fd` (-1 for a handle)
     * come from a peer: fail unless all of the length is really there. The caller keeps `fd`.
     */
    int32_t (*map)(void *memory, const struct interop_segment *segment, int32_t fd, void **mapping,
                   uint64_t *address, struct interop_error *error);
    void (*unmap)(void *memory, void *mapping);

    /* The memory's DLDeviceType and device id. Without this hook it is kDLExtDev, 0. */
    void (*dlpack_device)(void *memory, int32_t *type, int32_t *id);
};

#ifdef __cplusplus
}
#endif

#endif
