/* SPDX-License-Identifier: MIT */
#include "roce/ring.h"

#include "base/error.h"
#include "base/macros.h"
#include "survey/prover.h"
#include "survey/survey.h"

#include <inttypes.h>
#include <unistd.h>

/* A sensor bridge's addresses have 33 bits. */
#define MOST_RING_BYTES (UINT64_C(1) << 33)
/* A device proves a large ring in pieces, since it must hold one itself. */
#define MOST_PIECE_BYTES (UINT64_C(32) << 20)

static uint64_t ring_size(const struct ring *ring)
{
    return ring->geometry.stride * ring->geometry.pages;
}

static uint32_t piece_count(const struct ring *ring)
{
    return (uint32_t)((ring_size(ring) + MOST_PIECE_BYTES - 1) / MOST_PIECE_BYTES);
}

static uint64_t piece_size(const struct ring *ring)
{
    return round_up((ring_size(ring) + piece_count(ring) - 1) / piece_count(ring),
                    INTEROP_ALIGNMENT);
}

static void free_pages(struct ring *ring)
{
    if (ring->region.struct_size && ring->region.dmabuf_fd >= 0)
        close(ring->region.dmabuf_fd);
    ring->region = (struct interop_region){0};
    pool_destroy(&ring->bounce);
    pool_destroy(&ring->frames);
}

static int allocate_pages(struct ring *ring, const struct memory *memory,
                          struct interop_error *error)
{
    const uint64_t size = piece_count(ring) * piece_size(ring);
    struct interop_region *region = &ring->region;
    int status =
        pool_create(&ring->frames, memory, size, 1, route_allocate_flags(ring->rung), error);
    if (status == 0 && !interop_rung_is_rdma(ring->rung) && !memory_is_host(memory)) {
        status = pool_create(&ring->bounce, &ring->host, size, 1, 0, error);
        if (status == 0)
            status = pool_lock(&ring->bounce, memory, error);
    }
    if (status != 0)
        return status;
    const uint64_t start = ring_landed(ring, 0);
    *region = (struct interop_region){
        .struct_size = sizeof *region,
        .dmabuf_fd = -1,
        .address = start,
        .length = ring_size(ring),
        .flags = INTEROP_REGION_ORDERED,
        .host = memory_is_host(ring_landing(ring)->memory) ? address_pointer(start) : NULL,
    };
    if (ring->rung != INTEROP_RUNG_RDMA_DMABUF)
        return 0;
    return pool_export_dmabuf(&ring->frames, 0, &region->dmabuf_fd, &region->dmabuf_offset, error);
}

static int prove_dma(const struct ring *ring, const char *device, struct interop_error *error)
{
    struct pool pieces = *ring_landing(ring);
    pieces.frame_size = pieces.slot_stride = piece_size(ring);
    pieces.slot_count = piece_count(ring);
    const struct route_request request = {
        .device = device,
        .memory = pieces.memory,
        .direction = INTEROP_CAPTURE,
        .rung = ring->rung,
        .depth = pieces.slot_count,
        .format.size = pieces.frame_size,
        .region_flags = ring->region.flags,
    };
    struct route route;
    struct interop_verdict verdict = {0};
    if (route_open(&route, &request, &verdict) == 0 && route_attach(&route, &pieces, &verdict) == 0)
        route_prove(&route, false, &verdict);
    route_close(&route);
    if (verdict_passed(&verdict))
        return 0;
    return error_set(error, -ENOLINK, "%s on the ring itself: %s",
                     interop_result_name(verdict.result), verdict.error.message);
}

/* It also touches every page, which would otherwise stall the first frames. */
static int prove_publishing(const struct ring *ring, struct interop_error *error)
{
    const struct interop_span all = {0, ring_size(ring), ring_size(ring), 1};
    const uint64_t nonce = interop_pattern_nonce();
    struct interop_comparison found = {0};
    int status = memory_fill(ring_landing(ring)->memory, ring_landed(ring, 0), &all, nonce, error);
    if (!ring->bounce.memory)
        return status;
    for (uint32_t page = 0; status == 0 && page < ring->geometry.pages; page++)
        status = ring_publish(ring, page, error);
    if (status == 0)
        status =
            memory_compare(ring->frames.memory, ring_frame(ring, 0), &all, nonce, &found, error);
    if (status == 0 && found.bad_bytes)
        return error_set(error, -ENOLINK, "the copy to %s changed %" PRIu64 " bytes",
                         ring->frames.memory->id, found.bad_bytes);
    return status;
}

