/* SPDX-License-Identifier: MIT */
/* A context on the GPU under test, and the props of the stream tests. A failure fails the test. */
#ifndef TESTS_STREAM_STAGE_H
#define TESTS_STREAM_STAGE_H

#include "base/clock.h"
#include "base/macros.h"
#include "stream/processor.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/stream.h>
#include <stdatomic.h>

#define PATIENCE_MS 20000U
#define LOCKED_SIZE (UINT64_C(1) << 20)
#define REQUEST(type, ...) (&(struct type){.struct_size = sizeof(struct type), __VA_ARGS__})
#define assert_fails(call, code) ck_assert_int_eq((call), (code))

extern struct stage {
    struct interop_runtime *runtime;
    struct interop_memory *gpu;
    struct interop_context *context;
    struct interop_stream *stream; /* has every backend */
    uint8_t *locked;               /* LOCKED_SIZE bytes, which the GPU copies without the host */
} stage;
extern struct interop_error error;

/* Adds a test case that has the stage as its fixture. */
TCase *stage_case(Suite *suite, const char *name);
/* Replaces the context and the stream. */
void stage_set_timeout(uint32_t timeout_ms);

struct interop_stream *new_stream(uint32_t backends, uint32_t depth);
/* Wraps a native stream, which lasts as long as the stage. */
struct interop_stream *new_wrapper(void **native);
struct interop_event *new_event(void);
struct interop_place new_gpu_buffer(uint64_t length);
/* On a simulated card. Close it after the stream's work. */
struct interop_channel *new_channel(enum interop_direction direction, const char *memory,
                                    uint64_t frame_size);

void sync_ok(struct interop_stream *stream);
/* Gives work that is wrongly free to run the time to do so. */
void expect_held(struct interop_stream *stream);

/* Work that ends when the gate opens: on the stream's thread, or on the GPU alone. */
void hold_cpu(struct interop_stream *stream);
void hold_gpu(struct interop_stream *stream);
int wait_at_gpu_gate(void *native, void *unused, struct interop_error *report);
void open_gate(void);

/* Functions that add 1 to an atomic_int, and one that returns the int it is given. */
int count_on_cpu(void *counter, struct interop_error *report);
int count_on_cuda(void *native, void *counter, struct interop_error *report);
void submit_count(struct interop_stream *stream, atomic_int *counter);
void submit_failure(struct interop_stream *stream, int result);

static inline struct interop_span whole(uint64_t length)
{
    return (struct interop_span){.length = length, .count = 1};
}

#endif
