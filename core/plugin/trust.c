/* SPDX-License-Identifier: MIT */
#include "plugin/trust.h"

#include "base/error.h"

#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ENTRY_BUFFER_SIZE 4096

/* Ubuntu gives each user a group of their own and a umask of 002, which lets nobody else in. */
static bool is_our_private_group(gid_t gid)
{
    char user_buffer[ENTRY_BUFFER_SIZE];
    char group_buffer[ENTRY_BUFFER_SIZE];
    struct passwd user;
    struct group group;
    struct passwd *found_user = NULL;
    struct group *found_group = NULL;
    /* Container platforms put arbitrary users in root's group. */
    if (gid == 0)
        return false;
    getpwuid_r(geteuid(), &user, user_buffer, sizeof user_buffer, &found_user);
    getgrgid_r(gid, &group, group_buffer, sizeof group_buffer, &found_group);
    if (!found_user || !found_group || user.pw_gid != gid ||
        strcmp(user.pw_name, group.gr_name) != 0)
        return false;
    for (char **member = group.gr_mem; *member; member++)
        if (strcmp(*member, user.pw_name) != 0)
            return false;
    return true;
}

static bool others_can_write(const char *path, const struct stat *status)
{
    if (status->st_mode & S_IWOTH)
        return true;
    if (!(status->st_mode & S_IWGRP))
        return false;
    /* With an ACL, the group bits stand for every user that it names. */
    return getxattr(path, "system.posix_acl_access", NULL, 0) > 0 ||
           !is_our_private_group(status->st_gid);
}

static int check_one(const char *path, bool is_ancestor, struct interop_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno(error, "cannot look at %s", path);
    if (status.st_uid != 0 && status.st_uid != geteuid())
        return error_set(error, -EPERM,
                         "%s belongs to another user (uid %u), who can write it; give it to root "
                         "or to this user with chown",
                         path, (unsigned)status.st_uid);
    if (is_ancestor && (status.st_mode & S_ISVTX))
        return 0;
    if (others_can_write(path, &status))
        return error_set(error, -EPERM,
                         "%s is writable by other users (mode %o); mend it with chmod go-w", path,
                         (unsigned)(status.st_mode & ALLPERMS));
    return 0;
}

static bool lies_in(const char *path, const char *directory)
{
    const size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

int trust_check(const char *path, const char *trusted, char resolved[PATH_MAX],
                struct interop_error *error)
{
    if (!realpath(path, resolved))
        return error_from_errno(error, "cannot resolve %s", path);
    if (trusted && lies_in(resolved, trusted))
        return 0;
    char ancestor[PATH_MAX];
    memcpy(ancestor, resolved, strlen(resolved) + 1);
    int status = check_one(resolved, false, error);
    while (status == 0 && ancestor[1]) {
        char *slash = strrchr(ancestor, '/');
        slash[slash == ancestor] = '\0';
        status = check_one(ancestor, true, error);
    }
    return status;
}
