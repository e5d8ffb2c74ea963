/* SPDX-License-Identifier: MIT */
/* Which open list of a tree a line continues, when lines before it may be missing. */
#ifndef CORE_TOPOLOGY_LSPCI_BRANCH_H
#define CORE_TOPOLOGY_LSPCI_BRANCH_H

#include "topology/lspci.h"

/* The first item of a line. */
struct lspci_item {
    const struct paste_line *line;
    size_t pipes;
    bool is_bus; /* a bus's label; or else a function: */
    uint64_t slot;
    uint64_t secondary; /* 0 unless it is a bridge with buses */
    uint64_t subordinate;
    const char *name;
};

/* Leaves that list innermost, and sets what speaks against it. NULL if no list fits. */
struct lspci_branch *lspci_branch_find(struct lspci_tree *tree, const struct lspci_item *item,
                                       unsigned *doubts);
/* Whether a line with so many pipes would continue a list of the buses below a bridge. */
bool lspci_branch_awaits_bus(const struct lspci_tree *tree, size_t pipes);
void lspci_branch_use_buses(struct lspci_branch *branch, const struct pci_function *bridge);
/* A list's last item can clear the doubts about itself and about those before it. */
void lspci_branch_close(const struct pci_list *list, const struct lspci_branch *branch,
                        const struct lspci_item *item, unsigned *doubts);
/* Once the tree has ended: whether a function with these doubts is not known to be where it seems.
 */
bool lspci_doubts_stand(const struct lspci_tree *tree, unsigned doubts);

#endif
