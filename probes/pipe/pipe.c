/* SPDX-License-Identifier: MIT */
/* What endpoints may ask of the program. */
#include "pipe/endpoint.h"
#include "pipe/run.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <time.h>

#define LONGEST_MESSAGE 8192

static _Atomic uint64_t stop_requested_ns;

/* A wrapper may send one signal twice. One that comes much later is a user who will not wait. */
static void request_stop(int number)
{
    const uint64_t now = pipe_now_ns();
    if (!stop_requested_ns) {
        stop_requested_ns = now;
    } else if (now - stop_requested_ns > NS_PER_SECOND) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void pipe_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = request_stop};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool pipe_is_stopping(void)
{
    return stop_requested_ns != 0;
}

uint64_t pipe_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

enum step pipe_fail(struct pipe *pipe, enum exit_status status, const char *format, ...)
{
    char message[LONGEST_MESSAGE];
    va_list arguments;
    if (pipe->status != STATUS_DONE)
        return STEP_END;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    complain("%s", message);
    pipe->status = status;
    return STEP_END;
}

enum step pipe_step(struct pipe *pipe, int code, const struct interop_error *error)
{
    if (code == 0 || code == -ETIMEDOUT)
        return code == 0 ? STEP_DONE : STEP_AGAIN;
    return pipe_fail(pipe, code == -ENOLINK ? STATUS_UNMET : STATUS_FAILED, "%s", error->message);
}