static int try_rung(struct ring *ring, const struct memory *memory, const char *device,
                    struct interop_error *error)
{
    int status = allocate_pages(ring, memory, error);
    if (status == 0 && device)
        status = prove_dma(ring, device, error);
    if (status == 0)
        status = prove_publishing(ring, error);
    if (status != 0)
        free_pages(ring);
    return status;
}

static void pass_over(struct ring *ring, const char *what, const char *why)
{
    char item[TEXT_LINE_SIZE];
    text_format(item, sizeof item, "%s: %s%s%s", interop_rung_name(ring->rung), what,
                *why ? ": " : "", why);
    text_append(ring->reason, sizeof ring->reason, "; ", item);
}

static int climb(struct ring *ring, const struct memory *memory,
                 const struct interop_path_report *path, uint32_t rungs,
                 struct interop_error *error)
{
    for (size_t i = 0; i < path->rung_count; i++) {
        const struct interop_rung_report *report = path->rungs[i];
        struct interop_error failure = {0};
        ring->rung = report->rung;
        if (!(rungs & INTEROP_RUNG_BIT(ring->rung)))
            pass_over(ring, "not allowed by the request", "");
        else if (!report->enabled)
            pass_over(ring, interop_result_name(report->result), report->reason);
        else if (try_rung(ring, memory, path->device->id, &failure) != 0)
            pass_over(ring, failure.message, "");
        else
            return 0;
    }
    return error_set(error, -ENOLINK, "%s cannot write a ring in %s: %s", path->device->id,
                     memory->id, ring->reason);
}

static int open_for_device(struct ring *ring, const struct memory *memory, const char *device,
                           uint32_t rungs, struct interop_error *error)
{
    struct interop_report *report = NULL;
    const struct interop_survey_request request = {
        .struct_size = sizeof request,
        .devices = (const char *const[]){device, NULL},
        .memories = (const char *const[]){memory->id, NULL},
        .direction = INTEROP_CAPTURE,
        .format.size = ring->geometry.frame_size,
    };
    const struct survey_limits limits = {.flags = SURVEY_NAMED_PLUGINS_ONLY | SURVEY_NO_RATES,
                                         .excluded_rungs = ~rungs};
    int status = survey_run_within(memory->runtime, &request, &limits, &report, error);
    if (status != 0)
        return status;
    status = report->path_count ? climb(ring, memory, report->paths[0], rungs, error)
                                : error_set(error, -ENOLINK, "%s cannot capture", device);
    interop_report_destroy(report);
    return status;
}

static int open_for_cpu(struct ring *ring, const struct memory *memory, uint32_t rungs,
                        struct interop_error *error)
{
    ring->rung = memory_is_host(memory) ? INTEROP_RUNG_STAGED : INTEROP_RUNG_PINNED_HOST;
    text_format(ring->reason, sizeof ring->reason,
                "the CPU writes this transport's packets, so they land in host memory");
    if (!(rungs & INTEROP_RUNG_BIT(ring->rung)))
        return error_set(error, -ENOLINK, "the request does not allow %s, but %s",
                         interop_rung_name(ring->rung), ring->reason);
    return try_rung(ring, memory, NULL, error);
}

int ring_open(struct ring *ring, const struct memory *memory, const char *device, uint32_t rungs,
              struct interop_error *error)
{
    if (ring_size(ring) > MOST_RING_BYTES)
        return error_set(error, -EFBIG,
                         "%u pages of %" PRIu64 " bytes exceed the 8 GiB that a sensor can address",
                         ring->geometry.pages, ring->geometry.stride);
    memory_open_host(&ring->host, memory->runtime);
    return device ? open_for_device(ring, memory, device, rungs, error)
                  : open_for_cpu(ring, memory, rungs, error);
}

void ring_close(struct ring *ring)
{
    free_pages(ring);
}

int ring_publish(const struct ring *ring, uint32_t page, struct interop_error *error)
{
    if (!ring->bounce.memory)
        return memory_flush(ring->frames.memory, error);
    return memory_write(ring->frames.memory, ring_frame(ring, page),
                        address_pointer(ring_landed(ring, page)), ring->geometry.stride, error);
}
