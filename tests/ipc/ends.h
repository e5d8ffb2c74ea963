/* SPDX-License-Identifier: MIT */
/* Sources and sinks for the sharing tests. Frames hold the pattern of their sequence number. */
#ifndef TESTS_IPC_ENDS_H
#define TESTS_IPC_ENDS_H

#include "frame/free_list.h"
#include "ipc/rig.h"

#include <interop/io.h>

/* The tests that use these run a second time on a real GPU. */
#ifndef TEST_GPU
#define TEST_GPU SIM_GPU
#endif

#define VIDEO "96x64p59.94:uyvy"
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The notices of every end that these functions open, one a line. */
extern char notices[8192];

/* Skips the whole program unless the memory exists. */
void require_memory(const char *memory);

/* In the memory of `near`. With a source it is on `far`; without, the settings give a format. */
struct interop_sink *open_sink(const char *name, struct interop_source *source,
                               const char *const *settings);
/* On `far`. */
struct interop_source *open_source(const char *name, uint32_t flags, const char *const *settings);
/* What a capture card would have: a pool in the memory of `near` that other processes can map. */
struct interop_pool *open_pool(const char *video, uint32_t depth);

void draw(struct interop_frame *frame, uint64_t sequence);
/* Writes a frame of `pool`, or with NULL one of the sink's own. */
void write_one(struct interop_sink *sink, struct interop_pool *pool, uint64_t sequence);
const struct interop_frame *read_one(struct interop_source *source);
/* Moves one frame. */
void relay_one(struct interop_source *source, struct interop_sink *sink);
bool holds_pattern(const struct interop_frame *frame, uint64_t nonce);
/* Checks it, and releases it. */
void expect_drawn(const struct interop_frame *frame, uint64_t sequence);
/* Reads, and expects this failure. */
void expect_end(struct interop_source *source, int code, const char *part);
struct interop_io_stats stats_of(struct interop_source *source, struct interop_sink *sink);

#endif
