/* SPDX-License-Identifier: MIT */
/* --help, put together from the program's own flags and the library's kinds and settings. */
#include "common/draft.h"
#include "pipe/run.h"

#include <string.h>

#define HELP_COLUMN 29

/* clang-format off */
static const char own_help[] =
    "  --frames N                 stop after N frames\n"
    "  --duration SECONDS         stop after so long\n"
    "\nPlugins:\n"
    SETUP_RUNTIME_HELP
    "  --set KEY[=VALUE]          a setting of a source or sink that a plugin adds; repeatable\n"
    "\nOutput:\n"
    "  --stats FILE               write the counts at the end: JSON, or Prometheus text for *.prom\n"
    "  --stats-interval SECONDS   rewrite that file so often\n"
    "  --frame-log FILE           write a line of JSON for each frame\n"
    "  --list                     show the live shares instead\n"
    "  --json                     with --list, show them as JSON\n"
    "  -h, --help                 show this text\n"
    "  --version                  show the version\n";
/* clang-format on */

static const char *argument_of(const struct interop_kind *kind)
{
    return kind->argument ? kind->argument : "";
}

static void list_settings(FILE *out, const struct interop_setting *settings, bool is_plugins)
{
    for (; settings->key; settings++) {
        const char *separator = !settings->argument ? "" : is_plugins ? "=" : " ";
        const int length = fprintf(out, "  --%s%s%s%s", is_plugins ? "set " : "", settings->key,
                                   separator, settings->argument ? settings->argument : "");
        fprintf(out, "%*s%s\n", length < HELP_COLUMN ? HELP_COLUMN - length : 1, "",
                settings->help ? settings->help : "");
    }
}

char *compose_help(struct interop_runtime *runtime)
{
    struct draft help;
    const struct interop_kind *kind = NULL;
    FILE *out = draft_start(&help);
    fputs("Usage: interop-pipe [FLAG]... SOURCE SINK\n"
          "       interop-pipe --list [--json]\n"
          "Moves frames from SOURCE to SINK. A device's go by the best rung that it proves.\n\n",
          out);
    for (uint32_t i = 0; (kind = interop_kind_at(runtime, i)); i++)
        fprintf(out, "  %s%-*s %-6s %-4s  %s\n", kind->name, 18 - (int)strlen(kind->name),
                argument_of(kind), kind->roles & INTEROP_ROLE_SOURCE ? "source" : "",
                kind->roles & INTEROP_ROLE_SINK ? "sink" : "", kind->summary);
    fputs("\nFrames:\n", out);
    list_settings(out, interop_common_settings(), false);
    fputs(own_help, out);
    for (uint32_t i = 0; (kind = interop_kind_at(runtime, i)); i++) {
        const struct interop_kind *next = interop_kind_at(runtime, i + 1);
        if (!kind->settings || !kind->settings->key || (next && next->settings == kind->settings))
            continue;
        fprintf(out, "\nWith %s%s:\n", kind->name, argument_of(kind));
        list_settings(out, kind->settings, !interop_kind_at(NULL, i));
    }
    fputs(
        "\nExit status: 0 done, 1 a demand or a content check failed, 2 wrong usage or unreadable\n"
        "input, 3 the tool failed.\n",
        out);
    return draft_finish(&help);
}
