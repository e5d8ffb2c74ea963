/* SPDX-License-Identifier: MIT */
/* On sim:gpu a kernel is a callback on the native stream's thread. */
#include "base/clock.h"
#include "memory/handle.h"
#include "stream/processor.h"

#include <stdlib.h>

const char processor_id[] = "sim:gpu";
static const struct memory *gpu;

void processor_require(void)
{
}

void processor_start(const struct interop_memory *memory)
{
    gpu = &memory->memory;
}

static void run_kernel(void *context)
{
    const struct mix *mix = context;
    const size_t size = mix->words * sizeof(uint32_t);
    uint32_t *words = malloc(2 * size);
    if (mix->delay_ns)
        clock_sleep_ns(mix->delay_ns);
    if (!words || memory_read(gpu, mix->destination, words, size, NULL) ||
        memory_read(gpu, mix->source, words + mix->words, size, NULL))
        abort();
    for (uint32_t i = 0; i < mix->words; i++)
        words[i] = MIX_WORD(words[i], words[mix->words + i], mix->salt);
    if (memory_write(gpu, mix->destination, words, size, NULL))
        abort();
    free(words);
}

int processor_mix(void *native, void *mix, struct interop_error *error)
{
    return gpu->queue->notify(gpu->handle, native, run_kernel, mix, error);
}
