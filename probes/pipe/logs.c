/* SPDX-License-Identifier: MIT */
/* --stats and --frame-log. */
#include "pipe/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file, or the directory and name of one that is not there yet. */
struct identity {
    bool is_known;
    struct stat status;
    const char *name;
};

/* "-" is `standard_fd`. Anything may go to a terminal or to /dev/null. */
static struct identity identify(const char *path, int standard_fd)
{
    struct identity it = {.name = ""};
    if (!path)
        return it;
    if ((strcmp(path, "-") == 0 ? fstat(standard_fd, &it.status) : stat(path, &it.status)) == 0) {
        it.is_known = !S_ISCHR(it.status.st_mode);
        return it;
    }
    char directory[PATH_MAX];
    const char *slash = strrchr(path, '/');
    it.name = slash ? slash + 1 : path;
    snprintf(directory, sizeof directory, "%.*s.", (int)(it.name - path), path);
    it.is_known = stat(directory, &it.status) == 0;
    return it;
}

static bool is_same(struct identity a, struct identity b)
{
    return a.is_known && b.is_known && a.status.st_dev == b.status.st_dev &&
           a.status.st_ino == b.status.st_ino && strcmp(a.name, b.name) == 0;
}

static const char *path_of(const struct operand *operand)
{
    const struct interop_kind *kind = operand->kind;
    if (kind->argument && strcmp(kind->argument, "PATH") == 0)
        return operand->name + strlen(kind->name);
    return strcmp(operand->name, "-") == 0 ? "-" : NULL;
}

/* It would replace the frames, or be taken for one. */
static void keep_apart(const char *flag, const char *path, const struct operand *operand)
{
    const bool is_source = operand->role == INTEROP_ROLE_SOURCE;
    const char *frames = path_of(operand);
    if (frames && is_same(identify(path, STDOUT_FILENO),
                          identify(frames, is_source ? STDIN_FILENO : STDOUT_FILENO)))
        fail(STATUS_USAGE, "the frames and %s cannot both use %s", flag,
             strcmp(frames, "-") != 0 ? frames
             : is_source              ? "stdin"
                                      : "stdout");
}

void logs_prepare(struct run *run)
{
    struct logs *logs = &run->logs;
    logs->stop_fd = -1;
    keep_apart("--stats", logs->stats_path, &run->from);
    keep_apart("--stats", logs->stats_path, &run->to);
    keep_apart("--frame-log", logs->frames_path, &run->from);
    keep_apart("--frame-log", logs->frames_path, &run->to);
    if (is_same(identify(logs->stats_path, STDOUT_FILENO),
                identify(logs->frames_path, STDOUT_FILENO)))
        fail(STATUS_USAGE, "--stats and --frame-log cannot both use %s", logs->stats_path);
    if (logs->stats_path)
        output_prepare(&logs->stats, logs->stats_path);
    if (logs->frames_path)
        output_prepare(&logs->frame_log, logs->frames_path);
}

static enum exit_status write_stats(const struct run *run)
{
    const char *dot = strrchr(run->logs.stats_path, '.');
    struct interop_error error;
    char *text = NULL;
    const int code = dot && strcmp(dot, ".prom") == 0
                         ? interop_io_stats_to_prometheus(run->source, run->sink, &text, &error)
                         : interop_io_stats_to_json(run->source, run->sink, &text, &error);
    if (code != 0) {
        complain("%s", error.message);
        return STATUS_FAILED;
    }
    const enum exit_status status = output_write(&run->logs.stats, text);
    free(text);
    return status;
}

/* A full disk is told each time, and does not end a feed. */
static void *rewrite_stats(void *context)
{
    const struct run *run = context;
    struct pollfd stop = {.fd = run->logs.stop_fd, .events = POLLIN};
    do
        (void)write_stats(run);
    while (poll(&stop, 1, (int)run->logs.interval_ms) == 0);
    return NULL;
}

static int describe(struct interop_error *error, int number, const char *what, const char *path)
{
    *error = (struct interop_error){.code = -EIO, .native_code = number};
    snprintf(error->message, sizeof error->message, "cannot %s %.300s: %s", what, path,
             strerror(number));
    return error->code;
}

static int start_thread(struct run *run, struct interop_error *error)
{
    struct logs *logs = &run->logs;
    sigset_t all;
    sigset_t before;
    logs->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (logs->stop_fd < 0)
        return describe(error, errno, "keep writing", logs->stats_path);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const int number = pthread_create(&logs->thread, NULL, rewrite_stats, run);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (number == 0)
        return 0;
    close(logs->stop_fd);
    logs->stop_fd = -1;
    return describe(error, number, "keep writing", logs->stats_path);
}

int logs_start(struct run *run, struct interop_error *error)
{
    struct logs *logs = &run->logs;
    if (logs->frames_path) {
        logs->frames =
            strcmp(logs->frames_path, "-") == 0 ? stdout : fopen(logs->frames_path, "we");
        if (!logs->frames)
            return describe(error, errno, "write to", logs->frames_path);
    }
    return logs->interval_ms ? start_thread(run, error) : 0;
}

int logs_add_frame(struct run *run, const struct interop_frame *frame, struct interop_error *error)
{
    char line[INTEROP_FRAME_JSON_SIZE];
    FILE *out = run->logs.frames;
    if (!out || (fprintf(out, "%s\n", interop_frame_to_json(frame, line)) > 0 && fflush(out) == 0))
        return 0;
    /* A reader that has seen enough is no failure. */
    return errno == EPIPE ? -ESHUTDOWN : describe(error, errno, "write to", run->logs.frames_path);
}

static void remove_old(const struct output *output)
{
    struct stat old;
    if (output->fd < 0 && stat(output->path, &old) == 0 && S_ISREG(old.st_mode) &&
        unlink(output->path) != 0)
        complain("%s is an earlier run's, and cannot be removed: %m", output->name);
}

enum exit_status logs_finish(struct run *run)
{
    struct logs *logs = &run->logs;
    if (logs->stop_fd >= 0) {
        (void)eventfd_write(logs->stop_fd, 1);
        pthread_join(logs->thread, NULL);
        close(logs->stop_fd);
    }
    const bool has_logged = logs->frames != NULL;
    if (has_logged && logs->frames != stdout)
        fclose(logs->frames);
    if (logs->stats_path && run->started_ns)
        return write_stats(run);
    if (logs->stats_path)
        remove_old(&logs->stats);
    if (logs->frames_path && !has_logged)
        remove_old(&logs->frame_log);
    return STATUS_DONE;
}
