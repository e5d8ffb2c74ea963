/* SPDX-License-Identifier: MIT */
/* The suite's side of the worker: a passive survey finds the subjects, and each gets its exams. */
#include "base/macros.h"
#include "base/sized.h"
#include "conformance/rules.h"
#include "plugin/trust.h"
#include "survey/result.h"
#include "survey/survey.h"

#include <string.h>

#define DEFAULT_FORMAT "640x480:yuyv"

struct suite {
    struct interop_conformance_request request;
    struct worker worker;
    struct interop_error *error;
    int status; /* once it is set, nothing more runs */
    size_t broken_count;
    size_t told_count;
    bool was_broken[RULE_SILENCE + 1];
};

/* Whether a subject's other rules can still be tried. */
enum progress {
    GOES_ON,
    OUT_OF_REACH,
    WORKER_LOST
};

static void tell(struct suite *suite, const char *subject, size_t rule,
                 enum interop_check_result result, const char *reason)
{
    const struct interop_check check = {result, subject, conformance_rules[rule].name,
                                        conformance_rules[rule].demand, reason};
    suite->told_count++;
    suite->broken_count += result == INTEROP_CHECK_BROKEN;
    if (rule < COUNT_OF(suite->was_broken) && result == INTEROP_CHECK_BROKEN)
        suite->was_broken[rule] = true;
    suite->request.report(suite->request.context, &check);
}

static void pass_over(const struct suite *suite, const char *subject, const char *reason)
{
    const struct interop_check check = {INTEROP_CHECK_NOT_RUN, subject, "", "", reason};
    suite->request.report(suite->request.context, &check);
}

/* A plugin that prints does so in every exam, and is told once. */
static void watch_silence(struct suite *suite, const char *subject,
                          const struct worker_reply *reply)
{
    const uint32_t number = reply->result.exam_outcome.taken_signal;
    char reason[TEXT_LINE_SIZE] = "";
    if (number)
        text_format(reason, sizeof reason, "it changed the handling of signal %u", number);
    text_append(reason, sizeof reason, "; ", reply->what);
    if (*reason && !suite->was_broken[RULE_SILENCE])
        tell(suite, subject, RULE_SILENCE, INTEROP_CHECK_BROKEN, reason);
}

static enum progress take_reply(struct suite *suite, const char *subject, size_t rule,
                                const struct worker_reply *reply)
{
    const struct exam_outcome *outcome = &reply->result.exam_outcome;
    char reason[TEXT_LINE_SIZE];
    if (reply->fate != WORKER_ANSWERED) {
        tell(suite, subject, reply->fate == WORKER_CRASHED ? RULE_NO_CRASH : RULE_DEADLINES,
             INTEROP_CHECK_BROKEN, reply->what);
        text_format(reason, sizeof reason, "the rules from %s on, since the worker was lost",
                    conformance_rules[rule].name);
        pass_over(suite, subject, reason);
        return WORKER_LOST;
    }
    watch_silence(suite, subject, reply);
    text_clean(reason, sizeof reason, outcome->reason, sizeof outcome->reason);
    if (outcome->out_of_reach)
        pass_over(suite, subject, reason);
    else if (outcome->result < EXAM_NOT_APPLICABLE)
        tell(suite, subject, rule, (enum interop_check_result)outcome->result, reason);
    /* What it leaked or left busy must not be blamed on the next rule. */
    if (outcome->result == INTEROP_CHECK_BROKEN)
        worker_kill(&suite->worker);
    return outcome->out_of_reach ? OUT_OF_REACH : GOES_ON;
}

static bool may_show(const struct suite *suite, const char *device)
{
    return suite->request.drive_outputs || text_list_contains(suite->request.devices, device);
}

static enum progress examine(struct suite *suite, enum rule_scope scope, const char *subject,
                             const struct trial *trial)
{
    enum progress progress = GOES_ON;
    for (uint32_t rule = 0; suite->status == 0 && conformance_rules[rule].name; rule++) {
        if (progress != GOES_ON || conformance_rules[rule].scope != scope)
            continue;
        struct record command;
        struct worker_reply reply;
        memset(&command, 0, sizeof command);
        command.type = RECORD_EXAM;
        text_format(command.exam.plugin, sizeof command.exam.plugin, "%s", suite->request.plugin);
        text_format(command.exam.source, sizeof command.exam.source, "%s", suite->request.source);
        text_format(command.exam.sink, sizeof command.exam.sink, "%s", suite->request.sink);
        command.exam.rule = rule;
        command.exam.may_show = trial && may_show(suite, trial->device);
        if (trial)
            command.exam.subject = *trial;
        command.exam.subject.format = suite->request.format;
        suite->status = worker_run(&suite->worker, &command, NULL, &reply, suite->error);
        if (suite->status == 0)
            progress = take_reply(suite, subject, rule, &reply);
    }
    return progress;
}

