/* SPDX-License-Identifier: MIT */
#include "common/program.h"

#include "common/columns.h"
#include "common/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_MESSAGE 8192

static const char *own_name;

/* Otherwise the next file opened would become stdout. Using these fails, as it should. */
static void occupy_closed_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            exit(STATUS_FAILED);
}

void program_start(const char *name)
{
    own_name = name;
    occupy_closed_descriptors();
    setvbuf(stderr, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* If the parent left it ignored, nobody could learn how a worker died. */
    signal(SIGCHLD, SIG_DFL);
    columns_start();
}

const char *program_name(void)
{
    return own_name;
}

__attribute__((format(printf, 1, 0))) static void vcomplain(const char *format, va_list arguments)
{
    char message[LONGEST_MESSAGE];
    vsnprintf(message, sizeof message, format, arguments);
    flockfile(stderr);
    progress_clear();
    fprintf(stderr, "%s: ", own_name);
    put_escaped(stderr, message);
    fputc('\n', stderr);
    funlockfile(stderr);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vcomplain(format, arguments);
    va_end(arguments);
}

void fail(enum exit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vcomplain(format, arguments);
    va_end(arguments);
    exit((int)status);
}

void fail_no_memory(void)
{
    fail(STATUS_FAILED, "out of memory");
}

enum exit_status status_of_error(int code)
{
    return code == -EINVAL || code == -EFBIG || code == -ENODEV ? STATUS_USAGE : STATUS_FAILED;
}
