/* SPDX-License-Identifier: MIT */
#include "common/setup.h"

#include "common/program.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CARDS_OPTION "sim.cards="
#define DEFAULT_CARDS "honest,drop,no-readback"

static void show_warning(void *context, enum interop_log_level level, const char *message)
{
    (void)context;
    if (level == INTEROP_LOG_WARNING)
        complain("warning: %s", message);
}

void setup_start(struct setup *setup)
{
    struct interop_error error;
    *setup = (struct setup){0};
    if (interop_runtime_create(&setup->runtime, &error) < 0)
        fail(STATUS_FAILED, "%s", error.message);
    interop_runtime_set_log(setup->runtime, show_warning, NULL);
}

void setup_release(struct setup *setup)
{
    interop_runtime_destroy(setup->runtime);
    free(setup->cards);
}

static void check(const char *flag, int code, const struct interop_error *error)
{
    if (code < 0)
        fail(code == -ENOMEM ? STATUS_FAILED : STATUS_USAGE, "%s: %s", flag, error->message);
}

static void add_cards(struct setup *setup, const char *cards)
{
    struct interop_error error;
    char *option = NULL;
    if (asprintf(&option, "%s%s%s", setup->cards ? setup->cards : CARDS_OPTION,
                 setup->cards ? "," : "", cards) < 0)
        fail_no_memory();
    for (char *letter = option; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    free(setup->cards);
    setup->cards = option;
    check("--simulate", interop_runtime_set_option(setup->runtime, option, &error), &error);
}

static void set_format(struct setup *setup, int flag, const char *value)
{
    struct interop_error error;
    if (setup->format_flag && setup->format_flag != flag)
        fail(STATUS_USAGE, "give --format or --frame-size, not both");
    setup->format_flag = flag;
    if (flag == FLAG_FORMAT) {
        check("--format", interop_video_parse(&setup->video, value, &error), &error);
        interop_video_to_format(&setup->video, &setup->format);
        return;
    }
    const uint64_t size = parse_number("--frame-size", value, 1, INTEROP_MAX_FRAME_SIZE,
                                       "a number of bytes from 1 to 1073741824 (1 GiB)");
    check("--frame-size", interop_format_init_size(&setup->format, size, &error), &error);
}

void setup_apply(struct setup *setup, int flag, const char *value)
{
    struct interop_error error;
    switch (flag) {
    case FLAG_FORMAT:
    case FLAG_FRAME_SIZE:
        set_format(setup, flag, value);
        break;
    case FLAG_OPTION:
        check("--option", interop_runtime_set_option(setup->runtime, value, &error), &error);
        break;
    case FLAG_PLUGIN_DIR:
        check("--plugin-dir", interop_runtime_add_plugin_path(setup->runtime, value, &error),
              &error);
        break;
    case FLAG_SIMULATE:
        add_cards(setup, value ? value : DEFAULT_CARDS);
        break;
    case FLAG_TIMEOUT:
        interop_runtime_set_timeout(setup->runtime, parse_seconds_as_ms("--timeout", value));
        break;
    default:
        abort();
    }
}
