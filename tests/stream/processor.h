/* SPDX-License-Identifier: MIT */
/* The GPU under test. A program links processor-sim.c or processor-cuda.c. */
#ifndef TESTS_STREAM_PROCESSOR_H
#define TESTS_STREAM_PROCESSOR_H

#include "stream/mix.h"

#include <interop/memory.h>

extern const char processor_id[];

/* Exits with 77 if this machine has none. */
void processor_require(void);
void processor_start(const struct interop_memory *memory);

/* A CUDA host function that launches the kernel. `mix` is kept until the kernel has run. */
int processor_mix(void *native, void *mix, struct interop_error *error);

#endif
