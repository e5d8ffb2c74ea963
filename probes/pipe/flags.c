/* SPDX-License-Identifier: MIT */
/* The command line, put together from the program's own flags and those of the endpoints. */
#include "common/draft.h"
#include "pipe/run.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FLAGS 64
#define MOST_RATE 1e9
#define LEAST_RATE 1e-3

enum {
    FLAG_FRAMES = FLAG_FIRST_OWN,
    FLAG_MEMORY,
    FLAG_RATE,
    FLAG_STATS,
    FLAG_FIRST_ENDPOINT, /* plus the flag's place in the table */
};

static const struct option own_flags[] = {
    {"frames", required_argument, NULL, FLAG_FRAMES},
    {"help", no_argument, NULL, FLAG_HELP},
    {"memory", required_argument, NULL, FLAG_MEMORY},
    {"rate", required_argument, NULL, FLAG_RATE},
    {"stats", required_argument, NULL, FLAG_STATS},
    {"version", no_argument, NULL, FLAG_VERSION},
    SETUP_FLAGS,
    {0},
};

/* clang-format off */
static const char own_help[] =
    "\nFrames:\n"
    SETUP_FORMAT_HELP
    "  --memory ID                where frames live, such as cuda:0 (default host)\n"
    "  --frames N                 stop after N frames\n"
    "  --rate FPS                 pace the frames: 50, 59.94 or 60000/1001\n"
    "\nPlugins:\n"
    SETUP_RUNTIME_HELP
    "\nOutput:\n"
    "  --stats FILE               write the counts as JSON at the end\n"
    "  -h, --help                 show this text\n"
    "  --version                  show the version\n";
/* clang-format on */

struct flag_table {
    struct option options[MOST_FLAGS + 1];
    struct {
        const struct endpoint *endpoint;
        int flag;
    } owners[MOST_FLAGS];
    int count;
    /* The endpoints' flags on the command line, kept until the two ends are known. */
    struct given_flag {
        int place;
        const char *value;
    } * given;
    int given_count;
};

static void add_flags(struct flag_table *table, const struct option *flags,
                      const struct endpoint *endpoint)
{
    for (; flags && flags->name; flags++, table->count++) {
        if (table->count == MOST_FLAGS)
            abort();
        table->options[table->count] = *flags;
        table->owners[table->count].endpoint = endpoint;
        table->owners[table->count].flag = flags->val;
        if (endpoint)
            table->options[table->count].val = FLAG_FIRST_ENDPOINT + table->count;
    }
}

static const char *argument_name(const struct endpoint *endpoint)
{
    return endpoint->argument ? endpoint->argument : "";
}

static char *compose_help(void)
{
    struct draft help;
    FILE *out = draft_start(&help);
    fputs("Usage: interop-pipe [FLAG]... SOURCE SINK\n"
          "Moves frames from SOURCE to SINK. A device's go by the best rung that it proves.\n\n",
          out);
    for (const struct endpoint *const *row = endpoints; *row; row++)
        fprintf(out, "  %s%-*s %-6s %-4s  %s\n", (*row)->name, 18 - (int)strlen((*row)->name),
                argument_name(*row), (*row)->source ? "source" : "", (*row)->sink ? "sink" : "",
                (*row)->summary);
    fputs(own_help, out);
    for (const struct endpoint *const *row = endpoints; *row; row++)
        if ((*row)->flags_help)
            fprintf(out, "\nWith %s%s:\n%s", (*row)->name, argument_name(*row), (*row)->flags_help);
    fputs(
        "\nExit status: 0 done, 1 a demand or a content check failed, 2 wrong usage or unreadable\n"
        "input, 3 the tool failed.\n",
        out);
    return draft_finish(&help);
}

static double parse_rate(const char *text)
{
    char *end = NULL;
    double rate = strtod(text, &end);
    const double divisor = *end == '/' ? strtod(end + 1, &end) : 1;
    rate = divisor > 0 ? rate / divisor : 0;
    if (*end || text[strspn(text, "0123456789./")] || !(rate >= LEAST_RATE && rate <= MOST_RATE))
        fail(STATUS_USAGE,
             "--rate: '%.200s' is not valid; expected frames a second, such as 50, 59.94 or "
             "60000/1001",
             text);
    return rate;
}

