/* SPDX-License-Identifier: MIT */
#include "conformance/exam.h"

#include "conformance/rules.h"

#include <signal.h>

void exam_conclude(struct exam *exam, uint32_t result, const char *format, ...)
{
    if (exam->outcome->result == INTEROP_CHECK_BROKEN)
        return;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(exam->outcome->reason, sizeof exam->outcome->reason, format, arguments);
    va_end(arguments);
    exam->outcome->result = result;
}

bool exam_blames_signal(struct exam *exam, int status)
{
    if (!exam_is_capture(exam) || (status != -ENOLINK && status != -EREMCHG))
        return false;
    exam_conclude(exam, INTEROP_CHECK_NOT_RUN, "%s%s%s",
                  status == -ENOLINK ? "the input has no signal" : "its signal changed mode",
                  exam->error.code == status ? ": " : "",
                  exam->error.code == status ? exam->error.message : "");
    return true;
}

bool exam_expect_refusal(struct exam *exam, const char *call, int status,
                         const struct interop_error *error)
{
    if (status >= 0 || status < -LARGEST_ERRNO)
        return exam_broken(exam, "%s returned %d, which is not a negative errno", call, status);
    return (error->code != 0 && error->message[0]) ||
           exam_broken(exam, "%s returned %d with no message", call, status);
}

/* The standard signals' dispositions. The C library keeps some of the real-time ones for itself. */
struct handlers {
    void (*of[SIGSYS + 1])(int number);
};

static struct handlers handlers_now(void)
{
    struct handlers handlers = {0};
    struct sigaction action;
    for (int number = 1; number <= SIGSYS; number++)
        if (sigaction(number, NULL, &action) == 0)
            handlers.of[number] = action.sa_handler;
    return handlers;
}

static uint32_t first_taken_signal(const struct handlers *before)
{
    const struct handlers after = handlers_now();
    for (uint32_t number = 1; number <= SIGSYS; number++)
        if (after.of[number] != before->of[number])
            return number;
    return 0;
}

void exam_run(struct interop_runtime *runtime, const struct exam_order *order,
              const struct stage_observer *observer, struct exam_outcome *outcome)
{
    struct exam exam = {.runtime = runtime,
                        .order = order,
                        .subject = &order->subject,
                        .observer = observer,
                        .outcome = outcome};
    const struct rule *rule = &conformance_rules[order->rule];
    const struct handlers before = handlers_now();
    stage_enter(observer, STAGE_LOAD_PLUGIN);
    int status = runtime_load_plugin(runtime, order->plugin, &exam.plugin, &exam.error);
    if (status == 0 && rule->scope >= SCOPE_PLUGIN) {
        stage_enter(observer, STAGE_START_PLUGIN);
        status = plugin_start(exam.plugin, &exam.error);
    }
    if (exam_expect(&exam, status, "loading and starting it again"))
        (void)rule->examine(&exam);
    outcome->taken_signal = first_taken_signal(&before);
}
