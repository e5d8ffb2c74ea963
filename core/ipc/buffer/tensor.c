/* SPDX-License-Identifier: MIT */
#include "ipc/buffer/tensor.h"

#include "base/error.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>

static int check_element(const struct interop_tensor *tensor, struct interop_error *error)
{
    const unsigned bits = (unsigned)tensor->dtype.bits * tensor->dtype.lanes;
    if (bits == 0 || bits % CHAR_BIT)
        return error_set(error, -EINVAL,
                         "a tensor's element has %u bits: it must be a whole number of bytes",
                         bits);
    if (tensor->rank > INTEROP_MAX_RANK)
        return error_set(error, -EINVAL, "a tensor has %u dimensions, over the limit of %d",
                         tensor->rank, INTEROP_MAX_RANK);
    return 0;
}

static int too_big(struct interop_error *error)
{
    return error_set(error, -EFBIG, "a tensor spans more than the limit of %" PRIu64 " bytes",
                     INTEROP_MAX_TENSOR_SIZE);
}

static int fill_in_strides(struct interop_tensor *tensor, struct interop_error *error)
{
    int64_t compact = 1;
    for (int i = INTEROP_MAX_RANK - 1; i >= 0; i--) {
        if (i >= tensor->rank) {
            tensor->shape[i] = tensor->strides[i] = 0;
            continue;
        }
        if (!tensor->has_strides)
            tensor->strides[i] = compact;
        if (tensor->shape[i] < 0 || tensor->strides[i] < 0)
            return error_set(error, -EINVAL,
                             "dimension %d of a tensor has a negative length or stride", i);
        if (__builtin_mul_overflow(compact, tensor->shape[i], &compact))
            return too_big(error);
    }
    tensor->has_strides = 1;
    return 0;
}

static int measure(const struct interop_tensor *tensor, uint64_t *size, struct interop_error *error)
{
    uint64_t elements = 1;
    bool overflow = false;
    for (unsigned i = 0; i < tensor->rank; i++) {
        uint64_t reach = 0;
        if (tensor->shape[i] == 0) {
            *size = 0;
            return 0;
        }
        overflow |= __builtin_mul_overflow(tensor->shape[i] - 1, tensor->strides[i], &reach);
        overflow |= __builtin_add_overflow(elements, reach, &elements);
    }
    const unsigned element_size = (unsigned)tensor->dtype.bits * tensor->dtype.lanes / CHAR_BIT;
    overflow |= __builtin_mul_overflow(elements, element_size, size);
    return overflow || *size > INTEROP_MAX_TENSOR_SIZE ? too_big(error) : 0;
}

int tensor_normalize(struct interop_tensor *tensor, uint64_t *size, struct interop_error *error)
{
    if (tensor->dtype.lanes == 0)
        tensor->dtype.lanes = 1;
    int status = check_element(tensor, error);
    if (status == 0)
        status = fill_in_strides(tensor, error);
    return status ? status : measure(tensor, size, error);
}

int interop_tensor_size(const struct interop_tensor *tensor, uint64_t *size,
                        struct interop_error *error)
{
    if (!tensor || !size)
        return error_set(error, -EINVAL, "the tensor or the place for its size is NULL");
    struct interop_tensor copy = *tensor;
    return tensor_normalize(&copy, size, error);
}

struct interop_tensor tensor_of_bytes(uint64_t size)
{
    return (struct interop_tensor){
        .dtype = {INTEROP_DTYPE_UINT, CHAR_BIT, 1},
        .rank = 1,
        .has_strides = 1,
        .shape = {(int64_t)size},
        .strides = {1},
    };
}
