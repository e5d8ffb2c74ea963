/* SPDX-License-Identifier: MIT */
/*
 * How a worker ends when its survey dies or is cancelled. The probe that is running unwinds, so
 * that its device gets its settings back, and no process that a plugin started is left.
 */
#ifndef PROBES_WORKER_INTERRUPTION_H
#define PROBES_WORKER_INTERRUPTION_H

#include "survey/route.h"

/* Call it before any plugin is loaded. */
void interruption_watch(void);
/* A probe that moves on from stage to stage is given more time than one that is stuck. */
void interruption_note_stage(enum stage stage);
/* Kills the worker's process group, this process included. */
_Noreturn void interruption_kill_group(void);

#endif
