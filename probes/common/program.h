/* SPDX-License-Identifier: MIT */
/* A program's start, its exit statuses, and what it says on stderr. */
#ifndef PROBES_COMMON_PROGRAM_H
#define PROBES_COMMON_PROGRAM_H

enum exit_status {
    STATUS_DONE = 0,
    STATUS_UNMET = 1,  /* a requirement or a content check failed */
    STATUS_USAGE = 2,  /* wrong usage or unreadable input */
    STATUS_FAILED = 3, /* the tool failed */
};

/* Call first. From then on, a closed pipe or a file size limit is an error, not a signal. */
void program_start(const char *name);
const char *program_name(void);

/* Writes "NAME: message" as one line of printable text, whatever the arguments hold. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Complains, and exits. */
_Noreturn void fail(enum exit_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void fail_no_memory(void);

/* The status for an error code of the library. */
enum exit_status status_of_error(int code);

#endif
