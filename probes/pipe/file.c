/* SPDX-License-Identifier: MIT */
/* `file:PATH` and `-`: raw frames, one after another, as ffmpeg's rawvideo has them. */
#include "pipe/frames.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most that Linux grants by default. A larger pipe means fewer switches between processes. */
#define PIPE_CAPACITY (1 << 20)

struct file {
    const char *name;
    int fd;
    bool owns_fd;
    uint64_t frames;
    uint64_t done;               /* bytes of the present frame */
    struct interop_frame staged; /* for frames that the CPU cannot reach, or with other padding */
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* They would replace the frames, or be taken for one. */
static bool stats_go_to(const char *path, int fd)
{
    struct stat stats;
    struct stat frames;
    if (!path || fstat(fd, &frames) != 0 || S_ISCHR(frames.st_mode))
        return false;
    const int status = strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &stats) : stat(path, &stats);
    return status == 0 && is_same_file(&stats, &frames);
}

static enum step open_path(struct pipe *pipe, struct file *file, const char *path, bool is_source)
{
    file->name = *path ? path : is_source ? "stdin" : "stdout";
    file->fd = is_source ? STDIN_FILENO : STDOUT_FILENO;
    if (*path)
        file->fd =
            open(path, O_CLOEXEC | O_NOCTTY | (is_source ? O_RDONLY : O_WRONLY | O_CREAT), 0666);
    if (file->fd < 0 && errno == EINTR)
        return STEP_AGAIN;
    if (file->fd < 0)
        return pipe_fail(pipe, errno == ENOSPC ? STATUS_FAILED : STATUS_USAGE, "cannot %s '%s': %s",
                         is_source ? "read" : "write", path, strerror(errno));
    file->owns_fd = *path;
    if (isatty(file->fd))
        return pipe_fail(pipe, STATUS_USAGE, "%s is a terminal; raw frames need a file or a pipe",
                         file->name);
    if (stats_go_to(pipe->stats_path, file->fd))
        return pipe_fail(pipe, STATUS_USAGE, "the frames and --stats cannot both use %s",
                         file->name);
    fcntl(file->fd, F_SETPIPE_SZ, PIPE_CAPACITY);
    return STEP_DONE;
}

