/* SPDX-License-Identifier: MIT */
/* Errors and plain values, between C and Python. */
#include "native.h"

PyObject *raise_failure(const struct interop_error *error)
{
    if (PyErr_Occurred())
        return NULL;
    PyObject *errors = PyImport_ImportModule("interop_media._errors");
    PyObject *exception = errors
                              ? PyObject_CallMethod(errors, "from_code", "isL", -error->code,
                                                    error->message, (long long)error->native_code)
                              : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(errors);
    return NULL;
}

PyObject *raise_message(int code, const char *message)
{
    struct interop_error error = {.code = code};
    snprintf(error.message, sizeof error.message, "%s", message);
    return raise_failure(&error);
}

/* Not Py_RETURN_NONE, which takes no reference when it is built with the headers of Python 3.12. */
PyObject *none_or_raise(int status, const struct interop_error *error)
{
    return status ? raise_failure(error) : Py_NewRef(Py_None);
}

PyObject *text_or_raise(int status, char *text, const struct interop_error *error)
{
    PyObject *result =
        status || PyErr_Occurred() ? raise_failure(error) : PyUnicode_FromString(text);
    free(text);
    return result;
}

const char **strings_of(PyObject *tuple)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return NULL;
    const char **strings = (const char **)calloc((size_t)count + 1, sizeof *strings);
    if (!strings)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; strings && i < count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &strings[i])) {
            free((void *)strings);
            strings = NULL;
        }
    }
    return strings;
}

bool take_arguments(PyObject *const *objects, Py_ssize_t count, const struct argument *arguments)
{
    Py_ssize_t taken = 0;
    for (; taken < count && arguments[taken].convert; taken++)
        if (!arguments[taken].convert(objects[taken], arguments[taken].place))
            return false;
    if (taken == count && !arguments[taken].convert)
        return true;
    PyErr_SetString(PyExc_TypeError, "the number of arguments is wrong");
    return false;
}

int to_any(PyObject *object, void *borrowed)
{
    *(PyObject **)borrowed = object;
    return 1;
}

int to_number(PyObject *object, void *number)
{
    *(int64_t *)number = PyLong_AsLongLong(object);
    return *(int64_t *)number != -1 || !PyErr_Occurred();
}

PyObject *tuple_of(Py_ssize_t count, PyObject *const *items)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!items[i] || !tuple) {
            Py_XDECREF(items[i]);
            Py_CLEAR(tuple);
        } else {
            PyTuple_SetItem(tuple, i, items[i]);
        }
    }
    return tuple;
}

int to_stream(PyObject *object, void *stream)
{
    *(void **)stream = object == Py_None ? INTEROP_NO_STREAM : PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

int to_video(PyObject *object, void *video)
{
    if (PyBytes_Size(object) != sizeof(struct interop_video)) {
        PyErr_SetString(PyExc_TypeError, "that is no video");
        return 0;
    }
    memcpy(video, PyBytes_AsString(object), sizeof(struct interop_video));
    return 1;
}

PyObject *from_video(const struct interop_video *video)
{
    return PyBytes_FromStringAndSize((const char *)video, sizeof *video);
}

bool signal_has_raised(void *unused)
{
    (void)unused;
    if (!Py_IsInitialized())
        return true;
    const PyGILState_STATE state = PyGILState_Ensure();
    const bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() != 0;
    PyGILState_Release(state);
    return has_raised;
}
