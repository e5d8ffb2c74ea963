/* SPDX-License-Identifier: MIT */
/* The survey's command line. */
#ifndef PROBES_PROBE_SURVEY_FLAGS_H
#define PROBES_PROBE_SURVEY_FLAGS_H

#include "common/setup.h"

#include <interop/survey.h>

struct survey_flags {
    struct setup setup;
    struct interop_survey_request request;
    enum interop_rung required; /* or INTEROP_RUNG_NONE */
    bool json;
    const char *output;
    const char **devices; /* the request's lists */
    const char **memories;
};

/* Ends the program on wrong usage. Release with survey_flags_release(). */
void survey_flags_parse(struct survey_flags *flags, int argc, char **argv);
void survey_flags_release(struct survey_flags *flags);

#endif
