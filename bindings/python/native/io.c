/* SPDX-License-Identifier: MIT */
/* Sources and sinks. Python waits in short slices, between which its signal handlers run. */
#include "handle.h"

static void close_source(void *source)
{
    interop_source_close(source);
}

static void interrupt_source(void *source)
{
    interop_source_interrupt(source, true);
}

static void close_sink(void *sink)
{
    interop_sink_close(sink);
}

static void interrupt_sink(void *sink)
{
    interop_sink_interrupt(sink, true);
}

static const struct handle_kind source_kind = {"source", close_source, interrupt_source, NULL};
static const struct handle_kind sink_kind = {"sink", close_sink, interrupt_sink, NULL};

/* What one call uses. Either may be NULL. */
struct ends {
    struct handle *source;
    struct handle *sink;
};

/* These two are converters for "O&", and give NULL for None. */
static int to_source(PyObject *object, void *handle)
{
    *(struct handle **)handle = object == Py_None ? NULL : handle_of(object, &source_kind);
    return !PyErr_Occurred();
}

static int to_sink(PyObject *object, void *handle)
{
    *(struct handle **)handle = object == Py_None ? NULL : handle_of(object, &sink_kind);
    return !PyErr_Occurred();
}

static void *object_of(const struct handle *handle)
{
    return handle ? handle->object : NULL;
}

/* Another thread may close either meanwhile, which ends the call with -EINTR. */
#define CALL(ends, statement)                                                                      \
    do {                                                                                           \
        handle_enter((ends).source);                                                               \
        handle_enter((ends).sink);                                                                 \
        WITHOUT_GIL(statement);                                                                    \
        handle_leave((ends).sink);                                                                 \
        handle_leave((ends).source);                                                               \
    } while (0)

static PyObject *io_open(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct interop_io_request request = {
        .struct_size = sizeof request, .cancelled = signal_has_raised, .notify = log_notice};
    struct interop_runtime *runtime = NULL;
    struct ends ends = {0};
    const char *name = NULL;
    PyObject *given = NULL;
    int is_sink = 0;
    int is_paused = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&pyOpO&II", to_runtime, &runtime, &is_sink, &name, &given,
                          &is_paused, to_source, &ends.source, &request.peer_timeout_ms,
                          &request.device_timeout_ms))
        return NULL;
    const char **settings = strings_of(given);
    if (!settings)
        return NULL;
    request.settings = settings;
    request.flags = INTEROP_IO_QUEUED | (is_paused ? INTEROP_IO_PAUSED : 0);
    request.source = object_of(ends.source);
    struct interop_source *source = NULL;
    struct interop_sink *sink = NULL;
    int status = 0;
    CALL(ends, status = is_sink ? interop_sink_open(runtime, name, &request, &sink, &error)
                                : interop_source_open(runtime, name, &request, &source, &error));
    free((void *)settings);
    return handle_or_raise(status, is_sink ? &sink_kind : &source_kind,
                           is_sink ? (void *)sink : source, PyTuple_GetItem(arguments, 0), &error);
}

static PyObject *source_read(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    struct interop_error error;
    struct ends ends = {0};
    const struct interop_frame *frame = NULL;
    int64_t timeout_ms = 0; /* negative: only look, and give None if nothing has come */
    int status = 0;
    (void)module;
    if (!TAKE(arguments, count, {to_source, &ends.source}, {to_sink, &ends.sink},
              {to_number, &timeout_ms}))
        return NULL;
    CALL(ends, status = interop_source_read_for(object_of(ends.source), object_of(ends.sink),
                                                timeout_ms < 0 ? 0 : (uint32_t)timeout_ms, &frame,
                                                &error));
    if (status == -ETIMEDOUT && timeout_ms < 0)
        return Py_NewRef(Py_None);
    return handle_or_raise(status, &frame_kind, (void *)frame, NULL, &error);
}

static PyObject *sink_acquire(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    struct interop_error error;
    struct ends ends = {0};
    struct interop_frame *frame = NULL;
    int64_t timeout_ms = 0;
    int status = 0;
    (void)module;
    if (!TAKE(arguments, count, {to_sink, &ends.sink}, {to_number, &timeout_ms}))
        return NULL;
    CALL(ends,
         status = interop_sink_acquire(object_of(ends.sink), (uint32_t)timeout_ms, &frame, &error));
    return handle_or_raise(status, &frame_kind, frame, NULL, &error);
}

