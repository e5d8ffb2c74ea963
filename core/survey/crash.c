/* SPDX-License-Identifier: MIT */
/*
 * Whose fault a worker's crash is. A thread that an earlier plugin left running can end the worker
 * at any moment, but a plugin that crashes only sometimes looks the same. So a command is cleared
 * only by experiment: it never crashes alone, and the crash returns whenever the other plugins do.
 */
#include "survey/worker.h"

#include "base/clock.h"
#include "base/macros.h"

/* However often it crashes, a plugin that crashes at random passes all these under once in 100. */
#define RUNS_ALONE 8
#define RUNS_WITH_OTHERS 2
#define LONGEST_WAIT_NS (2 * NS_PER_SECOND)

struct experiment {
    struct worker *worker;
    struct record *command;
    const struct worker_listener *listener;
    struct history others;
    uint64_t lifetime_ns; /* of the worker that crashed */
    struct interop_error *error;
};

static int run_alone(const struct experiment *experiment, struct worker_reply *reply)
{
    worker_stop(experiment->worker);
    if (experiment->listener)
        experiment->listener->forget(experiment->listener->context);
    return worker_run_once(experiment->worker, experiment->command, experiment->listener, reply,
                           experiment->error);
}

/* Repeats the last command of each other plugin, then this one, and gives stray threads time. */
static int run_with_others(struct experiment *experiment, bool *crashed)
{
    struct worker *worker = experiment->worker;
    struct history *others = &experiment->others;
    struct worker_reply reply = {.fate = WORKER_ANSWERED};
    int status = 0;
    worker_stop(worker);
    for (size_t i = 0; i <= others->count && status == 0 && reply.fate == WORKER_ANSWERED; i++) {
        struct record *command =
            i < others->count ? &others->plugins[i].last_command : experiment->command;
        status = worker_run_once(worker, command, NULL, &reply, experiment->error);
    }
    *crashed = reply.fate == WORKER_CRASHED;
    if (status == 0 && reply.fate == WORKER_ANSWERED) {
        const uint64_t wait_ns = min_u64(2 * experiment->lifetime_ns, LONGEST_WAIT_NS);
        *crashed = process_await_end(&worker->process, (uint32_t)(wait_ns / NS_PER_MS));
    }
    return status;
}

/* Changes `reply`, which tells of the crash, to what the experiment shows. */
static int investigate(struct experiment *experiment, struct worker_reply *reply)
{
    char names[TEXT_LINE_SIZE] = "";
    char first_try[TEXT_LINE_SIZE];
    for (size_t i = 0; i < experiment->others.count; i++)
        text_append(names, sizeof names, ", ", experiment->others.plugins[i].name);
    text_format(first_try, sizeof first_try, "at a first try, in a worker that had run %s, %s",
                names, reply->what);
    int status = run_alone(experiment, reply);
    if (status != 0 || reply->fate != WORKER_ANSWERED)
        return status;

    bool returns = true;
    for (int i = 0; status == 0 && returns && i < RUNS_WITH_OTHERS; i++)
        status = run_with_others(experiment, &returns);
    if (!returns) {
        worker_stop(experiment->worker);
        reply->fate = WORKER_CRASHED;
        text_format(reply->what, sizeof reply->what, "it crashes only sometimes: %s", first_try);
    }
    for (int i = 1; status == 0 && reply->fate == WORKER_ANSWERED && i < RUNS_ALONE; i++)
        status = run_alone(experiment, reply);
    if (status == 0 && reply->fate == WORKER_ANSWERED)
        text_append(reply->what, sizeof reply->what, "; ", first_try);
    return status;
}

int worker_run(struct worker *worker, struct record *command,
               const struct worker_listener *listener, struct worker_reply *reply,
               struct interop_error *error)
{
    const int status = worker_run_once(worker, command, listener, reply, error);
    if (status != 0 || reply->fate != WORKER_CRASHED)
        return status;
    struct experiment experiment = {
        .worker = worker,
        .command = command,
        .listener = listener,
        .others = worker->history,
        .lifetime_ns = clock_now_ns() - worker->started_ns,
        .error = error,
    };
    history_remove(&experiment.others, command);
    return experiment.others.count ? investigate(&experiment, reply) : 0;
}
