/* SPDX-License-Identifier: MIT */
#ifndef TESTS_SUPPORT_UNIT_H
#define TESTS_SUPPORT_UNIT_H

#include <check.h>
#include <interop/error.h>
#include <stdint.h>
#include <string.h>

#define EXIT_SKIP 77

/* Each test program defines this. It may exit with EXIT_SKIP, after saying why. */
Suite *test_suite(void);

/* Adds a test case whose timeout allows for sanitizers, emulation and a busy machine. */
TCase *test_case(Suite *suite, const char *name);

/* The next value of a seeded sequence, for property tests. */
uint64_t test_random(uint64_t *state);

/* For a call that takes `&error`. */
#define assert_ok(call) ck_assert_msg((call) == 0, "%s: %s", #call, error.message)

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr((text), (part)) != NULL, "\"%s\" lacks \"%s\"", (text), (part))

#endif
