/* SPDX-License-Identifier: MIT */
/* A child process that can be ended within a deadline, whatever it does. */
#ifndef CORE_BASE_PROCESS_H
#define CORE_BASE_PROCESS_H

#include <interop/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Where the child finds its end of `socket`. */
#define PROCESS_SOCKET_FD 3

struct process {
    pid_t pid;  /* 0 when there is none */
    int socket; /* SOCK_SEQPACKET */
    int output; /* the child's stdout and stderr; non-blocking */
};

/* Runs arguments[0] in a process group of its own, with default signals and no stdin. */
int process_start(struct process *process, const char *const *arguments,
                  struct interop_error *error);

/* Whether it has ended. It is left for process_end() to collect. */
bool process_has_ended(const struct process *process);
/* The same, after waiting up to `timeout_ms` for it. */
bool process_await_end(const struct process *process, uint32_t timeout_ms);

/*
 * Ends the child's input, allows `grace_ms` for it to end, then kills its group. The socket stays
 * open until then, so a child that finds it hung up knows that its parent has died. Unless `how` is
 * NULL, it receives the way the child ended by itself, as in "exited with status 1", or nothing.
 */
void process_end(struct process *process, uint32_t grace_ms, char *how, size_t how_size);

#endif
