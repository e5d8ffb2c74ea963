/* SPDX-License-Identifier: MIT */
/*
 * What wakes a subscriber that sleeps: a pair of sockets. An eventfd would not do, since a peer
 * that shares one can make the publisher's write to it wait.
 */
#ifndef CORE_IPC_TRANSPORT_DOORBELL_H
#define CORE_IPC_TRANSPORT_DOORBELL_H

#include <interop/error.h>

/* The caller owns both. `doorbell` polls readable from a ring until it is cleared. */
int ipc_doorbell_create(int *doorbell, int *ringer, struct interop_error *error);
/* Neither waits. */
void ipc_doorbell_ring(int ringer);
void ipc_doorbell_clear(int doorbell);

#endif
