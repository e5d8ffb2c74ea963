/* SPDX-License-Identifier: MIT */
/* What the parts of breaker.so share. Each part replaces hooks of a copy of the sim's tables. */
#ifndef TESTS_KIT_BREAKER_H
#define TESTS_KIT_BREAKER_H

#include <interop/plugin_io.h>
#include <interop/plugin_share.h>
#include <stdbool.h>

extern const struct interop_plugin *sim;
extern const struct interop_host *services;

/* Whether the file has this name. */
bool is(const char *fault);

void break_flow(struct interop_registrar_ops *registrar);
void break_memory(struct interop_memory_ops *memory, struct interop_queue_ops *queue,
                  struct interop_share_ops *share);
int32_t write_through_one_buffer(void *memory, uint64_t address, const void *source,
                                 uint64_t length, struct interop_error *error);
/* The source `ramp` and the sink `bin`. */
const struct interop_kind_ops *const *broken_kinds(void);

#endif
