/* SPDX-License-Identifier: MIT */
#include "base/file.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_CAPACITY (64U << 10)

static int check_size(uint64_t size, struct interop_error *error)
{
    if (size <= FILE_MAX_SIZE)
        return 0;
    return error_set(error, -EFBIG, "it is over the limit of %u MiB", FILE_MAX_SIZE >> 20);
}

/* Stops short only at the end of the file. */
static ssize_t read_fully(int fd, char *bytes, size_t size)
{
    size_t used = 0;
    while (used < size) {
        const ssize_t length = read(fd, bytes + used, size - used);
        if (length == 0)
            break;
        if (length < 0 && errno != EINTR)
            return -1;
        used += length > 0 ? (size_t)length : 0;
    }
    return (ssize_t)used;
}

static int read_growing(int fd, size_t capacity, char **text, size_t *size,
                        struct interop_error *error)
{
    for (;; capacity = min_u64(2 * capacity, FILE_MAX_SIZE + 1)) {
        char *grown = realloc(*text, capacity + 1);
        if (!grown)
            return error_no_memory(error);
        *text = grown;
        const ssize_t length = read_fully(fd, grown + *size, capacity - *size);
        if (length < 0)
            return error_from_errno(error, "cannot read it");
        *size += (size_t)length;
        grown[*size] = '\0';
        const int status = check_size(*size, error);
        if (status != 0 || *size < capacity)
            return status;
    }
}

int file_read_all(const char *path, char **text, size_t *size, struct interop_error *error)
{
    struct stat about;
    *text = NULL;
    *size = 0;
    const int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_from_errno(error, "cannot open it");
    const uint64_t expected = fstat(fd, &about) == 0 ? (uint64_t)about.st_size : 0;
    int status = check_size(expected, error);
    if (status == 0)
        status = read_growing(fd, max_u64(expected + 1, FIRST_CAPACITY), text, size, error);
    close(fd);
    if (status != 0) {
        free(*text);
        *text = NULL;
    }
    return status;
}

int file_open_regular(int directory, const char *path)
{
    struct stat about;
    if (fstatat(directory, path, &about, 0) != 0 || !S_ISREG(about.st_mode))
        return -1;
    return openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool file_read_start(int directory, const char *path, char *text, size_t size)
{
    text[0] = '\0';
    const int fd = file_open_regular(directory, path);
    if (fd < 0)
        return false;
    const ssize_t length = read_fully(fd, text, size - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length >= 0;
}

bool file_read_line(const char *path, char *text, size_t size)
{
    char raw[TEXT_LINE_SIZE];
    const bool is_read = file_read_start(AT_FDCWD, path, raw, sizeof raw);
    text_clean(text, size, raw, strcspn(raw, "\r\n"));
    return is_read;
}

bool file_exists(int directory, const char *path)
{
    struct stat about;
    return fstatat(directory, path, &about, AT_SYMLINK_NOFOLLOW) == 0;
}
