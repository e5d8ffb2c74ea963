/* SPDX-License-Identifier: MIT */
#include "topology/span.h"

#include "base/macros.h"

static const struct pci_function *common_top(const struct pci_function *a,
                                             const struct pci_function *b)
{
    while (a && b && a != b) {
        if (a->depth >= b->depth)
            a = pci_parent(a);
        else
            b = pci_parent(b);
    }
    return a == b ? a : NULL;
}

static uint32_t bridges_below(const struct pci_function *top, const struct pci_function *end)
{
    return end == top ? 0 : end->depth - top->depth - 1;
}

/* Crossing a switch takes two bridges. That in which the traffic turns gives one to each side. */
static uint32_t switches_on(const struct span *span)
{
    const uint32_t bridges =
        bridges_below(span->top, span->ends[0]) + bridges_below(span->top, span->ends[1]);
    return (bridges + 1) / 2;
}

static enum interop_distance distance_of(const struct span *span)
{
    const struct pci_function *a = span->ends[0];
    const struct pci_function *b = span->ends[1];
    if (pci_same_card(a, b))
        return INTEROP_DISTANCE_PIX;
    if (span->top)
        return switches_on(span) <= 1 ? INTEROP_DISTANCE_PIX : INTEROP_DISTANCE_PXB;
    if (!a->placed || !b->placed)
        return INTEROP_DISTANCE_UNKNOWN;
    if (a->root == b->root)
        return INTEROP_DISTANCE_PHB;
    const int32_t node_a = a->facts.numa_node;
    const int32_t node_b = b->facts.numa_node;
    const bool apart = node_a >= 0 && node_b >= 0 && node_a != node_b;
    return apart ? INTEROP_DISTANCE_SYS : INTEROP_DISTANCE_NODE;
}

/* A card's own ACS governs only the traffic between its functions. */
bool span_obeys_acs_of(const struct span *span, const struct pci_function *function)
{
    const struct pci_function *a = span->ends[0];
    const struct pci_function *b = span->ends[1];
    if (function != a && function != b)
        return true;
    return pci_same_card(a, b) || (span->top && a->facts.parent == b->facts.parent);
}

static enum interop_acs acs_of(const struct span *span, bool in_guest)
{
    size_t known = 0;
    size_t unknown = 0;
    if (span->distance == INTEROP_DISTANCE_UNKNOWN)
        return INTEROP_ACS_UNKNOWN;
    /* Without a common bridge the traffic passes the root complex anyway, as Linux assumes too. */
    const bool may_redirect = span->distance <= INTEROP_DISTANCE_PXB;
    SPAN_FOR_EACH(function, span)
    {
        if (!span_obeys_acs_of(span, function))
            continue;
        if (may_redirect && function->facts.acs == INTEROP_ACS_REDIRECTED)
            return INTEROP_ACS_REDIRECTED;
        known += function->facts.acs != INTEROP_ACS_UNKNOWN;
        unknown += function->facts.acs == INTEROP_ACS_UNKNOWN;
    }
    /* A guest that shows no port between two devices is hiding the real ones. */
    return unknown || (in_guest && !known) ? INTEROP_ACS_UNKNOWN : INTEROP_ACS_DIRECT;
}

struct span span_between(const struct pci_function *a, const struct pci_function *b, bool in_guest)
{
    struct span span = {.ends = {a, a ? b : NULL}};
    if (a && b) {
        span.top = common_top(a, b);
        span.distance = distance_of(&span);
        span.acs = acs_of(&span, in_guest);
    }
    return span;
}

const char *interop_distance_name(enum interop_distance distance)
{
    static const char *const names[] = {
        [INTEROP_DISTANCE_PIX] = "PIX", [INTEROP_DISTANCE_PXB] = "PXB",
        [INTEROP_DISTANCE_PHB] = "PHB", [INTEROP_DISTANCE_NODE] = "NODE",
        [INTEROP_DISTANCE_SYS] = "SYS", [INTEROP_DISTANCE_UNKNOWN] = "unknown",
    };
    return TABLE_ENTRY(names, distance);
}

const char *interop_acs_name(enum interop_acs acs)
{
    static const char *const names[] = {
        [INTEROP_ACS_UNKNOWN] = "unknown",
        [INTEROP_ACS_DIRECT] = "direct",
        [INTEROP_ACS_REDIRECTED] = "redirected",
    };
    return TABLE_ENTRY(names, acs);
}
