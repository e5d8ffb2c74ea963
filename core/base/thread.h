/* SPDX-License-Identifier: MIT */
/* Threads that leave the application's signals alone, and waits that have a deadline. */
#ifndef CORE_BASE_THREAD_H
#define CORE_BASE_THREAD_H

#include <interop/error.h>
#include <pthread.h>
#include <stdbool.h>

/* Starts a joinable thread with asynchronous signals blocked. `name` has at most 15 characters. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context,
                 struct interop_error *error);

/* A condition variable on CLOCK_MONOTONIC. */
void condition_init(pthread_cond_t *condition);
/* Returns false once the deadline has passed. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns);

#endif
