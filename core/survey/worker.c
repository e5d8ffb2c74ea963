/* SPDX-License-Identifier: MIT */
#include "survey/worker.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "config.h"
#include "plugin/search.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define LEAST_START_TIMEOUT_MS 10000
#define EXIT_GRACE_MS 1000
#define SUSPENSION_MS 500
/* A plugin's own child can hold the socket open after the worker has died. */
#define LIFE_CHECK_MS CANCEL_CHECK_MS
/* Each stage renews the deadline, so their number is bounded too. */
#define MOST_STAGES 1000

static const char *const stage_phrases[STAGE_COUNT] = {
    [STAGE_LOAD_PLUGIN] = "loading the plugin (its constructors and entry function)",
    [STAGE_START_PLUGIN] = "starting the plugin",
    [STAGE_LIST] = "listing devices and memories",
    [STAGE_OPEN_MEMORY] = "opening the memory",
    [STAGE_OPEN] = "opening the device",
    [STAGE_ALLOCATE] = "allocating",
    [STAGE_PIN] = "pinning",
    [STAGE_SEED] = "seeding the frame",
    [STAGE_LOAD] = "loading the device with content",
    [STAGE_TRANSFER] = "transferring",
    [STAGE_READBACK] = "reading back",
    [STAGE_COMPARE] = "comparing the frame",
    [STAGE_RATE] = "measuring the rate",
    [STAGE_UNPIN] = "unpinning",
    [STAGE_CLOSE] = "closing the device",
    [STAGE_FLOW] = "starting, polling or stopping a flow of frames",
    [STAGE_QUEUE] = "queueing work on a stream",
    [STAGE_STOP_PLUGIN] = "stopping the plugin",
};

static const uint32_t result_types[] = {
    [RECORD_INSPECT] = RECORD_INSPECTED,  [RECORD_TRIAL] = RECORD_OUTCOME,
    [RECORD_EXAM] = RECORD_EXAMINED,      [RECORD_LOAD] = RECORD_INSPECTED,
    [RECORD_DISCOVER] = RECORD_INSPECTED,
};

/* Keeps the start of what the worker prints, and drops the rest so that it never blocks. */
static ssize_t take_output(struct worker *worker)
{
    char bytes[4096];
    const ssize_t length = read(worker->process.output, bytes, sizeof bytes);
    for (ssize_t i = 0; i < length && worker->printed_length < sizeof worker->printed; i++) {
        const bool is_gap = bytes[i] == '\n' || bytes[i] == '\0';
        worker->printed[worker->printed_length++] = (char)(is_gap ? ' ' : bytes[i]);
    }
    return length;
}

static void append_output(struct worker *worker, char *what, size_t size)
{
    char printed[TEXT_LINE_SIZE];
    size_t length = worker->printed_length;
    while (length > 0 && worker->printed[length - 1] == ' ')
        length--;
    if (length > 0) {
        text_format(printed, sizeof printed, "it printed \"%.*s\"", (int)length, worker->printed);
        text_append(what, size, "; ", printed);
    }
    worker->printed_length = 0;
}

static void start_step(struct worker *worker, uint64_t timeout_ms)
{
    worker->step_left_ns = timeout_ms * NS_PER_MS;
    worker->step_counted_ns = clock_now_ns();
}

/*
 * A timeout counts only the time for which this process was watching. A wait that took longer than
 * it was asked to means that the process was suspended, and perhaps the worker with it.
 */
static void count_wait(struct worker *worker, uint64_t asked_ms)
{
    const uint64_t now_ns = clock_now_ns();
    const uint64_t waited_ns = now_ns - worker->step_counted_ns;
    worker->was_suspended |= waited_ns > (asked_ms + SUSPENSION_MS) * NS_PER_MS;
    worker->step_left_ns -= min_u64(worker->step_left_ns, min_u64(waited_ns, asked_ms * NS_PER_MS));
    worker->step_counted_ns = now_ns;
}

/* Fails with -ETIMEDOUT, -EPIPE if the worker is gone, -EBADMSG or -ECANCELED. */
static int receive(struct worker *worker, struct record *record)
{
    struct pollfd fds[] = {{worker->process.socket, POLLIN, 0},
                           {worker->process.output, POLLIN, 0}};
    const uint64_t wait_ms = min_u64(worker->runtime->timeout_ms / 8 + 1, LIFE_CHECK_MS);
    while (worker->step_left_ns > 0) {
        if (cancel_is_wanted(&worker->cancel))
            return -ECANCELED;
        const int ready = poll(fds, COUNT_OF(fds), (int)wait_ms);
        count_wait(worker, wait_ms);
        if (ready > 0 && fds[1].revents && take_output(worker) == 0)
            fds[1].fd = -1;
        if (ready > 0 && fds[0].revents) {
            const ssize_t length =
                recv(fds[0].fd, record, sizeof *record, MSG_DONTWAIT | MSG_TRUNC);
            if (length < 0 && (errno == EAGAIN || errno == EINTR))
                continue;
            if (length <= 0)
                return -EPIPE;
            return length == sizeof *record && record->magic == RECORD_MAGIC ? 0 : -EBADMSG;
        }
        if (ready == 0 && process_has_ended(&worker->process))
            return -EPIPE;
    }
    return -ETIMEDOUT;
}

/* Ends a worker that failed as receive() said, and describes that. */
static void abandon(struct worker *worker, int failure, const char *doing, char *what, size_t size)
{
    char how[TEXT_LINE_SIZE] = "";
    take_output(worker);
    process_end(&worker->process, failure == -EPIPE ? EXIT_GRACE_MS : 0, how, sizeof how);
    if (failure == -ETIMEDOUT)
        text_format(how, sizeof how, "gave no answer in %g s",
                    worker->runtime->timeout_ms / 1000.0);
    else if (failure == -EBADMSG)
        text_format(how, sizeof how, "had its descriptor to the survey written over");
    else if (!*how)
        text_format(how, sizeof how, "had its descriptor to the survey closed");
    text_format(what, size, "the worker %s while %s", how, doing);
    append_output(worker, what, size);
}

