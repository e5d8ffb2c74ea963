/* SPDX-License-Identifier: MIT */
/* What pdsh, a log or CI puts before each line, and the hosts that a text names. */
#ifndef CORE_TOPOLOGY_PREFIX_H
#define CORE_TOPOLOGY_PREFIX_H

#include <interop/error.h>
#include <stdbool.h>
#include <stddef.h>

#define PREFIX_MOST_HOSTS 8
#define PREFIX_HOST_SIZE 40

struct hosts {
    size_t count;
    struct {
        char name[PREFIX_HOST_SIZE];
        bool is_certain; /* and not a word of prose that stands before one line */
    } all[PREFIX_MOST_HOSTS];
};

/* Starts zeroed. */
struct prefixes {
    /* Of the latest prefix: 'a' for a word, '9' for a number, and each other mark as it is. */
    char shape[64];
    char section_host[PREFIX_HOST_SIZE]; /* from a prompt or a header, for the lines below it */
    char header[PREFIX_HOST_SIZE];       /* the line after a rule, which another rule may follow */
    bool follows_rule;
    char last_number[PREFIX_HOST_SIZE];
    /* A prompt's host may only have started pdsh, so the two are never compared. */
    struct hosts line_hosts;
    struct hosts section_hosts;
};

/* Takes each line in turn, and returns the length of its prefix. */
size_t prefix_measure(struct prefixes *prefixes, const char *line);
/* The same if the line has the latest prefix, and else 0. It learns nothing. */
size_t prefix_measure_known(const struct prefixes *prefixes, const char *line);
/* Fails if the lines came from several hosts. */
int prefix_check_hosts(const struct prefixes *prefixes, struct interop_error *error);

#endif
