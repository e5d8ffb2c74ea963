/* SPDX-License-Identifier: MIT */
/* The services that the core hands to a plugin. */
#ifndef CORE_PLUGIN_SERVICES_H
#define CORE_PLUGIN_SERVICES_H

#include <interop/plugin.h>

/* Valid only as the `host` member of a struct plugin. */
struct interop_host services_table(void);
/* For a worker that is about to end: tells every plugin in the process, for good. */
void services_interrupt(void);

#endif
