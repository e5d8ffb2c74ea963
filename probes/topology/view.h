/* SPDX-License-Identifier: MIT */
/* A topology for people. */
#ifndef PROBES_TOPOLOGY_VIEW_H
#define PROBES_TOPOLOGY_VIEW_H

#include "probe/page.h"

#include <interop/topology.h>

#define LABEL_SIZE 16

struct view {
    struct page page;
    const struct interop_topology *topology;
    bool named; /* the user chose the devices, and wants every pair in full */
    char labels[INTEROP_TOPOLOGY_MAX_DEVICES][LABEL_SIZE]; /* "GPU0", by device */
};

/* Returns the text, for free(). */
char *view_of(const struct interop_topology *topology, bool named, bool colour);

/* Empty for a function that is not one of the devices. */
const char *view_label(const struct view *view, const struct interop_pci_function *function);
void view_write_tree(const struct view *view);
void view_write_findings(const struct view *view);

#endif
