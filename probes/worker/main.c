/* SPDX-License-Identifier: MIT */
/* interop-worker: runs plugins for a survey, so that their crashes and hangs stay in here. */
#include "base/process.h"
#include "config.h"
#include "conformance/exam.h"
#include "interruption.h"
#include "survey/record.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define EXIT_BROKEN 3

static uint32_t command_sequence;
static uint32_t current_stage;

static struct record *blank(struct record *record, enum record_type type)
{
    memset(record, 0, sizeof *record);
    record->magic = RECORD_MAGIC;
    record->type = type;
    /* Logs come from any thread, and belong to no command. */
    record->sequence = type == RECORD_LOG ? 0 : command_sequence;
    return record;
}

static bool survey_is_gone(void)
{
    struct pollfd socket = {.fd = PROCESS_SOCKET_FD};
    return poll(&socket, 1, 0) == 1 && socket.revents & POLLHUP;
}

/* A probe whose survey is gone still has its device to close. */
static void put(const struct record *record)
{
    while (send(PROCESS_SOCKET_FD, record, sizeof *record, MSG_NOSIGNAL) < 0) {
        if (errno == EINTR)
            continue;
        if (record->type == RECORD_LOG || survey_is_gone())
            return;
        _exit(EXIT_BROKEN);
    }
}

static void put_stage(void *context, enum stage stage)
{
    (void)context;
    struct record record;
    if (stage == current_stage)
        return;
    interruption_note_stage(stage);
    blank(&record, RECORD_STAGE)->stage = current_stage = stage;
    put(&record);
}

static void put_log(void *context, enum interop_log_level level, const char *message)
{
    (void)context;
    struct record record;
    blank(&record, RECORD_LOG)->log.level = level;
    text_format(record.log.message, sizeof record.log.message, "%s", message);
    put(&record);
}

static int put_lists(struct plugin *plugin, struct interop_error *error)
{
    struct record record;
    int status = 0;
    for (uint32_t i = 0; status == 0; i++)
        if ((status = plugin_device(plugin, i, &blank(&record, RECORD_DEVICE)->device, error)) == 0)
            put(&record);
    if (status != -ENOENT)
        return status;
    status = 0;
    for (uint32_t i = 0; status == 0; i++)
        if ((status = plugin_memory(plugin, i, &blank(&record, RECORD_MEMORY)->memory, error)) == 0)
            put(&record);
    return status == -ENOENT ? 0 : status;
}

static void inspect(struct interop_runtime *runtime, const struct record *command,
                    struct inspection *result)
{
    struct plugin *plugin = NULL;
    put_stage(NULL, STAGE_LOAD_PLUGIN);
    result->status = runtime_load_plugin(runtime, command->plugin, &plugin, &result->error);
    if (result->status != 0)
        return;
    result->loaded = true;
    memcpy(result->version, plugin->version, sizeof result->version);
    result->has_kinds = plugin->descriptor.kinds != NULL;
    result->is_on_request = (plugin->descriptor.flags & INTEROP_PLUGIN_ON_REQUEST) != 0;
    if (command->type == RECORD_LOAD)
        return;
    put_stage(NULL, STAGE_START_PLUGIN);
    if (command->type == RECORD_DISCOVER && result->is_on_request) {
        result->has_detected = plugin->descriptor.detect && plugin->descriptor.detect() != 0;
        return;
    }
    result->status = plugin_start(plugin, &result->error);
    if (result->status != 0)
        return;
    result->started = true;
    put_stage(NULL, STAGE_LIST);
    result->status = put_lists(plugin, &result->error);
}

static void serve(struct interop_runtime *runtime)
{
    const struct stage_observer observer = {put_stage, NULL};
    struct record command;
    struct record result;
    put(blank(&result, RECORD_HELLO));
    for (;;) {
        const ssize_t length = recv(PROCESS_SOCKET_FD, &command, sizeof command, 0);
        if (length < 0 && errno == EINTR)
            continue;
        if (length != sizeof command || survey_is_gone())
            return;
        command_sequence = command.sequence;
        current_stage = STAGE_COUNT;
        if (command.type == RECORD_TRIAL)
            trial_run(runtime, &command.trial, &observer, &blank(&result, RECORD_OUTCOME)->outcome);
        else if (command.type == RECORD_EXAM)
            exam_run(runtime, &command.exam, &observer,
                     &blank(&result, RECORD_EXAMINED)->exam_outcome);
        else
            inspect(runtime, &command, &blank(&result, RECORD_INSPECTED)->inspection);
        put(&result);
    }
}

static void isolate(void)
{
    static const struct rlimit no_core = {0, 0};
    interruption_watch();
    setrlimit(RLIMIT_CORE, &no_core);
    /* Shareable memory is a file. A plugin that meets `ulimit -f` gets an error to report. */
    (void)signal(SIGXFSZ, SIG_IGN);
    fcntl(PROCESS_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    closefrom(PROCESS_SOCKET_FD + 1);
    (void)setvbuf(stdout, NULL, _IONBF, 0);
}

static int configure(struct interop_runtime *runtime, char **arguments, struct interop_error *error)
{
    interop_runtime_set_timeout(runtime, (uint32_t)strtoul(*arguments++, NULL, 10));
    interop_runtime_set_log(runtime, put_log, NULL);
    int status = 0;
    for (; status == 0 && arguments[0] && arguments[1]; arguments += 2)
        if (strcmp(arguments[0], "-o") == 0)
            status = interop_runtime_set_option(runtime, arguments[1], error);
        else if (strcmp(arguments[0], "-t") == 0)
            status = interop_runtime_trust_directory(runtime, arguments[1], error);
        else if (access(arguments[1], F_OK) == 0)
            status = interop_runtime_add_plugin_path(runtime, arguments[1], error);
    return status;
}

int main(int count, char **arguments)
{
    if (count < 3 || strcmp(arguments[1], PACKAGE_VERSION) != 0) {
        (void)fputs("interop-worker " PACKAGE_VERSION " is run by libinterop of that version\n",
                    stderr);
        return EXIT_USAGE;
    }
    isolate();
    struct interop_runtime *runtime = NULL;
    struct interop_error error;
    int status = interop_runtime_create(&runtime, &error);
    if (status == 0)
        status = configure(runtime, arguments + 2, &error);
    if (status == 0)
        serve(runtime);
    else
        (void)fprintf(stderr, "%s\n", error.message);
    interop_runtime_destroy(runtime);
    if (survey_is_gone())
        interruption_kill_group();
    return status == 0 ? EXIT_SUCCESS : EXIT_BROKEN;
}
