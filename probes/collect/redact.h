/* SPDX-License-Identifier: MIT */
/* Takes what identifies a machine, or its user, out of JSON that this program wrote. */
#ifndef PROBES_COLLECT_REDACT_H
#define PROBES_COLLECT_REDACT_H

#include <interop/survey.h>

/* Returns the text, for free(). `report` supplies the devices' own identifiers. */
char *redact_json(const char *json, const struct interop_report *report);

#endif