static bool is_offered(const struct interop_path_report *path, enum interop_rung rung)
{
    return survey_offered_rungs(path->device, path->direction) & INTEROP_RUNG_BIT(rung);
}

static const char *name_route(const struct trial *trial, char subject[TEXT_LINE_SIZE])
{
    text_format(subject, TEXT_LINE_SIZE, "%s %s %s %s", trial->device, trial->memory,
                interop_direction_name(trial->direction), interop_rung_name(trial->rung));
    return subject;
}

/* Returns whether it could be reached, and broke no rule. */
static bool examine_route(struct suite *suite, const struct trial *trial)
{
    char subject[TEXT_LINE_SIZE];
    const size_t broken_count = suite->broken_count;
    const enum progress progress = examine(suite, SCOPE_ROUTE, name_route(trial, subject), trial);
    if (progress == OUT_OF_REACH)
        examine(suite, SCOPE_UNREACHED, subject, trial);
    return progress == GOES_ON && suite->broken_count == broken_count;
}

static void examine_path(struct suite *suite, const struct interop_path_report *path)
{
    const bool shows = path->direction == INTEROP_PLAYOUT && path->device->on_air &&
                       !may_show(suite, path->device->id);
    const bool is_host = strcmp(path->memory->id, HOST_MEMORY_ID) == 0;
    char subject[TEXT_LINE_SIZE];
    struct trial trial = {.direction = path->direction};
    bool has_had_path_rules = false;
    enum interop_rung sound = INTEROP_RUNG_NONE;
    text_format(trial.device, sizeof trial.device, "%s", path->device->id);
    text_format(trial.memory, sizeof trial.memory, "%s", path->memory->id);
    for (size_t i = 0; i < path->rung_count; i++) {
        trial.rung = path->rungs[i]->rung;
        name_route(&trial, subject);
        if (path->rungs[i]->result == INTEROP_RESULT_UNSUPPORTED) {
            if (path->memory->simulated && is_offered(path, trial.rung))
                pass_over(suite, subject, path->rungs[i]->reason);
        } else if (shows) {
            pass_over(suite, subject, EXAM_WOULD_SHOW);
        } else if (examine_route(suite, &trial) && !has_had_path_rules) {
            /* Host memory has a trap for checksums, which a dma-buf would bypass. */
            sound = trial.rung;
            has_had_path_rules = !is_host || !interop_rung_is_rdma(sound);
            if (has_had_path_rules)
                examine(suite, SCOPE_PATH, subject, &trial);
        }
    }
    trial.rung = sound;
    if (sound && !has_had_path_rules)
        examine(suite, SCOPE_PATH, name_route(&trial, subject), &trial);
    /* What one path has left in the plugin must not be blamed on the next. */
    worker_stop(&suite->worker);
}

/* Returns whether the plugin has any. */
static bool examine_kinds(struct suite *suite)
{
    char subject[TEXT_LINE_SIZE];
    const size_t told_count = suite->told_count;
    text_format(subject, sizeof subject, "%s's kinds", suite->request.plugin);
    examine(suite, SCOPE_KINDS, subject, NULL);
    return suite->told_count > told_count;
}

/* Host memory is no peer, so without a memory of the plugin's own this rung would go unnoticed. */
static void admit_missing_peer(const struct suite *suite, const struct interop_path_report *path)
{
    char subject[TEXT_LINE_SIZE];
    text_format(subject, sizeof subject, "%s %s %s", path->device->id,
                interop_direction_name(path->direction), interop_rung_name(INTEROP_RUNG_RDMA_PEER));
    if (is_offered(path, INTEROP_RUNG_RDMA_PEER))
        pass_over(suite, subject, "it needs a GPU's memory; name one with --memory");
}

static void examine_subjects(struct suite *suite, const struct interop_report *report)
{
    const char *name = suite->request.plugin;
    const char *const *named = suite->request.memories;
    size_t count = 0;
    for (size_t i = 0; i < report->memory_count; i++) {
        struct trial trial = {0};
        const char *id = report->memories[i]->id;
        text_format(trial.memory, sizeof trial.memory, "%s", id);
        if (!survey_id_has_plugin(id, name) || (named && !text_list_contains(named, id)))
            continue;
        examine(suite, SCOPE_MEMORY, id, &trial);
        count++;
    }
    const bool has_only_host = !named && count == 0;
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        const char *id = path->memory->id;
        if (!survey_id_has_plugin(path->device->id, name) ||
            !(named || strcmp(id, HOST_MEMORY_ID) == 0 || survey_id_has_plugin(id, name)))
            continue;
        examine_path(suite, path);
        if (has_only_host)
            admit_missing_peer(suite, path);
        count++;
    }
    if (!examine_kinds(suite) && count == 0)
        pass_over(suite, name, "it lists no device and no memory here");
}

