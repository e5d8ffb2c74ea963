/* SPDX-License-Identifier: MIT */
/* The file through which a source tells its sender the endpoint. */
#include "base/error.h"
#include "base/text.h"
#include "io/roce/roce.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_BYTES 65536U

/* A link, a FIFO or a device is written in place. Any other file is replaced. */
static bool is_written_in_place(const char *path, struct stat *old)
{
    *old = (struct stat){0};
    return strcmp(path, "-") == 0 || (lstat(path, old) == 0 && !S_ISREG(old->st_mode));
}

/* Hidden, so that whatever watches the directory passes over it. Returns a descriptor, or -1. */
static int create_beside(const char *path, char temporary[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    text_format(temporary, PATH_MAX, "%.*s.interop-%016" PRIx64,
                slash ? (int)(slash + 1 - path) : 0, path, interop_pattern_nonce());
    return open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
}

static int refuse(const char *path, int code, int number, struct interop_error *error)
{
    return error_set(error, code, "cannot write to %s: %s", path, strerror(number));
}

int endpoint_file_check(const char *path, struct interop_error *error)
{
    struct stat old;
    char temporary[PATH_MAX];
    const bool is_in_place = is_written_in_place(path, &old);
    if (S_ISDIR(old.st_mode))
        return refuse(path, -EINVAL, EISDIR, error);
    if (old.st_mode && access(path, W_OK) != 0 && errno != ENOENT)
        return refuse(path, -EINVAL, errno, error);
    if (is_in_place)
        return 0;
    const int fd = create_beside(path, temporary);
    if (fd < 0)
        return refuse(path, -EINVAL, errno, error);
    unlink(temporary);
    close(fd);
    return 0;
}

/* Closes the descriptor, and returns an errno. */
static int put(int fd, const char *text)
{
    if (fd < 0)
        return errno;
    const int number = dprintf(fd, "%s", text) < 0 ? errno : 0;
    return close(fd) != 0 && !number ? errno : number;
}

int endpoint_file_write(const char *path, const char *text, struct interop_error *error)
{
    struct stat old;
    char temporary[PATH_MAX];
    int number = 0;
    if (is_written_in_place(path, &old)) {
        /* A FIFO with no reader fails, where it would wait for ever. */
        const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
        number = put(old.st_mode ? open(path, flags, DEFFILEMODE)
                                 : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0),
                     text);
    } else {
        const int fd = create_beside(path, temporary);
        if (fd >= 0 && old.st_mode)
            fchmod(fd, old.st_mode & ACCESSPERMS);
        number = put(fd, text);
        if (!number && rename(temporary, path) != 0)
            number = errno;
        if (number && fd >= 0)
            unlink(temporary);
    }
    return number ? refuse(path, -EIO, number, error) : 0;
}

static int parse(const char *path, const char *text, size_t length,
                 struct interop_roce_endpoint *endpoint, struct interop_error *error)
{
    struct interop_error cause;
    /* As mktemp leaves it. */
    if (length == 0)
        return error_set(error, -EINVAL, "%s is empty; start the receiver first", path);
    if (length > MOST_BYTES)
        return error_set(error, -EINVAL, "cannot read %s: an endpoint has at most 64 KiB", path);
    if (interop_roce_endpoint_from_json(text, length, endpoint, &cause) != 0)
        return error_set(error, -EINVAL, "%s is no endpoint: %s", path, cause.message);
    return 0;
}

int endpoint_file_read(const char *path, struct interop_roce_endpoint *endpoint, bool *may_come,
                       struct interop_error *error)
{
    FILE *file = fopen(path, "re");
    *may_come = !file && errno == ENOENT;
    if (!file)
        return error_set(error, -EINVAL, "cannot read %s: %s; start the receiver first", path,
                         strerror(errno));
    char *text = malloc(MOST_BYTES + 1);
    const size_t length = text ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    int status = text ? 0 : error_no_memory(error);
    if (status == 0 && ferror(file))
        status = error_set(error, -EINVAL, "cannot read %s: %s", path, strerror(errno));
    *may_come = status == 0 && length == 0;
    if (status == 0)
        status = parse(path, text, length, endpoint, error);
    free(text);
    fclose(file);
    return status;
}
