/* SPDX-License-Identifier: MIT */
/* A plugin is code, so it is loaded only from where no other user can put any. */
#ifndef CORE_PLUGIN_TRUST_H
#define CORE_PLUGIN_TRUST_H

#include <interop/error.h>
#include <limits.h>

/*
 * Resolves `path`, and checks it and every directory above it: each belongs to us or to root, and
 * nobody else can write it, except that a sticky ancestor may be open to all. Fails with -EPERM.
 * What lies in the directory `trusted`, which is resolved or NULL, needs no check.
 */
int trust_check(const char *path, const char *trusted, char resolved[PATH_MAX],
                struct interop_error *error);

#endif
