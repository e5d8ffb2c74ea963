/* SPDX-License-Identifier: MIT */
/* A few threads that share one large copy or comparison. They start at the first need. */
#ifndef CORE_BASE_PARALLEL_H
#define CORE_BASE_PARALLEL_H

#include <stdint.h>

struct parallel;

/* NULL if memory runs out. */
struct parallel *parallel_create(void);
void parallel_destroy(struct parallel *pool);

/*
 * Runs task(context, 0 .. count - 1) and returns when all have ended. The caller works too, and
 * works alone if the pool is taken or no thread can start.
 */
void parallel_run(struct parallel *pool, uint32_t count,
                  void (*task)(void *context, uint32_t index), void *context);

#endif
