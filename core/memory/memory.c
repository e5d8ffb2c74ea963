/* SPDX-License-Identifier: MIT */
#include "memory/memory.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "verify/pattern.h"

#include <string.h>

/* For a provider that has no pattern hooks. A multiple of the pattern's word. */
#define CHUNK_SIZE 32768

void memory_open_host(struct memory *memory, struct interop_runtime *runtime)
{
    *memory = (struct memory){
        .runtime = runtime,
        .ops = &host_memory_ops,
        .handle = runtime->parallel,
        .id = HOST_MEMORY_ID,
    };
}

int memory_open(struct memory *memory, struct interop_runtime *runtime, const char *id,
                struct interop_error *error)
{
    memory_open_host(memory, runtime);
    if (strcmp(id, HOST_MEMORY_ID) == 0)
        return 0;
    struct plugin *plugin = NULL;
    struct interop_memory_info info;
    const char *name = NULL;
    void *handle = NULL;
    int status = runtime_plugin_of(runtime, id, &plugin, &name, error);
    if (status == 0)
        status = plugin_find_memory(plugin, name, &info, error);
    if (status == 0)
        status = CALL_HOOK(error, &plugin->memory, open, plugin->state, name, &handle);
    if (status != 0)
        return status;
    memory->plugin = plugin;
    memory->ops = &plugin->memory;
    memory->queue = plugin->queue.struct_size ? &plugin->queue : NULL;
    memory->handle = handle;
    memory->identity = info.identity;
    text_format(memory->id, sizeof memory->id, "%s", id);
    return 0;
}

void memory_close(struct memory *memory)
{
    if (memory->plugin)
        memory->ops->close(memory->handle);
    *memory = (struct memory){0};
}

bool memory_is_same(const struct memory *a, const struct memory *b)
{
    return a->plugin == b->plugin && strcmp(a->id, b->id) == 0;
}

int memory_read(const struct memory *memory, uint64_t address, void *destination, uint64_t length,
                struct interop_error *error)
{
    return CALL_HOOK(error, memory->ops, read, memory->handle, address, destination, length);
}

int memory_write(const struct memory *memory, uint64_t address, const void *source, uint64_t length,
                 struct interop_error *error)
{
    return CALL_HOOK(error, memory->ops, write, memory->handle, address, source, length);
}

int memory_flush(const struct memory *memory, struct interop_error *error)
{
    return memory->ops->flush ? CALL_HOOK(error, memory->ops, flush, memory->handle) : 0;
}

/* Fills the span through write(), or with a `comparison`, compares it through read(). */
static int visit_chunks(const struct memory *memory, uint64_t frame,
                        const struct interop_span *span, uint64_t nonce,
                        struct interop_comparison *comparison, struct interop_error *error)
{
    unsigned char chunk[CHUNK_SIZE];
    int status = 0;
    for (uint64_t run = 0; status == 0 && run < span->count; run++) {
        struct interop_span piece = {.offset = span->offset + run * span->stride, .count = 1};
        const uint64_t end = piece.offset + span->length;
        for (; status == 0 && piece.offset < end; piece.offset += piece.length) {
            piece.length = min_u64(end - piece.offset, CHUNK_SIZE - piece.offset % CHUNK_SIZE);
            void *origin = address_pointer(pointer_address(chunk) - piece.offset);
            if (!comparison) {
                interop_pattern_fill(origin, &piece, nonce);
                status = memory_write(memory, frame + piece.offset, chunk, piece.length, error);
                continue;
            }
            /* A read that does nothing must not find the expected bytes here already. */
            struct interop_comparison next;
            memset(chunk, 0, piece.length);
            status = memory_read(memory, frame + piece.offset, chunk, piece.length, error);
            interop_pattern_compare(origin, &piece, nonce, &next);
            comparison_add(comparison, &next);
        }
    }
    return status;
}

int memory_fill(const struct memory *memory, uint64_t frame, const struct interop_span *span,
                uint64_t nonce, struct interop_error *error)
{
    if (memory->ops->fill)
        return CALL_HOOK(error, memory->ops, fill, memory->handle, frame, span, nonce);
    return visit_chunks(memory, frame, span, nonce, NULL, error);
}

int memory_compare(const struct memory *memory, uint64_t frame, const struct interop_span *span,
                   uint64_t nonce, struct interop_comparison *comparison,
                   struct interop_error *error)
{
    if (memory->ops->compare)
        return CALL_HOOK(error, memory->ops, compare, memory->handle, frame, span, nonce,
                         comparison);
    *comparison = EMPTY_COMPARISON;
    return visit_chunks(memory, frame, span, nonce, comparison, error);
}

int memory_lock_host(const struct memory *memory, void *host, uint64_t length,
                     struct interop_error *error)
{
    if (!memory->ops->lock_host)
        return 0;
    return CALL_HOOK(error, memory->ops, lock_host, memory->handle, host, length);
}

void memory_unlock_host(const struct memory *memory, void *host)
{
    if (memory->ops->unlock_host)
        memory->ops->unlock_host(memory->handle, host);
}

static int32_t io_seed(void *memory, uint64_t frame, const struct interop_span *span,
                       uint64_t nonce, struct interop_error *error)
{
    return memory_fill(memory, frame, span, nonce, error);
}

static int32_t io_read(void *memory, uint64_t address, void *destination, uint64_t length,
                       struct interop_error *error)
{
    return memory_read(memory, address, destination, length, error);
}

static int32_t io_compare(void *memory, uint64_t frame, const struct interop_span *span,
                          uint64_t nonce, struct interop_comparison *comparison,
                          struct interop_error *error)
{
    return memory_compare(memory, frame, span, nonce, comparison, error);
}

static int32_t io_flush(void *memory, struct interop_error *error)
{
    return memory_flush(memory, error);
}

struct interop_probe_io memory_probe_io(const struct memory *memory)
{
    return (struct interop_probe_io){
        .struct_size = sizeof(struct interop_probe_io),
        .context = (void *)memory,
        .seed = io_seed,
        .read = io_read,
        .compare = io_compare,
        .flush = io_flush,
    };
}