static PyObject *sink_write(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    struct interop_error error;
    struct ends ends = {0};
    struct interop_frame *frame = NULL;
    int64_t timeout_ms = 0;
    int status = 0;
    (void)module;
    if (!TAKE(arguments, count, {to_sink, &ends.sink}, {to_frame, &frame},
              {to_number, &timeout_ms}))
        return NULL;
    CALL(ends,
         status = interop_sink_write(object_of(ends.sink), frame, (uint32_t)timeout_ms, &error));
    return none_or_raise(status, &error);
}

static PyObject *sink_set_video(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct ends ends = {0};
    struct interop_video video;
    unsigned timeout_ms = 0;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&O&I", to_sink, &ends.sink, to_video, &video, &timeout_ms))
        return NULL;
    CALL(ends, status = interop_sink_set_video(object_of(ends.sink), &video, timeout_ms, &error));
    return none_or_raise(status, &error);
}

static PyObject *sink_finish(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct interop_error cause = {.code = -EIO};
    struct ends ends = {0};
    const char *message = NULL;
    unsigned timeout_ms = 0;
    int status = 0;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&zI", to_sink, &ends.sink, &message, &timeout_ms))
        return NULL;
    snprintf(cause.message, sizeof cause.message, "%s", message ? message : "");
    CALL(ends, status = interop_sink_finish(object_of(ends.sink), message ? &cause : NULL,
                                            timeout_ms, &error));
    return none_or_raise(status, &error);
}

/* Takes a source and a sink, of which at least one is not None. */
static bool take_ends(PyObject *arguments, struct ends *ends)
{
    if (!PyArg_ParseTuple(arguments, "O&O&", to_source, &ends->source, to_sink, &ends->sink))
        return false;
    if (!ends->source && !ends->sink)
        PyErr_SetString(PyExc_TypeError, "expected a source or a sink");
    return ends->source || ends->sink;
}

static PyObject *io_fd(PyObject *module, PyObject *arguments)
{
    struct ends ends;
    int fd = -1;
    (void)module;
    if (!take_ends(arguments, &ends))
        return NULL;
    CALL(ends, fd = ends.source ? interop_source_fd(ends.source->object)
                                : interop_sink_fd(object_of(ends.sink)));
    return fd < 0 ? raise_message(fd, strerror(-fd)) : PyLong_FromLong(fd);
}

static PyObject *io_video(PyObject *module, PyObject *arguments)
{
    struct ends ends;
    struct interop_video video;
    (void)module;
    if (!take_ends(arguments, &ends))
        return NULL;
    CALL(ends, ends.source ? interop_source_video(ends.source->object, &video)
                           : interop_sink_video(object_of(ends.sink), &video));
    return from_video(&video);
}

static PyObject *io_describe(PyObject *module, PyObject *arguments)
{
    struct ends ends;
    (void)module;
    if (!take_ends(arguments, &ends))
        return NULL;
    struct interop_source *source = object_of(ends.source);
    return Py_BuildValue("sN",
                         interop_memory_id(source ? interop_source_memory(source)
                                                  : interop_sink_memory(object_of(ends.sink))),
                         PyBool_FromLong(source && interop_source_is_live(source)));
}

static PyObject *io_stats(PyObject *module, PyObject *arguments)
{
    struct interop_error error;
    struct ends ends;
    char *text = NULL;
    int status = 0;
    (void)module;
    if (!take_ends(arguments, &ends))
        return NULL;
    CALL(ends, status = interop_io_stats_to_json(object_of(ends.source), object_of(ends.sink),
                                                 &text, &error));
    return text_or_raise(status, text, &error);
}

PyMethodDef io_functions[] = {
    {"io_open", io_open, METH_VARARGS, NULL},
    FAST_FUNCTION(source_read),
    FAST_FUNCTION(sink_acquire),
    FAST_FUNCTION(sink_write),
    {"sink_set_video", sink_set_video, METH_VARARGS, NULL},
    {"sink_finish", sink_finish, METH_VARARGS, NULL},
    {"io_fd", io_fd, METH_VARARGS, NULL},
    {"io_video", io_video, METH_VARARGS, NULL},
    {"io_describe", io_describe, METH_VARARGS, NULL},
    {"io_stats", io_stats, METH_VARARGS, NULL},
    {0},
};
