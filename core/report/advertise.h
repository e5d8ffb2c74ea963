/* SPDX-License-Identifier: MIT */
/* What the formats for orchestrators share: what a path may be said to prove, and the output. */
#ifndef CORE_REPORT_ADVERTISE_H
#define CORE_REPORT_ADVERTISE_H

#include <interop/survey.h>
#include <stdio.h>

/* What a path joins. Only SCOPE_GPU can prove what is meant by GPU RDMA. */
enum scope {
    SCOPE_GPU,        /* a card or a NIC, and a GPU's memory */
    SCOPE_HOST,       /* any device, and host memory */
    SCOPE_GPU_TO_GPU, /* a GPU, and another one's memory */
    SCOPE_OWN,        /* a device, and its own memory */
};

enum scope path_scope(const struct interop_path_report *path);
bool path_is_advertised(const struct interop_report *report,
                        const struct interop_path_report *path);
/* NULL if the path lacks it. */
const struct interop_rung_report *path_rung(const struct interop_path_report *path,
                                            enum interop_rung rung);

/* "full", "quick" or "passive". */
const char *report_mode(const struct interop_report *report);

/* Sets *text to all that print() writes, for free(), or to NULL on failure. */
int advertise(const struct interop_report *report,
              void (*print)(FILE *out, const struct interop_report *report, const void *context),
              const void *context, char **text, struct interop_error *error);

#endif
