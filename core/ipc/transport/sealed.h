/* SPDX-License-Identifier: MIT */
/* Shared memory that cannot shrink, so that no peer can turn an access into a SIGBUS. */
#ifndef CORE_IPC_TRANSPORT_SEALED_H
#define CORE_IPC_TRANSPORT_SEALED_H

#include <interop/error.h>
#include <stdbool.h>

/* The most that sealed_create() can make. */
uint64_t sealed_size_limit(void);
/* Zeroed and writable. The caller owns `fd`, and the mapping. */
int sealed_create(uint64_t size, int *fd, void **bytes, struct interop_error *error);
/* Maps a peer's descriptor, which the caller keeps, or fails with -EPROTO if it is not safe. */
int sealed_map(int fd, uint64_t size, bool writable, void **bytes, struct interop_error *error);
/* Harmless on NULL. */
void sealed_unmap(void *bytes, uint64_t size);

#endif
