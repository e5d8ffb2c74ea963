/* SPDX-License-Identifier: MIT */
/* A trial opens one rung of one path in this process, proves it, times it and closes it. */
#ifndef CORE_SURVEY_TRIAL_H
#define CORE_SURVEY_TRIAL_H

#include "survey/route.h"

/* Both structs are plain data, since they cross to and from the worker. */
struct trial {
    char device[ID_SIZE];
    char memory[ID_SIZE];
    enum interop_direction direction;
    enum interop_rung rung;
    struct interop_format format;
    struct interop_video video; /* as in struct route_request */
    bool quick;
    bool measure_rate;
};

struct trial_outcome {
    struct interop_verdict verdict;
    struct interop_format format;
    double bytes_per_second;
    uint32_t moves_frames; /* it has a blocking or a non-blocking transfer */
    char note[ROUTE_NOTE_SIZE];
};

void trial_run(struct interop_runtime *runtime, const struct trial *trial,
               const struct stage_observer *observer, struct trial_outcome *outcome);

#endif
