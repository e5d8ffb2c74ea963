/* SPDX-License-Identifier: MIT */
/* One run of the program: what the command line asked for, and how far it has come. */
#ifndef PROBES_PIPE_RUN_H
#define PROBES_PIPE_RUN_H

#include "common/setup.h"
#include "pipe/endpoint.h"

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

struct end {
    const struct endpoint *endpoint;
    const struct end_ops *ops;
    const char *argument;
    void *state; /* NULL until it is opened */
    bool is_open;
};

struct run {
    struct setup setup;
    struct pipe pipe;
    struct end source;
    struct end sink;
    uint64_t frame_limit;

    uint64_t frames;
    uint64_t started_ns;
    uint64_t due_ns;
    uint64_t shown_ns;
    uint64_t shown_frames;
    struct interop_frame own; /* between a source that fills and a sink that consumes */
};

/* Ends the program on wrong usage. Release with setup_release(&run->setup). */
void run_parse(struct run *run, int argc, char **argv);
/* Opens both ends, and moves frames until one ends. */
void run_pump(struct run *run);
void run_close(struct run *run);

/* Shows the rung, the rate and the drops on a terminal, a few times a second. */
void run_show_progress(struct run *run);
/* Says how it went, on a terminal or if frames were lost. A corrupt frame sets the status. */
void run_summarise(struct run *run);
/* The JSON for --stats, for free(). */
char *run_stats(const struct run *run);

void pipe_catch_signals(void);

#endif
