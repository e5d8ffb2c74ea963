/* SPDX-License-Identifier: MIT */
#include "base/unforked.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct unforked *open_ones;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void close_in_child(void)
{
    for (; open_ones; open_ones = open_ones->next) {
        close(open_ones->fd);
        open_ones->fd = -1;
    }
    unlock();
}

/* Where this fails, a child keeps the descriptors, as one made by clone() does. */
static void watch_forks(void)
{
    (void)pthread_atfork(lock, unlock, close_in_child);
}

void unforked_begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock();
}

int unforked_adopt(struct unforked *unforked, int fd)
{
    *unforked = (struct unforked){fd, open_ones};
    if (fd >= 0)
        open_ones = unforked;
    unlock();
    return fd;
}

void unforked_close(struct unforked *unforked)
{
    if (unforked->fd < 0)
        return;
    lock();
    struct unforked **place = &open_ones;
    while (*place != unforked)
        place = &(*place)->next;
    *place = unforked->next;
    close(unforked->fd);
    unforked->fd = -1;
    unlock();
}
