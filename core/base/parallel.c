/* SPDX-License-Identifier: MIT */
#include "base/parallel.h"

#include "base/macros.h"
#include "base/thread.h"

#include <sched.h>
#include <stdlib.h>

/* It takes about fourteen cores to checksum frames as fast as a PCIe 5 slot brings them. */
#define MOST_HELPERS 13

struct job {
    void (*task)(void *context, uint32_t index);
    void *context;
    uint32_t count;
    uint32_t claimed;
    uint32_t finished;
};

struct parallel {
    pthread_mutex_t mutex;
    pthread_cond_t posted;
    pthread_cond_t finished;
    struct job *job;
    bool started;
    bool stopping;
    uint32_t helper_count;
    pthread_t helpers[MOST_HELPERS];
};

/* Holds the mutex, except while a task runs. */
static void work_on(struct parallel *pool, struct job *job)
{
    while (job->claimed < job->count) {
        const uint32_t index = job->claimed++;
        pthread_mutex_unlock(&pool->mutex);
        job->task(job->context, index);
        pthread_mutex_lock(&pool->mutex);
        if (++job->finished == job->count)
            pthread_cond_broadcast(&pool->finished);
    }
}

static void *help(void *context)
{
    struct parallel *pool = context;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->stopping) {
        if (pool->job && pool->job->claimed < pool->job->count)
            work_on(pool, pool->job);
        else
            pthread_cond_wait(&pool->posted, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

static void start_helpers(struct parallel *pool)
{
    cpu_set_t cpus;
    pool->started = true;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return;
    const uint64_t wanted = min_u64((uint64_t)CPU_COUNT(&cpus) - 1, MOST_HELPERS);
    while (pool->helper_count < wanted &&
           thread_start(&pool->helpers[pool->helper_count], "interop-copy", help, pool, NULL) == 0)
        pool->helper_count++;
}

struct parallel *parallel_create(void)
{
    struct parallel *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->mutex, NULL);
    condition_init(&pool->posted);
    condition_init(&pool->finished);
    return pool;
}

void parallel_destroy(struct parallel *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->mutex);
    for (uint32_t i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_cond_destroy(&pool->finished);
    pthread_cond_destroy(&pool->posted);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

void parallel_run(struct parallel *pool, uint32_t count,
                  void (*task)(void *context, uint32_t index), void *context)
{
    struct job job = {.task = task, .context = context, .count = count};
    pthread_mutex_lock(&pool->mutex);
    const bool shared = count > 1 && !pool->job;
    if (shared) {
        if (!pool->started)
            start_helpers(pool);
        pool->job = &job;
        pthread_cond_broadcast(&pool->posted);
    }
    work_on(pool, &job);
    while (job.finished < count)
        pthread_cond_wait(&pool->finished, &pool->mutex);
    if (shared)
        pool->job = NULL;
    pthread_mutex_unlock(&pool->mutex);
}
