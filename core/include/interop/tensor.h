/* SPDX-License-Identifier: MIT */
/* What the bytes of a shared buffer mean. Every function is pure. */
#ifndef INTEROP_TENSOR_H
#define INTEROP_TENSOR_H

#include <interop/error.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_MAX_RANK 8
#define INTEROP_MAX_TENSOR_SIZE (UINT64_C(1) << 40)

/* The values are DLPack's. Its other codes pass through unchanged. */
enum interop_dtype_code {
    INTEROP_DTYPE_INT = 0,
    INTEROP_DTYPE_UINT = 1,
    INTEROP_DTYPE_FLOAT = 2,
    INTEROP_DTYPE_BFLOAT = 4,
    INTEROP_DTYPE_COMPLEX = 5,
    INTEROP_DTYPE_BOOL = 6,
};

struct interop_dtype {
    uint8_t code;   /* enum interop_dtype_code */
    uint8_t bits;   /* of one lane. An element is a whole number of bytes. */
    uint16_t lanes; /* 0 is 1 */
};

struct interop_tensor {
    struct interop_dtype dtype;
    uint16_t rank;
    uint16_t has_strides; /* 0: compact, with the last dimension varying fastest */
    uint64_t sequence;
    uint64_t timestamp_ns; /* 0: CLOCK_MONOTONIC when it is first published or exported */
    int64_t shape[INTEROP_MAX_RANK];
    int64_t strides[INTEROP_MAX_RANK]; /* in elements, not negative */
};

/* The bytes from the first element to the end of the last. Fails with -EINVAL or -EFBIG. */
int interop_tensor_size(const struct interop_tensor *tensor, uint64_t *size,
                        struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
