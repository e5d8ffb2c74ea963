/* SPDX-License-Identifier: MIT */
#include "engine.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define POLL_NS 100000

int engine_await(const struct engine *engine, const volatile uint32_t *word, uint32_t mask,
                 uint32_t value, const char *what, struct interop_error *error)
{
    const struct interop_host *host = engine->qemu->host;
    const uint64_t deadline = host->now_ns() + engine->timeout_ms * NS_PER_MS;
    while ((*word & mask) != value) {
        if (host->now_ns() > deadline)
            return host->fail(error, -ETIMEDOUT, 0, "%s did not %s within %u ms", engine->address,
                              what, engine->timeout_ms);
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    atomic_signal_fence(memory_order_acquire);
    return 0;
}

int window_create(struct engine *engine, const struct engine_ops *ops, uint64_t length,
                  struct window *window, struct interop_error *error)
{
    void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return qemu_fail(engine->qemu, error, "allocate memory for", engine->address);
    *window = (struct window){.pointer = pages, .length = length};
    const int status = ops->map(engine, window, error);
    if (status != 0)
        munmap(pages, length);
    return status;
}

void window_destroy(struct engine *engine, const struct engine_ops *ops,
                    const struct window *window)
{
    ops->unmap(engine, window);
    munmap(window->pointer, window->length);
}
