/* SPDX-License-Identifier: MIT */
#include "bench/bench.h"

#include "base/clock.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int by_value(const void *a, const void *b)
{
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left > right) - (left < right);
}

double bench_percentile(double *samples, size_t count, double fraction)
{
    qsort(samples, count, sizeof *samples, by_value);
    return samples[(size_t)((double)(count - 1) * fraction)];
}

void bench_race(struct bench_subject *subjects, size_t count, size_t rounds)
{
    double *samples = calloc(count * rounds, sizeof *samples);
    if (!samples)
        abort();
    for (size_t i = 0; i < count; i++)
        subjects[i].run(subjects[i].context);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            const uint64_t start = clock_now_ns();
            subjects[i].run(subjects[i].context);
            samples[i * rounds + round] = (double)(clock_now_ns() - start) / NS_PER_SECOND;
        }
    }
    for (size_t i = 0; i < count; i++)
        subjects[i].median_seconds = bench_percentile(samples + i * rounds, rounds, 0.5);
    free(samples);
}

void bench_print_machine(void)
{
    char line[256];
    const char *model = NULL;
    cpu_set_t cpus;
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && !model && fgets(line, sizeof line, file))
        if (strncmp(line, "model name", strlen("model name")) == 0)
            model = strchr(line, ':');
    if (file)
        (void)fclose(file);
    printf("%d cores%s", sched_getaffinity(0, sizeof cpus, &cpus) ? 0 : CPU_COUNT(&cpus),
           model ? model : "\n");
}

void bench_print_row(const char *name, double value, const char *unit, const char *baseline_name,
                     double baseline)
{
    printf("  %-44s %9.3f %-5s", name, value, unit);
    if (baseline_name)
        printf(" %7.3fx %s (%.3f)", value / baseline, baseline_name, baseline);
    printf("\n");
    (void)fflush(stdout);
}

void bench_require(int status, const struct interop_error *error)
{
    if (status == 0)
        return;
    (void)fprintf(stderr, "the benchmark failed (%d): %s\n", status, error ? error->message : "");
    exit(EXIT_FAILURE);
}

void bench_run_program(void *context)
{
    char *const *arguments = context;
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;
    int status = 0;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    bench_require(posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environ), NULL);
    posix_spawn_file_actions_destroy(&actions);
    waitpid(pid, &status, 0);
    bench_require(status, NULL);
}
