/* SPDX-License-Identifier: MIT */
/* Faults of a memory's allocations, checksums and share table. */
#include "breaker.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_SIZE (UINT64_C(64) << 20)
#define LARGE_ALLOCATIONS 5

static int mapped_fd = -1;
static uint64_t located_length;

static int32_t allocate(void *memory, uint64_t length, uint32_t flags, void **allocation,
                        uint64_t *address, struct interop_error *error)
{
    static atomic_uint count;
    if (is("memory-runs-out") && length >= LARGE_SIZE && ++count > LARGE_ALLOCATIONS)
        return services->fail(error, -ENOMEM, 0, "out of device memory");
    if (is("memory-mapping-leak") && length >= LARGE_SIZE)
        (void)mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return sim->memory->allocate(memory, length, flags, allocation, address, error);
}

/* As if the bytes waited in a staging buffer that every thread uses. */
int32_t write_through_one_buffer(void *memory, uint64_t address, const void *source,
                                 uint64_t length, struct interop_error *error)
{
    static const void *_Atomic staged;
    staged = source;
    sched_yield();
    return sim->memory->write(memory, address, staged, length, error);
}

static int32_t crc32(void *memory, uint64_t frame, const struct interop_span *spans,
                     uint32_t span_count, uint32_t *crc, struct interop_error *error)
{
    return sim->memory->crc32(memory, frame, spans, is("memory-crc") ? 1 : span_count, crc, error);
}

static int32_t queue_crc32(void *memory, void *stream, uint64_t frame,
                           const struct interop_span *spans, uint32_t span_count,
                           struct interop_checksum *checksum, struct interop_error *error)
{
    return is("memory-queued-crc")
               ? 0
               : sim->queue->crc32(memory, stream, frame, spans, span_count, checksum, error);
}

static int32_t locate(void *memory, uint64_t address, uint64_t length,
                      struct interop_segment *segment, uint64_t *offset,
                      struct interop_error *error)
{
    const int32_t status = sim->share->locate(memory, address, length, segment, offset, error);
    located_length = segment->length;
    if (is("memory-no-offset"))
        *offset = 0;
    if (is("memory-id-is-address"))
        segment->id = 1;
    return status;
}

static int32_t export_fd(void *memory, uint64_t address, int32_t *fd, struct interop_error *error)
{
    static int32_t own = -1;
    const int32_t status =
        own >= 0 && is("memory-one-fd") ? 0 : sim->share->export_fd(memory, address, &own, error);
    *fd = own;
    return status;
}

static int32_t map(void *memory, const struct interop_segment *segment, int32_t fd, void **mapping,
                   uint64_t *address, struct interop_error *error)
{
    struct interop_segment copy = *segment;
    copy.length = is("memory-trusts-length") ? located_length : copy.length;
    const int32_t status = sim->share->map(memory, &copy, fd, mapping, address, error);
    mapped_fd = fd;
    if (is("memory-map-closes"))
        close(fd);
    return status;
}

static void unmap(void *memory, void *mapping)
{
    if (is("memory-unmap-closes"))
        close(mapped_fd);
    sim->share->unmap(memory, mapping);
}

void break_memory(struct interop_memory_ops *memory, struct interop_queue_ops *queue,
                  struct interop_share_ops *share)
{
    memory->allocate = allocate;
    memory->crc32 = crc32;
    queue->crc32 = queue_crc32;
    share->locate = locate;
    share->export_fd = export_fd;
    share->map = is("no-map") ? NULL : map;
    share->unmap = unmap;
}
