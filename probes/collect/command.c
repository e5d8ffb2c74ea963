/* SPDX-License-Identifier: MIT */
/* collect: runs every check on this machine's devices, and writes one file that can be sent on. */
#include "collect/redact.h"
#include "common/draft.h"
#include "common/output.h"
#include "common/terminal.h"
#include "probe/commands.h"
#include "probe/survey.h"

#include <interop/conformance.h>
#include <interop/report.h>
#include <stdlib.h>
#include <string.h>

static const struct option known_flags[] = {
    {"device", required_argument, NULL, FLAG_DEVICE},
    {"drive-outputs", no_argument, NULL, FLAG_DRIVE_OUTPUTS},
    {"help", no_argument, NULL, FLAG_HELP},
    {"output", required_argument, NULL, FLAG_OUTPUT},
    {"version", no_argument, NULL, FLAG_VERSION},
    SETUP_FLAGS,
    {0},
};

/* clang-format off */
static const char help[] =
    "Usage: interop-probe collect [FLAG]...\n"
    "Runs the survey and each plugin's conformance checks, reads the topology, and writes it all as\n"
    "one JSON file, without serial numbers, network addresses, or host and user names.\n"
    "\n"
    "  --output FILE              replace FILE atomically, and leave stdout empty\n"
    "  --device ID                only this device, even if it is on air; repeatable\n"
    "  --drive-outputs            also probe playout that would show on a physical output\n"
    SETUP_FORMAT_HELP
    SETUP_RUNTIME_HELP
    "  -h, --help                 show this text\n"
    "\n"
    "Exit status: 0 done, whatever was found; 2 wrong usage; 3 the tool failed.\n";
/* clang-format on */

/* The items of a JSON array. */
struct items {
    struct draft draft;
    size_t count;
};

struct collection {
    const struct survey_flags *flags;
    const struct interop_report *report;
    struct items checks;
    struct items problems; /* why a part could not be collected */
};

/* The library's strings are printable, so only these two characters need an escape. */
static void put_string(FILE *out, const char *before, const char *text)
{
    fprintf(out, "%s\"", before);
    for (; *text; text++)
        fprintf(out, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
    fputc('"', out);
}

static FILE *next_item(struct items *items)
{
    fputs(items->count++ ? ",\n\t" : "\n\t", items->draft.out);
    return items->draft.out;
}

static void add_check(void *context, const struct interop_check *check)
{
    static const char *const results[] = {
        [INTEROP_CHECK_KEPT] = "kept",
        [INTEROP_CHECK_BROKEN] = "broken",
        [INTEROP_CHECK_NOT_RUN] = "not_run",
    };
    FILE *out = next_item(context);
    progress_show(check->subject);
    put_string(out, "{\"subject\": ", check->subject);
    put_string(out, ", \"rule\": ", check->rule);
    put_string(out, ", \"result\": ", results[check->result]);
    put_string(out, ", \"reason\": ", check->reason);
    fputc('}', out);
}

static bool belongs_to(const char *id, const char *plugin)
{
    return strncasecmp(id, plugin, strlen(plugin)) == 0 && id[strlen(plugin)] == ':';
}

/* Checks the plugin's devices that the survey probed, if it has any. */
static void check_plugin(struct collection *collection, const char *plugin)
{
    const struct interop_report *report = collection->report;
    const char *const *named = collection->flags->devices;
    const char **devices = (const char **)calloc(report->path_count + 1, sizeof *devices);
    size_t count = 0;
    if (!devices)
        fail_no_memory();
    for (size_t i = 0; i < report->path_count; i++) {
        const char *id = report->paths[i]->device->id;
        if (belongs_to(id, plugin) && (count == 0 || devices[count - 1] != id))
            devices[count++] = id;
    }
    const struct interop_conformance_request request = {
        .struct_size = sizeof request,
        .plugin = plugin,
        .report = add_check,
        .context = &collection->checks,
        /* To name a device is to allow its output to be driven, so only the user may. */
        .devices = named ? devices : NULL,
        .format = collection->flags->setup.format,
        .drive_outputs = collection->flags->request.drive_outputs,
    };
    struct interop_error error;
    if (count && interop_conformance_run(collection->flags->setup.runtime, &request, &error) < 0)
        put_string(next_item(&collection->problems), "", error.message);
    progress_clear();
    free((void *)devices);
}

/* Returns the JSON, for free(), or NULL. */
static char *read_topology(struct collection *collection)
{
    struct interop_topology *topology = NULL;
    struct interop_error error;
    char *json = NULL;
    if (interop_topology_read(NULL, &topology, &error) < 0 ||
        interop_topology_to_json(topology, &json, &error) < 0)
        put_string(next_item(&collection->problems), "", error.message);
    interop_topology_destroy(topology);
    return json;
}

/* Returns the whole file, for free(). */
static char *collect(const struct survey_flags *flags, const struct interop_report *report)
{
    struct collection collection = {.flags = flags, .report = report};
    char *survey = NULL;
    char *whole = NULL;
    draft_start(&collection.checks.draft);
    draft_start(&collection.problems.draft);
    for (size_t i = 0; i < report->plugin_count; i++)
        if (report->plugins[i]->status == INTEROP_PLUGIN_LOADED)
            check_plugin(&collection, report->plugins[i]->name);
    char *topology = read_topology(&collection);
    char *checks = draft_finish(&collection.checks.draft);
    char *problems = draft_finish(&collection.problems.draft);
    if (interop_report_to_json(report, &survey, NULL) < 0 ||
        asprintf(&whole,
                 "{\n\"schema\": \"interop.collection/1\",\n\"problems\": [%s],\n\"report\": %s,\n"
                 "\"topology\": %s,\n\"checks\": [%s]\n}\n",
                 problems, survey, topology ? topology : "null", checks) < 0)
        fail_no_memory();
    char *redacted = redact_json(whole, report);
    free(whole);
    free(survey);
    free(problems);
    free(checks);
    free(topology);
    return redacted;
}

enum exit_status collect_command(int argc, char **argv)
{
    struct survey_flags flags;
    struct output output;
    struct interop_report *report = NULL;
    survey_flags_start(&flags);
    for (int flag; (flag = next_flag(argc, argv, known_flags, help)) != FLAG_END;)
        survey_flags_apply(&flags, flag, optarg);
    survey_flags_finish(&flags, argc, argv);
    output_prepare(&output, flags.output);
    enum exit_status status = run_survey(&flags, &report);
    if (status == STATUS_DONE) {
        char *text = collect(&flags, report);
        status = output_write(&output, text);
        free(text);
    }
    interop_report_destroy(report);
    survey_flags_release(&flags);
    return status;
}
