/* SPDX-License-Identifier: MIT */
/* The way between two functions. */
#ifndef CORE_TOPOLOGY_SPAN_H
#define CORE_TOPOLOGY_SPAN_H

#include "topology/pci.h"

struct span {
    const struct pci_function *ends[2]; /* the second is NULL for host memory; both, if unknown */
    /* The lowest function that both are, or are below; or NULL. Traffic turns below it. */
    const struct pci_function *top;
    enum interop_distance distance; /* 0 without two ends */
    enum interop_acs acs;
};

/* Visits each end, and each bridge between them. */
#define SPAN_FOR_EACH(function, span)                                                              \
    for (size_t side_ = 0; side_ < 2; side_++)                                                     \
        for (const struct pci_function *(function) = (span)->ends[side_];                          \
             (function) && (function) != (span)->top; (function) = pci_parent(function))

struct span span_between(const struct pci_function *a, const struct pci_function *b, bool in_guest);
/* Whether the ACS of a function on the span decides where the traffic goes. */
bool span_obeys_acs_of(const struct span *span, const struct pci_function *function);

#endif
