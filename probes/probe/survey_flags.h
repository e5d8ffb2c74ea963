/* SPDX-License-Identifier: MIT */
/* The survey's command line. */
#ifndef PROBES_PROBE_SURVEY_FLAGS_H
#define PROBES_PROBE_SURVEY_FLAGS_H

#include "common/setup.h"

#include <interop/survey.h>

enum {
    FLAG_DEVICE = FLAG_FIRST_OWN,
    FLAG_DIRECTION,
    FLAG_DRIVE_OUTPUTS,
    FLAG_JSON,
    FLAG_MEMORY,
    FLAG_OUTPUT,
    FLAG_PASSIVE,
    FLAG_PREVIOUS,
    FLAG_QUICK,
    FLAG_REQUIRE,
    FLAG_REQUIRE_VERIFIED,
    FLAG_AFTER_SURVEY,
};

/* For the table of flags of a command that surveys. */
/* clang-format off */
#define SURVEY_FLAGS                                                                               \
    {"device", required_argument, NULL, FLAG_DEVICE},                                              \
    {"direction", required_argument, NULL, FLAG_DIRECTION},                                        \
    {"drive-outputs", no_argument, NULL, FLAG_DRIVE_OUTPUTS},                                      \
    {"help", no_argument, NULL, FLAG_HELP},                                                        \
    {"memory", required_argument, NULL, FLAG_MEMORY},                                              \
    {"output", required_argument, NULL, FLAG_OUTPUT},                                              \
    {"passive", no_argument, NULL, FLAG_PASSIVE},                                                  \
    {"previous", required_argument, NULL, FLAG_PREVIOUS},                                          \
    {"quick", no_argument, NULL, FLAG_QUICK},                                                      \
    {"require", required_argument, NULL, FLAG_REQUIRE},                                            \
    {"require-verified", no_argument, NULL, FLAG_REQUIRE_VERIFIED},                                \
    {"version", no_argument, NULL, FLAG_VERSION},                                                  \
    SETUP_FLAGS
/* clang-format on */

struct survey_flags {
    struct setup setup;
    struct interop_survey_request request;
    enum interop_rung required; /* or INTEROP_RUNG_NONE */
    bool json;
    const char *output;
    const char *previous;
    const char **devices; /* the request's lists */
    const char **memories;
};

/* Ends the program on wrong usage. Release with survey_flags_release(). */
void survey_flags_parse(struct survey_flags *flags, int argc, char **argv);
void survey_flags_release(struct survey_flags *flags);

/* The steps of survey_flags_parse(), for a command that has flags of its own too. */
void survey_flags_start(struct survey_flags *flags);
void survey_flags_apply(struct survey_flags *flags, int flag, const char *value);
void survey_flags_finish(struct survey_flags *flags, int argc, char **argv);

#endif
