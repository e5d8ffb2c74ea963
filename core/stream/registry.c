/* SPDX-License-Identifier: MIT */
#include "stream/registry.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "stream/spin.h"

#include <interop/stream.h>
#include <pthread.h>

/* From the top, a handle is generation, kind and index, and a state is generation and holds. */
#define GENERATION (UINT64_C(1) << 32)
#define KIND ((uint64_t)INTEROP_STREAM_MAX_OBJECTS)

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a handle has 64 bits");

struct entry {
    _Alignas(CACHE_LINE) _Atomic uint64_t state; /* the generation is odd while in use */
    void *object;
    struct entry *next_free;
};

static struct entry entries[INTEROP_STREAM_MAX_OBJECTS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the two below */
static struct entry *first_free;
static size_t entries_used;

static const char *const kind_names[] = {
    [REGISTRY_CONTEXT] = "context", [REGISTRY_STREAM] = "stream", [REGISTRY_EVENT] = "event"};

static struct entry *entry_of(const void *handle)
{
    return &entries[pointer_address(handle) % KIND];
}

int registry_add(enum registry_kind kind, void *object, void **handle, struct interop_error *error)
{
    pthread_mutex_lock(&mutex);
    struct entry *entry = first_free;
    if (entry)
        first_free = entry->next_free;
    else if (entries_used < COUNT_OF(entries))
        entry = &entries[entries_used++];
    pthread_mutex_unlock(&mutex);
    if (!entry)
        return error_set(error, -EMFILE, "%u contexts, streams and events exist; destroy some",
                         INTEROP_STREAM_MAX_OBJECTS);
    entry->object = object;
    const uint64_t generation = atomic_load(&entry->state) + GENERATION;
    *handle = address_pointer(generation + kind * KIND + (uint64_t)(entry - entries));
    atomic_store(&entry->state, generation);
    return 0;
}

/* Adds to the state, unless the handle is stale. */
static bool advance(const void *handle, uint64_t step)
{
    struct entry *entry = entry_of(handle);
    uint64_t state = atomic_load(&entry->state);
    while (state / GENERATION == pointer_address(handle) / GENERATION)
        if (atomic_compare_exchange_weak(&entry->state, &state, state + step))
            return true;
    return false;
}

int registry_hold(enum registry_kind kind, const void *handle, void **object,
                  struct interop_error *error)
{
    const uint64_t bits = pointer_address(handle);
    if (bits % GENERATION / KIND != kind || !(bits & GENERATION))
        return error_set(error, -EINVAL, "the %s is %s", kind_names[kind],
                         handle ? "a handle of something else" : "NULL");
    if (!advance(handle, 1))
        return error_set(error, -EIDRM, "the %s%s has been destroyed", kind_names[kind],
                         kind == REGISTRY_CONTEXT ? "" : " or its context");
    *object = entry_of(handle)->object;
    return 0;
}

void registry_drop(const void *handle)
{
    atomic_fetch_sub(&entry_of(handle)->state, 1);
}

bool registry_retire(const void *handle)
{
    struct entry *entry = entry_of(handle);
    const bool first = advance(handle, GENERATION);
    registry_drop(handle);
    if (!first)
        return false;
    /* Each hold is a call in progress, and has a deadline of its own. */
    for (const uint64_t start = clock_now_ns(); atomic_load(&entry->state) % GENERATION != 0;)
        backoff_nap(start);
    pthread_mutex_lock(&mutex);
    entry->next_free = first_free;
    first_free = entry;
    pthread_mutex_unlock(&mutex);
    return true;
}
