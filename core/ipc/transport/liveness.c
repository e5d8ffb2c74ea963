/* SPDX-License-Identifier: MIT */
#include "ipc/transport/liveness.h"

#include <sys/syscall.h>
#include <unistd.h>

void liveness_start(struct liveness *liveness)
{
    size_t size = 0;
    liveness->head.list.next = liveness->entry.next = &liveness->head.list;
    if (syscall(SYS_get_robust_list, 0, &liveness->previous, &size) == 0 &&
        syscall(SYS_set_robust_list, &liveness->head, sizeof liveness->head) == 0)
        liveness->thread = (uint32_t)gettid();
}

void liveness_stop(const struct liveness *liveness)
{
    (void)syscall(SYS_set_robust_list, liveness->previous, sizeof liveness->head);
}

void liveness_attach(struct liveness *liveness, _Atomic uint32_t *word)
{
    liveness->head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&liveness->entry);
    atomic_store(word, liveness->thread);
    liveness->head.list.next = &liveness->entry;
}
