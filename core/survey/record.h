/* SPDX-License-Identifier: MIT */
/*
 * What a survey and its worker say to each other. Both come from one build, which the hello checks.
 *
 *   interop-worker VERSION TIMEOUT_MS [-p PLUGIN_PATH | -o OPTION]...
 *
 * The worker says hello, then answers each command with any number of stage, log and list records
 * and one result record. Nothing else counts as a result: not an exit status, not stdout.
 */
#ifndef CORE_SURVEY_RECORD_H
#define CORE_SURVEY_RECORD_H

#include "base/text.h"
#include "survey/trial.h"

#include <interop/survey.h>
#include <signal.h>

#define RECORD_MAGIC UINT64_C(0x31726f7265746e69)
/* Tells a worker to unwind and end. Plugins' children inherit it blocked, so it is a rare one. */
#define WORKER_INTERRUPT_SIGNAL (SIGRTMIN + 19)

enum record_type {
    RECORD_INSPECT, /* command: load, start and list one plugin */
    RECORD_TRIAL,   /* command */
    RECORD_EXAM,    /* command: try one rule of the conformance suite */
    RECORD_HELLO,
    RECORD_STAGE,
    RECORD_LOG,
    RECORD_DEVICE,
    RECORD_MEMORY,
    RECORD_INSPECTED, /* result */
    RECORD_OUTCOME,   /* result */
    RECORD_EXAMINED,  /* result */
    RECORD_LOAD,      /* command: an inspection that stops after loading */
    RECORD_DISCOVER,  /* command: the same for a plugin that is surveyed on request alone */
};

struct inspection {
    uint32_t loaded;
    int32_t status; /* of loading; once loaded, of starting and listing */
    uint32_t started;
    uint32_t has_kinds;
    uint32_t is_on_request;
    uint32_t has_detected; /* such a plugin has found hardware of its own */
    char version[PLUGIN_VERSION_SIZE];
    struct interop_error error;
};

struct exam_order {
    char plugin[PLUGIN_NAME_SIZE]; /* where an inspection has it */
    uint32_t rule;
    struct trial subject;
    uint32_t may_show; /* on a physical output */
    /* One of the plugin's own sources, and one of its sinks; or empty. */
    char source[TEXT_LINE_SIZE / 2];
    char sink[TEXT_LINE_SIZE / 2];
};

struct exam_outcome {
    uint32_t result;
    uint32_t out_of_reach; /* the subject cannot be opened here */
    uint32_t taken_signal; /* one whose handling the plugin changed, or 0 */
    char reason[TEXT_LINE_SIZE];
};

struct record {
    uint64_t magic;
    uint32_t type;     /* enum record_type */
    uint32_t sequence; /* of the command */
    union {
        char plugin[PLUGIN_NAME_SIZE];
        struct trial trial;
        uint32_t stage;
        struct {
            uint32_t level;
            char message[TEXT_LINE_SIZE];
        } log;
        struct interop_device_info device;
        struct interop_memory_info memory;
        struct inspection inspection;
        struct trial_outcome outcome;
        struct exam_order exam;
        struct exam_outcome exam_outcome;
    };
};

#endif
