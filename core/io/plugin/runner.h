/* SPDX-License-Identifier: MIT */
/* The thread that calls the hooks of one source or sink of a plugin, one job at a time. */
#ifndef CORE_IO_PLUGIN_RUNNER_H
#define CORE_IO_PLUGIN_RUNNER_H

#include "io/plugin/adapter.h"

enum job_type {
    JOB_NONE,
    JOB_OPEN,
    JOB_READ,
    JOB_WRITE,
    JOB_SET_VIDEO,
    JOB_FINISH,
};

struct job {
    enum job_type type;
    struct frame *frame;            /* to read or write, with a reference; or NULL */
    struct interop_port_frame view; /* of that frame; for JOB_SET_VIDEO, the video alone */
    int status;
    struct interop_error error;
};

/* The thread has `port` and `job` from runner_begin() until runner_is_idle() says so. */
struct runner {
    struct interop_port port;
    struct job job;
    struct wakeup done; /* readable when runner_is_idle() is worth asking again */

    /* The rest is the runner's own. */
    const struct plugin_kind *kind;
    struct settings settings;
    struct wakeup cancel;
    atomic_bool is_cancelled;
    pthread_t thread;
    void *handle;
    bool is_open;
    bool has_finished;
    struct interop_video agreed; /* the last that a sink took */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct end *end; /* NULL once it has closed without waiting for the thread */
    struct interop_error cause;
    bool is_busy;
    bool is_closing;
    bool has_ended;
};

/* Fills in the port, but for the members that open() may change. Needs runner_close(). */
int runner_create(struct end *end, const struct plugin_kind *kind, struct runner **runner,
                  struct interop_error *error);
/*
 * Cancels, and lets the thread call the hooks that are still due. One that is stuck past the
 * runtime's timeout is left behind with what it uses. NULL is harmless.
 */
void runner_close(struct runner *runner);

void runner_begin(struct runner *runner);
bool runner_is_idle(struct runner *runner);
void runner_cancel(struct runner *runner);
/* What finish() will be told. */
void runner_set_cause(struct runner *runner, const struct interop_error *cause);

#endif
