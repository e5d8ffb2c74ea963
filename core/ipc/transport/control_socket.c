/* SPDX-License-Identifier: MIT */
/*
 * The control transport over Unix sockets. A listener holds a lock on PATH.lock, which dies with
 * it: so its successor can tell a stale socket from a live one, with no PID and no race.
 */
#include "ipc/transport/control_socket.h"

#include "base/error.h"
#include "ipc/transport/packet_socket.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define LOCK_ATTEMPTS 8
#define LOCK_PATH_SIZE (sizeof(struct sockaddr_un) + sizeof LOCK_SUFFIX)

struct handle {
    struct unforked endpoint;
    /* The rest is a listener's. */
    struct unforked lock;
    bool bound;
    struct sockaddr_un address;
    char lock_path[LOCK_PATH_SIZE];
};

int control_socket_directory(char directory[PATH_MAX], struct interop_error *error)
{
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    struct stat found;
    /* After su, the variable often still names the first user's directory. */
    if (runtime && runtime[0] == '/' && stat(runtime, &found) == 0 && found.st_uid == geteuid())
        snprintf(directory, PATH_MAX, "%s/interop", runtime);
    else
        snprintf(directory, PATH_MAX, "/tmp/interop-%u", geteuid());
    if ((mkdir(directory, S_IRWXU) != 0 && errno != EEXIST) || lstat(directory, &found) != 0)
        return error_from_errno(error, "cannot create %s", directory);
    if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() ||
        (found.st_mode & (S_IRWXG | S_IRWXO)))
        return error_set(error, -EACCES,
                         "%s is not a directory private to this user; remove it, or give a path "
                         "as the name",
                         directory);
    return 0;
}

static int resolve(const char *name, struct sockaddr_un *address, struct interop_error *error)
{
    char directory[PATH_MAX] = "";
    if (!strchr(name, '/')) {
        const int status = control_socket_directory(directory, error);
        if (status != 0)
            return status;
    } else if (name[0] != '/' && !getcwd(directory, sizeof directory)) {
        return error_from_errno(error, "cannot use the relative path '%s'", name);
    }
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length = snprintf(address->sun_path, sizeof address->sun_path, "%s%s%s", directory,
                                *directory ? "/" : "", name);
    if ((size_t)length >= sizeof address->sun_path)
        return error_set(error, -ENAMETOOLONG,
                         "the socket for '%s' has a path of %d bytes, over the limit of %zu", name,
                         length, sizeof address->sun_path - 1);
    return 0;
}

static void close_handle(void *context, void *opaque)
{
    (void)context;
    struct handle *handle = opaque;
    if (handle->lock.fd >= 0) {
        if (handle->bound)
            unlink(handle->address.sun_path);
        unlink(handle->lock_path);
    }
    unforked_close(&handle->lock);
    unforked_close(&handle->endpoint);
    free(handle);
}

/* Its socket is a new one, or the next that `listener` accepts. Give it to hand_over(). */
static int open_handle(const struct handle *listener, struct handle **handle,
                       struct interop_error *error)
{
    *handle = malloc(sizeof **handle);
    if (!*handle)
        return error_no_memory(error);
    **handle = (struct handle){.lock.fd = -1};
    const int fd =
        UNFORKED_OPEN(&(*handle)->endpoint, listener ? accept4(listener->endpoint.fd, NULL, NULL,
                                                               SOCK_CLOEXEC | SOCK_NONBLOCK)
                                                     : socket(AF_UNIX, PACKET_SOCKET_TYPE, 0));
    return fd < 0 ? error_from_errno(error, "cannot get a socket") : 0;
}

static int hand_over(int status, struct handle *handle, void **place)
{
    if (status == 0)
        *place = handle;
    else if (handle)
        close_handle(NULL, handle);
    return status;
}

static int in_use(const struct handle *handle, struct interop_error *error)
{
    return error_set(error, -EADDRINUSE, "a publisher is already running at %s",
                     handle->address.sun_path);
}

static int take_lock(struct handle *handle, struct interop_error *error)
{
    snprintf(handle->lock_path, sizeof handle->lock_path, "%s" LOCK_SUFFIX,
             handle->address.sun_path);
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        struct stat locked;
        struct stat named;
        const int fd = UNFORKED_OPEN(&handle->lock,
                                     open(handle->lock_path,
                                          O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
                                          S_IRUSR | S_IWUSR));
        if (fd < 0)
            return error_from_errno(error, "cannot create %s", handle->lock_path);
        /* A lock is empty, and is removed at the end. */
        if (fstat(fd, &locked) == 0 && (!S_ISREG(locked.st_mode) || locked.st_size > 0)) {
            unforked_close(&handle->lock);
            return error_set(error, -EEXIST, "%s exists and is not a lock; choose another name",
                             handle->lock_path);
        }
        /* The last holder may have removed the file between our open and our lock. */
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &locked) == 0 &&
            stat(handle->lock_path, &named) == 0 && locked.st_ino == named.st_ino)
            return 0;
        unforked_close(&handle->lock);
    }
    return in_use(handle, error);
}

