/* SPDX-License-Identifier: MIT */
/* An exam tries one rule on one subject, inside the worker. It starts out as kept. */
#ifndef CORE_CONFORMANCE_EXAM_H
#define CORE_CONFORMANCE_EXAM_H

#include "base/error.h"
#include "survey/record.h"

#include <interop/conformance.h>

/* A subject that lacks the hooks of a rule. It is not reported. */
#define EXAM_NOT_APPLICABLE (INTEROP_CHECK_NOT_RUN + 1)

#define EXAM_WOULD_SHOW                                                                            \
    "it would show on a physical output; name the device with --device, or pass --drive-outputs"

struct exam {
    struct interop_runtime *runtime;
    struct plugin *plugin;
    const struct exam_order *order;
    const struct trial *subject; /* the order's */
    const struct stage_observer *observer;
    struct exam_outcome *outcome;
    struct interop_error error; /* of the latest call that failed */
};

/* The worker's command. */
void exam_run(struct interop_runtime *runtime, const struct exam_order *order,
              const struct stage_observer *observer, struct exam_outcome *outcome);

/* Sets the outcome, unless the rule is broken already. */
void exam_conclude(struct exam *exam, uint32_t result, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* These yield false, so that a step of a rule can return them. */
#define exam_broken(exam, ...) (exam_conclude((exam), INTEROP_CHECK_BROKEN, __VA_ARGS__), false)
#define exam_not_run(exam, ...) (exam_conclude((exam), INTEROP_CHECK_NOT_RUN, __VA_ARGS__), false)
#define exam_not_applicable(exam) (exam_conclude((exam), EXAM_NOT_APPLICABLE, "no hook"), false)

static inline bool exam_is_capture(const struct exam *exam)
{
    return exam->subject->direction == INTEROP_CAPTURE;
}

/* Whether `status` is an input's way to tell of its signal. If so, the rule has not been run. */
bool exam_blames_signal(struct exam *exam, int status);

/* Whether `status` is 0. If not, the rule is broken, and exam->error says how. */
static inline bool exam_expect(struct exam *exam, int status, const char *what)
{
    return status == 0 || (!exam_blames_signal(exam, status) &&
                           exam_broken(exam, "%s failed: %s", what, exam->error.message));
}

/* Whether a hook itself failed as it should: with a negative errno, through host->fail(). */
bool exam_expect_refusal(struct exam *exam, const char *call, int status,
                         const struct interop_error *error);

/* Calls a hook that has no reason to fail. */
#define EXAM_CALL(exam, table, hook, ...)                                                          \
    exam_expect((exam), CALL_HOOK(&(exam)->error, table, hook, __VA_ARGS__), #hook "()")

#endif
