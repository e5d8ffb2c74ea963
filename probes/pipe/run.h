/* SPDX-License-Identifier: MIT */
/* One run of the program: what the command line asked for, and how far it has come. */
#ifndef PROBES_PIPE_RUN_H
#define PROBES_PIPE_RUN_H

#include "common/output.h"
#include "common/setup.h"

#include <interop/io.h>
#include <pthread.h>
#include <stdio.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* The SOURCE or the SINK of the command line. */
struct operand {
    const char *name;
    uint32_t role;
    const struct interop_kind *kind;
    char **settings; /* ends with NULL */
    size_t setting_count;
};

/* --stats and --frame-log. */
struct logs {
    const char *stats_path;
    const char *frames_path;
    uint32_t interval_ms;
    struct output stats;
    struct output frame_log;
    FILE *frames;
    pthread_t thread; /* rewrites the stats, since a disk may take longer than a frame */
    int stop_fd;      /* -1 without that thread */
};

struct run {
    struct setup setup;
    struct operand from;
    struct operand to;
    uint32_t timeout_ms;  /* 0 unless it is given */
    uint64_t frame_limit; /* 0: none */
    uint64_t duration_ms; /* likewise */
    struct logs logs;
    bool lists; /* the shares, and moves no frames */
    bool lists_as_json;

    struct interop_source *source;
    struct interop_sink *sink;
    enum exit_status status;
    struct interop_error cause; /* of the first failure, for everyone downstream */
    uint64_t frames;
    uint64_t started_ns; /* 0 until the sink is open */
    uint64_t shown_ns;
    uint64_t shown_frames;
};

/* Ends the program on wrong usage. Release with run_release(). */
void run_parse(struct run *run, int argc, char **argv);
void run_release(struct run *run);
/* For free(). With a NULL runtime it leaves out the kinds of plugins. */
char *compose_help(struct interop_runtime *runtime);

enum exit_status list_shares(bool as_json);

/* Opens both ends, and moves frames until one ends. */
void run_pump(struct run *run);

/* Shows the rung, the rate and the drops on a terminal, a few times a second. */
void run_show_progress(struct run *run);
/* Says how it went, on a terminal or if frames were lost. */
void run_summarise(struct run *run);

/* Ends the program if a file cannot be written. It changes nothing yet. */
void logs_prepare(struct run *run);
/* Once both ends are open. These two fail as the library's functions do. */
int logs_start(struct run *run, struct interop_error *error);
int logs_add_frame(struct run *run, const struct interop_frame *frame, struct interop_error *error);
/* Writes the last stats, or removes an earlier run's files if this one never started. */
enum exit_status logs_finish(struct run *run);

void catch_signals(void);
/* When SIGINT or SIGTERM came, or 0. */
uint64_t stop_requested_ns(void);
uint64_t now_ns(void);

#endif
