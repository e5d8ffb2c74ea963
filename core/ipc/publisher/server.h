/* SPDX-License-Identifier: MIT */
/* The publisher's IO thread: it admits peers, answers what needs only the leases, and sees deaths.
 */
#ifndef CORE_IPC_PUBLISHER_SERVER_H
#define CORE_IPC_PUBLISHER_SERVER_H

/* `context` is the publisher. */
void *publisher_server_run(void *context);

#endif
