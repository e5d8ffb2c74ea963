/* SPDX-License-Identifier: MIT */
/* Finding plugin files, without running any of their code. */
#ifndef CORE_PLUGIN_SEARCH_H
#define CORE_PLUGIN_SEARCH_H

#include "plugin/runtime.h"

#include <limits.h>

struct candidate {
    const char *name;
    const char *file;
    const char *refusal; /* NULL if the file may be loaded */
};

/* Starts zeroed. Release it with search_release(), after a failure too. */
struct search {
    struct arena arena;
    const char *trusted; /* the runtime's */
    size_t place_count;
    const char *const *places;
    size_t candidate_count;
    const struct candidate *const *candidates; /* by place, then by name */
};

/* Fails with -EINVAL if an option names a plugin that has no file. */
int search_run(struct search *search, const struct interop_runtime *runtime,
               struct interop_error *error);
void search_release(struct search *search);

/* Fails with -ENOENT if there is no such plugin, and with -EPERM if it was refused. */
int search_file_of(const struct search *search, const char *name, const char **file,
                   struct interop_error *error);

/* The path of `name` in the directory that is installed beside the library. */
void search_installed_path(const char *name, char path[PATH_MAX]);

#endif
