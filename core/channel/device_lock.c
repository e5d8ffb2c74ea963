/* SPDX-License-Identifier: MIT */
#include "channel/device_lock.h"

#include "base/text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct device_lock {
    struct device_lock *next;
    const struct interop_runtime *runtime;
    char device[ID_SIZE];
    unsigned users;

    atomic_uint issued;
    atomic_uint serving;
    pthread_mutex_t mutex;
    pthread_cond_t advanced;
};

static pthread_mutex_t locks_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct device_lock *locks;

static struct device_lock *add_lock(const struct interop_runtime *runtime, const char *device)
{
    struct device_lock *lock = calloc(1, sizeof *lock);
    if (!lock)
        return NULL;
    lock->runtime = runtime;
    text_format(lock->device, sizeof lock->device, "%s", device);
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_cond_init(&lock->advanced, NULL);
    lock->next = locks;
    locks = lock;
    return lock;
}

struct device_lock *device_lock_join(const struct interop_runtime *runtime, const char *device)
{
    pthread_mutex_lock(&locks_mutex);
    struct device_lock *lock = locks;
    while (lock && (lock->runtime != runtime || strcmp(lock->device, device) != 0))
        lock = lock->next;
    if (!lock)
        lock = add_lock(runtime, device);
    if (lock)
        lock->users++;
    pthread_mutex_unlock(&locks_mutex);
    return lock;
}

void device_lock_leave(struct device_lock *lock)
{
    if (!lock)
        return;
    pthread_mutex_lock(&locks_mutex);
    if (--lock->users == 0) {
        struct device_lock **link = &locks;
        while (*link != lock)
            link = &(*link)->next;
        *link = lock->next;
        pthread_cond_destroy(&lock->advanced);
        pthread_mutex_destroy(&lock->mutex);
        free(lock);
    }
    pthread_mutex_unlock(&locks_mutex);
}

/*
 * This wait is as long as another's hook. The application's waits for this thread have deadlines.
 */
void device_lock_take(struct device_lock *lock)
{
    const unsigned ticket = lock->issued++;
    if (lock->serving == ticket)
        return;
    pthread_mutex_lock(&lock->mutex);
    while (lock->serving != ticket)
        pthread_cond_wait(&lock->advanced, &lock->mutex);
    pthread_mutex_unlock(&lock->mutex);
}

void device_lock_give(struct device_lock *lock)
{
    const unsigned next = ++lock->serving;
    if (lock->issued == next)
        return;
    pthread_mutex_lock(&lock->mutex);
    pthread_cond_broadcast(&lock->advanced);
    pthread_mutex_unlock(&lock->mutex);
}
