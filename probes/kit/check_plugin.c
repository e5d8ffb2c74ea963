/* SPDX-License-Identifier: MIT */
/* check-plugin: runs the conformance suite on one file, and shows what it found. */
#include "common/draft.h"
#include "common/output.h"
#include "common/terminal.h"
#include "probe/commands.h"
#include "probe/survey_flags.h"

#include <errno.h>
#include <interop/conformance.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SUFFIX ".so"

enum {
    FLAG_SOURCE = FLAG_AFTER_SURVEY,
    FLAG_SINK,
};

static const struct option known_flags[] = {
    {"device", required_argument, NULL, FLAG_DEVICE},
    {"drive-outputs", no_argument, NULL, FLAG_DRIVE_OUTPUTS},
    {"help", no_argument, NULL, FLAG_HELP},
    {"memory", required_argument, NULL, FLAG_MEMORY},
    {"sink", required_argument, NULL, FLAG_SINK},
    {"source", required_argument, NULL, FLAG_SOURCE},
    {"version", no_argument, NULL, FLAG_VERSION},
    SETUP_FLAGS,
    {0},
};

static const char help[] =
    "Usage: interop-probe check-plugin [FLAG]... FILE.so\n"
    "Checks that a plugin keeps the contracts of <interop/plugin.h>, and names each broken rule.\n"
    "\n"
    "  --device ID                only this device, even if it is on air; repeatable\n"
    "  --memory ID                only this memory (default: host and its own); repeatable\n"
    "  --plugin-dir DIR           where the plugin of another's memory is; repeatable\n"
    "  --drive-outputs            also check playout that would show on a physical output\n"
    "  --source NAME              a source of the plugin's own kinds, to read from\n"
    "  --sink NAME                a sink of them, which gets frames of noise\n"
    "  --format WxH:PIXELS        the frame (default 640x480:yuyv)\n"
    "  --frame-size BYTES         a frame of plain bytes instead\n"
    "  --option PLUGIN.KEY=VALUE  set a plugin's option; repeatable\n"
    "  --simulate[=CARD,...]      the cards to check, if FILE.so is sim.so\n"
    "  --timeout SECONDS          the deadline for each step (default 10)\n"
    "  -h, --help                 show this text\n"
    "\n"
    "Exit status: 0 no rule is broken, 1 one is, 2 wrong usage, 3 the tool failed.\n";

struct sheet {
    const char *plugin;
    struct draft sections[INTEROP_CHECK_NOT_RUN + 1];
    size_t counts[INTEROP_CHECK_NOT_RUN + 1];
    char subject[512]; /* of the open line of rules that were kept */
    bool reached_subject;
};

static void note_check(void *context, const struct interop_check *check)
{
    struct sheet *sheet = context;
    FILE *section = sheet->sections[check->result].out;
    progress_show(check->subject);
    sheet->counts[check->result]++;
    if (check->result == INTEROP_CHECK_BROKEN) {
        fprintf(section, "\nBROKEN       %s: %s\n             %s\n             The rule: %s.",
                check->rule, check->subject, check->reason, check->demand);
    } else if (check->result == INTEROP_CHECK_NOT_RUN) {
        fprintf(section, "\nnot checked  %s: %s%s%s", check->subject, check->rule,
                *check->rule ? ": " : "", check->reason);
    } else {
        if (strcmp(sheet->subject, check->subject) != 0)
            fprintf(section, "\nok           %s:", check->subject);
        fprintf(section, " %s", check->rule);
        snprintf(sheet->subject, sizeof sheet->subject, "%s", check->subject);
        sheet->reached_subject |= strcmp(check->subject, sheet->plugin) != 0;
    }
}

static const char *conclusion_of(const struct sheet *sheet)
{
    if (sheet->counts[INTEROP_CHECK_BROKEN])
        return "does not conform";
    if (!sheet->reached_subject)
        return "has sound tables, but no device or memory was checked";
    return sheet->counts[INTEROP_CHECK_NOT_RUN] ? "conforms as far as it was checked" : "conforms";
}

