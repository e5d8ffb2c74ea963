/* SPDX-License-Identifier: MIT */
#include "common/arguments.h"

#include "common/draft.h"
#include "common/output.h"
#include "common/program.h"

#include <errno.h>
#include <interop/error.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SECONDS_A_DAY 86400

static _Noreturn void print_and_exit(const char *text)
{
    struct output output;
    output_prepare(&output, NULL);
    exit((int)output_write(&output, text));
}

static _Noreturn void print_version(void)
{
    char text[128];
    snprintf(text, sizeof text, "%s %s\n", program_name(), interop_version());
    print_and_exit(text);
}

static _Noreturn void reject_flag(const char *argument)
{
    if (optopt >= FLAG_HELP)
        fail(STATUS_USAGE, "%.*s takes no value", (int)strcspn(argument, "="), argument);
    if (optopt)
        fail(STATUS_USAGE, "unknown flag '-%c'; --help lists the flags", optopt);
    fail(STATUS_USAGE, "unknown flag '%s'; --help lists the flags", argument);
}

int next_flag(int argc, char **argv, const struct option *flags, const char *help)
{
    int index = 0;
    const int flag = getopt_long(argc, argv, ":h", flags, &index);
    switch (flag) {
    case 'h':
    case FLAG_HELP:
        print_and_exit(help);
    case FLAG_VERSION:
        print_version();
    case '?':
        reject_flag(argv[optind - 1]);
    case ':':
        fail(STATUS_USAGE, "%s needs a value", argv[optind - 1]);
    case FLAG_END:
        return flag;
    default:
        if (optarg && !*optarg)
            fail(STATUS_USAGE, "--%s needs a value", flags[index].name);
        return flag;
    }
}

static _Noreturn void reject_value(const char *flag, const char *text, const char *expected)
{
    fail(STATUS_USAGE, "%s: '%.200s' is not valid; expected %s", flag, text, expected);
}

uint64_t parse_number(const char *flag, const char *text, uint64_t least, uint64_t most,
                      const char *expected)
{
    errno = 0;
    const uint64_t number = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, DIGITS)] || errno || number < least || number > most)
        reject_value(flag, text, expected);
    return number;
}

uint32_t parse_seconds_as_ms(const char *flag, const char *text)
{
    char *end = NULL;
    const double seconds = strtod(text, &end);
    if (*end || text[strspn(text, DIGITS ".")] || seconds <= 0 || seconds > SECONDS_A_DAY)
        reject_value(flag, text, "seconds above 0 and up to 86400, such as 10 or 0.5");
    const uint32_t milliseconds = (uint32_t)(seconds * 1000);
    return milliseconds ? milliseconds : 1;
}

unsigned parse_name(const char *flag, const char *text, const char *(*name_of)(unsigned value))
{
    for (unsigned value = 1; name_of(value); value++)
        if (strcasecmp(text, name_of(value)) == 0)
            return value;

    struct draft names;
    fputs(name_of(1), draft_start(&names));
    for (unsigned value = 2; name_of(value); value++)
        fprintf(names.out, "%s%s", name_of(value + 1) ? ", " : " or ", name_of(value));
    reject_value(flag, text, draft_finish(&names));
}
