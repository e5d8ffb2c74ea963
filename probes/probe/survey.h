/* SPDX-License-Identifier: MIT */
/* Running the survey that a command line asks for. */
#ifndef PROBES_PROBE_SURVEY_H
#define PROBES_PROBE_SURVEY_H

#include "common/program.h"
#include "probe/survey_flags.h"

/* Sets *report if it returns STATUS_DONE, and otherwise complains. */
enum exit_status run_survey(struct survey_flags *flags, struct interop_report **report);
/* Judges --require, if it was given. */
enum exit_status check_requirement(const struct survey_flags *flags,
                                   const struct interop_report *report);

#endif
