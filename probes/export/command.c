/* SPDX-License-Identifier: MIT */
/* The command `export`: a fresh or a saved report, as labels or as metrics. */
#include "probe/commands.h"

#include "common/output.h"
#include "probe/survey.h"

#include <errno.h>
#include <interop/report.h>
#include <stdlib.h>
#include <time.h>

#define DEFAULT_LIFETIME_SECONDS 1800
#define MOST_LIFETIME_SECONDS 2592000
#define CLOCK_SKEW_SECONDS 60

enum {
    FLAG_EXPIRES_AFTER = FLAG_AFTER_SURVEY,
    FLAG_FROM,
};

enum target {
    TARGET_NFD = 1,
    TARGET_PROMETHEUS
};

struct export_flags {
    struct survey_flags survey;
    enum target target;
    const char *from;
    uint32_t lifetime_seconds;
};

static const struct option known_flags[] = {
    {"expires-after", required_argument, NULL, FLAG_EXPIRES_AFTER},
    {"from", required_argument, NULL, FLAG_FROM},
    SURVEY_FLAGS,
    {0},
};

static const char help[] =
    "Usage: interop-probe export nfd|prometheus [FLAG]...\n"
    "Writes labels for Node Feature Discovery, or metrics for node_exporter's textfile collector.\n"
    "Simulated devices and memory never appear.\n"
    "\n"
    "  --from REPORT|-            read a report that --json saved, and probe nothing\n"
    "  --expires-after SECONDS    how long after the probe the labels lapse (default 1800)\n"
    "  --output FILE              replace FILE atomically, and leave stdout empty\n"
    "  -h, --help                 show this text\n"
    "\n"
    "Without --from it runs a survey, with the flags of `interop-probe --help` except --json.\n"
    "\n"
    "Exit status: 0 done, 1 --require is not met, 2 wrong usage or an unreadable report,\n"
    "3 the tool failed.\n";

static const char *target_name(unsigned target)
{
    static const char *const names[] = {[TARGET_NFD] = "nfd", [TARGET_PROMETHEUS] = "prometheus"};
    return target <= TARGET_PROMETHEUS ? names[target] : NULL;
}

static const char *flag_name(int flag)
{
    const struct option *known = known_flags;
    while (known->name && known->val != flag)
        known++;
    return known->name;
}

static void apply(struct export_flags *flags, int flag, const char *value)
{
    switch (flag) {
    case FLAG_EXPIRES_AFTER:
        flags->lifetime_seconds =
            (uint32_t)parse_number("--expires-after", value, 1, MOST_LIFETIME_SECONDS,
                                   "a number of seconds from 1 to 2592000 (30 days)");
        break;
    case FLAG_FROM:
        if (flags->from)
            fail(STATUS_USAGE, "--from is given twice; export one report at a time");
        flags->from = value;
        break;
    default:
        survey_flags_apply(&flags->survey, flag, value);
    }
}

static void parse_flags(struct export_flags *flags, int argc, char **argv)
{
    int survey_flag = 0;
    *flags = (struct export_flags){0};
    survey_flags_start(&flags->survey);
    for (int flag; (flag = next_flag(argc, argv, known_flags, help)) != FLAG_END;) {
        apply(flags, flag, optarg);
        if (flag < FLAG_AFTER_SURVEY && flag != FLAG_OUTPUT)
            survey_flag = flag;
    }
    if (optind == argc)
        fail(STATUS_USAGE, "export needs a format: nfd or prometheus");
    flags->target = parse_name("export", argv[optind++], target_name);
    survey_flags_finish(&flags->survey, argc, argv);
    if (flags->from && survey_flag)
        fail(STATUS_USAGE, "--%s is for a survey, and --from runs none", flag_name(survey_flag));
    if (flags->lifetime_seconds && flags->target != TARGET_NFD)
        fail(STATUS_USAGE, "--expires-after is for nfd; metrics carry the probe's time instead");
    if (!flags->lifetime_seconds)
        flags->lifetime_seconds = DEFAULT_LIFETIME_SECONDS;
}

static enum exit_status refuse(const struct interop_error *error)
{
    complain("%s", error->message);
    return error->code == -ENOMEM ? STATUS_FAILED : STATUS_USAGE;
}

static enum exit_status load(const struct export_flags *flags, struct interop_report **report)
{
    struct interop_error error;
    if (interop_report_load(flags->from, report, &error) < 0)
        return refuse(&error);
    /* Metrics carry the time itself, for an alert to judge. */
    const long long ahead = (*report)->probed_at - time(NULL);
    if (flags->target != TARGET_NFD || ahead <= CLOCK_SKEW_SECONDS)
        return STATUS_DONE;
    complain("the report's probed_at is %lld s in the future, so its labels would outlast their "
             "proof; check the clocks, and probe again",
             ahead);
    return STATUS_USAGE;
}

static enum exit_status write_export(const struct export_flags *flags,
                                     const struct interop_report *report,
                                     const struct output *output)
{
    struct interop_error error;
    char *text = NULL;
    const int code = flags->target == TARGET_NFD
                         ? interop_report_to_nfd(report, flags->lifetime_seconds, &text, &error)
                         : interop_report_to_prometheus(report, &text, &error);
    const enum exit_status status = code < 0 ? refuse(&error) : output_write(output, text);
    free(text);
    return status;
}

enum exit_status export_command(int argc, char **argv)
{
    struct export_flags flags;
    struct output output;
    struct interop_report *report = NULL;
    parse_flags(&flags, argc, argv);
    output_prepare(&output, flags.survey.output);
    enum exit_status status =
        flags.from ? load(&flags, &report) : run_survey(&flags.survey, &report);
    if (status == STATUS_DONE)
        status = write_export(&flags, report, &output);
    if (status == STATUS_DONE)
        status = check_requirement(&flags.survey, report);
    interop_report_destroy(report);
    survey_flags_release(&flags.survey);
    return status;
}
