/* SPDX-License-Identifier: MIT */
/* Reads the text of lspci: its records, its trees, or a transcript that mixes them. */
#ifndef CORE_TOPOLOGY_LSPCI_H
#define CORE_TOPOLOGY_LSPCI_H

#include "topology/paste.h"
#include "topology/pci.h"

#define LSPCI_COMMANDS "`sudo lspci -vvv` or `lspci -tv`"
#define LSPCI_DEEPEST_TREE 256
#define LSPCI_RECENT_LINES 64

/* What a text says besides its functions. Starts zeroed. */
struct lspci_summary {
    bool shows_bridges; /* it says of some function what is above it */
    size_t note_count;  /* about the lines that could not be used */
    const char *const *notes;
};

/* Leaves the list sorted, with one entry an address, linked where the text proves the link. */
int lspci_read(struct pci_list *list, struct lspci_summary *summary, const void *bytes, size_t size,
               struct interop_error *error);
/* Fails with -EFBIG, and says how to get under INTEROP_TOPOLOGY_MAX_TEXT_SIZE. */
int lspci_too_large(struct interop_error *error);

/* The rest is shared by the reader's parts. */

/* Whether a heading or a tree's line starts here. */
bool lspci_starts_output(const char *text);
void lspci_add_note(struct arena *arena, struct lspci_summary *summary, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- lspci_command.c ---- */

/* The lines from one command to the next, and what that command tells of them. */
struct lspci_listing {
    bool loses_lines;    /* through grep, head or the like */
    bool keeps_headings; /* that filter keeps every heading */
    bool is_selective;   /* lspci itself shows only some functions */
    bool has_subject;    /* only this one: */
    uint64_t subject;
    /* From the lines themselves. */
    uint16_t classes[3]; /* the first different ones that are no bridge's */
    bool has_acs;
};

bool lspci_is_command(const char *line);
struct lspci_listing lspci_read_command(const char *line);

/* ---- lspci_heading.c ---- */

/* What follows the address or path of a heading, or NULL if the line is none. */
const char *lspci_heading_text(const char *line);
/* Whether the line starts with a path of `lspci -P`, and lacks the class that follows one. */
bool lspci_is_bare_path(const char *line);
/* Adds the function of a heading, after the bridges that its path names. */
int lspci_read_heading(struct pci_list *list, const struct paste_line *line,
                       struct pci_function **function, struct interop_error *error);
/* Reads a name that may end with its numbers, or be nothing but them. */
void lspci_read_name(struct arena *arena, struct pci_function *function, const char *text);

/* ---- lspci_record.c ---- */

/*
 * The function whose details are being read. Starts zeroed. After grep, the lines of functions
 * whose headings were filtered out follow its own, so of each kind of line the first counts.
 */
struct lspci_record {
    struct pci_function *function;
    char last_region;
    bool has_control; /* the line that starts the details, and that a filter takes out */
    bool lacks_a_bar;
    bool in_capabilities;
    bool has_acs;
    bool has_end;
};

int lspci_read_detail(struct arena *arena, struct lspci_record *record, const char *line,
                      struct interop_error *error);
/* Ends a record that may be incomplete, and forgets what only its rest could confirm. */
void lspci_cut_record(struct lspci_record *record);
/* Fails if the buses would lead back to the bridge. */
int lspci_set_buses(struct pci_function *bridge, uint64_t secondary, uint64_t subordinate,
                    struct interop_error *error);
/* What an ACSCtl line says. */
enum interop_acs lspci_acs_in(const char *text);

/* ---- lspci_acs.c ---- */

/* The ACSCtl lines that a filter left between one heading and the next. */
struct lspci_acs_group {
    const struct pci_function *heading;      /* NULL if there is none above them */
    const struct pci_function *next_heading; /* or NULL */
    const struct lspci_listing *listing;
    bool is_named; /* the heading is a command or an address that names their one function */
    enum interop_acs acs;
    size_t first_line;
    size_t count;
    size_t redirecting;
};

/* Starts zeroed. */
struct lspci_acs_groups {
    struct lspci_acs_group **items;
    size_t count;
};

/* Gives each line whose owner is certain to it, in an assembled list, and notes the others. */
int lspci_assign_acs(const struct pci_list *list, const struct lspci_acs_groups *groups,
                     bool has_whole_tree, struct lspci_summary *summary,
                     struct interop_error *error);

/* ---- lspci_tree.c ---- */

/* A list in a tree that has not reached its last item. */
struct lspci_branch {
    uint64_t bus;
    uint64_t last_bus;                 /* that may appear below it */
    uint64_t next_id;                  /* its functions ascend */
    const struct pci_function *bridge; /* above it; or NULL */
    const struct pci_function *last;   /* its latest function; or NULL */
    uint64_t used_buses[4];            /* a bit for each that its bridges lead to */
    size_t column;                     /* of its marks */
    size_t pipes;                      /* how many '|' its lines start with */
    size_t first_function;             /* an index into the list of all */
    unsigned doubts;                   /* that its later items inherit */
    bool is_known;                     /* whether `bus` is */
    bool is_root;
    bool precedes_root; /* the tree has another root bus after this one */
    bool lists_buses;
};

/* Starts zeroed. */
struct lspci_tree {
    struct lspci_branch open[LSPCI_DEEPEST_TREE];
    size_t depth;
    bool has_whole_tree; /* some tree so far shows every function of the machine */
    bool has_any_tree;
    size_t damaged_line; /* the first that could not be read to its end, or 0 */
    struct {
        bool has_begun;
        bool is_cut; /* there is a sign that lines are missing */
        bool is_selective;
        bool awaits_root;
        bool has_root;
        bool descends; /* its root buses, as before lspci 3.8 */
        uint64_t last_root;
        size_t first_function;
        size_t column;
        size_t pipes;
        size_t line_count;
        size_t repeated_age; /* how many lines back the latest was seen before; or 0 */
        uint64_t recent_lines[LSPCI_RECENT_LINES]; /* their hashes */
    } current;
};

bool lspci_is_tree_line(const char *line);
int lspci_read_tree_line(struct pci_list *list, struct lspci_tree *tree,
                         const struct lspci_listing *listing, const struct paste_line *line,
                         struct interop_error *error);
/* Ends the current tree, if there is one, and settles which of its functions have an address. */
void lspci_finish_tree(const struct pci_list *list, struct lspci_tree *tree);

/* ---- lspci_address.c and lspci_assemble.c ---- */

/* Completes the addresses that the text allows, and takes the other functions out of the list. */
int lspci_settle_addresses(struct pci_list *list, struct lspci_summary *summary,
                           struct interop_error *error);
/* Merges what was said of each address, and links the functions to their bridges. */
int lspci_assemble(struct pci_list *list, struct interop_error *error);

#endif
