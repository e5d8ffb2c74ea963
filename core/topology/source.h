/* SPDX-License-Identifier: MIT */
/* Reads the source that a request names, and picks the devices that it asks about. */
#ifndef CORE_TOPOLOGY_SOURCE_H
#define CORE_TOPOLOGY_SOURCE_H

#include "topology/lspci.h"
#include "topology/system.h"

/* Starts zeroed but for the arena of both lists. */
struct source {
    struct pci_list all; /* sorted; of a sysfs tree, only what lies on the devices' paths */
    struct pci_list devices;
    struct system system;
    bool is_text;
    struct lspci_summary summary;
    const char *other_form; /* of another tool, in a text that shows no bridges; or NULL */
};

/* Every device is placed, unless the request has INTEROP_TOPOLOGY_PARTIAL. */
int source_read(struct source *source, const struct interop_topology_request *request,
                struct interop_error *error);

#endif
