/* SPDX-License-Identifier: MIT */
#include "io/file/file.h"

#include "base/clock.h"
#include "base/error.h"

#include <fcntl.h>
#include <unistd.h>

/* The most that Linux grants by default. A larger pipe means fewer switches between processes. */
#define PIPE_CAPACITY (1 << 20)
#define RETRY_MS 10

static bool is_fifo(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static int open_path(struct end *end, struct file *file, struct interop_error *error)
{
    const int access = end->is_source ? O_RDONLY : O_WRONLY | O_CREAT;
    file->fd = open(file->name, O_CLOEXEC | O_NOCTTY | O_NONBLOCK | access, 0666);
    file->owns_fd = file->fd >= 0;
    if (file->owns_fd)
        return 0;
    const int status =
        error_from_errno(error, "cannot %s '%s'", end->is_source ? "read" : "write", file->name);
    if (status == -ENXIO && is_fifo(file->name))
        return end_wait(end, (struct wait){.what = "no reader",
                                           .until_ns = clock_deadline(RETRY_MS),
                                           .limit_ms = end_peer_limit_ms(end)});
    return status == -ENOSPC ? status : error_recode(error, -EINVAL);
}

int file_open(struct end *end, struct interop_error *error)
{
    struct file *file = end->state;
    const bool has_path = *end->argument;
    file->name = has_path ? end->argument : end->is_source ? "stdin" : "stdout";
    file->fd = end->is_source ? STDIN_FILENO : STDOUT_FILENO;
    const int status = has_path ? open_path(end, file, error) : 0;
    if (status != 0)
        return status;
    if (isatty(file->fd))
        return error_set(error, -EINVAL, "%s is a terminal; raw frames need a file or a pipe",
                         file->name);
    if (fstat(file->fd, &file->status) != 0)
        return error_set(error, -EINVAL, "cannot use %s: it is closed", file->name);
    fcntl(file->fd, F_SETPIPE_SZ, PIPE_CAPACITY);
    return 0;
}

void file_close(struct end *end)
{
    const struct file *file = end->state;
    if (file->owns_fd)
        close(file->fd);
}

int file_await(struct end *end, short events, const char *what)
{
    const struct file *file = end->state;
    if (S_ISREG(file->status.st_mode) ||
        poll(&(struct pollfd){.fd = file->fd, .events = events}, 1, 0) > 0)
        return 0;
    return end_wait(end, (struct wait){.what = what, .fd = file->fd, .events = events});
}

static const struct interop_setting settings[] = {
    {.key = "loop", .roles = INTEROP_ROLE_SOURCE, .help = "start again at the end"},
    {0},
};

const struct io_kind standard_kind = {
    .about = {"-", NULL, "raw frames on stdin or stdout", INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK,
              settings},
    .source = &file_source,
    .sink = &file_sink,
};

const struct io_kind file_kind = {
    .about = {"file:", "PATH", "raw frames in a file", INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK,
              settings},
    .source = &file_source,
    .sink = &file_sink,
};
