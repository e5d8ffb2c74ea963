/* SPDX-License-Identifier: MIT */
/*
 * A word of shared memory that the kernel marks when a thread dies: a robust futex. A socket tells
 * of a death only after the process's memory and drivers are torn down, and never while a cloned
 * child has it open. The list that the kernel walks stays private, unlike a robust mutex's.
 */
#ifndef CORE_IPC_TRANSPORT_LIVENESS_H
#define CORE_IPC_TRANSPORT_LIVENESS_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* How often the word is looked at while something depends on it. */
#define LIVENESS_POLL_MS 20

struct liveness {
    struct robust_list_head head;
    struct robust_list entry;
    struct robust_list_head *previous;
    uint32_t thread; /* 0 where the kernel keeps no such list */
};

/* A thread of ours calls these two, at its start and its end. Where they fail, the socket tells. */
void liveness_start(struct liveness *liveness);
void liveness_stop(const struct liveness *liveness);
/* From any thread, once it is held. */
void liveness_attach(struct liveness *liveness, _Atomic uint32_t *word);

static inline bool liveness_is_dead(const _Atomic uint32_t *word)
{
    return atomic_load(word) & FUTEX_OWNER_DIED;
}

/* Not the opposite: where the kernel cannot tell, it is neither. */
static inline bool liveness_is_alive(const _Atomic uint32_t *word)
{
    return atomic_load(word) & FUTEX_TID_MASK;
}

#endif
