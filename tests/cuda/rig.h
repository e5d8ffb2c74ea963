/* SPDX-License-Identifier: MIT */
/* The cuda plugin from INTEROP_PLUGIN_PATH, with memory "0" open. A failure prints and exits. */
#ifndef TESTS_CUDA_RIG_H
#define TESTS_CUDA_RIG_H

#include "base/macros.h"
#include "cuda/bare.h"
#include "plugin/plugin.h"

#include <interop/error.h>

struct rig {
    struct interop_runtime *runtime;
    void *plugin;
    const struct interop_memory_ops *ops;
    const struct interop_queue_ops *queue;
    const struct interop_registrar_ops *registrar;
    void *memory;
};

extern struct rig rig;
extern struct interop_error rig_error;

/* For a call that takes `&rig_error`. */
#define MUST(call) rig_check(call, #call)
void rig_check(int status, const char *call);

/* `option` is "cuda.KEY=VALUE" or NULL. Neither touches the thread's current context. */
void rig_open(const char *option);
void rig_close(void);

/*
 * A fixture: the rig, and the bare API with its context current. Each test then starts a context
 * of its own, since a failed one can leave it unusable.
 */
void rig_setup(void);
void rig_teardown(void);

struct rig_buffer {
    void *allocation;
    uint64_t address;
};

struct rig_buffer rig_allocate(uint64_t length, uint32_t flags);
void rig_release(struct rig_buffer buffer);

/* Zeroed and aligned to INTEROP_ALIGNMENT. Release the first with free(). */
void *rig_host(uint64_t length);
void *rig_locked_host(uint64_t length);
void rig_free_locked(void *host);

/* Polls the queue table until the stream is done. */
void rig_finish(void *stream);

static inline struct interop_span rig_whole(uint64_t length)
{
    return (struct interop_span){.length = length, .stride = length, .count = 1};
}

#endif
