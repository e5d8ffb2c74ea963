/* SPDX-License-Identifier: MIT */
/* The command line: the program's own flags, and one for each setting of the library's kinds. */
#include "pipe/run.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FLAGS 96

enum {
    FLAG_DURATION = FLAG_FIRST_OWN,
    FLAG_FRAME_LOG,
    FLAG_FRAMES,
    FLAG_LIST,
    FLAG_LIST_JSON,
    FLAG_SET,
    FLAG_STATS,
    FLAG_STATS_INTERVAL,
    FLAG_FIRST_SETTING, /* plus the flag's place in the table */
};

static const struct option own_flags[] = {
    {"duration", required_argument, NULL, FLAG_DURATION},
    {"frame-log", required_argument, NULL, FLAG_FRAME_LOG},
    {"frames", required_argument, NULL, FLAG_FRAMES},
    {"help", no_argument, NULL, FLAG_HELP},
    {"json", no_argument, NULL, FLAG_LIST_JSON},
    {"list", no_argument, NULL, FLAG_LIST},
    {"set", required_argument, NULL, FLAG_SET},
    {"stats", required_argument, NULL, FLAG_STATS},
    {"stats-interval", required_argument, NULL, FLAG_STATS_INTERVAL},
    {"version", no_argument, NULL, FLAG_VERSION},
    SETUP_FLAGS,
    {0},
};

/* These describe the frames, and the sink learns that from the source. */
static const char *const source_keys[] = {"format", "frame-size", "stride", "colorimetry", NULL};

struct command_line {
    struct option flags[MOST_FLAGS + 1];
    int flag_count;
    char **settings; /* kept until the two ends are known */
    int setting_count;
};

static void add_flag(struct command_line *line, struct option flag)
{
    for (int i = 0; i < line->flag_count; i++)
        if (strcmp(line->flags[i].name, flag.name) == 0)
            return;
    if (line->flag_count == MOST_FLAGS)
        abort();
    line->flags[line->flag_count++] = flag;
}

static void add_setting_flags(struct command_line *line, const struct interop_setting *settings)
{
    for (; settings && settings->key; settings++)
        add_flag(line, (struct option){settings->key,
                                       settings->argument ? required_argument : no_argument, NULL,
                                       FLAG_FIRST_SETTING + line->flag_count});
}

static void keep_setting(struct command_line *line, const char *key, const char *value)
{
    if (asprintf(&line->settings[line->setting_count++], "%s%s%s", key, value ? "=" : "",
                 value ? value : "") < 0)
        fail_no_memory();
}

static void apply(struct run *run, struct command_line *line, int flag, const char *value)
{
    switch (flag) {
    case FLAG_DURATION:
        run->duration_ms = parse_seconds_as_ms("--duration", value);
        break;
    case FLAG_FRAME_LOG:
        run->logs.frames_path = value;
        break;
    case FLAG_FRAMES:
        run->frame_limit = parse_number("--frames", value, 1, UINT64_MAX, "a number from 1 up");
        break;
    case FLAG_LIST:
        run->lists = true;
        break;
    case FLAG_LIST_JSON:
        run->lists_as_json = true;
        break;
    case FLAG_SET:
        keep_setting(line, value, NULL);
        break;
    case FLAG_STATS:
        run->logs.stats_path = value;
        break;
    case FLAG_STATS_INTERVAL:
        run->logs.interval_ms = parse_seconds_as_ms("--stats-interval", value);
        break;
    default:
        setup_apply(&run->setup, flag, value);
        if (flag == FLAG_TIMEOUT)
            run->timeout_ms = parse_seconds_as_ms("--timeout", value);
        if (flag == FLAG_FORMAT || flag == FLAG_FRAME_SIZE)
            keep_setting(line, flag == FLAG_FORMAT ? "format" : "frame-size", value);
    }
}

/* Only for it are all plugins loaded. */
static bool wants_help(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "-h") == 0 || strcmp(argv[i], "--help") == 0)
            return true;
    return false;
}

static void read_flags(struct run *run, struct command_line *line, int argc, char **argv)
{
    const struct interop_kind *kind = NULL;
    struct interop_runtime *runtime = NULL;
    if (wants_help(argc, argv) && interop_runtime_create(&runtime, NULL) != 0)
        fail_no_memory();
    char *help = compose_help(runtime);
    interop_runtime_destroy(runtime);
    for (const struct option *flag = own_flags; flag->name; flag++)
        add_flag(line, *flag);
    add_setting_flags(line, interop_common_settings());
    for (uint32_t i = 0; (kind = interop_kind_at(NULL, i)); i++)
        add_setting_flags(line, kind->settings);
    for (int flag; (flag = next_flag(argc, argv, line->flags, help)) != FLAG_END;) {
        if (flag < FLAG_FIRST_SETTING)
            apply(run, line, flag, optarg);
        else
            keep_setting(line, line->flags[flag - FLAG_FIRST_SETTING].name, optarg);
    }
    free(help);
}