static enum step open_source(struct pipe *pipe, void *state, const char *path)
{
    struct file *file = state;
    struct stat status;
    const enum step step = open_path(pipe, file, path, true);
    if (step != STEP_DONE)
        return step;
    if (fstat(file->fd, &status) == 0 && S_ISDIR(status.st_mode))
        return pipe_fail(pipe, STATUS_USAGE, "cannot read '%s': %s", file->name, strerror(EISDIR));
    /* Now, since the sink may empty a file before the first read. */
    if ((fcntl(file->fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return pipe_fail(pipe, STATUS_USAGE, "cannot read %s: it is closed, or open for writing",
                         file->name);
    pipe->input_fd = file->fd;
    pipe->lossless = pipe->format_is_fixed = true;
    return STEP_DONE;
}

static enum step open_sink(struct pipe *pipe, void *state, const char *path)
{
    struct file *file = state;
    struct stat output;
    struct stat input;
    const enum step step = open_path(pipe, file, path, false);
    if (step != STEP_DONE || fstat(file->fd, &output) != 0 || !S_ISREG(output.st_mode))
        return step;
    if (pipe->input_fd >= 0 && fstat(pipe->input_fd, &input) == 0 && is_same_file(&input, &output))
        return pipe_fail(pipe, STATUS_USAGE, "'%s' is both the source and the sink", file->name);
    if (file->owns_fd && ftruncate(file->fd, 0) != 0)
        return pipe_fail(pipe, STATUS_FAILED, "cannot empty '%s': %s", path, strerror(errno));
    return STEP_DONE;
}

static void close_file(void *state)
{
    struct file *file = state;
    frame_destroy(&file->staged);
    if (file->owns_fd)
        close(file->fd);
}

/* The frame whose bytes are the file's: `frame` itself, if it can be. NULL after a failure. */
static const struct interop_frame *file_side(struct pipe *pipe, struct file *file,
                                             const struct interop_frame *frame)
{
    const struct interop_format layout = format_in_files(&frame->format);
    if (frame->host && layout.size == frame->format.size && layout.stride == frame->format.stride)
        return frame;
    if (!file->staged.memory && frame_create(pipe, &file->staged, NULL, &layout) != STEP_DONE)
        return NULL;
    return &file->staged;
}

static bool is_ready(const struct file *file, short events)
{
    int count = 0;
    do
        count = poll(&(struct pollfd){.fd = file->fd, .events = events}, 1, PIPE_WAIT_MS);
    while (count < 0 && errno == EINTR);
    return count != 0;
}

static enum step end_input(struct pipe *pipe, const struct file *file, uint64_t size)
{
    /* Ctrl-C stops the program that feeds us too, wherever it is. */
    if (file->done == 0 || pipe_is_stopping())
        return STEP_END;
    return pipe_fail(pipe, STATUS_USAGE,
                     "%s ends with a partial frame of %" PRIu64 " bytes, after %" PRIu64
                     " whole; a frame has %" PRIu64 " bytes, so check --format",
                     file->name, file->done, file->frames, size);
}

static enum step fill(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    struct file *file = state;
    const struct interop_frame *side = file_side(pipe, file, frame);
    if (!side)
        return STEP_END;
    while (file->done < side->format.size) {
        if (pipe_is_stopping() || !is_ready(file, POLLIN))
            return STEP_AGAIN;
        const ssize_t count =
            read(file->fd, (char *)side->host + file->done, side->format.size - file->done);
        if (count == 0)
            return end_input(pipe, file, side->format.size);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return pipe_fail(pipe, STATUS_USAGE, "cannot read %s: %s", file->name, strerror(errno));
        file->done += count > 0 ? (uint64_t)count : 0;
    }
    file->done = 0;
    file->frames++;
    return side == frame ? STEP_DONE : frame_copy(pipe, frame, side);
}

/*
 * A reader that has seen enough is no failure. A file keeps its whole frames, and no part of one.
 */
static enum step end_output(struct pipe *pipe, const struct file *file)
{
    const int cause = errno;
    struct stat status;
    if (cause == EPIPE)
        return STEP_END;
    const off_t end = lseek(file->fd, 0, SEEK_CUR);
    if (file->done && fstat(file->fd, &status) == 0 && status.st_size == end &&
        ftruncate(file->fd, end - (off_t)file->done) != 0)
        complain("%s ends with a partial frame", file->name);
    return pipe_fail(pipe, STATUS_FAILED, "cannot write %s after %" PRIu64 " whole frames: %s",
                     file->name, file->frames, strerror(cause));
}

static enum step consume(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    struct file *file = state;
    const struct interop_frame *side = file_side(pipe, file, frame);
    if (!side || (side != frame && file->done == 0 && frame_copy(pipe, side, frame) != STEP_DONE))
        return STEP_END;
    while (file->done < side->format.size) {
        if (!is_ready(file, POLLOUT))
            return STEP_AGAIN;
        /* After Ctrl-C the frame is finished, but in pieces that cannot block. */
        const uint64_t left = side->format.size - file->done;
        const ssize_t count = write(file->fd, (const char *)side->host + file->done,
                                    pipe_is_stopping() && left > PIPE_BUF ? PIPE_BUF : left);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return end_output(pipe, file);
        file->done += count > 0 ? (uint64_t)count : 0;
    }
    file->done = 0;
    file->frames++;
    return STEP_DONE;
}

/* Some file systems tell of a full disk only when the file is closed. */
static enum step finish(struct pipe *pipe, void *state)
{
    struct file *file = state;
    const bool failed = file->owns_fd && close(file->fd) != 0;
    file->owns_fd = false;
    if (failed)
        return pipe_fail(pipe, STATUS_FAILED, "cannot write %s: %s", file->name, strerror(errno));
    return STEP_DONE;
}

static const struct source_ops source = {
    .end = {.open = open_source, .state_size = sizeof(struct file), .close = close_file},
    .fill = fill,
};

static const struct sink_ops sink = {
    .end = {.open = open_sink, .state_size = sizeof(struct file), .close = close_file},
    .consume = consume,
    .finish = finish,
};

const struct endpoint standard_endpoint = {
    .name = "-",
    .summary = "raw frames on stdin or stdout",
    .source = &source,
    .sink = &sink,
};

const struct endpoint file_endpoint = {
    .name = "file:",
    .argument = "PATH",
    .summary = "raw frames in a file",
    .source = &source,
    .sink = &sink,
};
