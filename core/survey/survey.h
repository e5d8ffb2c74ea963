/* SPDX-License-Identifier: MIT */
/* A survey in progress, and the steps that it is made of. */
#ifndef CORE_SURVEY_SURVEY_H
#define CORE_SURVEY_SURVEY_H

#include "plugin/search.h"
#include "survey/worker.h"

/* For a channel, which wants one path's verdicts as soon as can be. */
#define SURVEY_NAMED_PLUGINS_ONLY 0x1U /* both filters are set; other plugins are not loaded */
#define SURVEY_NO_RATES 0x2U
#define SURVEY_REQUESTS_ALL 0x4U /* plugins that are surveyed on request are started too */

/* What the library's own callers may ask beyond a request. Zeroed, it asks for nothing. */
struct survey_limits {
    uint32_t flags;
    uint32_t excluded_rungs; /* INTEROP_RUNG_BIT of each that is to be `not_run` */
    struct cancel cancel;    /* ends the survey with -ECANCELED */
};

/* interop_survey(), within limits. */
int survey_run_within(struct interop_runtime *runtime, const struct interop_survey_request *request,
                      const struct survey_limits *limits, struct interop_report **report,
                      struct interop_error *error);

struct survey {
    struct interop_runtime *runtime;
    struct interop_survey_request request;
    struct survey_limits limits;
    struct search search;
    struct worker worker;
    struct interop_report *report;
    struct arena *arena;
    size_t rungs_done;
    size_t rung_total;
};

/* Each device in a survey's report is the first member of one of these. */
struct survey_device {
    struct interop_device_report report;
    uint32_t playout_rungs;
    uint32_t capture_rungs;
};

static inline uint32_t survey_offered_rungs(const struct interop_device_report *device,
                                            enum interop_direction direction)
{
    const struct survey_device *whole = (const struct survey_device *)device;
    return direction == INTEROP_PLAYOUT ? whole->playout_rungs : whole->capture_rungs;
}

/* Fills in the plugins, devices and memories. */
int survey_discover(struct survey *survey, struct interop_error *error);
/* Probes every rung of a path, and selects the best that is enabled. */
int survey_climb(struct survey *survey, struct interop_path_report *path,
                 struct interop_error *error);

/* Copies a caller's request, which may be NULL, with its defaults filled in and checked. */
int survey_take_request(struct interop_survey_request *copy,
                        const struct interop_survey_request *request, struct interop_error *error);

#endif
