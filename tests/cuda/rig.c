/* SPDX-License-Identifier: MIT */
#include "cuda/rig.h"

#include "base/clock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FINISH_TIMEOUT_MS 60000

struct rig rig;
struct interop_error rig_error;

void rig_check(int status, const char *call)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s: %s: %s\n", call, strerror(-status), rig_error.message);
    exit(EXIT_FAILURE);
}

void rig_open(const char *option)
{
    struct plugin *plugin = NULL;
    MUST(interop_runtime_create(&rig.runtime, &rig_error));
    if (option)
        MUST(interop_runtime_set_option(rig.runtime, option, &rig_error));
    MUST(runtime_plugin(rig.runtime, "cuda", &plugin, &rig_error));
    rig.plugin = plugin->state;
    rig.ops = &plugin->memory;
    rig.queue = &plugin->queue;
    rig.registrar = &plugin->registrar;
    MUST(rig.ops->open(rig.plugin, "0", &rig.memory, &rig_error));
}

void rig_close(void)
{
    rig.ops->close(rig.memory);
    interop_runtime_destroy(rig.runtime);
}

void rig_setup(void)
{
    rig_open(NULL);
    bare_start();
}

void rig_teardown(void)
{
    rig_close();
    bare_stop();
}

struct rig_buffer rig_allocate(uint64_t length, uint32_t flags)
{
    struct rig_buffer buffer = {0};
    MUST(rig.ops->allocate(rig.memory, length, flags, &buffer.allocation, &buffer.address,
                           &rig_error));
    return buffer;
}

void rig_release(struct rig_buffer buffer)
{
    rig.ops->release(rig.memory, buffer.allocation);
}

void *rig_host(uint64_t length)
{
    void *host = aligned_alloc(INTEROP_ALIGNMENT, round_up(length, INTEROP_ALIGNMENT));
    if (!host)
        abort();
    return memset(host, 0, length);
}

void *rig_locked_host(uint64_t length)
{
    void *host = rig_host(length);
    MUST(rig.ops->lock_host(rig.memory, host, length, &rig_error));
    return host;
}

void rig_free_locked(void *host)
{
    rig.ops->unlock_host(rig.memory, host);
    free(host);
}

void rig_finish(void *stream)
{
    const uint64_t deadline = clock_deadline(FINISH_TIMEOUT_MS);
    int status = -EAGAIN;
    while (status == -EAGAIN && clock_now_ns() < deadline)
        status = rig.queue->stream_query(rig.memory, stream, &rig_error);
    rig_check(status, "waiting for a stream");
}
