/* SPDX-License-Identifier: MIT */
#include "sim/fixture.h"

#include "base/clock.h"

#include <dlfcn.h>
#include <interop/pattern.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

const struct interop_plugin *sim;
void *instance;
struct interop_error error;
void *gpu;
void *allocation;
uint64_t address;

static const char *cards_option;

__attribute__((format(printf, 4, 5))) static int32_t
fail_hook(struct interop_error *target, int32_t code, int64_t native_code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vwrite(target, code, native_code, format, arguments);
    va_end(arguments);
    return code;
}

static const char *option(const struct interop_host *host, const char *key)
{
    (void)host;
    return strcmp(key, "cards") == 0 ? cards_option : NULL;
}

static uint64_t span_offset(const struct interop_span *span, uint64_t index)
{
    return span->offset + index / span->length * span->stride + index % span->length;
}

static void fill(void *frame, const struct interop_span *span, uint64_t nonce)
{
    for (uint64_t i = 0; i < span->count * span->length; i++)
        ((uint8_t *)frame)[span_offset(span, i)] =
            interop_pattern_byte(nonce, span_offset(span, i));
}

/* Counts bad bytes alone. */
static void compare(const void *frame, const struct interop_span *span, uint64_t nonce,
                    struct interop_comparison *comparison)
{
    *comparison = (struct interop_comparison){0};
    for (uint64_t i = 0; i < span->count * span->length; i++)
        comparison->bad_bytes += ((const uint8_t *)frame)[span_offset(span, i)] !=
                                 interop_pattern_byte(nonce, span_offset(span, i));
}

int sim_start(const char *cards)
{
    static const struct interop_host host = {.struct_size = sizeof host,
                                             .fail = fail_hook,
                                             .now_ns = clock_now_ns,
                                             .option = option,
                                             .fill = fill,
                                             .compare = compare};
    char file[PATH_MAX];
    const char *directory = getenv("INTEROP_PLUGIN_PATH");
    ck_assert_msg(directory, "INTEROP_PLUGIN_PATH is not set");
    snprintf(file, sizeof file, "%s/sim.so", directory);
    void *library = dlopen(file, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    sim = ((const struct interop_plugin *(*)(void))dlsym(library, "interop_plugin_entry_v1"))();
    cards_option = cards;
    return sim->start(&host, &instance, &error);
}

void gpu_set_up(const char *cards)
{
    assert_ok(sim_start(cards));
    assert_ok(sim->memory->open(instance, "gpu", &gpu, &error));
    assert_ok(sim->memory->allocate(gpu, GPU_BYTES, INTEROP_ALLOCATE_DMABUF, &allocation, &address,
                                    &error));
}

void gpu_tear_down(void)
{
    sim->memory->release(gpu, allocation);
    sim->memory->close(gpu);
    sim->stop(instance);
}

uint64_t gpu_bad_bytes(uint64_t length, uint64_t nonce)
{
    const struct interop_span span = {.length = length, .count = 1};
    struct interop_comparison comparison;
    assert_ok(sim->memory->compare(gpu, address, &span, nonce, &comparison, &error));
    return comparison.bad_bytes;
}