static void signal_and_stop(struct worker *worker, int number)
{
    if (worker->process.pid && !process_has_ended(&worker->process))
        kill(worker->process.pid, number);
    worker_stop(worker);
}

static int give_up(struct worker *worker, struct interop_error *error)
{
    signal_and_stop(worker, WORKER_INTERRUPT_SIGNAL);
    return error_set(error, -ECANCELED, "the probes were cancelled");
}

static int spawn(struct worker *worker, const char *program, struct interop_error *error)
{
    const struct interop_runtime *runtime = worker->runtime;
    const char **arguments = (const char **)calloc(
        6 + 2 * (worker->place_count + runtime->option_count), sizeof *arguments);
    if (!arguments)
        return error_no_memory(error);
    char timeout[16];
    text_format(timeout, sizeof timeout, "%u", runtime->timeout_ms);
    const char **next = arguments;
    *next++ = program;
    *next++ = PACKAGE_VERSION;
    *next++ = timeout;
    if (runtime->trusted) {
        *next++ = "-t";
        *next++ = runtime->trusted;
    }
    for (size_t i = 0; i < worker->place_count; i++) {
        *next++ = "-p";
        *next++ = worker->places[i];
    }
    for (size_t i = 0; i < runtime->option_count; i++) {
        *next++ = "-o";
        *next++ = runtime->options[i]->assignment;
    }
    const int status = process_start(&worker->process, arguments, error);
    free((void *)arguments);
    return status;
}

static int start(struct worker *worker, struct interop_error *error)
{
    char installed[PATH_MAX];
    const char *program = secure_getenv("INTEROP_WORKER");
    if (!program || !*program) {
        search_installed_path("interop-worker", installed);
        program = installed;
    }
    int status = spawn(worker, program, error);
    if (status != 0)
        return error_recode(error, status == -ENOMEM ? status : -ECHILD);

    struct record hello;
    worker->started_ns = clock_now_ns();
    start_step(worker, max_u64(worker->runtime->timeout_ms, LEAST_START_TIMEOUT_MS));
    status = receive(worker, &hello);
    if (status == 0 && hello.type == RECORD_HELLO)
        return 0;
    if (status == -ECANCELED)
        return give_up(worker, error);
    char what[TEXT_LINE_SIZE];
    abandon(worker, status ? status : -EBADMSG, "starting", what, sizeof what);
    return error_set(error, -ECHILD, "%s does not work with this library: %s", program, what);
}

/* Returns as receive() does. */
static int await_result(struct worker *worker, uint32_t result_type,
                        const struct worker_listener *listener, struct record *record)
{
    start_step(worker, worker->runtime->timeout_ms);
    for (uint32_t stages = 0;;) {
        const int status = receive(worker, record);
        if (status != 0)
            return status;
        if (record->type == RECORD_LOG) {
            const uint64_t level = min_u64(max_u64(record->log.level, 1), INTEROP_LOG_DEBUG);
            runtime_log(worker->runtime, (enum interop_log_level)level, "%.*s",
                        (int)sizeof record->log.message, record->log.message);
            continue;
        }
        if (record->sequence != worker->sequence || ++stages > MOST_STAGES)
            return -EBADMSG;
        if (record->type == result_type)
            return 0;
        if (record->type == RECORD_STAGE && record->stage < STAGE_COUNT) {
            worker->stage = record->stage;
            start_step(worker, worker->runtime->timeout_ms);
        } else if (result_type == RECORD_INSPECTED &&
                   (record->type == RECORD_DEVICE || record->type == RECORD_MEMORY)) {
            if (listener)
                listener->entry(listener->context, record);
        } else {
            return -EBADMSG;
        }
    }
}

int worker_run_once(struct worker *worker, struct record *command,
                    const struct worker_listener *listener, struct worker_reply *reply,
                    struct interop_error *error)
{
    if (worker->process.pid && process_has_ended(&worker->process))
        worker_stop(worker);
    if (!worker->process.pid)
        worker->history.count = 0;
    history_add(&worker->history, command);
    worker->was_suspended = false;
    int status = worker->process.pid ? 0 : start(worker, error);
    if (status != 0)
        return status;

    const bool is_trial = command->type == RECORD_TRIAL;
    command->magic = RECORD_MAGIC;
    command->sequence = ++worker->sequence;
    worker->stage = is_trial ? STAGE_OPEN_MEMORY : STAGE_LOAD_PLUGIN;
    status = -EPIPE;
    if (send(worker->process.socket, command, sizeof *command, MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
        status = await_result(worker, result_types[command->type], listener, &reply->result);
    if (status == -ECANCELED)
        return give_up(worker, error);
    reply->what[0] = '\0';
    if (status == 0) {
        reply->fate = WORKER_ANSWERED;
        take_output(worker);
        append_output(worker, reply->what, sizeof reply->what);
    } else {
        reply->fate = status == -ETIMEDOUT ? WORKER_TIMED_OUT : WORKER_CRASHED;
        abandon(worker, status, stage_phrases[worker->stage], reply->what, sizeof reply->what);
    }
    return 0;
}

void worker_stop(struct worker *worker)
{
    process_end(&worker->process, EXIT_GRACE_MS, NULL, 0);
    worker->printed_length = 0;
}

void worker_kill(struct worker *worker)
{
    signal_and_stop(worker, SIGKILL);
}
