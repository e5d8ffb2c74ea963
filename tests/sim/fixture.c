/* SPDX-License-Identifier: MIT */
#include "sim/fixture.h"

#include "base/clock.h"
#include "plugin/services.h"
#include "video/crc32.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

const struct interop_plugin *sim;
void *instance;
struct interop_error error;
void *gpu;
void *allocation;
uint64_t address;

uint64_t sim_time_ns;
const char *sim_options[8];

static const char *cards_option;

static const char *option(const struct interop_host *host, const char *key)
{
    (void)host;
    for (size_t i = 0; sim_options[i]; i += 2)
        if (strcmp(sim_options[i], key) == 0)
            return sim_options[i + 1];
    return strcmp(key, "cards") == 0 ? cards_option : NULL;
}

static uint64_t now_ns(void)
{
    return sim_time_ns ? sim_time_ns : clock_now_ns();
}

static uint32_t video_crc32(const struct interop_host *host, const void *frame,
                            const struct interop_video *video)
{
    (void)host;
    return crc32_of_video(NULL, frame, video);
}

int sim_start(const char *cards)
{
    static struct interop_host host;
    host = services_table();
    host.now_ns = now_ns;
    host.option = option;
    host.video_crc32 = video_crc32;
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
