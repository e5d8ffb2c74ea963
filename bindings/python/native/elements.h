/* SPDX-License-Identifier: MIT */
/* Where an array's elements lie. In Python it is a tuple: address, dtype, shape and strides. */
#ifndef BINDINGS_PYTHON_ELEMENTS_H
#define BINDINGS_PYTHON_ELEMENTS_H

#include "native.h"

/* A converter for "O&", to a struct interop_array that has no memory yet. */
int to_array(PyObject *object, void *array);
/* The same to two int64_t, for a dtype or a DLPack device. */
int to_pair(PyObject *object, void *pair);

/* A tuple of `count` numbers, each multiplied by `unit`. */
PyObject *from_numbers(const int64_t *numbers, int count, int64_t unit);

#endif
