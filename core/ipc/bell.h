/* SPDX-License-Identifier: MIT */
/*
 * What wakes a subscriber that sleeps: a pair of sockets. An eventfd would not do, since a peer
 * that shares one can make the publisher's write to it wait.
 */
#ifndef CORE_IPC_BELL_H
#define CORE_IPC_BELL_H

#include <interop/error.h>

/* The caller owns both. `bell` polls readable from a ring until it is silenced. */
int bell_create(int *bell, int *pull, struct interop_error *error);
/* Neither waits. */
void bell_ring(int pull);
void bell_silence(int bell);

#endif
