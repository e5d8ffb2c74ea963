/* SPDX-License-Identifier: MIT */
/* A PCI Express link's width and speed. */
#ifndef CORE_TOPOLOGY_LINK_H
#define CORE_TOPOLOGY_LINK_H

#include "topology/pci.h"

/* Each gives 0 for NULL, and for what a link that is down or absent reports. */
uint32_t link_parse_width(const char *text);
/* "2.5GT/s" or "16.0 GT/s PCIe", in any locale. */
double link_parse_speed(const char *text);

/*
 * The width that both ends of the link above `function` can do, if it runs narrower; else 0. Speed
 * does not count, since an idle GPU lowers it.
 */
uint32_t link_missed_width(const struct pci_function *function);

#endif
