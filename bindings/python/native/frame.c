/* SPDX-License-Identifier: MIT */
/* Frames, and pools of them. Every array over a frame holds the frame's handle. */
#include "handle.h"

/* The numbers of the default streams, in DLPack and in the driver. */
#define LEGACY_STREAM ((void *)1)
#define PER_THREAD_STREAM ((void *)2)

/* The work that is queued on a stream by now includes whatever its arrays were used for. */
static int record_streams(const struct handle *handle, struct interop_error *error)
{
    PyObject *stream = NULL;
    int status = 0;
    for (Py_ssize_t next = 0;
         status == 0 && handle->streams && PyDict_Next(handle->streams, &next, &stream, NULL);)
        status = interop_frame_record(handle->object, PyLong_AsVoidPtr(stream), error);
    return status;
}

static void end_views(struct handle *handle)
{
    struct interop_error error;
    if (record_streams(handle, &error) != 0)
        log_message(NULL, INTEROP_LOG_WARNING, error.message);
    interop_frame_unmap_private(handle->object, handle->private_view);
}

static void release_frame(void *frame)
{
    interop_frame_release(frame);
}

static void destroy_pool(void *pool)
{
    interop_pool_destroy(pool);
}

const struct handle_kind frame_kind = {"frame", release_frame, NULL, end_views};
static const struct handle_kind pool_kind = {.name = "pool", .destroy = destroy_pool};

static PyObject *number_or_none(uint64_t number, bool is_known)
{
    return is_known ? PyLong_FromUnsignedLongLong(number) : Py_NewRef(Py_None);
}

static PyObject *frame_describe(PyObject *module, PyObject *handle)
{
    const struct interop_frame *frame = NULL;
    char timecode[INTEROP_TIMECODE_TEXT_SIZE];
    (void)module;
    if (!to_frame(handle, (void *)&frame))
        return NULL;
    return Py_BuildValue(
        "NsNKNzsNI", from_video(&frame->video), interop_memory_id(frame->memory),
        number_or_none(frame->sequence, frame->sequence != INTEROP_NO_SEQUENCE),
        (unsigned long long)frame->timestamp_ns,
        number_or_none(frame->presentation_ns, frame->presentation_ns != INTEROP_NO_TIME),
        interop_timecode_text(&frame->timecode, timecode),
        interop_frame_evidence_name(frame->evidence),
        number_or_none(frame->crc, frame->flags & INTEROP_FRAME_HAS_CRC), frame->flags);
}

static PyObject *frame_video(PyObject *module, PyObject *handle)
{
    const struct interop_frame *frame = NULL;
    (void)module;
    return to_frame(handle, (void *)&frame) ? from_video(&frame->video) : NULL;
}

/* Gives its video, where its arrays lie, and whether a write there is a fault. */
static PyObject *frame_locate(PyObject *module, PyObject *object)
{
    struct handle *handle = handle_of(object, &frame_kind);
    (void)module;
    if (!handle)
        return NULL;
    const struct interop_frame *frame = handle->object;
    const bool is_read_only = interop_frame_is_read_only(frame);
    if (is_read_only && frame->host && !handle->private_view)
        (void)interop_frame_map_private(frame, &handle->private_view, NULL);
    const unsigned long long address =
        handle->private_view ? (uintptr_t)handle->private_view : frame->address;
    PyObject *const items[] = {from_video(&frame->video), PyLong_FromUnsignedLongLong(address),
                               PyBool_FromLong(is_read_only && !handle->private_view)};
    return tuple_of(Py_ARRAY_LENGTH(items), items);
}

static PyObject *frame_set_timing(PyObject *module, PyObject *arguments)
{
    struct interop_frame *frame = NULL;
    unsigned long long numbers[3];
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&KKK", to_frame, &frame, &numbers[0], &numbers[1],
                          &numbers[2]))
        return NULL;
    frame->sequence = numbers[0];
    frame->timestamp_ns = numbers[1];
    frame->presentation_ns = numbers[2];
    return Py_NewRef(Py_None);
}

static PyObject *frame_set_timecode(PyObject *module, PyObject *arguments)
{
    struct interop_frame *frame = NULL;
    struct interop_timecode code;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&bbbbI", to_frame, &frame, &code.hours, &code.minutes,
                          &code.seconds, &code.frames, &code.flags))
        return NULL;
    frame->timecode = code;
    return Py_NewRef(Py_None);
}

static PyObject *frame_side_item(PyObject *module, PyObject *arguments)
{
    struct interop_frame *frame = NULL;
    struct interop_side_item item;
    unsigned index = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&I", to_frame, &frame, &index))
        return NULL;
    if (interop_frame_get_side_data(frame, index, &item) != 0)
        return Py_NewRef(Py_None);
    return Py_BuildValue("Iyy#", item.type, item.name, item.data, (Py_ssize_t)item.size);
}

static PyObject *frame_add_side_item(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct interop_frame *frame = NULL;
    struct interop_side_item item;
    Py_ssize_t size = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&Izy#", to_frame, &frame, &item.type, &item.name, &item.data,
                          &size))
        return NULL;
    item.size = (uint32_t)Py_MIN(size, (Py_ssize_t)INT32_MAX);
    return none_or_raise(interop_frame_add_side_data(frame, &item, &error), &error);
}

