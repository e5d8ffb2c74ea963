/* SPDX-License-Identifier: MIT */
/* The publisher's answers that need the driver or the kernel. The worker gives them, unlocked. */
#ifndef CORE_IPC_PUBLISHER_SERVICE_H
#define CORE_IPC_PUBLISHER_SERVICE_H

#include "ipc/publisher/state.h"

/* Does what a request asks. `entry` and `pool` are those that it names, if any. */
int service_request(struct peer *peer, const struct message *request, const struct entry *entry,
                    const struct shared_pool *pool);

#endif
