/* SPDX-License-Identifier: MIT */
/* What every benchmark shares: timing, statistics and the shape of a row. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include <interop/error.h>
#include <stddef.h>

#define BENCH_UHD_V210_BYTES 22118400U

/* One thing to time. */
struct bench_subject {
    void (*run)(void *context);
    void *context;
    double median_seconds; /* the result */
};

/* Warms each up, then runs them in turn `rounds` times, so that all meet the same conditions. */
void bench_race(struct bench_subject *subjects, size_t count, size_t rounds);

/* A subject that runs a program, whose arguments end with NULL, and discards its stdout. */
void bench_run_program(void *context);

/* Sorts the samples. `fraction` is 0.5 for the median. */
double bench_percentile(double *samples, size_t count, double fraction);

/* The CPU's model and the number of cores. */
void bench_print_machine(void);
/* Prints value, baseline and their ratio. With a NULL `baseline_name`, the value alone. */
void bench_print_row(const char *name, double value, const char *unit, const char *baseline_name,
                     double baseline);

/* Ends the program if a step failed, since a benchmark of a broken path means nothing. */
void bench_require(int status, const struct interop_error *error);

#endif
