/* SPDX-License-Identifier: MIT */
#include <interop/topology.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "topology/notes.h"
#include "topology/rules.h"
#include "topology/source.h"

#include <stdlib.h>

#define UHD_V210_BYTES 22118400U
#define LARGEST_POOL (UINT64_C(1) << 50)

struct owner {
    struct interop_topology topology;
    struct arena arena;
};

static void publish_functions(struct owner *owner, const struct source *source)
{
    struct interop_topology *topology = &owner->topology;
    for (size_t i = 0; i < source->devices.count; i++) {
        struct pci_function *device = source->devices.items[i];
        ARENA_APPEND(&owner->arena, topology->devices, topology->device_count, device);
        for (struct pci_function *function = device; function; function = pci_parent(function))
            function->published = true;
    }
    for (size_t i = 0; i < source->all.count; i++)
        if (source->all.items[i]->published)
            ARENA_APPEND(&owner->arena, topology->functions, topology->function_count,
                         source->all.items[i]);
}

/* The nearer wins, then the one with fewer findings, then the first. */
static void offer_gpu(struct pci_function *card, const struct pci_function *gpu,
                      const struct interop_pci_pair *pair)
{
    const struct interop_pci_pair *best = card->facts.best_gpu;
    if (card->facts.kind == INTEROP_DEVICE_GPU || gpu->facts.kind != INTEROP_DEVICE_GPU)
        return;
    if (!best || pair->distance < best->distance ||
        (pair->distance == best->distance && pair->finding_count < best->finding_count))
        card->facts.best_gpu = pair;
}

/* A GPU at an unknown distance may be the nearest, unless another is as near as can be. */
static void withdraw_gpu(struct pci_function *card, const struct interop_pci_function *other)
{
    const struct interop_pci_pair *best = card->facts.best_gpu;
    if (best && best->distance != INTEROP_DISTANCE_PIX && other->kind == INTEROP_DEVICE_GPU)
        card->facts.best_gpu = NULL;
}

static void judge_pair(struct findings *store, struct pci_function *a, struct pci_function *b,
                       uint64_t pool_bytes, struct interop_pci_pair *pair)
{
    const struct inquiry inquiry = {
        .span = span_between(a, b, store->system->guest == INTEROP_ANSWER_YES),
        .symptom = SYMPTOM_UNTRIED,
        .pool_bytes = pool_bytes,
    };
    pair->a = &a->facts;
    pair->b = &b->facts;
    pair->distance = inquiry.span.distance;
    pair->acs = inquiry.span.acs;
    pair->finding_count = rules_apply(store, &inquiry, &pair->findings);
    offer_gpu(a, b, pair);
    offer_gpu(b, a, pair);
}

static void publish_pairs(struct owner *owner, const struct source *source, uint64_t pool_bytes)
{
    struct interop_topology *topology = &owner->topology;
    const struct pci_list *devices = &source->devices;
    struct findings store = {.arena = &owner->arena, .system = &source->system};
    const size_t count = devices->count * (devices->count - 1) / 2;
    struct interop_pci_pair *pair = arena_allocate(&owner->arena, count * sizeof *pair);
    for (size_t i = 0; pair && i < devices->count; i++) {
        for (size_t j = i + 1; j < devices->count && !owner->arena.failed; j++, pair++) {
            judge_pair(&store, devices->items[i], devices->items[j], pool_bytes, pair);
            ARENA_APPEND(&owner->arena, topology->pairs, topology->pair_count, pair);
        }
    }
    for (size_t i = 0; i < topology->pair_count; i++) {
        const struct interop_pci_pair *judged = topology->pairs[i];
        if (judged->distance != INTEROP_DISTANCE_UNKNOWN)
            continue;
        withdraw_gpu((struct pci_function *)judged->a, judged->b);
        withdraw_gpu((struct pci_function *)judged->b, judged->a);
    }
}

static int build(struct owner *owner, const struct interop_topology_request *request,
                 struct interop_error *error)
{
    struct source source = {.all.arena = &owner->arena, .devices.arena = &owner->arena};
    const int status = source_read(&source, request, error);
    if (status != 0)
        return status;
    owner->topology.guest = source.system.guest;
    owner->topology.container = source.system.container;
    publish_functions(owner, &source);
    publish_pairs(owner, &source, request->pool_bytes ? request->pool_bytes : UHD_V210_BYTES);
    for (size_t i = 0; i < source.summary.note_count; i++)
        ARENA_APPEND(&owner->arena, owner->topology.notes, owner->topology.note_count,
                     source.summary.notes[i]);
    notes_add(&owner->topology, &owner->arena, &source.system, source.is_text);
    return owner->arena.failed ? error_no_memory(error) : 0;
}

int interop_topology_read(const struct interop_topology_request *request,
                          struct interop_topology **topology, struct interop_error *error)
{
    struct interop_topology_request copy = {0};
    if (!topology)
        return error_set(error, -EINVAL, "the place for the topology is NULL");
    *topology = NULL;
    if (request && sized_copy(&copy, sizeof copy, request,
                              SIZE_THROUGH(struct interop_topology_request, pool_bytes),
                              "the topology request", error) != 0)
        return -EINVAL;
    if (copy.flags & ~(uint64_t)INTEROP_TOPOLOGY_PARTIAL)
        return error_set(error, -EINVAL, "the topology request has an unknown flag");
    if (copy.pool_bytes > LARGEST_POOL)
        return error_set(error, -EFBIG, "the pool is over the limit of 1 PiB");
    struct owner *owner = calloc(1, sizeof *owner);
    if (!owner)
        return error_no_memory(error);
    const int status = build(owner, &copy, error);
    if (status == 0)
        *topology = &owner->topology;
    else
        interop_topology_destroy(&owner->topology);
    return status;
}

void interop_topology_destroy(struct interop_topology *topology)
{
    if (!topology)
        return;
    arena_release(&((struct owner *)topology)->arena);
    free(topology);
}
