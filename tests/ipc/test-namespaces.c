/* SPDX-License-Identifier: MIT */
/* A subscriber in other PID and IPC namespaces. */
#include "ipc/visit.h"

#include <sched.h>
#include <unistd.h>

static bool unshare_namespaces(void)
{
    return unshare(CLONE_NEWPID | CLONE_NEWIPC) == 0;
}

/* Only a child enters the new PID namespace, where it is process 1. */
static bool enter_namespaces(void)
{
    if (!unshare_namespaces())
        return false;
    const pid_t child = fork();
    if (child == 0)
        return getpid() == 1;
    join_child(child);
    _exit(0);
}

START_TEST(namespaces_do_not_matter)
{
    visit_run(enter_namespaces, &(struct visit){.zero_copy = true, .reason = "delivered"});
}
END_TEST

Suite *test_suite(void)
{
    visit_require(unshare_namespaces, "the privilege to make PID and IPC namespaces");
    Suite *suite = suite_create("namespaces");
    tcase_add_test(rig_case(suite, "namespaces"), namespaces_do_not_matter);
    return suite;
}
