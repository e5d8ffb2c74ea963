/* SPDX-License-Identifier: MIT */
/* Says what a topology could not tell, and how to find it out. */
#ifndef CORE_TOPOLOGY_NOTES_H
#define CORE_TOPOLOGY_NOTES_H

#include "topology/system.h"

void notes_add(struct interop_topology *topology, struct arena *arena, const struct system *system,
               bool from_text);

#endif
