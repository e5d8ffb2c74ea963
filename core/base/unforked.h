/* SPDX-License-Identifier: MIT */
/*
 * File descriptors that are closed in the child of a fork(), as O_CLOEXEC closes them at exec. A
 * child that kept a socket or a lock would make this process seem alive after its death.
 */
#ifndef CORE_BASE_UNFORKED_H
#define CORE_BASE_UNFORKED_H

/* It must not move while it is open. */
struct unforked {
    int fd; /* -1 while closed, and in a child */
    struct unforked *next;
};

/* Takes and yields the result of `call`, which must not wait. No fork() can come in between. */
#define UNFORKED_OPEN(unforked, call) (unforked_begin(), unforked_adopt((unforked), (call)))
/* Harmless on a closed one. */
void unforked_close(struct unforked *unforked);

/* The halves of UNFORKED_OPEN. */
void unforked_begin(void);
int unforked_adopt(struct unforked *unforked, int fd);

#endif
