/* SPDX-License-Identifier: MIT */
#include "stream/context.h"

#include "base/sized.h"
#include "stream/stream.h"

#include <stdlib.h>

#define ALL_BACKENDS (INTEROP_BACKEND_CPU | INTEROP_BACKEND_CUDA | INTEROP_BACKEND_DEVICE)

int backends_check(uint32_t backends, uint32_t allowed, const char *owner,
                   struct interop_error *error)
{
    static const struct {
        uint32_t backend;
        const char *lack;
    } lacks[] = {
        {INTEROP_BACKEND_CUDA, "CUDA backend, which needs a context that names a GPU"},
        {INTEROP_BACKEND_CPU, "CPU backend"},
        {INTEROP_BACKEND_DEVICE, "device backend"},
    };
    if (backends & ~ALL_BACKENDS)
        return error_set(error, -EINVAL, "0x%x names no backend", backends & ~ALL_BACKENDS);
    for (size_t i = 0; i < COUNT_OF(lacks); i++)
        if (backends & ~allowed & lacks[i].backend)
            return error_set(error, -EOPNOTSUPP, "the %s has no %s", owner, lacks[i].lack);
    return 0;
}

static int read_request(struct interop_context_request *copy,
                        const struct interop_context_request *request, struct interop_error *error)
{
    *copy = (struct interop_context_request){0};
    if (request && sized_copy(copy, sizeof *copy, request,
                              SIZE_THROUGH(struct interop_context_request, timeout_ms),
                              "the context's request", error) != 0)
        return -EINVAL;
    const uint32_t available = copy->gpu ? ALL_BACKENDS : ALL_BACKENDS & ~INTEROP_BACKEND_CUDA;
    copy->backends = copy->backends ? copy->backends : available;
    return backends_check(copy->backends, available, "request", error);
}

static void free_context(struct context *context)
{
    pthread_mutex_destroy(&context->mutex);
    markers_release(&context->markers);
    gpu_close(context->gpu);
    interop_memory_close(context->host);
    free(context);
}

int interop_context_create(struct interop_runtime *runtime,
                           const struct interop_context_request *request,
                           struct interop_context **context, struct interop_error *error)
{
    if (!runtime || !context)
        return error_set(error, -EINVAL, "the runtime or the place for the context is NULL");
    *context = NULL;
    struct interop_context_request wanted;
    int status = read_request(&wanted, request, error);
    if (status != 0)
        return status;
    struct context *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->backends = wanted.backends;
    made->timeout_ms = wanted.timeout_ms ? wanted.timeout_ms : runtime->timeout_ms;
    status = interop_memory_open(runtime, NULL, &made->host, error);
    if (status == 0 && made->backends & INTEROP_BACKEND_CUDA)
        status = gpu_open(&made->gpu, runtime, wanted.gpu, error);
    markers_init(&made->markers, made->gpu);
    pthread_mutex_init(&made->mutex, NULL);
    if (status == 0)
        status = registry_add(REGISTRY_CONTEXT, made, &made->handle, error);
    if (status == 0)
        *context = made->handle;
    else
        free_context(made);
    return status;
}

static int enlist(struct context *context, struct member *member, struct interop_error *error)
{
    if (context->closing)
        return error_set(error, -EIDRM, "the context has been destroyed");
    const int status = registry_add(member->kind, member, &member->handle, error);
    if (status == 0)
        LIST_INSERT_HEAD(&context->members, member, link);
    return status;
}

int context_join(struct member *member, void **handle, struct interop_error *error)
{
    struct context *context = member->context;
    int status = markers_reserve(&context->markers, member->markers, error);
    if (status != 0)
        return status;
    pthread_mutex_lock(&context->mutex);
    status = enlist(context, member, error);
    *handle = member->handle;
    pthread_mutex_unlock(&context->mutex);
    if (status != 0)
        markers_unreserve(&context->markers, member->markers);
    return status;
}

void context_leave(struct member *member)
{
    struct context *context = member->context;
    markers_unreserve(&context->markers, member->markers);
    pthread_mutex_lock(&context->mutex);
    LIST_REMOVE(member, link);
    pthread_mutex_unlock(&context->mutex);
}

static void refuse_new_work(struct context *context)
{
    pthread_mutex_lock(&context->mutex);
    context->closing = true;
    for (struct member *at = LIST_FIRST(&context->members); at; at = LIST_NEXT(at, link))
        if (at->kind == REGISTRY_STREAM)
            stream_close(CONTAINER_OF(at, struct stream, member));
    pthread_mutex_unlock(&context->mutex);
}

static void *find_member(struct context *context, enum registry_kind kind)
{
    pthread_mutex_lock(&context->mutex);
    const struct member *member = LIST_FIRST(&context->members);
    while (member && member->kind != kind)
        member = LIST_NEXT(member, link);
    void *handle = member ? member->handle : NULL;
    pthread_mutex_unlock(&context->mutex);
    return handle;
}

/* It outlasts its stream, since the call that learned of it may yet time out on another. */
static void keep_failure(struct context *context, const struct interop_error *failure)
{
    pthread_mutex_lock(&context->mutex);
    if (context->failure.code == 0)
        context->failure = *failure;
    pthread_mutex_unlock(&context->mutex);
}

static int kept_failure(struct context *context, struct interop_error *error)
{
    pthread_mutex_lock(&context->mutex);
    const int status = context->failure.code;
    if (status != 0 && error)
        *error = context->failure;
    pthread_mutex_unlock(&context->mutex);
    return status;
}

/* Members go by their handles, since another thread may be destroying one of them too. */
static int destroy_members(struct context *context, struct interop_error *error)
{
    const uint64_t start = clock_now_ns();
    for (void *stream; (stream = find_member(context, REGISTRY_STREAM));) {
        struct interop_error failure;
        const int status = interop_stream_destroy(stream, &failure);
        if (status == -ETIMEDOUT)
            return error_set(error, status, "%s", failure.message);
        if (status == -EIDRM)
            backoff_nap(start);
        else if (status != 0)
            keep_failure(context, &failure);
    }
    for (void *event; (event = find_member(context, REGISTRY_EVENT));)
        interop_event_destroy(event);
    return kept_failure(context, error);
}

int interop_context_destroy(struct interop_context *context, struct interop_error *error)
{
    if (!context)
        return 0;
    void *object = NULL;
    int status = registry_hold(REGISTRY_CONTEXT, context, &object, error);
    if (status != 0)
        return status;
    const struct stream *caller = stream_of_this_thread();
    if (caller && caller->member.context == object) {
        status = error_set(error, -EDEADLK, "a callback cannot destroy its own stream's context");
    } else {
        refuse_new_work(object);
        status = destroy_members(object, error);
    }
    if (status == -EDEADLK || status == -ETIMEDOUT)
        registry_drop(context);
    else if (registry_retire(context))
        free_context(object);
    return status;
}
