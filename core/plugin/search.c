/* SPDX-License-Identifier: MIT */
#include "plugin/search.h"

#include "base/error.h"
#include "base/text.h"
#include "plugin/trust.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SUFFIX ".so"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static char library_directory[PATH_MAX];

/* At load time, since the library's name may be relative to a working directory that changes. */
__attribute__((constructor)) static void locate_library(void)
{
    Dl_info library;
    if (dladdr(library_directory, &library) && library.dli_fname &&
        realpath(library.dli_fname, library_directory))
        *strrchr(library_directory, '/') = '\0';
    else
        library_directory[0] = '\0';
}

void search_installed_path(const char *name, char path[PATH_MAX])
{
    if (snprintf(path, PATH_MAX, "%s/interop/%s", library_directory, name) >= PATH_MAX)
        path[0] = '\0';
}

static bool has_suffix(const char *name)
{
    const size_t length = strlen(name);
    return length > strlen(SUFFIX) && strcmp(name + length - strlen(SUFFIX), SUFFIX) == 0;
}

static void add_candidate(struct search *search, const char *name, const char *file,
                          const char *refusal)
{
    struct arena *arena = &search->arena;
    struct candidate *candidate = arena_allocate(arena, sizeof *candidate);
    if (!candidate)
        return;
    candidate->name = arena_text(arena, name);
    candidate->file = arena_copy(arena, file, strlen(file));
    candidate->refusal = refusal ? arena_text(arena, refusal) : NULL;
    if (!arena->failed)
        ARENA_APPEND(arena, search->candidates, search->candidate_count, candidate);
}

static int check_file(const struct search *search, const char *name, const char *file,
                      struct interop_error *error)
{
    char resolved[PATH_MAX];
    struct stat status;
    const char *earlier = NULL;
    if (!has_suffix(file) || strlen(name) >= PLUGIN_NAME_SIZE || !*name ||
        name[strspn(name, NAME_CHARACTERS)])
        return error_set(error, -EINVAL,
                         "a plugin's file is named NAME" SUFFIX ", with at most %d letters, "
                         "digits, '_' and '-' in NAME; rename it",
                         PLUGIN_NAME_SIZE - 1);
    if (search_file_of(search, name, &earlier, NULL) == 0)
        return error_set(error, -EEXIST, "hidden by %s, which comes first in the search", earlier);
    if (stat(file, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, -ENOEXEC, "not a regular file");
    return trust_check(file, search->trusted, resolved, error);
}

/* `inherited` is the refusal of its directory, or NULL. */
static void search_file(struct search *search, const char *file, const char *inherited)
{
    struct interop_error error;
    char name[NAME_MAX + 1];
    const char *base = basename(file);
    text_clean(name, sizeof name, base, strlen(base) - (has_suffix(base) ? strlen(SUFFIX) : 0));
    if (inherited)
        add_candidate(search, name, file, inherited);
    else
        add_candidate(search, name, file,
                      check_file(search, name, file, &error) ? error.message : NULL);
}

static int is_plugin_entry(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && has_suffix(entry->d_name);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void search_directory(struct search *search, const char *directory)
{
    struct interop_error error;
    struct dirent **entries = NULL;
    const int count = scandir(directory, &entries, is_plugin_entry, by_name);
    if (count < 0) {
        if (errno == ENOMEM)
            search->arena.failed = true;
        else if (errno != ENOENT && error_write_errno(&error, "cannot read the directory"))
            add_candidate(search, directory, directory, error.message);
        return;
    }
    char file[PATH_MAX + NAME_MAX + 2];
    const bool refused = trust_check(directory, search->trusted, file, &error) != 0;
    for (int i = 0; i < count; i++) {
        (void)snprintf(file, sizeof file, "%s/%s", directory, entries[i]->d_name);
        search_file(search, file, refused ? error.message : NULL);
        free(entries[i]);
    }
    free((void *)entries);
}

static bool was_searched(const struct search *search, const struct stat *place)
{
    struct stat earlier;
    for (size_t i = 0; i < search->place_count; i++)
        if (stat(search->places[i], &earlier) == 0 && earlier.st_dev == place->st_dev &&
            earlier.st_ino == place->st_ino)
            return true;
    return false;
}

static void search_place(struct search *search, const char *text, size_t length, bool is_explicit)
{
    struct stat status;
    const char *place = arena_copy(&search->arena, text, length);
    if (!place)
        return;
    if (!is_explicit && place[0] != '/') {
        add_candidate(search, place, place,
                      "INTEROP_PLUGIN_PATH takes absolute paths only, so that the working "
                      "directory never supplies a plugin");
        return;
    }
    const bool exists = stat(place, &status) == 0;
    if (exists && S_ISDIR(status.st_mode) && was_searched(search, &status))
        return;
    ARENA_APPEND(&search->arena, search->places, search->place_count, place);
    if (exists && !S_ISDIR(status.st_mode))
        search_file(search, place, NULL);
    else
        search_directory(search, place);
}

static void search_default_places(struct search *search)
{
    const char *list = secure_getenv("INTEROP_PLUGIN_PATH");
    if (!list || !*list) {
        char installed[PATH_MAX];
        search_installed_path("plugins", installed);
        search_place(search, installed, strlen(installed), false);
        return;
    }
    for (list += strspn(list, ":"); *list; list += strspn(list, ":")) {
        const size_t length = strcspn(list, ":");
        search_place(search, list, length, false);
        list += length;
    }
}

int search_run(struct search *search, const struct interop_runtime *runtime,
               struct interop_error *error)
{
    search->trusted = runtime->trusted;
    for (size_t i = 0; i < runtime->path_count; i++)
        search_place(search, runtime->paths[i], strlen(runtime->paths[i]), true);
    if (runtime->path_count == 0)
        search_default_places(search);
    if (search->arena.failed)
        return error_no_memory(error);

    for (size_t i = 0; i < runtime->option_count; i++) {
        const char *file = NULL;
        struct interop_error missing;
        if (search_file_of(search, runtime->options[i]->plugin, &file, &missing) == -ENOENT)
            return error_set(error, -EINVAL, "the option '%s': %s", runtime->options[i]->assignment,
                             missing.message);
    }
    return 0;
}

void search_release(struct search *search)
{
    arena_release(&search->arena);
}

static int fail_missing(const struct search *search, const char *name, struct interop_error *error)
{
    char names[TEXT_LINE_SIZE] = "";
    char places[TEXT_LINE_SIZE] = "";
    for (size_t i = 0; i < search->candidate_count; i++)
        if (!search->candidates[i]->refusal)
            text_append(names, sizeof names, ", ", search->candidates[i]->name);
    for (size_t i = 0; i < search->place_count; i++)
        text_append(places, sizeof places, ", ", search->places[i]);
    return error_set(error, -ENOENT, "there is no plugin '%s'; found %s in %s", name,
                     *names ? names : "none", places);
}

int search_file_of(const struct search *search, const char *name, const char **file,
                   struct interop_error *error)
{
    const char *refusal = NULL;
    for (size_t i = 0; i < search->candidate_count; i++) {
        const struct candidate *candidate = search->candidates[i];
        if (strcmp(candidate->name, name) != 0)
            continue;
        if (!candidate->refusal) {
            *file = candidate->file;
            return 0;
        }
        refusal = candidate->refusal;
    }
    if (refusal)
        return error_set(error, -EPERM, "the plugin %s is refused: %s", name, refusal);
    return error ? fail_missing(search, name, error) : -ENOENT;
}
