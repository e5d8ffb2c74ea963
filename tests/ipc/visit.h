/* SPDX-License-Identifier: MIT */
/* A subscriber in a child process that first changes who or where it is. */
#ifndef TESTS_IPC_VISIT_H
#define TESTS_IPC_VISIT_H

#include "ipc/rig.h"

struct visit {
    uint32_t allowed_user; /* by the publisher. 0: none */
    int status;            /* of subscribing */
    bool zero_copy;
    const char *reason;
};

/* Skips the whole program, saying that it needs `what`, unless `change` succeeds in a child. */
void visit_require(bool (*change)(void), const char *what);
void visit_run(bool (*change)(void), const struct visit *visit);

#endif
