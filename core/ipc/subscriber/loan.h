/* SPDX-License-Identifier: MIT */
/* Turning a lease into a buffer, by mapping or by copy, and back. */
#ifndef CORE_IPC_SUBSCRIBER_LOAN_H
#define CORE_IPC_SUBSCRIBER_LOAN_H

#include "ipc/subscriber/state.h"

/* Makes a buffer of a checked `info` whose lease is ours. On failure the lease is still held. */
int loan_take(struct link *link, const struct buffer_info *info, uint64_t size, uint32_t timeout_ms,
              struct loan **loan, struct interop_error *error);
/* Tells the publisher that a lease is not held any more. */
void loan_give_back(struct link *link, const struct interop_key *key, enum hold how, bool report);
bool loan_is_void(const struct interop_buffer *buffer);
/* The connection has ended. The mutex is held. */
void loan_orphan(struct loan *loan);
uint32_t loans_in_use(const struct link *link);

static inline struct loan *loan_of(const struct interop_buffer *buffer)
{
    return CONTAINER_OF(buffer, struct loan, buffer);
}

#endif
