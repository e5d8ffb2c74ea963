/* SPDX-License-Identifier: MIT */
#include "base/cache.h"

#ifdef __x86_64__
#include "base/cpu.h"

#include <cpuid.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdbool.h>

static bool has_clflushopt;

/* Once, since a virtual machine traps the question. */
static void ask_cpu(void)
{
    unsigned registers[4] = {0};
    __get_cpuid_count(7, 0, &registers[0], &registers[1], &registers[2], &registers[3]);
    has_clflushopt = registers[1] & bit_CLFLUSHOPT;
}

__attribute__((target("clflushopt"))) void cache_evict(const void *bytes, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_cpu);
    for (size_t at = 0; has_clflushopt && at < length; at += CACHE_LINE)
        _mm_clflushopt((char *)bytes + at);
}

#else

void cache_evict(const void *bytes, size_t length)
{
    (void)bytes, (void)length;
}

#endif
