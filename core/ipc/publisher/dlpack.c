/* SPDX-License-Identifier: MIT */
#include "base/error.h"
#include "base/macros.h"
#include "ipc/publisher/allocate.h"
#include "ipc/publisher/wrap.h"

#include <dlpack/dlpack.h>
#include <interop/dlpack.h>
#include <stdlib.h>
#include <string.h>

struct lent_tensor {
    DLManagedTensor managed;
    struct interop_tensor layout; /* a copy, since DLPack's pointers to it are not const */
    struct interop_access *access;
};

static DLDevice device_of(const struct shared_memory *shared)
{
    int32_t type = memory_is_host(&shared->memory) ? kDLCPU : kDLExtDev;
    int32_t id = 0;
    if (shared->ops.dlpack_device)
        shared->ops.dlpack_device(shared->memory.handle, &type, &id);
    return (DLDevice){(DLDeviceType)type, id};
}

static void end_access(DLManagedTensor *managed)
{
    struct lent_tensor *lent = managed->manager_ctx;
    (void)interop_access_end(lent->access, NULL);
    free(lent);
}

int interop_access_to_dlpack(struct interop_access *access, struct DLManagedTensor **tensor,
                             struct interop_error *error)
{
    if (!access || !tensor)
        return error_set(error, -EINVAL, "the handle or the place for the tensor is NULL");
    struct lent_tensor *lent = malloc(sizeof *lent);
    if (!lent)
        return error_no_memory(error);
    const struct interop_dtype dtype = access->buffer->tensor.dtype;
    lent->access = access;
    lent->layout = access->buffer->tensor;
    lent->managed = (DLManagedTensor){
        .dl_tensor = {.data = interop_access_pointer(access),
                      .device = device_of(access->shared),
                      .ndim = lent->layout.rank,
                      .dtype = {dtype.code, dtype.bits, dtype.lanes},
                      .shape = lent->layout.shape,
                      .strides = lent->layout.strides},
        .manager_ctx = lent,
        .deleter = end_access,
    };
    *tensor = &lent->managed;
    return 0;
}

static void delete_tensor(void *context)
{
    DLManagedTensor *managed = context;
    if (managed->deleter)
        managed->deleter(managed);
}

static int take_layout(const DLTensor *source, struct interop_tensor *tensor,
                       struct interop_error *error)
{
    if (source->ndim < 0 || source->ndim > INTEROP_MAX_RANK || (source->ndim && !source->shape))
        return error_set(error, -EINVAL, "a DLPack tensor needs a shape of 0 to %d dimensions",
                         INTEROP_MAX_RANK);
    tensor->dtype =
        (struct interop_dtype){source->dtype.code, source->dtype.bits, source->dtype.lanes};
    tensor->rank = (uint16_t)source->ndim;
    tensor->has_strides = source->strides != NULL;
    for (int i = 0; i < source->ndim; i++) {
        tensor->shape[i] = source->shape[i];
        tensor->strides[i] = source->strides ? source->strides[i] : 0;
    }
    return 0;
}

enum whereabouts {
    IN_OWN_MEMORY,
    ON_HOST,
    ON_HOST_AFTER_STREAM, /* the CPU reaches it, and a GPU may still be writing it */
    OUT_OF_REACH,
};

static enum whereabouts locate(DLDevice device, DLDevice own)
{
    switch (device.device_type) {
    case kDLCPU:
        return ON_HOST;
    case kDLCUDAHost:
        return ON_HOST_AFTER_STREAM;
    case kDLCUDAManaged:
        return own.device_type == kDLCUDA ? IN_OWN_MEMORY : ON_HOST_AFTER_STREAM;
    default:
        return device.device_type == own.device_type && device.device_id == own.device_id
                   ? IN_OWN_MEMORY
                   : OUT_OF_REACH;
    }
}

int interop_publisher_wrap_dlpack(struct interop_publisher *publisher,
                                  struct DLManagedTensor *tensor, void *stream, uint32_t timeout_ms,
                                  struct interop_buffer **buffer, struct interop_error *error)
{
    int status = allocate_check_arguments(publisher, buffer, error);
    if (status != 0)
        return status;
    if (!tensor)
        return error_set(error, -EINVAL, "the tensor is NULL");
    const DLTensor *source = &tensor->dl_tensor;
    const DLDevice own = device_of(&publisher->home.shared);
    const enum whereabouts where = locate(source->device, own);
    if (where == OUT_OF_REACH)
        return error_set(error, -EXDEV,
                         "the tensor is on DLPack device %d:%d, and the publisher's %s is %d:%d",
                         (int)source->device.device_type, source->device.device_id,
                         publisher_memory(publisher)->id, (int)own.device_type, own.device_id);
    struct interop_wrap wrap = {
        .struct_size = sizeof wrap,
        .pointer = address_pointer(pointer_address(source->data) + source->byte_offset),
        .memory = where == IN_OWN_MEMORY ? NULL : HOST_MEMORY_ID,
        .stream = stream,
        .timeout_ms = timeout_ms,
        .release = delete_tensor,
        .context = tensor,
    };
    status = take_layout(source, &wrap.tensor, error);
    if (status != 0)
        return status;
    status = where == ON_HOST_AFTER_STREAM
                 ? wrap_host_after_stream(publisher, &wrap, buffer, error)
                 : interop_publisher_wrap(publisher, &wrap, buffer, error);
    if (status == 0)
        (*buffer)->numbered = false;
    return status;
}
