/* SPDX-License-Identifier: MIT */
/* The default command: runs a survey, writes its report, and judges --require. */
#include "probe/survey.h"

#include "common/output.h"
#include "common/terminal.h"
#include "probe/commands.h"
#include "probe/summary.h"

#include <errno.h>
#include <interop/report.h>
#include <stdio.h>
#include <stdlib.h>

static void show_progress(void *context, size_t rungs_done, size_t rung_total, const char *step)
{
    char line[512];
    (void)context;
    snprintf(line, sizeof line, "Probing %zu of %zu: %s", rungs_done + 1, rung_total, step);
    progress_show(line);
}

static enum exit_status write_report(const struct interop_report *report, bool json,
                                     const struct output *output)
{
    char *text = NULL;
    if (!json)
        text = summary_of(report, terminal_wants_colour(output->fd));
    else if (interop_report_to_json(report, &text, NULL) < 0)
        fail_no_memory();
    const enum exit_status status = output_write(output, text);
    free(text);
    return status;
}

static enum exit_status unmet(enum interop_rung required, const struct interop_error *error)
{
    complain("--require %s is not met: %s", interop_rung_name(required), error->message);
    return STATUS_UNMET;
}

/* A spoiled store must not stop the survey that would replace it. */
static void carry_over(struct interop_report *report, const char *path)
{
    struct interop_report *previous = NULL;
    struct interop_error error;
    int code = interop_report_load(path, &previous, &error);
    if (code == 0)
        code = interop_report_carry_over(report, previous, &error);
    interop_report_destroy(previous);
    if (code == -ENOMEM)
        fail_no_memory();
    if (code < 0 && code != -ENOENT)
        complain("warning: --previous is ignored: %s", error.message);
}

enum exit_status run_survey(struct survey_flags *flags, struct interop_report **report)
{
    struct interop_error error;
    flags->request.progress = show_progress;
    const int code = interop_survey(flags->setup.runtime, &flags->request, report, &error);
    progress_clear();
    if (code == -ENODEV && flags->required)
        return unmet(flags->required, &error);
    if (code < 0) {
        complain("%s", error.message);
        return status_of_error(code);
    }
    if (flags->previous)
        carry_over(*report, flags->previous);
    return STATUS_DONE;
}

enum exit_status check_requirement(const struct survey_flags *flags,
                                   const struct interop_report *report)
{
    struct interop_error error;
    if (flags->required &&
        interop_report_require(report, &flags->request, flags->required, &error) < 0)
        return unmet(flags->required, &error);
    return STATUS_DONE;
}

enum exit_status survey_command(int argc, char **argv)
{
    struct survey_flags flags;
    struct output output;
    struct interop_report *report = NULL;
    survey_flags_parse(&flags, argc, argv);
    output_prepare(&output, flags.output);
    enum exit_status status = run_survey(&flags, &report);
    if (status == STATUS_DONE)
        status = write_report(report, flags.json, &output);
    if (status == STATUS_DONE)
        status = check_requirement(&flags, report);
    interop_report_destroy(report);
    survey_flags_release(&flags);
    return status;
}
