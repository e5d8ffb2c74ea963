/* SPDX-License-Identifier: MIT */
/* Conversions between frames and arrays, and the buffer protocol. */
#include "elements.h"
#include "handle.h"

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "shapes are shared with Py_buffer");

/* A tuple of up to `most`. Returns how many, or -1. */
static Py_ssize_t take_numbers(PyObject *tuple, int64_t *numbers, Py_ssize_t most)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > most) {
        PyErr_SetString(PyExc_ValueError, "the array has too many dimensions");
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        if (!to_number(PyTuple_GetItem(tuple, i), &numbers[i]))
            return -1;
    return count;
}

int to_pair(PyObject *object, void *pair)
{
    const Py_ssize_t count = take_numbers(object, pair, 2);
    if (count >= 0 && count != 2)
        PyErr_SetString(PyExc_TypeError, "expected two numbers");
    return count == 2;
}

int to_array(PyObject *object, void *array)
{
    struct interop_array *made = array;
    int64_t dtype[2];
    *made = (struct interop_array){.struct_size = sizeof *made};
    PyObject *strides = PyTuple_GetItem(object, 3);
    if (!strides || !to_pair(PyTuple_GetItem(object, 1), dtype))
        return 0;
    const Py_ssize_t rank =
        take_numbers(PyTuple_GetItem(object, 2), made->shape, INTEROP_ARRAY_MAX_RANK);
    const Py_ssize_t stride_count = rank < 0 ? -1 : take_numbers(strides, made->strides, rank);
    if (stride_count < 0)
        return 0;
    if (stride_count != rank) {
        PyErr_SetString(PyExc_ValueError, "the array needs a stride for each dimension");
        return 0;
    }
    made->address = PyLong_AsUnsignedLongLong(PyTuple_GetItem(object, 0));
    made->dtype = (struct interop_dtype){(uint8_t)dtype[0], (uint8_t)dtype[1], 1};
    made->rank = (uint32_t)rank;
    return !PyErr_Occurred();
}

PyObject *from_numbers(const int64_t *numbers, int count, int64_t unit)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i] * unit);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* The arguments that every conversion starts with. */
struct conversion {
    struct interop_frame *frame;
    struct interop_memory *memory;
    struct interop_array array;
    void *stream;
};

#define CONVERSION "O&O&O&O&"
#define CONVERSION_PLACES(c)                                                                       \
    to_frame, &(c).frame, to_memory, &(c).memory, to_array, &(c).array, to_stream, &(c).stream

static PyObject *convert_rgb(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct conversion c;
    const char *colorimetry = NULL;
    int into_frame = 0;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, CONVERSION "zp", CONVERSION_PLACES(c), &colorimetry,
                          &into_frame))
        return NULL;
    c.array.memory = c.memory;
    if (into_frame)
        WITHOUT_GIL(status =
                        interop_frame_from_rgb(c.frame, &c.array, colorimetry, c.stream, &error));
    else
        WITHOUT_GIL(status =
                        interop_frame_to_rgb(c.frame, &c.array, colorimetry, c.stream, &error));
    return none_or_raise(status, &error);
}

static PyObject *unpack(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct conversion c;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, CONVERSION, CONVERSION_PLACES(c)))
        return NULL;
    c.array.memory = c.memory;
    WITHOUT_GIL(status = interop_frame_unpack(c.frame, &c.array, c.stream, &error));
    return none_or_raise(status, &error);
}

static PyObject *write_array(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct conversion c;
    unsigned plane = 0;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, CONVERSION "I", CONVERSION_PLACES(c), &plane))
        return NULL;
    c.array.memory = c.memory;
    WITHOUT_GIL(status = interop_frame_write_array(c.frame, plane, &c.array, c.stream, &error));
    return none_or_raise(status, &error);
}

