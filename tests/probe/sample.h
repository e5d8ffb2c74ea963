/* SPDX-License-Identifier: MIT */
/* A made-up report, for what no simulated card produces. */
#ifndef TESTS_PROBE_SAMPLE_H
#define TESTS_PROBE_SAMPLE_H

#include <interop/survey.h>

/* One path: a mismatch with a finding, an unsupported rung, and two that are delivered. */
struct sample {
    struct interop_report report;
    struct interop_plugin_report plugin;
    struct interop_device_report device;
    struct interop_memory_report memory;
    struct interop_path_report path;
    struct interop_rung_report rungs[4];
    struct interop_finding finding;

    const char *searched;
    const struct interop_plugin_report *plugin_list;
    const struct interop_device_report *device_list;
    const struct interop_memory_report *memory_list;
    const struct interop_path_report *path_list;
    const struct interop_rung_report *rung_list[4];
    const struct interop_finding *finding_list;
};

/* Resets and returns the one sample. */
struct sample *sample_report(void);

#endif
