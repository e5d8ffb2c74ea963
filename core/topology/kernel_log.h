/* SPDX-License-Identifier: MIT */
/* The faults that Intel's and AMD's IOMMUs write to the kernel's log. */
#ifndef CORE_TOPOLOGY_KERNEL_LOG_H
#define CORE_TOPOLOGY_KERNEL_LOG_H

#include "topology/lspci.h"

/* Adds the function whose DMA the line says was refused to `faults`. False if it says no such
 * thing. */
bool kernel_log_read_fault(struct pci_list *faults, const struct paste_line *line);
/* Marks those functions in an assembled list, and notes them. */
void kernel_log_assign_faults(struct pci_list *faults, const struct pci_list *list,
                              struct lspci_summary *summary);

/* Whether the text has the words of a fault, even if the device that it names cannot be read. */
bool kernel_log_mentions_fault(const char *text);

#endif
