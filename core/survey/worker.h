/* SPDX-License-Identifier: MIT */
/*
 * The survey's side of a worker process. It starts at the first command, and again after it dies.
 */
#ifndef CORE_SURVEY_WORKER_H
#define CORE_SURVEY_WORKER_H

#include "base/process.h"
#include "survey/cancel.h"
#include "survey/history.h"
#include "survey/record.h"

#define WORKER_PRINTED_SIZE 200

/* Starts zeroed, but for the first four members. */
struct worker {
    const struct interop_runtime *runtime;
    size_t place_count;
    const char *const *places; /* where the survey looked for plugins */
    struct cancel cancel;
    struct process process;
    struct history history;
    uint64_t started_ns;
    uint64_t step_left_ns;    /* of the current step's timeout */
    uint64_t step_counted_ns; /* when that was last reduced */
    bool was_suspended;       /* this process, during the last command */
    uint32_t sequence;
    uint32_t stage;
    size_t printed_length;
    char printed[WORKER_PRINTED_SIZE];
};

enum worker_fate {
    WORKER_ANSWERED,
    WORKER_CRASHED,
    WORKER_TIMED_OUT,
};

struct worker_reply {
    enum worker_fate fate;
    struct record result;      /* if it answered. Its content is not checked. */
    char what[TEXT_LINE_SIZE]; /* how it died or hung, and what it printed; else empty */
};

struct worker_listener {
    void (*entry)(void *context, const struct record *record); /* a device or a memory */
    void (*forget)(void *context); /* the entries so far: they will come again */
    void *context;
};

/*
 * Runs one command. It fails only if no worker can be started, or with -ECANCELED. `listener` may
 * be NULL.
 */
int worker_run_once(struct worker *worker, struct record *command,
                    const struct worker_listener *listener, struct worker_reply *reply,
                    struct interop_error *error);
/* The same, but a crash beside other plugins is followed by runs that show whose fault it is. */
int worker_run(struct worker *worker, struct record *command,
               const struct worker_listener *listener, struct worker_reply *reply,
               struct interop_error *error);
/* Lets it shut its plugins down, within a deadline. Harmless if none runs. */
void worker_stop(struct worker *worker);
/* Ends it at once, for when a plugin still has work running and cannot safely be stopped. */
void worker_kill(struct worker *worker);

#endif
