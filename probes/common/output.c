/* SPDX-License-Identifier: MIT */
#include "common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LINKS 40
/* Hidden, so that whatever watches the directory passes over it. */
#define TEMPORARY_NAME ".interop-XXXXXX"

static int errno_of(long result)
{
    return result < 0 ? -errno : 0;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* `name` as seen from the directory that holds `path`. */
static int sibling(char result[PATH_MAX], const char *path, const char *name)
{
    const int directory_length = name[0] == '/' ? 0 : (int)(base_name(path) - path);
    const int length = snprintf(result, PATH_MAX, "%.*s%s", directory_length, path, name);
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

/* /dev/stdout and /dev/fd/N lead here. The file behind one is the shell's, not ours to replace. */
static bool is_own_descriptor(const char *link)
{
    char directory[PATH_MAX];
    char resolved[PATH_MAX];
    char descriptors[PATH_MAX];
    return sibling(directory, link, ".") == 0 && realpath(directory, resolved) &&
           realpath("/proc/self/fd", descriptors) && strcmp(resolved, descriptors) == 0;
}

/* Unlike realpath(), this also follows a link to a file that is not there yet. */
static int follow_links(struct output *output)
{
    for (int links = 0; links < MOST_LINKS; links++) {
        char target[PATH_MAX] = "";
        char next[PATH_MAX];
        if (readlink(output->path, target, sizeof target - 1) < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : -errno;
        if (is_own_descriptor(output->path)) {
            output->fd = (int)strtol(base_name(output->path), NULL, 10);
            return 0;
        }
        if (sibling(next, output->path, target) < 0)
            return -ENAMETOOLONG;
        memcpy(output->path, next, strlen(next) + 1);
    }
    return -ELOOP;
}

/* Returns a descriptor, or a negative errno. */
static int create_temporary(char temporary[PATH_MAX], const char *path)
{
    if (sibling(temporary, path, TEMPORARY_NAME) < 0)
        return -ENAMETOOLONG;
    const int fd = mkostemp(temporary, O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int check_file(const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0) {
        if (S_ISDIR(file.st_mode))
            return -EISDIR;
        if (access(path, W_OK) < 0)
            return -errno;
        if (!S_ISREG(file.st_mode))
            return 0;
    }
    char temporary[PATH_MAX];
    const int fd = create_temporary(temporary, path);
    if (fd < 0)
        return fd;
    unlink(temporary);
    close(fd);
    return 0;
}

static int locate(struct output *output, const char *path)
{
    /* The kernel refuses links that another user planted in a shared directory; so do we. */
    struct stat file;
    if (stat(path, &file) < 0 && errno != ENOENT)
        return -errno;
    int status = sibling(output->path, "", path);
    if (status == 0)
        status = follow_links(output);
    if (status < 0)
        return status;
    if (output->fd < 0)
        return check_file(output->path);
    return (fcntl(output->fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? -EBADF : 0;
}

void output_prepare(struct output *output, const char *path)
{
    *output = (struct output){.name = "standard output", .fd = STDOUT_FILENO};
    if (!path || strcmp(path, "-") == 0)
        return;
    output->name = path;
    output->fd = -1;
    const int status = locate(output, path);
    if (status < 0)
        fail(STATUS_USAGE, "cannot write to %s: %s", path, strerror(-status));
}

static int write_all(int fd, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        const ssize_t written = write(fd, text, left);
        if (written >= 0) {
            text += written;
            left -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return -errno;
        }
    }
    return 0;
}

static int close_after(int fd, int status)
{
    const int closed = errno_of(close(fd));
    return status < 0 ? status : closed;
}

static int write_in_place(const char *path, const char *text)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -errno : close_after(fd, write_all(fd, text));
}

static int inherit_permissions(int fd, const struct stat *old)
{
    if (!old) {
        const mode_t mask = umask(0);
        umask(mask);
        return errno_of(fchmod(fd, DEFFILEMODE & ~mask));
    }
    if (fchown(fd, old->st_uid, old->st_gid) < 0)
        (void)!fchown(fd, (uid_t)-1, old->st_gid);
    return errno_of(fchmod(fd, old->st_mode & ACCESSPERMS));
}

static int replace(const char *path, const struct stat *old, const char *text)
{
    char temporary[PATH_MAX];
    const int fd = create_temporary(temporary, path);
    if (fd < 0)
        return fd;
    int status = inherit_permissions(fd, old);
    if (status == 0)
        status = write_all(fd, text);
    if (status == 0)
        status = errno_of(fsync(fd));
    status = close_after(fd, status);
    if (status == 0)
        status = errno_of(rename(temporary, path));
    if (status < 0)
        unlink(temporary);
    return status;
}

static int write_file(const char *path, const char *text)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return write_in_place(path, text);

    /* Signals wait, so that Ctrl-C leaves no temporary file. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const int status = replace(path, exists ? &old : NULL, text);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

enum exit_status output_write(const struct output *output, const char *text)
{
    const int status =
        output->fd >= 0 ? write_all(output->fd, text) : write_file(output->path, text);
    if (status == 0)
        return STATUS_DONE;
    complain("cannot write to %s: %s", output->name, strerror(-status));
    return STATUS_FAILED;
}