static enum exit_status write_sheet(struct sheet *sheet, const struct output *output)
{
    char *text = NULL;
    char *texts[INTEROP_CHECK_NOT_RUN + 1];
    for (size_t i = 0; i <= INTEROP_CHECK_NOT_RUN; i++)
        texts[i] = draft_finish(&sheet->sections[i]);
    if (asprintf(&text, "%s%s%s\n\n%s %s: %zu passed, %zu failed, %zu not checked.\n",
                 texts[INTEROP_CHECK_KEPT], texts[INTEROP_CHECK_NOT_RUN],
                 texts[INTEROP_CHECK_BROKEN], sheet->plugin, conclusion_of(sheet),
                 sheet->counts[INTEROP_CHECK_KEPT], sheet->counts[INTEROP_CHECK_BROKEN],
                 sheet->counts[INTEROP_CHECK_NOT_RUN]) < 0)
        fail_no_memory();
    const enum exit_status status = output_write(output, text + strspn(text, "\n"));
    free(text);
    for (size_t i = 0; i <= INTEROP_CHECK_NOT_RUN; i++)
        free(texts[i]);
    return status == STATUS_DONE && sheet->counts[INTEROP_CHECK_BROKEN] ? STATUS_UNMET : status;
}

/* Returns the plugin's name, for free(). */
static char *add_file(struct setup *setup, const char *file)
{
    struct stat status;
    const char *base = basename(file);
    const size_t length = strlen(base);
    if (stat(file, &status) != 0)
        fail(STATUS_USAGE, "cannot read %s: %s", file, strerror(errno));
    if (!S_ISREG(status.st_mode) || length <= strlen(SUFFIX) ||
        strcmp(base + length - strlen(SUFFIX), SUFFIX) != 0)
        fail(STATUS_USAGE, "%s is not a plugin's file, which is named NAME" SUFFIX, file);
    setup_apply(setup, FLAG_PLUGIN_DIR, file);
    char *name = strndup(base, length - strlen(SUFFIX));
    if (!name)
        fail_no_memory();
    return name;
}

/* Returns the plugin's name, for free(). */
static char *parse_flags(struct survey_flags *flags, struct interop_conformance_request *request,
                         int argc, char **argv)
{
    static const char **directories; /* so that it is no leak if a flag ends the program */
    directories = (const char **)calloc((size_t)argc, sizeof *directories);
    size_t count = 0;
    if (!directories)
        fail_no_memory();
    survey_flags_start(flags);
    for (int flag; (flag = next_flag(argc, argv, known_flags, help)) != FLAG_END;)
        if (flag == FLAG_PLUGIN_DIR)
            directories[count++] = optarg;
        else if (flag == FLAG_SOURCE)
            request->source = optarg;
        else if (flag == FLAG_SINK)
            request->sink = optarg;
        else
            survey_flags_apply(flags, flag, optarg);
    if (argc - optind != 1)
        fail(STATUS_USAGE, "check-plugin takes one file, such as acme/acme.so");
    /* Before the directories, since the first file of a name wins. */
    char *name = add_file(&flags->setup, argv[optind]);
    for (size_t i = 0; i < count; i++)
        setup_apply(&flags->setup, FLAG_PLUGIN_DIR, directories[i]);
    free((void *)directories);
    return name;
}

static enum exit_status run_suite(const struct survey_flags *flags,
                                  struct interop_conformance_request request, const char *name)
{
    struct sheet sheet = {.plugin = name};
    request.plugin = name;
    request.context = &sheet;
    request.devices = flags->devices;
    request.memories = flags->memories;
    request.format = flags->setup.format;
    request.drive_outputs = flags->request.drive_outputs;
    struct output output;
    struct interop_error error;
    output_prepare(&output, NULL);
    for (size_t i = 0; i <= INTEROP_CHECK_NOT_RUN; i++)
        draft_start(&sheet.sections[i]);
    const int code = interop_conformance_run(flags->setup.runtime, &request, &error);
    progress_clear();
    if (code < 0)
        fail(code == -EPERM || code == -ENOENT ? STATUS_USAGE : status_of_error(code), "%s",
             error.message);
    return write_sheet(&sheet, &output);
}

enum exit_status check_plugin_command(int argc, char **argv)
{
    struct survey_flags flags;
    struct interop_conformance_request request = {.struct_size = sizeof request,
                                                  .report = note_check};
    char *name = parse_flags(&flags, &request, argc, argv);
    const enum exit_status status = run_suite(&flags, request, name);
    free(name);
    survey_flags_release(&flags);
    return status;
}
