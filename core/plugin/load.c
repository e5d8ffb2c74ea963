/* SPDX-License-Identifier: MIT */
#include "plugin/plugin.h"

#include "base/error.h"
#include "base/text.h"
#include "plugin/services.h"
#include "plugin/tables.h"
#include "plugin/trust.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENTRY_PREFIX "interop_plugin_entry_v"
#define LAST_MAJOR_LOOKED_FOR 9
#define MOST_OPTIONS 256

/* dlopen maps segments unchecked, and dies of SIGBUS on one that ends past the end of the file. */
static bool is_cut_short(int fd)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    const uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return true;
    /* A file of another class or byte order is for dlopen to explain. */
    for (size_t i = 0; header.e_phentsize == sizeof segment && i < header.e_phnum; i++) {
        const off_t place = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, place) != sizeof segment ||
            (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size))
            return true;
    }
    return false;
}

/* dlopen's own words for this are "file too short" and "invalid ELF header". */
static int check_is_elf(const char *file, struct interop_error *error)
{
    char magic[SELFMAG];
    const int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_from_errno(error, "cannot open %s", file);
    int status = 0;
    if (read(fd, magic, SELFMAG) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        status = error_set(error, -ENOEXEC,
                           "not an ELF shared object; remove it from the plugin directory");
    else if (is_cut_short(fd))
        status = error_set(error, -ENOEXEC, "the file is truncated; install it again");
    close(fd);
    return status;
}

static int fail_without_entry(void *library, struct interop_error *error)
{
    char symbol[sizeof ENTRY_PREFIX + 2];
    for (int major = 0; major <= LAST_MAJOR_LOOKED_FOR; major++) {
        text_format(symbol, sizeof symbol, ENTRY_PREFIX "%d", major);
        if (dlsym(library, symbol))
            return error_set(error, -ENOEXEC,
                             "built for plugin ABI major %d, but this library speaks %d; rebuild "
                             "it against this library's plugin.h",
                             major, INTEROP_ABI_MAJOR);
    }
    return error_set(error, -ENOEXEC,
                     "not an interop plugin: it lacks the entry symbol " ENTRY_PREFIX "%d",
                     INTEROP_ABI_MAJOR);
}

static int open_file(const char *file, const char *trusted,
                     const struct interop_plugin **descriptor, struct interop_error *error)
{
    char resolved[PATH_MAX];
    int status = trust_check(file, trusted, resolved, error);
    if (status == 0)
        status = check_is_elf(resolved, error);
    if (status != 0)
        return status;
    /* Never unloaded: SDKs leave threads and exit handlers behind. */
    void *library = dlopen(resolved, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return error_set(error, -ENOEXEC, "cannot be loaded: %s", dlerror());
    const struct interop_plugin *(*entry)(void) =
        (const struct interop_plugin *(*)(void))dlsym(library, ENTRY_PREFIX "1");
    if (!entry)
        return fail_without_entry(library, error);
    *descriptor = entry();
    return 0;
}

int plugin_load(struct interop_runtime *runtime, const char *name, const char *file,
                struct plugin **plugin, struct interop_error *error)
{
    const struct interop_plugin *descriptor = NULL;
    struct plugin *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return error_no_memory(error);
    int status = open_file(file, runtime->trusted, &descriptor, error);
    if (status == 0)
        status = tables_take(loaded, descriptor, error);
    if (status != 0) {
        free(loaded);
        return status;
    }
    loaded->host = services_table();
    loaded->runtime = runtime;
    text_format(loaded->name, sizeof loaded->name, "%s", name);
    text_clean(loaded->version, sizeof loaded->version, loaded->descriptor.version,
               sizeof loaded->version);
    *plugin = loaded;
    return 0;
}

static int check_key(const struct plugin *plugin, const char *key, struct interop_error *error)
{
    char valid[TEXT_LINE_SIZE] = "";
    const struct interop_option *options = plugin->descriptor.options;
    for (size_t i = 0; options && i < MOST_OPTIONS && options[i].key; i++) {
        if (strcmp(options[i].key, key) == 0)
            return 0;
        char entry[TEXT_LINE_SIZE];
        text_format(entry, sizeof entry, "%s.%s (%s)", plugin->name, options[i].key,
                    options[i].help ? options[i].help : "undocumented");
        text_append(valid, sizeof valid, ", ", entry);
    }
    return error_set(error, -EINVAL, "unknown option '%s.%s'; that plugin takes %s", plugin->name,
                     key, *valid ? valid : "no options");
}

int plugin_start(struct plugin *plugin, struct interop_error *error)
{
    if (plugin->started)
        return 0;
    const struct interop_runtime *runtime = plugin->runtime;
    for (size_t i = 0; i < runtime->option_count; i++)
        if (strcmp(runtime->options[i]->plugin, plugin->name) == 0 &&
            check_key(plugin, runtime->options[i]->key, error) != 0)
            return -EINVAL;
    const int status = CALL_HOOK(error, &plugin->descriptor, start, &plugin->host, &plugin->state);
    plugin->started = status == 0;
    /* With no option given, the user is not to blame. */
    if (status == -EINVAL && !runtime_option(runtime, plugin->name, NULL))
        return error_recode(error, -EIO);
    return status;
}

void plugin_destroy(struct plugin *plugin)
{
    if (plugin->started && plugin->descriptor.stop)
        plugin->descriptor.stop(plugin->state);
    free(plugin);
}
