/* SPDX-License-Identifier: MIT */
/* An open memory, behind one interface whoever provides it. Thread-safe while it is open. */
#ifndef CORE_MEMORY_MEMORY_H
#define CORE_MEMORY_MEMORY_H

#include "memory/host.h"
#include "plugin/plugin.h"

#include <interop/verify.h>

struct memory {
    struct interop_runtime *runtime;
    struct plugin *plugin; /* NULL for host memory */
    const struct interop_memory_ops *ops;
    const struct interop_queue_ops *queue; /* NULL if it has no processor of its own */
    void *handle;
    char id[ID_SIZE];
    struct interop_identity identity;
};

/* Loads the provider into this process if need be. Fails with -ENODEV for an unknown id. */
int memory_open(struct memory *memory, struct interop_runtime *runtime, const char *id,
                struct interop_error *error);
/* Cannot fail, and needs no close. */
void memory_open_host(struct memory *memory, struct interop_runtime *runtime);
/* Harmless on a zeroed or closed one. */
void memory_close(struct memory *memory);

static inline bool memory_is_host(const struct memory *memory)
{
    return !memory->plugin;
}

/* Whether an address in one means the same in the other. */
bool memory_is_same(const struct memory *a, const struct memory *b);

/* The provider's hooks, with a stand-in for each optional one that it lacks. */
int memory_read(const struct memory *memory, uint64_t address, void *destination, uint64_t length,
                struct interop_error *error);
int memory_write(const struct memory *memory, uint64_t address, const void *source, uint64_t length,
                 struct interop_error *error);
int memory_flush(const struct memory *memory, struct interop_error *error);
int memory_fill(const struct memory *memory, uint64_t frame, const struct interop_span *span,
                uint64_t nonce, struct interop_error *error);
int memory_compare(const struct memory *memory, uint64_t frame, const struct interop_span *span,
                   uint64_t nonce, struct interop_comparison *comparison,
                   struct interop_error *error);
int memory_lock_host(const struct memory *memory, void *host, uint64_t length,
                     struct interop_error *error);
void memory_unlock_host(const struct memory *memory, void *host);

/* Waits for a native stream's work, for the runtime's timeout at most. With no queue it has none.
 */
int memory_finish_stream(const struct memory *memory, void *stream, struct interop_error *error);

/* Between any two memories, through their read() and write(). `length` is not 0. */
int memory_copy_on_cpu(const struct memory *to_memory, uint64_t to,
                       const struct memory *from_memory, uint64_t from, uint64_t length,
                       struct interop_error *error);

/* The memory as a probe's IO. */
struct interop_probe_io memory_probe_io(const struct memory *memory);

#endif
