/* SPDX-License-Identifier: MIT */
/*
 * The memories that each test of pixels runs in. Built with ON_GPU, they are a real GPU's. A test
 * is a loop over MEMORY_COUNT that starts with fixture_open(_i).
 */
#ifndef TESTS_PIXELS_FIXTURE_H
#define TESTS_PIXELS_FIXTURE_H

#include "base/macros.h"
#include "memory/handle.h"
#include "support/unit.h"

#include <interop/frame.h>

/* A GPU, the same without the optional hooks, and host memory. */
#define MEMORY_COUNT 3

struct fixture {
    struct interop_runtime *runtime;
    struct interop_memory *memory;
    struct interop_memory *host;
    void *stream; /* a native one of `memory`, if that has a queue */
    uint64_t seed;
};

extern struct fixture fixture;
extern struct interop_error error;

/* A test case that closes the fixture after each test. It skips the program without its GPU. */
TCase *fixture_case(Suite *suite, const char *name);
void fixture_open(int index);
/* Waits for the stream. */
void fixture_finish(void);

uint32_t random_below(uint32_t limit);
/* Release with free(). */
uint8_t *random_bytes(uint64_t length);
/* A copy in the fixture's memory, until the fixture closes. */
uint64_t upload(const void *bytes, uint64_t length);
/* Release with free(). */
uint8_t *download(uint64_t address, uint64_t length);
/* A frame over upload(). */
struct interop_frame *frame_with(const struct interop_video *video, const void *bytes);
/* A frame in host memory over `bytes` themselves. */
struct interop_frame *host_frame(const struct interop_video *video, void *bytes);
/* `colorimetry` may be NULL. */
struct interop_video video_of(const char *format, const char *colorimetry);

#endif
