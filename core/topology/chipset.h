/* SPDX-License-Identifier: MIT */
/* Which host bridges Linux trusts to carry peer DMA between their root ports. */
#ifndef CORE_TOPOLOGY_CHIPSET_H
#define CORE_TOPOLOGY_CHIPSET_H

#include "topology/pci.h"

/* Of the host bridge above a placed function. */
enum interop_answer chipset_is_listed(const struct pci_function *function);

#endif
