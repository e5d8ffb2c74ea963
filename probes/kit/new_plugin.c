/* SPDX-License-Identifier: MIT */
/* new-plugin: writes the template into a new directory. */
#include "common/arguments.h"
#include "common/output.h"
#include "kit/template.h"
#include "probe/commands.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The loader's limits. */
#define LONGEST_NAME 31
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define PATH_SIZE (2 * LONGEST_NAME + 16)

static const char help[] =
    "Usage: interop-probe new-plugin NAME\n"
    "Writes ./NAME/, a working plugin for a simulated card, which `make` builds to NAME.so.\n"
    "NAME is up to 31 letters, digits, '_' and '-'. It starts the ids of the plugin's devices.\n";

static bool write_file(const char *path, const char *text, const char *name)
{
    FILE *file = fopen(path, "wxe");
    if (!file)
        return false;
    for (const char *mark; (mark = strstr(text, TEMPLATE_PLACEHOLDER));
         text = mark + strlen(TEMPLATE_PLACEHOLDER))
        (void)fprintf(file, "%.*s%s", (int)(mark - text), text, name);
    const bool written = fputs(text, file) >= 0 && !ferror(file);
    return fclose(file) == 0 && written;
}

static void write_directory(const char *name)
{
    char source[PATH_SIZE];
    char makefile[PATH_SIZE];
    snprintf(source, sizeof source, "%s/%s.c", name, name);
    snprintf(makefile, sizeof makefile, "%s/Makefile", name);
    /* The loader refuses a directory that other users can write. */
    umask(umask(0) | S_IWGRP | S_IWOTH);
    if (mkdir(name, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH) != 0) {
        if (errno == EEXIST)
            fail(STATUS_USAGE, "./%s exists already; choose another name, or move it away", name);
        fail(errno == EACCES || errno == EROFS ? STATUS_USAGE : STATUS_FAILED,
             "cannot create ./%s: %s", name, strerror(errno));
    }
    if (write_file(source, template_c, name) && write_file(makefile, template_mk, name))
        return;
    const int cause = errno;
    unlink(source);
    unlink(makefile);
    rmdir(name);
    fail(STATUS_FAILED, "cannot write in ./%s: %s", name, strerror(cause));
}

enum exit_status new_plugin_command(int argc, char **argv)
{
    static const struct option known[] = {
        {"help", no_argument, NULL, FLAG_HELP},
        {"version", no_argument, NULL, FLAG_VERSION},
        {0},
    };
    next_flag(argc, argv, known, help);
    if (argc - optind != 1)
        fail(STATUS_USAGE, "new-plugin takes one name, such as acme");
    const char *name = argv[optind];
    if (!isalnum((unsigned char)*name) || name[strspn(name, NAME_CHARACTERS)] ||
        strlen(name) > LONGEST_NAME)
        fail(STATUS_USAGE,
             "'%s' cannot name a plugin; use a letter or digit, then up to %d letters, digits, '_' "
             "and '-'",
             name, LONGEST_NAME - 1);

    struct output output;
    char text[1024];
    output_prepare(&output, NULL);
    write_directory(name);
    snprintf(text, sizeof text,
             "Wrote %s/%s.c, a plugin for a simulated card, and its Makefile. Next:\n\n"
             "    make -C %s\n"
             "    interop-probe check-plugin %s/%s.so\n"
             "    interop-probe --plugin-dir %s\n\n"
             "Then put your SDK's calls where the source says \"SDK:\". The guide is plugins.md.\n",
             name, name, name, name, name, name);
    return output_write(&output, text);
}
