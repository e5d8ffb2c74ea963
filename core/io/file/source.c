/* SPDX-License-Identifier: MIT */
/* Reading raw frames. */
#include "base/error.h"
#include "base/macros.h"
#include "io/file/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define HEAD_BYTES 64

/* Each is long enough that no picture starts with it by chance. `later` is NULL or follows it. */
static const struct signature {
    const char *name;
    const char *start;
    size_t length;
    const char *later;
} signatures[] = {
    {"y4m", "YUV4MPEG2 ", 10, NULL},
    {"NUT", "nut/multimedia", 14, NULL},
    {"Matroska", "\x1a\x45\xdf\xa3", 4, "matroska"},
    {"WebM", "\x1a\x45\xdf\xa3", 4, "webm"},
    {"AVI", "RIFF", 4, "AVI LIST"},
    {"MP4 or QuickTime", "\0\0\0", 3, "ftyp"},
    {"MXF", "\x06\x0e\x2b\x34\x02\x05\x01\x01", 8, NULL},
    {"PNG", "\x89PNG\r\n\x1a\n", 8, NULL},
};

/* Plain bytes may be anything. */
static int refuse_container(const struct end *end, const void *head, size_t length,
                            struct interop_error *error)
{
    const struct file *file = end->state;
    for (size_t i = 0; end->video.pixel_format && i < COUNT_OF(signatures); i++) {
        const struct signature *it = &signatures[i];
        if (length >= it->length && memcmp(head, it->start, it->length) == 0 &&
            (!it->later || memmem(head, length, it->later, strlen(it->later))))
            return error_set(error, -EINVAL,
                             "%s starts with a %s header, and raw frames have none; read it as "
                             "media:%s",
                             file->name, it->name, *end->argument ? end->argument : "-");
    }
    return 0;
}

/* All that can be refused is refused now, since a sink that opens next may empty a file. */
static int open_source(struct end *end, struct interop_error *error)
{
    struct file *file = end->state;
    char head[HEAD_BYTES];
    const int status = file_open(end, error);
    if (status != 0)
        return status;
    if (S_ISDIR(file->status.st_mode))
        return error_set(error, -EINVAL, "cannot read '%s': %s", file->name, strerror(EISDIR));
    if ((fcntl(file->fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return error_set(error, -EINVAL, "cannot read %s: it is closed, or open for writing",
                         file->name);
    file->start = lseek(file->fd, 0, SEEK_CUR);
    if (file->start < 0 && setting_is_on(&end->settings, "loop"))
        return error_set(error, -EINVAL, "%sloop needs a file, and %s cannot be read twice",
                         end->settings.dashes, file->name);
    end->input_fd = file->fd;
    end->is_lossless = end->video_is_fixed = true;
    const ssize_t length =
        S_ISREG(file->status.st_mode) ? pread(file->fd, head, sizeof head, file->start) : 0;
    return length > 0 ? refuse_container(end, head, (size_t)length, error) : 0;
}

/* 0: it goes on from the start. */
static int reach_end(struct end *end, struct interop_error *error)
{
    const struct file *file = end->state;
    if (file->done > 0)
        return error_set(error, -EINVAL,
                         "%s ends with a partial frame of %" PRIu64 " bytes, after %" PRIu64
                         " whole; a frame has %" PRIu64 " bytes, so check %sformat",
                         file->name, file->done, file->frames, end->video.size,
                         end->settings.dashes);
    if (!setting_is_on(&end->settings, "loop") || lseek(file->fd, 0, SEEK_CUR) == file->start)
        return -ESHUTDOWN;
    return lseek(file->fd, file->start, SEEK_SET) < 0
               ? error_from_errno(error, "cannot read %s again", file->name)
               : 0;
}

static int read_some(struct end *end, char *pixels, struct interop_error *error)
{
    struct file *file = end->state;
    const bool is_head = file->frames == 0 && file->done < HEAD_BYTES;
    const ssize_t count = read(file->fd, pixels + file->done, end->video.size - file->done);
    if (count == 0)
        return reach_end(end, error);
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
        (void)error_from_errno(error, "cannot read %s", file->name);
        return error_recode(error, -EINVAL);
    }
    file->done += count > 0 ? (uint64_t)count : 0;
    return is_head ? refuse_container(end, pixels, min_u64(file->done, HEAD_BYTES), error) : 0;
}

static int fill(struct end *end, struct frame *frame, struct interop_error *error)
{
    struct file *file = end->state;
    while (file->done < end->video.size) {
        int status = file_await(end, POLLIN, "no input");
        if (status == 0)
            status = read_some(end, frame->base.host, error);
        if (status != 0)
            return status;
    }
    file->done = 0;
    file->frames++;
    return 0;
}

const struct source_ops file_source = {
    .end = {.state_size = sizeof(struct file), .open = open_source, .close = file_close},
    .fill = fill,
    .fill_flags = FILL_NEEDS_HOST | FILL_NEEDS_LAYOUT,
};
