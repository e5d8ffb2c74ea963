/* SPDX-License-Identifier: MIT */
/* A link's thread: it takes the publisher's answers, and frees our streams if that has gone. */
#ifndef CORE_IPC_SUBSCRIBER_WATCHER_H
#define CORE_IPC_SUBSCRIBER_WATCHER_H

/* `context` is the link. It runs until `stop` is signalled, or the connection is lost. */
void *watcher_run(void *context);

#endif