/* The address of a memoryview's first element, which Python has no way to ask for. */
static PyObject *buffer_address(PyObject *module, PyObject *object)
{
    Py_buffer view;
    (void)module;
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) != 0)
        return NULL;
    PyObject *address = PyLong_FromVoidPtr(view.buf);
    PyBuffer_Release(&view);
    return address;
}

PyMethodDef array_functions[] = {
    {"convert_rgb", convert_rgb, METH_VARARGS, NULL},
    {"unpack", unpack, METH_VARARGS, NULL},
    {"write_array", write_array, METH_VARARGS, NULL},
    {"buffer_address", buffer_address, METH_O, NULL},
    {0},
};

/* ---- Exporter: a base class with a buffer, since Python 3.11 lets no class define one ---- */

struct exported {
    PyObject *description; /* from _buffer(): the Array, its elements, format and read-only flag */
    struct interop_array array;
};

static bool has_flags(int flags, int wanted)
{
    return (flags & wanted) == wanted;
}

static const char *refusal(const Py_buffer *view, int flags)
{
    if (has_flags(flags, PyBUF_WRITABLE) && view->readonly)
        return "the frame is read-only";
    const bool needs_rows = !has_flags(flags, PyBUF_STRIDES) ||
                            has_flags(flags, PyBUF_C_CONTIGUOUS) ||
                            has_flags(flags, PyBUF_ANY_CONTIGUOUS);
    if ((needs_rows && !PyBuffer_IsContiguous(view, 'C')) ||
        (has_flags(flags, PyBUF_F_CONTIGUOUS) && !PyBuffer_IsContiguous(view, 'F')))
        return "the array is not contiguous: its rows may be padded";
    return NULL;
}

static int describe_buffer(struct exported *exported, Py_buffer *view, int flags)
{
    struct interop_array *array = &exported->array;
    PyObject *owner = NULL;
    *view = (Py_buffer){.internal = exported};
    if (!PyArg_ParseTuple(exported->description, "OO&sp", &owner, to_array, array, &view->format,
                          &view->readonly))
        return -1;
    view->buf = (void *)(uintptr_t)array->address;
    view->len = view->itemsize = array->dtype.bits / 8;
    view->ndim = (int)array->rank;
    view->shape = array->shape;
    view->strides = array->strides;
    for (uint32_t i = 0; i < array->rank; i++)
        view->len *= array->shape[i];
    const char *problem = refusal(view, flags);
    if (problem) {
        PyErr_SetString(PyExc_BufferError, problem);
        return -1;
    }
    if (!has_flags(flags, PyBUF_FORMAT))
        view->format = NULL;
    if (!has_flags(flags, PyBUF_STRIDES))
        view->strides = NULL;
    if (!has_flags(flags, PyBUF_ND)) {
        view->shape = NULL;
        view->ndim = 1;
    }
    view->obj = Py_NewRef(owner);
    return 0;
}

static void release_buffer(PyObject *self, Py_buffer *view)
{
    struct exported *exported = view->internal;
    (void)self;
    Py_XDECREF(exported->description);
    free(exported);
}

static int export_buffer(PyObject *self, Py_buffer *view, int flags)
{
    struct exported *exported = malloc(sizeof *exported);
    *view = (Py_buffer){.internal = exported};
    if (!exported) {
        PyErr_NoMemory();
        return -1;
    }
    exported->description =
        PyObject_CallMethod(self, "_buffer", "i", has_flags(flags, PyBUF_INDIRECT));
    if (!exported->description || describe_buffer(exported, view, flags) != 0) {
        release_buffer(self, view);
        return -1;
    }
    return 0;
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    /* torch.frombuffer() asks again while our refusal of a writable buffer is still raised. */
    PyErr_Clear();
    return export_buffer(self, view, flags);
}

static PyType_Slot exporter_slots[] = {
    {Py_bf_getbuffer, get_buffer}, {Py_bf_releasebuffer, release_buffer}, {0}};

PyType_Spec exporter_spec = {"interop_media._native.Exporter", sizeof(PyObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, exporter_slots};
