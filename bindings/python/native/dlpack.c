/* SPDX-License-Identifier: MIT */
/* DLPack's capsules, both the versioned and the older. */
#include "elements.h"

#include <dlpack/dlpack.h>

#define OLDER_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"
#define MAJOR_VERSION 1

/* DLManagedTensorVersioned, which DLPack's header lacks before 1.0. */
struct versioned {
    uint32_t major;
    uint32_t minor;
    void *manager_ctx;
    void (*deleter)(struct versioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};

struct exported {
    struct versioned versioned;
    DLManagedTensor older;
    struct interop_array array; /* with strides in elements */
    PyObject *frame;
};

/* A consumer may call this on any thread, and after Python has ended. */
static void destroy(struct exported *exported)
{
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(exported->frame);
        PyGILState_Release(state);
    }
    free(exported);
}

static void delete_versioned(struct versioned *tensor)
{
    destroy(tensor->manager_ctx);
}

static void delete_older(DLManagedTensor *tensor)
{
    destroy(tensor->manager_ctx);
}

/* A consumer that takes the tensor renames the capsule. */
static void destroy_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_NAME));
    else if (PyCapsule_IsValid(capsule, OLDER_NAME))
        delete_older(PyCapsule_GetPointer(capsule, OLDER_NAME));
}

static PyObject *dlpack_export(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    struct interop_array array;
    PyObject *frame = NULL;
    int64_t device[2];
    int64_t is_versioned = 0;
    int64_t flags = 0;
    (void)module;
    if (!TAKE(arguments, count, {to_any, &frame}, {to_array, &array}, {to_pair, device},
              {to_number, &is_versioned}, {to_number, &flags}))
        return NULL;
    struct exported *made = malloc(sizeof *made);
    if (!made)
        return PyErr_NoMemory();
    for (uint32_t i = 0; i < array.rank; i++)
        array.strides[i] /= array.dtype.bits / 8;
    made->array = array;
    made->frame = Py_NewRef(frame);
    const DLTensor tensor = {
        .data = (void *)(uintptr_t)array.address,
        .device = {(DLDeviceType)device[0], (int)device[1]},
        .ndim = (int)array.rank,
        .dtype = {array.dtype.code, array.dtype.bits, 1},
        .shape = made->array.shape,
        .strides = made->array.strides,
    };
    made->versioned =
        (struct versioned){MAJOR_VERSION, 0, made, delete_versioned, (uint64_t)flags, tensor};
    made->older = (DLManagedTensor){tensor, made, delete_older};
    PyObject *capsule = is_versioned
                            ? PyCapsule_New(&made->versioned, VERSIONED_NAME, destroy_capsule)
                            : PyCapsule_New(&made->older, OLDER_NAME, destroy_capsule);
    if (!capsule)
        destroy(made);
    return capsule;
}

/* Only looks. The tensor stays the capsule's, so it is valid for as long as that is held. */
static PyObject *dlpack_describe(PyObject *module, PyObject *capsule)
{
    const DLTensor *tensor = NULL;
    uint64_t flags = 0;
    (void)module;
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        const struct versioned *versioned = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        tensor = versioned->major == MAJOR_VERSION ? &versioned->dl_tensor : NULL;
        flags = tensor ? versioned->flags : 0;
    } else if (PyCapsule_IsValid(capsule, OLDER_NAME)) {
        tensor = &((DLManagedTensor *)PyCapsule_GetPointer(capsule, OLDER_NAME))->dl_tensor;
    }
    if (!tensor || tensor->ndim < 0 || tensor->dtype.lanes != 1) {
        PyErr_SetString(PyExc_BufferError,
                        "it gave no DLPack tensor of scalars, of version 0 or 1");
        return NULL;
    }
    return Py_BuildValue(
        "K(ii)NNK", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset,
        tensor->dtype.code, tensor->dtype.bits, from_numbers(tensor->shape, tensor->ndim, 1),
        tensor->strides ? from_numbers(tensor->strides, tensor->ndim, tensor->dtype.bits / 8)
                        : Py_NewRef(Py_None),
        (unsigned long long)flags);
}

PyMethodDef dlpack_functions[] = {
    FAST_FUNCTION(dlpack_export),
    {"dlpack_describe", dlpack_describe, METH_O, NULL},
    {0},
};
