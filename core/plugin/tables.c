/* SPDX-License-Identifier: MIT */
#include "plugin/tables.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"

#include <string.h>

#define REGISTRAR(hook) REQUIRED_HOOK(interop_registrar_ops, hook)
#define MEMORY(hook) REQUIRED_HOOK(interop_memory_ops, hook)
#define QUEUE(hook) REQUIRED_HOOK(interop_queue_ops, hook)

static const struct required_hook registrar_hooks[] = {
    REGISTRAR(list), REGISTRAR(open), REGISTRAR(close), REGISTRAR(pin), REGISTRAR(unpin), {0},
};

static const struct required_hook memory_hooks[] = {
    MEMORY(list),    MEMORY(open), MEMORY(close), MEMORY(allocate),
    MEMORY(release), MEMORY(read), MEMORY(write), {0},
};

static const struct required_hook queue_hooks[] = {
    QUEUE(stream_create), QUEUE(stream_destroy), QUEUE(stream_query),
    QUEUE(event_create),  QUEUE(event_destroy),  QUEUE(event_record),
    QUEUE(event_wait),    QUEUE(event_query),    QUEUE(event_elapsed),
    QUEUE(fence_signal),  QUEUE(fence_wait),     QUEUE(notify),
    QUEUE(copy),          QUEUE(fill),           QUEUE(compare),
    QUEUE(enter),         QUEUE(leave),          {0},
};

int table_copy(void *copy, size_t copy_size, const void *table, const char *what,
               const struct required_hook *required, struct interop_error *error)
{
    void (*hook)(void) = NULL;
    size_t least_size = 0;
    for (size_t i = 0; required[i].name; i++)
        least_size = max_u64(least_size, required[i].offset + sizeof hook);
    if (sized_copy(copy, copy_size, table, least_size, what, error) != 0)
        return error_recode(error, -ENOEXEC);
    for (; required->name; required++) {
        memcpy((void *)&hook, (const char *)copy + required->offset, sizeof hook);
        if (!hook)
            return error_set(error, -ENOEXEC, "%s lacks the required hook %s", what,
                             required->name);
    }
    return 0;
}

static int check_hooks_agree(const struct plugin *plugin, struct interop_error *error)
{
    const struct interop_registrar_ops *registrar = &plugin->registrar;
    const struct {
        bool broken;
        const char *rule;
    } rules[] = {
        {!registrar->submit != !registrar->complete || !registrar->submit != !registrar->poll_fd,
         "its registrar table must have all of submit, complete and poll_fd, or none"},
        {!plugin->memory.lock_host != !plugin->memory.unlock_host,
         "its memory table must have both lock_host and unlock_host, or neither"},
        {plugin->queue.semaphore_import &&
             !(plugin->queue.semaphore_destroy && plugin->queue.semaphore_signal &&
               plugin->queue.semaphore_wait),
         "its queue table must have all four semaphore hooks, or none"},
        {plugin->queue.struct_size && !plugin->memory.lock_host,
         "its queue table needs a memory table with lock_host"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].broken)
            return error_set(error, -ENOEXEC, "%s", rules[i].rule);
    return 0;
}

int tables_take(struct plugin *plugin, const struct interop_plugin *descriptor,
                struct interop_error *error)
{
    if (descriptor && descriptor->struct_size >= SIZE_THROUGH(struct interop_plugin, abi_minor) &&
        descriptor->abi_major != INTEROP_ABI_MAJOR)
        return error_set(error, -ENOEXEC,
                         "built for plugin ABI major %u, but this library speaks %d; rebuild it "
                         "against this library's plugin.h",
                         descriptor->abi_major, INTEROP_ABI_MAJOR);
    /* Every release has had the members up to the queue table. */
    if (sized_copy(&plugin->descriptor, sizeof plugin->descriptor, descriptor,
                   SIZE_THROUGH(struct interop_plugin, queue), "its descriptor", error) != 0)
        return error_recode(error, -ENOEXEC);
    descriptor = &plugin->descriptor;
    if (!descriptor->start)
        return error_set(error, -ENOEXEC, "its descriptor lacks the required hook start");
    int status = 0;
    if (descriptor->registrar)
        status = table_copy(&plugin->registrar, sizeof plugin->registrar, descriptor->registrar,
                            "its registrar table", registrar_hooks, error);
    if (status == 0 && descriptor->memory)
        status = table_copy(&plugin->memory, sizeof plugin->memory, descriptor->memory,
                            "its memory table", memory_hooks, error);
    if (status == 0 && descriptor->queue)
        status = table_copy(&plugin->queue, sizeof plugin->queue, descriptor->queue,
                            "its queue table", queue_hooks, error);
    return status ? status : check_hooks_agree(plugin, error);
}
