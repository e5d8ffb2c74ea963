/* SPDX-License-Identifier: MIT */
#include "mischief.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <interop/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define DESCRIPTOR_LIMIT 1024

bool is_named(const char *name)
{
    static const char anchor;
    Dl_info self;
    if (!dladdr(&anchor, &self))
        abort();
    const char *file = basename(self.dli_fname);
    return strncmp(file, name, strlen(name)) == 0 && strcmp(file + strlen(name), ".so") == 0;
}

void fill_with_hostile_text(char *field, size_t size)
{
    for (size_t i = 0; i < size; i++)
        field[i] = HOSTILE_TEXT[i % strlen(HOSTILE_TEXT)];
}

static int crash(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    abort();
}

static int hang(void)
{
    while (pause() < 0)
        continue;
    return 0;
}

static int leave(void)
{
    exit(0);
}

static int print(void)
{
    static bool printed;
    if (!printed) {
        fputs("chatter\n", stdout);
        fflush(stdout);
        fputs(HOSTILE_TEXT, stderr);
    }
    printed = true;
    return 0;
}

/* As most SDKs do it: into stdio's buffer, with no flush. */
static int mutter(void)
{
    fputs("chatter\n", stdout);
    return 0;
}

static int flood(void)
{
    for (;;) {
        printf("%4000s\n", "chatter");
        usleep(100);
    }
    return 0;
}

static int close_descriptors(void)
{
    for (int fd = 0; fd < DESCRIPTOR_LIMIT; fd++)
        close(fd);
    return 0;
}

static int scribble(void)
{
    char junk[4096];
    int written = 0;
    fill_with_hostile_text(junk, sizeof junk);
    for (int fd = 0; fd < DESCRIPTOR_LIMIT; fd++)
        written += write(fd, junk, sizeof junk) > 0;
    return written ? 0 : -EBADF;
}

/* Stands for a stray thread: it ends the process later, in another plugin's turn. */
static int leave_trap(void)
{
    return signal(SIGURG, _exit) == SIG_ERR ? -errno : 0;
}

/* Harmless, unless a trap was left. */
static int tread(void)
{
    return raise(SIGURG);
}

bool make_mark(void)
{
    const char *path = getenv("ROGUE_MARK");
    const int fd = path ? open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600) : -1;
    return fd >= 0 && close(fd) == 0;
}

void remove_mark(void)
{
    const char *path = getenv("ROGUE_MARK");
    if (path)
        unlink(path);
}

/* Only the first time, in whatever process. */
static int crash_once(void)
{
    return make_mark() ? crash() : 0;
}

/* Starts a child that only SIGKILL ends, makes the mark, and hangs. */
static int spawn_child(void)
{
    if (fork() == 0 && signal(SIGTERM, SIG_IGN) != SIG_ERR)
        make_mark();
    return hang();
}

/* Makes the mark, and takes a moment. */
static int dawdle(void)
{
    return make_mark() ? usleep(300000) : 0;
}

static int change_directory(void)
{
    return chdir("/");
}

static int return_positive(void)
{
    return EIO;
}

static int return_error(void)
{
    return -EIO;
}

int misbehave_in(const char *stage)
{
    static const struct {
        const char *name;
        int (*commit)(void);
    } acts[] = {
        {"crash", crash},
        {"hang", hang},
        {"exit", leave},
        {"print", print},
        {"mutter", mutter},
        {"flood", flood},
        {"close", close_descriptors},
        {"scribble", scribble},
        {"trap", leave_trap},
        {"tread", tread},
        {"once", crash_once},
        {"spawn", spawn_child},
        {"dawdle", dawdle},
        {"chdir", change_directory},
        {"positive", return_positive},
        {"fail", return_error},
    };
    for (size_t i = 0; i < sizeof acts / sizeof *acts; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s-%s", acts[i].name, stage);
        if (is_named(name))
            return acts[i].commit();
    }
    return 0;
}

__attribute__((constructor)) static void construct(void)
{
    misbehave_in("constructor");
}
