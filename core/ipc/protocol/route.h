/* SPDX-License-Identifier: MIT */
/* Handing a caller the facts of a connection, from either side of it. */
#ifndef CORE_IPC_PROTOCOL_ROUTE_H
#define CORE_IPC_PROTOCOL_ROUTE_H

#include "base/macros.h"
#include "base/sized.h"

#include <interop/share.h>

static inline int route_fill(struct interop_share_route *route,
                             const struct interop_share_route *facts, struct interop_error *error)
{
    return sized_fill(route, facts, sizeof *facts, SIZE_THROUGH(struct interop_share_route, reason),
                      "the route", error);
}

#endif
