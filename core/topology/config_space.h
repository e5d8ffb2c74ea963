/* SPDX-License-Identifier: MIT */
/* The little that is needed of a function's configuration space: its role and its ACS. */
#ifndef CORE_TOPOLOGY_CONFIG_SPACE_H
#define CORE_TOPOLOGY_CONFIG_SPACE_H

#include "topology/pci.h"

#define CONFIG_SPACE_SIZE 4096

/* Reads a few words only: on a live machine each costs a bus cycle, or an exit from a guest. */
void config_space_read(int fd, struct pci_function *function);
/* Makes the least from which config_space_read() learns the same, and returns its size. */
size_t config_space_make(const struct pci_function *function, uint8_t bytes[CONFIG_SPACE_SIZE]);

#endif
