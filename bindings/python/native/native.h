/* SPDX-License-Identifier: MIT */
/*
 * interop_media._native: the library's functions, one for one, for the package around it. What is
 * here is what Python cannot do safely: lifetimes, the GIL, buffers and DLPack's capsules.
 */
#ifndef BINDINGS_PYTHON_NATIVE_H
#define BINDINGS_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <errno.h>
#include <interop/convert.h>
#include <interop/io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every call that can take a lock or wait is made so. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        statement;                                                                                 \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)

/* Each file's part of the module. */
extern PyMethodDef array_functions[], dlpack_functions[], frame_functions[], io_functions[],
    log_functions[], runtime_functions[], video_functions[];
extern PyType_Spec exporter_spec;

/* ---- values.c ---- */

/* Raises the package's exception for this failure, unless one is already set. Returns NULL. */
PyObject *raise_failure(const struct interop_error *error);
PyObject *raise_message(int code, const char *message);
/* None, or the exception. */
PyObject *none_or_raise(int status, const struct interop_error *error);
/* The same for a text, which it frees. */
PyObject *text_or_raise(int status, char *text, const struct interop_error *error);

/* Points into a tuple of bytes, and ends with NULL. Release it with free(). */
const char **strings_of(PyObject *tuple);

/*
 * For what runs between a write and a reader's tensor. It does the work of PyArg_ParseTuple() with
 * "O&" alone, in a fraction of the time. The list ends with {0}.
 */
struct argument {
    int (*convert)(PyObject *object, void *place);
    void *place;
};
bool take_arguments(PyObject *const *objects, Py_ssize_t count, const struct argument *arguments);
#define TAKE(objects, count, ...)                                                                  \
    take_arguments(objects, count, (const struct argument[]){__VA_ARGS__, {0}})
#define FAST_FUNCTION(name)                                                                        \
    {                                                                                              \
#name, (PyCFunction)(void (*)(void))(name), METH_FASTCALL, NULL                            \
    }

/* Converters too: to a borrowed PyObject *, and to an int64_t. */
int to_any(PyObject *object, void *borrowed);
int to_number(PyObject *object, void *number);
/* Takes the references, of which any may be NULL after a failure. */
PyObject *tuple_of(Py_ssize_t count, PyObject *const *items);

/* These are converters for "O&". A stream is an integer, or None for INTEROP_NO_STREAM. */
int to_stream(PyObject *object, void *stream);
int to_video(PyObject *object, void *video);
PyObject *from_video(const struct interop_video *video);

/* For a request's `cancelled`: runs Python's signal handlers, and says whether one has raised. */
bool signal_has_raised(void *unused);

/* ---- log.c ---- */

int log_init(void);
void log_message(void *unused, enum interop_log_level level, const char *message);
void log_notice(void *unused, const struct interop_notice *notice);

#endif
