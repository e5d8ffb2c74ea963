/* SPDX-License-Identifier: MIT */
/* Writing raw frames. */
#include "base/error.h"
#include "base/macros.h"
#include "io/file/file.h"
#include "video/video.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Others share stdout's flags, so a pipe there is opened again to make it non-blocking. */
static void avoid_blocking(struct file *file)
{
    const mode_t mode = file->status.st_mode;
    if (!file->owns_fd && S_ISFIFO(mode)) {
        const int fd = open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        file->owns_fd = fd >= 0;
        file->fd = fd >= 0 ? fd : file->fd;
    }
    file->most_bytes = !file->owns_fd && (S_ISFIFO(mode) || S_ISSOCK(mode)) ? PIPE_BUF : SSIZE_MAX;
}

static bool is_upstreams_file(const struct end *end, const struct file *file)
{
    struct stat input;
    return end->upstream && fstat(end->upstream->input_fd, &input) == 0 &&
           input.st_dev == file->status.st_dev && input.st_ino == file->status.st_ino;
}

static int open_sink(struct end *end, struct interop_error *error)
{
    struct file *file = end->state;
    const int status = file_open(end, error);
    if (status != 0)
        return status;
    end->video = video_unpadded(&end->video);
    avoid_blocking(file);
    if (!S_ISREG(file->status.st_mode))
        return 0;
    if (is_upstreams_file(end, file))
        return error_set(error, -EINVAL, "'%s' is both the source and the sink", file->name);
    if (file->owns_fd && ftruncate(file->fd, 0) != 0)
        return error_from_errno(error, "cannot empty '%s'", file->name);
    return 0;
}

static int set_video(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error)
{
    const struct file *file = end->state;
    (void)next;
    if (!interop_video_same_picture(video, &end->video) && !end->size_varies &&
        (file->frames || end->video_is_fixed))
        return end_refuse_video(end, video, "raw frames cannot say so", error);
    end->video = video_unpadded(video);
    return 0;
}

static const char *refuse(struct end *end, const struct frame *frame)
{
    if (!frame->base.host)
        return "a file is written from host memory";
    if (frame->base.video.pixel_format && !video_same_layout(&frame->base.video, &end->video))
        return "a file's rows have no padding";
    return NULL;
}

/* Takes the last `bytes` back, where that can be done. */
static bool cut_off(const struct file *file, uint64_t bytes)
{
    struct stat status;
    const off_t end = lseek(file->fd, 0, SEEK_CUR);
    return fstat(file->fd, &status) == 0 && status.st_size == end &&
           ftruncate(file->fd, end - (off_t)bytes) == 0 &&
           lseek(file->fd, end - (off_t)bytes, SEEK_SET) >= 0;
}

/* A reader that has seen enough is no failure. A file keeps its whole frames, and no part of one.
 */
static int end_output(const struct file *file, struct interop_error *error)
{
    if (errno == EPIPE)
        return error_set(error, -ESHUTDOWN, "the reader of %s has closed it", file->name);
    const int status = error_from_errno(error, "cannot write %s after %" PRIu64 " whole frames",
                                        file->name, file->frames);
    if (file->done && !cut_off(file, file->done))
        error_prefix(error, "it ends with a partial frame");
    return error_recode(error, status == -EFBIG || status == -EINVAL ? -EIO : status);
}

static int write_bytes(struct end *end, const uint8_t *bytes, uint64_t until,
                       struct interop_error *error)
{
    struct file *file = end->state;
    for (const uint64_t first = file->done; file->done < until;) {
        end->has_begun = file->done > 0;
        const int status = file_await(end, POLLOUT, "a reader that is not ready");
        if (status != 0)
            return status;
        const ssize_t count = write(file->fd, bytes + (file->done - first),
                                    min_u64(until - file->done, file->most_bytes));
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return end_output(file, error);
        file->done += count > 0 ? (uint64_t)count : 0;
    }
    return 0;
}

/* Where its start cannot be taken back, any frame after it would be out of step. */
static int give_up_frame(struct file *file, struct interop_error *error)
{
    if (file->done > 0 && !cut_off(file, file->done)) {
        error_prefix(error, "%s ends with a partial frame", file->name);
        return error_recode(error, -EIO);
    }
    file->done = 0;
    return error->code;
}

/* If the frame can change in hand, its last byte waits for a check, so no reader gets it torn. */
static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    struct file *file = end->state;
    const uint8_t *pixels = frame->base.host;
    const uint64_t size = end->video.size;
    int status =
        write_bytes(end, pixels + file->done, frame->ops->check && size ? size - 1 : size, error);
    if (status != 0)
        return status;
    const uint8_t last = size ? pixels[size - 1] : 0;
    if (interop_frame_check(&frame->base, error) != 0)
        return give_up_frame(file, error);
    status = write_bytes(end, &last, size, error);
    if (status != 0)
        return status;
    file->done = 0;
    file->frames++;
    return 0;
}

/* Some file systems tell of a full disk only when the file is closed. */
static int finish(struct end *end, const struct interop_error *cause, struct interop_error *error)
{
    struct file *file = end->state;
    const bool failed = file->owns_fd && close(file->fd) != 0;
    (void)cause;
    file->owns_fd = false;
    return failed ? error_from_errno(error, "cannot write %s", file->name) : 0;
}

const struct sink_ops file_sink = {
    .end = {.state_size = sizeof(struct file), .open = open_sink, .close = file_close},
    .write = write_frame,
    .refuse = refuse,
    .set_video = set_video,
    .finish = finish,
};
