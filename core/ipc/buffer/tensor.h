/* SPDX-License-Identifier: MIT */
/* Checks on a tensor that came from a caller or a peer. */
#ifndef CORE_IPC_BUFFER_TENSOR_H
#define CORE_IPC_BUFFER_TENSOR_H

#include <interop/tensor.h>

/* As interop_tensor_size(). It also fills in the lanes and strides, and zeroes what is unused. */
int tensor_normalize(struct interop_tensor *tensor, uint64_t *size, struct interop_error *error);

struct interop_tensor tensor_of_bytes(uint64_t size);

#endif
