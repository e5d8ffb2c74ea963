/* SPDX-License-Identifier: MIT */
/*
 * The handles that the application holds. Each names an entry of a static table and a generation,
 * so a stale one is recognised without touching its object. Everything is thread-safe.
 */
#ifndef CORE_STREAM_REGISTRY_H
#define CORE_STREAM_REGISTRY_H

#include <interop/error.h>
#include <stdbool.h>

enum registry_kind {
    REGISTRY_CONTEXT = 1,
    REGISTRY_STREAM,
    REGISTRY_EVENT
};

int registry_add(enum registry_kind kind, void *object, void **handle, struct interop_error *error);

/* Keeps the object alive until registry_drop(). -EINVAL: not such a handle. -EIDRM: stale. */
int registry_hold(enum registry_kind kind, const void *handle, void **object,
                  struct interop_error *error);
void registry_drop(const void *handle);

/*
 * Drops the caller's hold and makes the handle stale. Of several callers, one gets true, once the
 * other holds have ended: it then owns the object.
 */
bool registry_retire(const void *handle);

#endif
