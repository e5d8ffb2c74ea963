/* SPDX-License-Identifier: MIT */
/* The publisher's thread for slow work. */
#ifndef CORE_IPC_PUBLISHER_WORKER_H
#define CORE_IPC_PUBLISHER_WORKER_H

/* `context` is the publisher. */
void *publisher_worker_run(void *context);

#endif
