/* SPDX-License-Identifier: MIT */
/* A link's beginning and end. */
#ifndef CORE_IPC_SUBSCRIBER_LINK_H
#define CORE_IPC_SUBSCRIBER_LINK_H

#include "ipc/subscriber/state.h"

/* `timeout_ms` is for each answer. Release with link_release(). */
int link_open(const struct link_settings *settings, const char *name, uint32_t timeout_ms,
              struct link **link, struct interop_error *error);
/* For the owner, once. The link ends with the last of its buffers. */
void link_release(struct link *link);

/* The frames that it has been too slow for. */
uint64_t link_dropped(const struct link *link);
int link_describe(struct link *link, struct interop_share_route *route,
                  struct interop_error *error);

#endif
