/* SPDX-License-Identifier: MIT */
#include "channel/turn.h"

#include "base/text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct turn {
    struct turn *next;
    const struct interop_runtime *runtime;
    char device[ID_SIZE];
    unsigned users;

    atomic_uint issued;
    atomic_uint serving;
    pthread_mutex_t mutex;
    pthread_cond_t advanced;
};

static pthread_mutex_t turns_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct turn *turns;

static struct turn *add_turn(const struct interop_runtime *runtime, const char *device)
{
    struct turn *turn = calloc(1, sizeof *turn);
    if (!turn)
        return NULL;
    turn->runtime = runtime;
    text_format(turn->device, sizeof turn->device, "%s", device);
    pthread_mutex_init(&turn->mutex, NULL);
    pthread_cond_init(&turn->advanced, NULL);
    turn->next = turns;
    turns = turn;
    return turn;
}

struct turn *turn_join(const struct interop_runtime *runtime, const char *device)
{
    pthread_mutex_lock(&turns_mutex);
    struct turn *turn = turns;
    while (turn && (turn->runtime != runtime || strcmp(turn->device, device) != 0))
        turn = turn->next;
    if (!turn)
        turn = add_turn(runtime, device);
    if (turn)
        turn->users++;
    pthread_mutex_unlock(&turns_mutex);
    return turn;
}

void turn_leave(struct turn *turn)
{
    if (!turn)
        return;
    pthread_mutex_lock(&turns_mutex);
    if (--turn->users == 0) {
        struct turn **link = &turns;
        while (*link != turn)
            link = &(*link)->next;
        *link = turn->next;
        pthread_cond_destroy(&turn->advanced);
        pthread_mutex_destroy(&turn->mutex);
        free(turn);
    }
    pthread_mutex_unlock(&turns_mutex);
}

/*
 * This wait is as long as another's hook. The application's waits for this thread have deadlines.
 */
void turn_begin(struct turn *turn)
{
    const unsigned ticket = turn->issued++;
    if (turn->serving == ticket)
        return;
    pthread_mutex_lock(&turn->mutex);
    while (turn->serving != ticket)
        pthread_cond_wait(&turn->advanced, &turn->mutex);
    pthread_mutex_unlock(&turn->mutex);
}

void turn_end(struct turn *turn)
{
    const unsigned next = ++turn->serving;
    if (turn->issued == next)
        return;
    pthread_mutex_lock(&turn->mutex);
    pthread_cond_broadcast(&turn->advanced);
    pthread_mutex_unlock(&turn->mutex);
}