static char **make_list(int argc)
{
    char **list = calloc((size_t)argc + 1, sizeof *list);
    if (!list)
        fail_no_memory();
    return list;
}

static struct operand find_operand(const struct run *run, const char *name, uint32_t role, int argc)
{
    struct operand operand = {.name = name, .role = role};
    struct interop_error error;
    if (interop_kind_find(run->setup.runtime, name, role, &operand.kind, &error) != 0)
        fail(STATUS_USAGE, "%s", error.message);
    operand.settings = make_list(argc);
    return operand;
}

static bool has_key(const char *setting, const char *key)
{
    const size_t length = strcspn(setting, "=");
    return strlen(key) == length && strncmp(setting, key, length) == 0;
}

/* The roles in which a table has this setting. */
static uint32_t roles_of(const struct interop_setting *table, const char *setting)
{
    uint32_t roles = 0;
    for (; table && table->key; table++)
        roles |= has_key(setting, table->key) ? table->roles : 0;
    return roles;
}

static bool give_to(struct operand *operand, const char *setting)
{
    uint32_t roles = roles_of(operand->kind->settings, setting);
    /* One frame is in hand at a time, so a depth matters only to a kind that has its own. */
    if (!has_key(setting, "depth"))
        roles |= roles_of(interop_common_settings(), setting);
    for (const char *const *key = source_keys; *key; key++)
        if (operand->role == INTEROP_ROLE_SINK && has_key(setting, *key))
            return false;
    if (!(roles & operand->role))
        return false;
    operand->settings[operand->setting_count] = strdup(setting);
    if (!operand->settings[operand->setting_count++])
        fail_no_memory();
    return true;
}

static const char *name_roles(uint32_t roles)
{
    return roles == INTEROP_ROLE_SOURCE ? "source"
           : roles == INTEROP_ROLE_SINK ? "sink"
                                        : "source or the sink";
}

static _Noreturn void reject_setting(const struct run *run, const char *setting)
{
    const int length = (int)strcspn(setting, "=");
    const struct interop_kind *kind = NULL;
    char owners[512] = "";
    for (uint32_t i = 0; (kind = interop_kind_at(run->setup.runtime, i)); i++) {
        const uint32_t roles = roles_of(kind->settings, setting);
        const size_t used = strlen(owners);
        if (roles && (kind == run->from.kind || kind == run->to.kind))
            fail(STATUS_USAGE, "--%.*s is for a %s %s", length, setting, kind->name,
                 name_roles(roles));
        if (roles)
            snprintf(owners + used, sizeof owners - used, "%s%s%s as the %s", used ? ", or " : "",
                     kind->name, kind->argument ? kind->argument : "", name_roles(roles));
    }
    if (!*owners)
        fail(STATUS_USAGE, "no source or sink has the setting '%.*s'", length, setting);
    fail(STATUS_USAGE, "--%.*s needs %s", length, setting, owners);
}

/* Now, since opening the source may wait for a long time. */
static void check_settings(const struct operand *operand)
{
    const struct interop_io_request request = {.struct_size = sizeof request,
                                               .flags = INTEROP_IO_COMMAND_LINE,
                                               .settings = (const char *const *)operand->settings};
    struct interop_error error;
    if (interop_kind_check(operand->kind, operand->role, &request, &error) != 0)
        fail(STATUS_USAGE, "%s", error.message);
}

static void free_list(char **list)
{
    for (char **item = list; item && *item; item++)
        free(*item);
    free((void *)list);
}

void run_parse(struct run *run, int argc, char **argv)
{
    struct command_line line = {.settings = make_list(argc)};
    *run = (struct run){0};
    setup_start(&run->setup);
    read_flags(run, &line, argc, argv);
    if (run->lists_as_json && !run->lists)
        fail(STATUS_USAGE, "--json needs --list; --stats FILE writes a run's counts as JSON");
    if (run->lists && (optind != argc || line.setting_count > 0))
        fail(STATUS_USAGE, "--list takes no SOURCE or SINK, and none of their flags");
    if (run->lists) {
        free_list(line.settings);
        return;
    }
    if (argc - optind != 2)
        fail(STATUS_USAGE, "expected a SOURCE and a SINK, but got %d argument%s; --help lists them",
             argc - optind, argc - optind == 1 ? "" : "s");
    if (run->logs.interval_ms && !run->logs.stats_path)
        fail(STATUS_USAGE, "--stats-interval needs --stats FILE");
    run->from = find_operand(run, argv[optind], INTEROP_ROLE_SOURCE, argc);
    run->to = find_operand(run, argv[optind + 1], INTEROP_ROLE_SINK, argc);
    for (char **setting = line.settings; *setting; setting++) {
        const bool is_sources = give_to(&run->from, *setting);
        if (!give_to(&run->to, *setting) && !is_sources)
            reject_setting(run, *setting);
    }
    free_list(line.settings);
    check_settings(&run->from);
    check_settings(&run->to);
}

void run_release(struct run *run)
{
    free_list(run->from.settings);
    free_list(run->to.settings);
    setup_release(&run->setup);
}