/* The path may be that of another program's live socket, which takes no lock. */
static bool is_answered(const struct sockaddr_un *address)
{
    const int fd = socket(AF_UNIX, PACKET_SOCKET_TYPE, 0);
    const bool refused = fd >= 0 &&
                         connect(fd, (const struct sockaddr *)address, sizeof *address) != 0 &&
                         errno == ECONNREFUSED;
    if (fd >= 0)
        close(fd);
    return !refused;
}

static int remove_stale_socket(const struct handle *handle, struct interop_error *error)
{
    const char *path = handle->address.sun_path;
    struct stat found;
    if (lstat(path, &found) != 0)
        return 0;
    if (!S_ISSOCK(found.st_mode))
        return error_set(error, -EEXIST, "%s exists and is not a socket; choose another name",
                         path);
    if (is_answered(&handle->address))
        return in_use(handle, error);
    unlink(path);
    return 0;
}

static int bind_and_listen(struct handle *handle, uint32_t flags, struct interop_error *error)
{
    const char *path = handle->address.sun_path;
    const mode_t mode = flags & INTEROP_LISTEN_OTHER_USERS ? DEFFILEMODE : S_IRUSR | S_IWUSR;
    handle->bound = bind(handle->endpoint.fd, (const struct sockaddr *)&handle->address,
                         sizeof handle->address) == 0;
    if (!handle->bound || chmod(path, mode) != 0 || listen(handle->endpoint.fd, SOMAXCONN) != 0)
        return error_from_errno(error, "cannot listen at %s", path);
    return 0;
}

static int32_t listen_at(void *context, const char *name, uint32_t flags, void **listener,
                         struct interop_error *error)
{
    (void)context;
    if ((flags & INTEROP_LISTEN_OTHER_USERS) && !strchr(name, '/'))
        return error_set(error, -EINVAL,
                         "other users cannot reach '%s' in this user's private directory; give a "
                         "path as the name",
                         name);
    struct handle *handle = NULL;
    int status = open_handle(NULL, &handle, error);
    if (status == 0)
        status = resolve(name, &handle->address, error);
    if (status == 0)
        status = take_lock(handle, error);
    if (status == 0)
        status = remove_stale_socket(handle, error);
    if (status == 0)
        status = bind_and_listen(handle, flags, error);
    return hand_over(status, handle, listener);
}

static int32_t accept_from(void *context, void *listener, void **connection, uint32_t *user,
                           struct interop_error *error)
{
    (void)context;
    struct handle *handle = NULL;
    int status = open_handle(listener, &handle, error);
    if (status == 0)
        status = packet_socket_peer(handle->endpoint.fd, user, error);
    return hand_over(status, handle, connection);
}

static int reach(int fd, const struct sockaddr_un *address, struct interop_error *error)
{
    if (connect(fd, (const struct sockaddr *)address, sizeof *address) == 0)
        return 0;
    if (errno == ENOENT || errno == ECONNREFUSED || errno == EAGAIN)
        return error_set(error, -ECONNREFUSED, "no publisher answers at %s", address->sun_path);
    if (errno == EACCES)
        return error_set(
            error, -EACCES,
            "cannot connect to %s: Permission denied; a publisher admits another user with "
            "--allow-user, and that user must be able to enter the directory",
            address->sun_path);
    return error_from_errno(error, "cannot connect to %s", address->sun_path);
}

static int32_t connect_to(void *context, const char *name, void **connection, uint32_t *user,
                          struct interop_error *error)
{
    (void)context;
    struct handle *handle = NULL;
    struct sockaddr_un address;
    int status = resolve(name, &address, error);
    if (status == 0)
        status = open_handle(NULL, &handle, error);
    if (status == 0)
        status = reach(handle->endpoint.fd, &address, error);
    if (status == 0)
        status = packet_socket_peer(handle->endpoint.fd, user, error);
    return hand_over(status, handle, connection);
}

const struct interop_control_ops *interop_control_socket(void)
{
    static const struct interop_control_ops ops = {
        .struct_size = sizeof ops,
        .listen = listen_at,
        .accept = accept_from,
        .connect = connect_to,
        .send = packet_socket_send,
        .receive = packet_socket_receive,
        .poll_fd = packet_socket_fd,
        .close = close_handle,
    };
    return &ops;
}
