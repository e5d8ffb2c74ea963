/* SPDX-License-Identifier: MIT */
/* What a place stands for, and which backend reaches it. */
#ifndef CORE_STREAM_LOCATION_H
#define CORE_STREAM_LOCATION_H

#include "stream/stream.h"

struct location {
    const struct memory *memory;
    uint64_t address;
};

/* Finds the first `length` bytes of a buffer. A slot's are known on the stream's thread alone. */
int location_find(struct location *at, const struct stream *stream, struct interop_place place,
                  uint64_t length, struct interop_error *error);

/* The stream's GPU if it has the memory, else its CPU. -EOPNOTSUPP if it has neither backend. */
int location_check_backend(const struct stream *stream, bool on_gpu, struct interop_error *error);

#endif
