/* SPDX-License-Identifier: MIT */
/* Makes each finding once, however many paths share its cause. */
#ifndef CORE_TOPOLOGY_FINDINGS_H
#define CORE_TOPOLOGY_FINDINGS_H

#include "topology/wording.h"

/* Starts zeroed but for its first two members. */
struct findings {
    struct arena *arena;
    const struct system *system;
    const struct remembered_finding **memo;
};

/* A list of just that finding, in the arena. NULL if memory runs out. */
const struct interop_finding *const *findings_for(struct findings *store,
                                                  const struct evidence *evidence);

#endif
