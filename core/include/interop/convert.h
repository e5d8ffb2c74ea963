/* SPDX-License-Identifier: MIT */
/*
 * Between frames and the application's arrays: to and from RGB, and plain strided copies. Nothing
 * here scales, demosaics, or changes the transfer curve or the primaries. See docs/convert.md.
 *
 * `stream` is a native stream of the GPU that the array is in, or else of the frame's. When both
 * are in one GPU, the work is queued there after the frame's own and is recorded on the frame, so
 * the frame may be released or written to a sink at once. The array must last until the stream has
 * passed the work. In every other case, and with INTEROP_NO_STREAM, a call returns when it is done.
 *
 * A wrong shape, type or memory fails with -EINVAL before anything is written, and the message
 * gives the expected and the actual one. Every function is thread-safe.
 */
#ifndef INTEROP_CONVERT_H
#define INTEROP_CONVERT_H

#include <interop/frame.h>
#include <interop/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_ARRAY_MAX_RANK 3
#define INTEROP_ALL_PLANES UINT32_MAX

/** Elements in some memory, as NumPy or DLPack describe them. It does not overlap the frame. */
struct interop_array {
    uint32_t struct_size;
    struct interop_dtype dtype;
    struct interop_memory *memory;
    uint64_t address; /**< of element 0, 0, 0 */
    uint32_t rank;
    uint32_t reserved;
    int64_t shape[INTEROP_ARRAY_MAX_RANK];
    int64_t strides[INTEROP_ARRAY_MAX_RANK]; /**< in bytes, of either sign */
};

/** How RGB lies in an array. Its shape is (height, width, 3) in both: only the strides differ. */
enum interop_rgb_layout {
    INTEROP_RGB_PACKED = 0, /**< "hwc" */
    INTEROP_RGB_PLANAR = 1, /**< "chw" */
};

/**
 * Describes a compact array for the RGB of `video`, and gives its size in bytes. The caller then
 * sets `memory` and `address`. A negative last stride makes any such array BGR.
 */
int interop_array_init_rgb(struct interop_array *array, const struct interop_video *video,
                           struct interop_dtype dtype, enum interop_rgb_layout layout,
                           uint64_t *size, struct interop_error *error);

/**
 * Converts a YUV, RGB or gray frame to an array of (height, width, 3) in the frame's own memory.
 * Its type is uint8, uint16, float16 or float32; white is 255, 65535 or 1, and values are clipped.
 *
 * YUV needs a matrix and a range. `colorimetry` is NULL, or a name for
 * interop_video_set_colorimetry(), whose matrix replaces the frame's; so does its range, if the
 * frame states none. If either stays unknown, it fails with -ENODATA. A call that returns when it
 * is done also fails as interop_frame_check().
 */
int interop_frame_to_rgb(const struct interop_frame *frame, const struct interop_array *rgb,
                         const char *colorimetry, void *stream, struct interop_error *error);

/** The reverse, into an empty YUV or RGB frame, which then states `colorimetry`. */
int interop_frame_from_rgb(struct interop_frame *frame, const struct interop_array *rgb,
                           const char *colorimetry, void *stream, struct interop_error *error);

/**
 * Unpacks a raw, Bayer or gray frame to an array of (height, width) of uint16 in the frame's own
 * memory. The values stay as they are, so those of raw10 end at 1023.
 */
int interop_frame_unpack(const struct interop_frame *frame, const struct interop_array *samples,
                         void *stream, struct interop_error *error);

/**
 * Copies an array in any memory into one plane of an empty frame, or into INTEROP_ALL_PLANES one
 * after another. Its elements, of 1, 2, 4 or 8 bytes and with the last index varying fastest, are
 * the payload without row padding. An array of 2 or 3 dimensions has the rows of the first plane
 * that it fills.
 */
int interop_frame_write_array(struct interop_frame *frame, uint32_t plane,
                              const struct interop_array *array, void *stream,
                              struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
