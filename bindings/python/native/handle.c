/* SPDX-License-Identifier: MIT */
#include "handle.h"

#include <pthread.h>

static PyTypeObject *handle_type;
static unsigned generation;

static void count_fork(void)
{
    generation++;
}

static void destroy_object(struct handle *self)
{
    void *object = self->object;
    /* The library's threads, locks and connections did not come along through a fork. */
    if (!object || self->generation != generation)
        return;
    if (self->kind->before_destroy)
        self->kind->before_destroy(self);
    self->object = NULL;
    WITHOUT_GIL(self->kind->destroy(object));
}

static void deallocate(PyObject *object)
{
    struct handle *self = (struct handle *)object;
    destroy_object(self);
    Py_XDECREF(self->streams);
    Py_XDECREF(self->parent);
    PyObject_Free(self);
    Py_DECREF((PyObject *)handle_type);
}

static PyObject *close_handle(PyObject *object, PyObject *unused)
{
    struct handle *self = (struct handle *)object;
    (void)unused;
    if (self->kind->interrupt && !self->is_closed && self->generation == generation) {
        self->is_closed = true;
        if (self->calls)
            self->kind->interrupt(self->object);
        else
            destroy_object(self);
    }
    return Py_NewRef(Py_None);
}

static PyObject *is_open(PyObject *object, PyObject *unused)
{
    const struct handle *self = (struct handle *)object;
    (void)unused;
    return PyBool_FromLong(!self->is_closed && self->generation == generation);
}

int handle_init(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"close", close_handle, METH_NOARGS, NULL}, {"is_open", is_open, METH_NOARGS, NULL}, {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, deallocate}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"interop_media._native.Handle", sizeof(struct handle), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    pthread_atfork(NULL, NULL, count_fork);
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return handle_type ? PyModule_AddType(module, handle_type) : -1;
}

PyObject *handle_new(const struct handle_kind *kind, void *object, PyObject *parent)
{
    struct handle *self = (struct handle *)PyType_GenericAlloc(handle_type, 0);
    if (!self) {
        WITHOUT_GIL(kind->destroy(object));
        return NULL;
    }
    self->kind = kind;
    self->object = object;
    self->parent = Py_XNewRef(parent);
    self->generation = generation;
    return &self->base;
}

PyObject *handle_or_raise(int status, const struct handle_kind *kind, void *object,
                          PyObject *parent, const struct interop_error *error)
{
    if (status != 0)
        return raise_failure(error);
    if (!PyErr_Occurred())
        return handle_new(kind, object, parent);
    WITHOUT_GIL(kind->destroy(object));
    return NULL;
}

struct handle *handle_of(PyObject *object, const struct handle_kind *kind)
{
    struct handle *self = (struct handle *)object;
    char text[128];
    if (Py_TYPE(object) != handle_type || self->kind != kind) {
        PyErr_Format(PyExc_TypeError, "expected a %s", kind->name);
        return NULL;
    }
    if (!self->is_closed && self->generation == generation)
        return self;
    snprintf(text, sizeof text, "the %s %s", kind->name,
             self->is_closed ? "is closed"
                             : "belongs to the process that forked this one: open another here");
    raise_message(-EBADF, text);
    return NULL;
}

static int to_object(PyObject *object, const struct handle_kind *kind, void **place)
{
    const struct handle *self = handle_of(object, kind);
    *place = self ? self->object : NULL;
    return self != NULL;
}

int to_runtime(PyObject *object, void *runtime)
{
    return to_object(object, &runtime_kind, (void **)runtime);
}

int to_memory(PyObject *object, void *memory)
{
    return to_object(object, &memory_kind, (void **)memory);
}

int to_frame(PyObject *object, void *frame)
{
    return to_object(object, &frame_kind, (void **)frame);
}

void handle_enter(struct handle *handle)
{
    if (handle)
        handle->calls++;
}

void handle_leave(struct handle *handle)
{
    if (handle && --handle->calls == 0 && handle->is_closed)
        destroy_object(handle);
}