static void examine_plugin(struct suite *suite, const struct interop_report *report,
                           const struct interop_plugin_report *plugin)
{
    static const size_t rule_of_status[] = {
        [INTEROP_PLUGIN_REFUSED] = RULE_LOADS,
        [INTEROP_PLUGIN_CRASHED] = RULE_NO_CRASH,
        [INTEROP_PLUGIN_TIMED_OUT] = RULE_DEADLINES,
    };
    if (plugin->status != INTEROP_PLUGIN_LOADED) {
        tell(suite, plugin->name, rule_of_status[plugin->status], INTEROP_CHECK_BROKEN,
             plugin->reason);
        return;
    }
    tell(suite, plugin->name, RULE_LOADS, INTEROP_CHECK_KEPT, "");
    examine(suite, SCOPE_FILE, plugin->name, NULL);
    if (plugin->condition == INTEROP_CONDITION_FAILED) {
        tell(suite, plugin->name, RULE_STARTS, INTEROP_CHECK_BROKEN, plugin->reason);
    } else if (plugin->condition != INTEROP_CONDITION_READY) {
        pass_over(suite, plugin->name, plugin->reason);
        examine(suite, SCOPE_UNREADY, plugin->name, NULL);
    } else {
        tell(suite, plugin->name, RULE_STARTS, INTEROP_CHECK_KEPT, "");
        examine(suite, SCOPE_PLUGIN, plugin->name, NULL);
        examine_subjects(suite, report);
    }
    for (size_t rule = RULE_NO_CRASH; suite->status == 0 && rule <= RULE_SILENCE; rule++)
        if (!suite->was_broken[rule])
            tell(suite, plugin->name, rule, INTEROP_CHECK_KEPT, "");
}

static int run_on_report(struct suite *suite, const struct interop_report *report)
{
    char resolved[PATH_MAX];
    for (size_t i = 0; i < report->plugin_count; i++) {
        const struct interop_plugin_report *plugin = report->plugins[i];
        if (strcmp(plugin->name, suite->request.plugin) != 0)
            continue;
        /* Where a file lies says nothing of its code. */
        const int status =
            trust_check(plugin->file, suite->worker.runtime->trusted, resolved, suite->error);
        if (status != 0)
            return status;
        suite->worker.place_count = report->searched_count;
        suite->worker.places = report->searched;
        examine_plugin(suite, report, plugin);
        worker_stop(&suite->worker);
        return suite->status;
    }
    return error_set(suite->error, -ENOENT, "there is no plugin '%s'", suite->request.plugin);
}

static int take_name(const char **name, struct interop_error *error)
{
    const size_t most = sizeof((struct exam_order){0}.source) - 1;
    *name = *name ? *name : "";
    if (strlen(*name) > most)
        return error_set(error, -EINVAL, "the name of a source or a sink has at most %zu bytes",
                         most);
    return 0;
}

int interop_conformance_run(struct interop_runtime *runtime,
                            const struct interop_conformance_request *request,
                            struct interop_error *error)
{
    struct suite suite = {.worker.runtime = runtime, .error = error};
    int status = sized_copy(&suite.request, sizeof suite.request, request,
                            SIZE_THROUGH(struct interop_conformance_request, drive_outputs),
                            "the request", error);
    if (status != 0)
        return status;
    if (!runtime || !suite.request.plugin || !suite.request.report)
        return error_set(error, -EINVAL, "the runtime, the plugin or the report function is NULL");
    if (take_name(&suite.request.source, error) != 0 || take_name(&suite.request.sink, error) != 0)
        return -EINVAL;
    if (!suite.request.format.size)
        (void)interop_format_parse(&suite.request.format, DEFAULT_FORMAT, NULL);
    const struct interop_survey_request passive = {
        .struct_size = sizeof passive,
        .devices = suite.request.devices,
        .memories = suite.request.memories,
        .format = suite.request.format,
        .passive = true,
    };
    struct interop_report *report = NULL;
    const struct survey_limits limits = {.flags = SURVEY_REQUESTS_ALL};
    status = survey_run_within(runtime, &passive, &limits, &report, error);
    if (status != 0)
        return status;
    status = run_on_report(&suite, report);
    interop_report_destroy(report);
    return status;
}
