/* SPDX-License-Identifier: MIT */
/* Counts the core's allocations, and fails a chosen one. Link SCARCITY_LINK_FLAGS with it. */
#ifndef TESTS_SUPPORT_SCARCITY_H
#define TESTS_SUPPORT_SCARCITY_H

/* From now, allocation number `nth` fails; with 0, none does. Mappings count too. */
void scarcity_begin(long nth);
/* How many allocations were asked for since then. */
long scarcity_end(void);

int count_open_fds(void);

#endif
