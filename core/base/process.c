/* SPDX-License-Identifier: MIT */
#include "base/process.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child stuck in a driver survives SIGKILL. Better a zombie than a caller that hangs. */
#define KILL_WAIT_MS 2000
#define CHECK_INTERVAL_NS 200000

/*
 * Moves descriptors clear of the numbers that the child's are about to take. The parent's ends move
 * too: where it has closed its stdout, what it prints must not reach the child. Returns an errno.
 */
static int move_up(int pair[2])
{
    for (int i = 0; i < 2; i++) {
        if (pair[i] > PROCESS_SOCKET_FD)
            continue;
        const int moved = fcntl(pair[i], F_DUPFD_CLOEXEC, PROCESS_SOCKET_FD + 1);
        if (moved < 0)
            return errno;
        close(pair[i]);
        pair[i] = moved;
    }
    return 0;
}

/* Returns an errno, as posix_spawn() does. */
static int spawn(pid_t *pid, const char *const *arguments, int socket, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, socket, PROCESS_SOCKET_FD);
    if (!failure)
        failure = posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    if (!failure)
        failure = posix_spawn(pid, arguments[0], &actions, &attributes, (char *const *)arguments,
                              environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int process_start(struct process *process, const char *const *arguments,
                  struct interop_error *error)
{
    int sockets[2];
    int pipes[2];
    pid_t pid = 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_from_errno(error, "cannot make a socket for %s", arguments[0]);
    if (pipe2(pipes, O_CLOEXEC) != 0) {
        const int status = error_from_errno(error, "cannot make a pipe for %s", arguments[0]);
        close(sockets[0]);
        close(sockets[1]);
        return status;
    }
    fcntl(pipes[0], F_SETFL, O_NONBLOCK);
    int failure = move_up(sockets);
    if (!failure)
        failure = move_up(pipes);
    if (!failure)
        failure = spawn(&pid, arguments, sockets[1], pipes[1]);
    close(sockets[1]);
    close(pipes[1]);
    if (failure) {
        close(sockets[0]);
        close(pipes[0]);
        errno = failure;
        return error_from_errno(error, "cannot run %s", arguments[0]);
    }
    *process = (struct process){.pid = pid, .socket = sockets[0], .output = pipes[0]};
    return 0;
}

/* si_pid is 0 while it runs, and -1 if the application collected it or ignores SIGCHLD. */
static siginfo_t look_at(const struct process *process)
{
    siginfo_t state = {0};
    if (waitid(P_PID, (id_t)process->pid, &state, WEXITED | WNOHANG | WNOWAIT) != 0)
        state.si_pid = -1;
    return state;
}

bool process_has_ended(const struct process *process)
{
    return look_at(process).si_pid != 0;
}

bool process_await_end(const struct process *process, uint32_t timeout_ms)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    while (!process_has_ended(process) && clock_now_ns() < deadline)
        clock_sleep_ns(CHECK_INTERVAL_NS);
    return process_has_ended(process);
}

static void describe_end(const siginfo_t *state, char *how, size_t size)
{
    if (state->si_pid == 0)
        how[0] = '\0';
    else if (state->si_pid < 0)
        text_format(how, size, "ended");
    else if (state->si_code == CLD_EXITED)
        text_format(how, size, "exited with status %d", state->si_status);
    else
        text_format(how, size, "died of signal %d (%s)", state->si_status,
                    sigdescr_np(state->si_status) ? sigdescr_np(state->si_status) : "unknown");
}

void process_end(struct process *process, uint32_t grace_ms, char *how, size_t how_size)
{
    if (!process->pid)
        return;
    shutdown(process->socket, SHUT_WR);
    process_await_end(process, grace_ms);
    const siginfo_t state = look_at(process);
    if (how)
        describe_end(&state, how, how_size);
    /* Until it is collected, its id cannot pass to another process. */
    if (state.si_pid >= 0) {
        kill(-process->pid, SIGKILL);
        kill(process->pid, SIGKILL);
        process_await_end(process, KILL_WAIT_MS);
        waitpid(process->pid, NULL, WNOHANG);
    }
    close(process->socket);
    close(process->output);
    *process = (struct process){0};
}
