/* SPDX-License-Identifier: MIT */
/* Finds a transport plugin, and the device behind a link. */
#ifndef CORE_ROCE_TRANSPORT_H
#define CORE_ROCE_TRANSPORT_H

#include "plugin/plugin.h"

#include <interop/plugin_transport.h>

struct transport {
    struct interop_transport_ops ops;
    void *plugin;            /* its state */
    char device_id[ID_SIZE]; /* empty if the CPU does the work */
    struct interop_identity device;
};

/*
 * Checks and completes the link, whose device then points into `transport`. A NULL name is "udp".
 * Nothing needs to be released.
 */
int transport_find(struct transport *transport, struct interop_runtime *runtime, const char *name,
                   struct interop_transport_link *link, struct interop_error *error);

#endif
