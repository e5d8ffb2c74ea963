/* SPDX-License-Identifier: MIT */
/* What a function is, from its numbers or, where lspci printed none, from its name. */
#ifndef CORE_TOPOLOGY_IDENTITY_H
#define CORE_TOPOLOGY_IDENTITY_H

#include "topology/pci.h"

/* The code of a class as lspci names it, or that of "unassigned" if it makes no difference. */
uint16_t pci_class_named(const char *name);
/* For a text: fills in each vendor, class and name that the others tell, and sets the kind. */
void pci_identify_all(const struct pci_list *list);
enum interop_device_kind pci_kind_of(uint16_t class_code, uint16_t vendor);
/* Whether only a hypervisor offers such a device in such a place. */
bool pci_is_emulated(const struct pci_function *function);
/* Names them from the system's pci.ids, or by their numbers. */
void pci_name_all(const struct pci_list *list);

#endif
