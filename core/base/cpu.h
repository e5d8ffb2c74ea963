/* SPDX-License-Identifier: MIT */
/* What threads that spin or share memory need to know of the processor. */
#ifndef CORE_BASE_CPU_H
#define CORE_BASE_CPU_H

#define CACHE_LINE 64

/* The pause in each turn of a spin. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
