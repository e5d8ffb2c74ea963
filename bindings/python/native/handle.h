/* SPDX-License-Identifier: MIT */
/*
 * A Python object that owns one object of the library. It refuses use after close and in the child
 * of a fork, where it also frees nothing. The GIL guards its members.
 */
#ifndef BINDINGS_PYTHON_HANDLE_H
#define BINDINGS_PYTHON_HANDLE_H

#include "native.h"

struct handle;

struct handle_kind {
    const char *name;
    void (*destroy)(void *object);               /* called without the GIL */
    void (*interrupt)(void *object);             /* optional: ends the calls in other threads */
    void (*before_destroy)(struct handle *self); /* optional */
};

struct handle {
    PyObject base;
    const struct handle_kind *kind;
    void *object;
    PyObject *parent;    /* what must outlive it, or NULL */
    unsigned generation; /* the forks before it was made */
    unsigned calls;      /* under way in other threads. The last one destroys a closed object. */
    bool is_closed;

    /* A frame's. */
    PyObject *streams; /* a dict of those that may use it, each with what keeps it alive; or NULL */
    void *private_view;
};

extern const struct handle_kind runtime_kind, memory_kind, frame_kind;

/* Adds the type to the module. */
int handle_init(PyObject *module);

/* Owns `object` even if it fails. */
PyObject *handle_new(const struct handle_kind *kind, void *object, PyObject *parent);
/* The same for the result of a call. It also fails if a signal handler has raised meanwhile. */
PyObject *handle_or_raise(int status, const struct handle_kind *kind, void *object,
                          PyObject *parent, const struct interop_error *error);

/* NULL, with an exception, unless it is an open handle of this kind and of this process. */
struct handle *handle_of(PyObject *object, const struct handle_kind *kind);

/* These are converters for "O&", to the library's objects. Such handles are never closed. */
int to_runtime(PyObject *object, void *runtime);
int to_memory(PyObject *object, void *memory);
int to_frame(PyObject *object, void *frame);

/* Around a call without the GIL, on a handle that another thread may close. NULL is harmless. */
void handle_enter(struct handle *handle);
void handle_leave(struct handle *handle);

#endif