static void apply(struct run *run, int flag, const char *value)
{
    switch (flag) {
    case FLAG_FRAMES:
        run->frame_limit = parse_number("--frames", value, 1, UINT64_MAX, "a number from 1 up");
        break;
    case FLAG_MEMORY:
        run->pipe.memory = value;
        break;
    case FLAG_RATE:
        run->pipe.rate = parse_rate(value);
        break;
    case FLAG_STATS:
        run->pipe.stats_path = value;
        break;
    default:
        setup_apply(&run->setup, flag, value);
        if (flag == FLAG_TIMEOUT) {
            run->pipe.timeout_ms = parse_seconds_as_ms("--timeout", value);
            run->pipe.timeout_is_given = true;
        }
    }
}

static const struct end_ops *ops_of(const struct endpoint *endpoint, bool is_source)
{
    if (is_source)
        return endpoint->source ? &endpoint->source->end : NULL;
    return endpoint->sink ? &endpoint->sink->end : NULL;
}

static _Noreturn void reject_end(const char *text, bool is_source)
{
    struct draft valid;
    const char *separator = "";
    draft_start(&valid);
    for (const struct endpoint *const *row = endpoints; *row; row++) {
        if (!ops_of(*row, is_source))
            continue;
        fprintf(valid.out, "%s%s%s", separator, (*row)->name, argument_name(*row));
        separator = ", ";
    }
    fail(STATUS_USAGE, "'%.200s' is not a %s; valid: %s", text, is_source ? "source" : "sink",
         draft_finish(&valid));
}

static struct end parse_end(const char *text, bool is_source)
{
    for (const struct endpoint *const *row = endpoints; *row; row++) {
        const size_t length = strlen((*row)->name);
        if (ops_of(*row, is_source) && strncasecmp(text, (*row)->name, length) == 0 &&
            (text[length] != '\0') == ((*row)->argument != NULL))
            return (struct end){*row, ops_of(*row, is_source), text + length, NULL, false};
    }
    reject_end(text, is_source);
}

/* Several endpoints may have a flag of one name. */
static bool is_same_flag(const struct flag_table *table, int a, int b)
{
    return strcmp(table->options[a].name, table->options[b].name) == 0;
}

/* Only the two ends see it, since another endpoint may have other limits. */
static void give_to_ends(const struct run *run, const struct flag_table *table,
                         const struct given_flag *given)
{
    bool taken = false;
    for (int i = 0; i < table->count; i++) {
        const struct endpoint *owner = table->owners[i].endpoint;
        if (is_same_flag(table, i, given->place) &&
            (owner == run->source.endpoint || owner == run->sink.endpoint)) {
            owner->set_flag(table->owners[i].flag, given->value);
            taken = true;
        }
    }
    const struct endpoint *owner = table->owners[given->place].endpoint;
    if (!taken && owner)
        fail(STATUS_USAGE, "--%s needs %s%s as the source or the sink",
             table->options[given->place].name, owner->name, argument_name(owner));
}

static void read_flags(struct run *run, struct flag_table *table, int argc, char **argv)
{
    char *help = compose_help();
    table->given = calloc((size_t)argc, sizeof *table->given);
    if (!table->given)
        fail_no_memory();
    add_flags(table, own_flags, NULL);
    for (const struct endpoint *const *row = endpoints; *row; row++)
        add_flags(table, (*row)->flags, *row);
    for (int flag; (flag = next_flag(argc, argv, table->options, help)) != FLAG_END;) {
        if (flag < FLAG_FIRST_ENDPOINT)
            apply(run, flag, optarg);
        else
            table->given[table->given_count++] =
                (struct given_flag){flag - FLAG_FIRST_ENDPOINT, optarg};
    }
    free(help);
}

void run_parse(struct run *run, int argc, char **argv)
{
    struct flag_table table = {0};
    *run = (struct run){
        .pipe = {.timeout_ms = INTEROP_DEFAULT_TIMEOUT_MS, .input_fd = -1},
        .frame_limit = UINT64_MAX,
    };
    setup_start(&run->setup);
    read_flags(run, &table, argc, argv);
    if (argc - optind != 2)
        fail(STATUS_USAGE, "expected a SOURCE and a SINK, but got %d argument%s; --help lists them",
             argc - optind, argc - optind == 1 ? "" : "s");
    run->source = parse_end(argv[optind], true);
    run->sink = parse_end(argv[optind + 1], false);
    for (int i = 0; i < table.given_count; i++)
        give_to_ends(run, &table, &table.given[i]);
    free(table.given);

    run->pipe.runtime = run->setup.runtime;
    run->pipe.sink_adopts = run->sink.endpoint->sink->adopt != NULL;
    run->pipe.format = run->setup.format;
    run->pipe.format_is_fixed = run->setup.format.size != 0;
    if (!run->pipe.format_is_fixed)
        interop_format_parse(&run->pipe.format, INTEROP_DEFAULT_FORMAT, NULL);
}
