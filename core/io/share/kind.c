/* SPDX-License-Identifier: MIT */
/* `share:NAME`: a publisher as a sink, and a subscriber as a source. */
#include "io/share/share.h"
#include "ipc/protocol/protocol.h"

#define BOTH_ROLES (INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK)

static const struct interop_setting settings[] = {
    {"subscribers", BOTH_ROLES, "N", "as a sink, wait for N subscribers before the first frame",
     NULL, 0, INTEROP_MAX_PEERS},
    {"depth", BOTH_ROLES, "N", "as a sink, the frames in the pool (default 8, or as needed)", NULL,
     1, INTEROP_PUBLISHER_MAX_DEPTH},
    {"slow-subscribers", INTEROP_ROLE_SINK, "POLICY",
     "as a sink, wait (the default) for a slow subscriber, or drop its frames",
     (const char *const[]){"wait", "drop", NULL}, 0, 0},
    {"allow-user", INTEROP_ROLE_SINK, "USER", "as a sink, admit this user too; repeatable", NULL, 0,
     0},
    {"newest-only", BOTH_ROLES, NULL, "as a source, skip frames rather than slow the publisher",
     NULL, 0, 0},
    {"max-leases", INTEROP_ROLE_SOURCE, "N", "as a newest-only source, the frames that it can hold",
     NULL, 1, MOST_PROMISED},
    {"reconnect", INTEROP_ROLE_SOURCE, NULL,
     "as a source, wait for the next publisher when one goes", NULL, 0, 0},
    {"zero-copy", BOTH_ROLES, "POLICY", "preferred (the default), required or disabled",
     (const char *const[]){"preferred", "disabled", "required", NULL}, 0, 0},
    {0},
};

const struct io_kind share_kind = {
    .about = {.name = "share:",
              .argument = "NAME",
              .summary = "other processes, with no copy; a NAME with a slash is a socket's path",
              .roles = BOTH_ROLES,
              .settings = settings},
    .source = &share_source_ops,
    .sink = &share_sink_ops,
};
