/* SPDX-License-Identifier: MIT */
#include "ipc/lifeline.h"

#include <sys/syscall.h>
#include <unistd.h>

void lifeline_hold(struct lifeline *lifeline)
{
    size_t size = 0;
    lifeline->head.list.next = lifeline->entry.next = &lifeline->head.list;
    if (syscall(SYS_get_robust_list, 0, &lifeline->previous, &size) == 0 &&
        syscall(SYS_set_robust_list, &lifeline->head, sizeof lifeline->head) == 0)
        lifeline->thread = (uint32_t)gettid();
}

void lifeline_let_go(const struct lifeline *lifeline)
{
    (void)syscall(SYS_set_robust_list, lifeline->previous, sizeof lifeline->head);
}

void lifeline_attach(struct lifeline *lifeline, _Atomic uint32_t *word)
{
    lifeline->head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&lifeline->entry);
    atomic_store(word, lifeline->thread);
    lifeline->head.list.next = &lifeline->entry;
}
