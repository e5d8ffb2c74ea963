/* SPDX-License-Identifier: MIT */
/* Reads the source that a request names, and picks the devices that it asks about. */
#ifndef CORE_TOPOLOGY_SOURCE_H
#define CORE_TOPOLOGY_SOURCE_H

#include "topology/system.h"

/* Starts zeroed but for the arena of both lists. */
struct source {
    struct pci_list all; /* sorted; of a sysfs tree, only what lies on the devices' paths */
    struct pci_list devices;
    struct system system;
    bool is_text;
};

/* Every device is placed, or it fails. */
int source_read(struct source *source, const struct interop_topology_request *request,
                struct interop_error *error);

#endif