static PyObject *frame_copy(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct interop_frame *to = NULL;
    struct interop_frame *from = NULL;
    int with_pixels = 0;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&O&p", to_frame, &to, to_frame, &from, &with_pixels))
        return NULL;
    if (with_pixels)
        WITHOUT_GIL(status = interop_frame_copy(to, from, &error));
    else
        status = interop_frame_copy_timing(to, from, &error);
    return none_or_raise(status, &error);
}

static PyObject *frame_wait(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    struct interop_error error;
    struct interop_frame *frame = NULL;
    int64_t timeout_ms = 0;
    int status = 0;
    (void)module;
    if (!TAKE(arguments, count, {to_frame, &frame}, {to_number, &timeout_ms}))
        return NULL;
    WITHOUT_GIL(status =
                    interop_frame_wait(frame, INTEROP_NO_STREAM, (uint32_t)timeout_ms, &error));
    return none_or_raise(status, &error);
}

/* Any thread may release the frame. The legacy stream waits for every thread's default one. */
static PyObject *note_stream(struct handle *handle, void *stream, PyObject *owner)
{
    PyObject *key = PyLong_FromVoidPtr(stream == PER_THREAD_STREAM ? LEGACY_STREAM : stream);
    if (key && !handle->streams)
        handle->streams = PyDict_New();
    const bool is_noted = key && handle->streams &&
                          ((owner == Py_None && PyDict_GetItem(handle->streams, key)) ||
                           PyDict_SetItem(handle->streams, key, owner) == 0);
    Py_XDECREF(key);
    return is_noted ? Py_NewRef(Py_None) : NULL;
}

/* Puts a stream after the frame's writer, and notes it with an object that keeps it alive. */
static PyObject *frame_use(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    struct interop_error error;
    struct interop_frame *frame = NULL;
    void *stream = NULL;
    PyObject *owner = NULL;
    int status = 0;
    (void)module;
    if (!TAKE(arguments, count, {to_frame, &frame}, {to_stream, &stream}, {to_any, &owner}))
        return NULL;
    WITHOUT_GIL(status = interop_frame_wait(frame, stream, 0, &error));
    return status ? raise_failure(&error)
                  : note_stream((struct handle *)arguments[0], stream, owner);
}

static PyObject *frame_record_streams(PyObject *module, PyObject *frame)
{
    struct interop_error error;
    const struct handle *handle = handle_of(frame, &frame_kind);
    (void)module;
    return handle ? none_or_raise(record_streams(handle, &error), &error) : NULL;
}

static PyObject *frame_check(PyObject *module, PyObject *handle)
{
    struct interop_error error;
    struct interop_frame *frame = NULL;
    int status = 0;
    (void)module;
    if (!to_frame(handle, (void *)&frame))
        return NULL;
    WITHOUT_GIL(status = interop_frame_check(frame, &error));
    return none_or_raise(status, &error);
}

static PyObject *frame_crc32(PyObject *module, PyObject *handle)
{
    struct interop_error error;
    struct interop_frame *frame = NULL;
    uint32_t crc = 0;
    int status = 0;
    (void)module;
    if (!to_frame(handle, (void *)&frame))
        return NULL;
    WITHOUT_GIL(status = interop_frame_crc32(frame, &crc, &error));
    return status ? raise_failure(&error) : PyLong_FromUnsignedLong(crc);
}

/* A pool of one frame. */
static PyObject *pool_create(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct interop_pool_request request = {.struct_size = sizeof request, .depth = 1};
    struct interop_runtime *runtime = NULL;
    struct interop_pool *pool = NULL;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&sO&", to_runtime, &runtime, &request.memory, to_video,
                          &request.video))
        return NULL;
    WITHOUT_GIL(status = interop_pool_create(runtime, &request, &pool, &error));
    return handle_or_raise(status, &pool_kind, pool, NULL, &error);
}

/* None while its frame is in use. */
static PyObject *pool_take(PyObject *module, PyObject *object)
{
    struct interop_error error;
    struct interop_frame *frame = NULL;
    const struct handle *pool = handle_of(object, &pool_kind);
    int status = 0;
    (void)module;
    if (!pool)
        return NULL;
    WITHOUT_GIL(status = interop_pool_acquire(pool->object, 0, &frame, &error));
    return status == -ETIMEDOUT ? Py_NewRef(Py_None)
                                : handle_or_raise(status, &frame_kind, frame, NULL, &error);
}

PyMethodDef frame_functions[] = {
    {"frame_describe", frame_describe, METH_O, NULL},
    {"frame_video", frame_video, METH_O, NULL},
    {"frame_locate", frame_locate, METH_O, NULL},
    {"frame_set_timing", frame_set_timing, METH_VARARGS, NULL},
    {"frame_set_timecode", frame_set_timecode, METH_VARARGS, NULL},
    {"frame_side_item", frame_side_item, METH_VARARGS, NULL},
    {"frame_add_side_item", frame_add_side_item, METH_VARARGS, NULL},
    {"frame_copy", frame_copy, METH_VARARGS, NULL},
    FAST_FUNCTION(frame_wait),
    FAST_FUNCTION(frame_use),
    {"frame_record_streams", frame_record_streams, METH_O, NULL},
    {"frame_check", frame_check, METH_O, NULL},
    {"frame_crc32", frame_crc32, METH_O, NULL},
    {"pool_create", pool_create, METH_VARARGS, NULL},
    {"pool_take", pool_take, METH_O, NULL},
    {0},
};
