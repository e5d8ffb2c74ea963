/* SPDX-License-Identifier: MIT */
/* A subscriber of another user. */
#include "ipc/visit.h"

#include <unistd.h>

#define OTHER_USER 54321

static const struct visit visits[] = {
    {0, -EACCES, false, "Permission denied"},
    {OTHER_USER + 1, -EACCES, false, "does not admit user 54321"},
    {OTHER_USER, 0, false, "different users"},
};

static bool become_other_user(void)
{
    return setgid(OTHER_USER) == 0 && setuid(OTHER_USER) == 0;
}

START_TEST(other_users_are_refused_or_get_copies)
{
    visit_run(become_other_user, &visits[_i]);
}
END_TEST

Suite *test_suite(void)
{
    visit_require(become_other_user, "the privilege to change user");
    Suite *suite = suite_create("users");
    tcase_add_loop_test(rig_case(suite, "users"), other_users_are_refused_or_get_copies, 0,
                        COUNT_OF(visits));
    return suite;
}
