/* SPDX-License-Identifier: MIT */
/* The inside of a context. It lives as long as any of its members does. */
#ifndef CORE_STREAM_CONTEXT_H
#define CORE_STREAM_CONTEXT_H

#include "stream/marker.h"
#include "stream/registry.h"

#include <sys/queue.h>

/* What a stream and an event have in common. It is the first member of both. */
struct member {
    LIST_ENTRY(member) link;
    struct context *context;
    void *handle;
    enum registry_kind kind;
    size_t markers; /* the most that it holds at once */
};

struct context {
    void *handle;
    uint32_t backends;
    uint32_t timeout_ms;
    struct interop_memory *host;
    struct gpu *gpu; /* NULL without the CUDA backend */
    struct markers markers;

    pthread_mutex_t mutex; /* guards the rest */
    bool closing;
    struct interop_error failure; /* of the first stream that was destroyed with one */
    LIST_HEAD(, member) members;
};

/* Gives a complete member its handle, and a copy to `handle`. -EIDRM if the context is closing. */
int context_join(struct member *member, void **handle, struct interop_error *error);
/* For a member whose handle is retired. The context may be gone afterwards. */
void context_leave(struct member *member);

/* Refuses backends that are unknown, or not among `allowed`, which `owner` has. */
int backends_check(uint32_t backends, uint32_t allowed, const char *owner,
                   struct interop_error *error);

#endif
