/* SPDX-License-Identifier: MIT */
/* Reads the text of lspci: its records, its trees, or a transcript that mixes them. */
#ifndef CORE_TOPOLOGY_LSPCI_H
#define CORE_TOPOLOGY_LSPCI_H

#include "topology/pci.h"

#define LSPCI_COMMANDS "`sudo lspci -vvv` or `lspci -tv`"
#define LSPCI_DEEPEST_TREE 256

/* Leaves the list sorted, with one entry an address, placed where the text proves the place. */
int lspci_read(struct pci_list *list, const void *bytes, size_t size, struct interop_error *error);
/* Fails with -EFBIG, and says how to get under INTEROP_TOPOLOGY_MAX_TEXT_SIZE. */
int lspci_too_large(struct interop_error *error);

/* The rest is shared by the reader's parts. */

/*
 * The function whose details are being read. Starts zeroed. After grep, the lines of functions
 * whose headings were filtered out follow its own, so of each kind of line the first counts.
 */
struct lspci_record {
    struct pci_function *function;
    char wrapped_acs[128]; /* an ACSCtl line that awaits its rest, or empty */
    char last_region;
    bool has_control; /* the line that starts the details, and that a filter takes out */
    bool lacks_a_bar;
    bool in_capabilities;
    bool has_acs;
    bool has_end;
};

/* A list in a tree that has not reached its last branch. */
struct lspci_branch {
    uint64_t bus;
    uint64_t last_bus; /* that may appear below it */
    uint64_t next_id;  /* its functions ascend */
    bool below_bridge;
};

/* Starts zeroed. */
struct lspci_tree {
    struct lspci_branch open[LSPCI_DEEPEST_TREE];
    size_t depth;
    size_t first_line;
};

/* Reads what follows a function's address on the first line of its record. */
void lspci_read_heading(struct arena *arena, struct pci_function *function, const char *text);
/* Reads a name that may end with its numbers, or be nothing but them. */
void lspci_read_name(struct arena *arena, struct pci_function *function, const char *text);
int lspci_read_detail(struct arena *arena, struct lspci_record *record, const char *line,
                      struct interop_error *error);
/* Ends a record that may be incomplete, and forgets what only its rest could confirm. */
void lspci_cut_record(struct lspci_record *record);
/* Fails if the buses would lead back to the bridge. */
int lspci_set_buses(struct pci_function *bridge, uint64_t secondary, uint64_t subordinate,
                    struct interop_error *error);

bool lspci_is_tree_line(const char *line);
int lspci_read_tree_line(struct pci_list *list, struct lspci_tree *tree, const char *line,
                         size_t number, struct interop_error *error);
/* Fails if a list is still open. */
int lspci_finish_tree(const struct lspci_tree *tree, struct interop_error *error);

/* Merges what was said of each address, and links the functions to their bridges. */
int lspci_assemble(struct pci_list *list, struct interop_error *error);

#endif
