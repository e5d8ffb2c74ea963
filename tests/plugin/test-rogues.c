/* SPDX-License-Identifier: MIT */
/* Every rogue in one survey through the library, which must leave its caller as it found it. */
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <interop/interop.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_ROGUES 128
#define TIMEOUT_MS 2000
#define DESCRIPTOR_LIMIT 1024

static struct rogue {
    char name[32];
    char status[32];
    char result[32];
    char word[32];
} rogues[MOST_ROGUES];
static size_t rogue_count;
static char directory[] = "/tmp/interop-rogues-XXXXXX";
static struct interop_report *report;

static FILE *open_under(const char *variable, const char *name)
{
    char path[PATH_MAX];
    const char *root = getenv(variable);
    ck_assert_msg(root, "%s is not set", variable);
    snprintf(path, sizeof path, "%s/%s", root, name);
    FILE *file = fopen(path, "re");
    ck_assert_msg(file, "cannot open %s", path);
    return file;
}

static const char *file_of(const struct rogue *rogue)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.31s.so", directory, rogue->name);
    return path;
}

static void install(const struct rogue *rogue)
{
    FILE *original = open_under("INTEROP_BUILD_DIR", "tests/plugin/.libs/rogue.so");
    const int copy = open(file_of(rogue), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert_int_gt(sendfile(copy, fileno(original), NULL, INT_MAX), 0);
    close(copy);
    fclose(original);
}

static void install_rogues(void)
{
    char line[256];
    FILE *list = open_under("INTEROP_SOURCE_DIR", "tests/plugin/rogues.txt");
    ck_assert(mkdtemp(directory));
    while (rogue_count < MOST_ROGUES && fgets(line, sizeof line, list)) {
        struct rogue *rogue = &rogues[rogue_count];
        if (line[0] != '#' && sscanf(line, "%31s %31s %31s %31s", rogue->name, rogue->status,
                                     rogue->result, rogue->word) == 4)
            install(&rogues[rogue_count++]);
    }
    fclose(list);
    ck_assert_uint_gt(rogue_count, 0);
}

static void remove_rogues(void)
{
    for (size_t i = 0; i < rogue_count; i++)
        unlink(file_of(&rogues[i]));
    rmdir(directory);
}

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < DESCRIPTOR_LIMIT; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static int survey(struct interop_error *error)
{
    struct interop_survey_request request = {.struct_size = sizeof request};
    struct interop_runtime *runtime = NULL;
    int status = interop_format_init_size(&request.format, 100000, error);
    if (status == 0)
        status = interop_runtime_create(&runtime, error);
    if (status == 0)
        status = interop_runtime_add_plugin_path(runtime, directory, error);
    interop_runtime_set_timeout(runtime, TIMEOUT_MS);
    if (status == 0)
        status = interop_survey(runtime, &request, &report, error);
    interop_runtime_destroy(runtime);
    return status;
}

static void survey_in_silence(void)
{
    struct interop_error error;
    const int output = dup(STDOUT_FILENO);
    const int errors = dup(STDERR_FILENO);
    const int heard = memfd_create("output", MFD_CLOEXEC);
    dup2(heard, STDOUT_FILENO);
    dup2(heard, STDERR_FILENO);
    const int status = survey(&error);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    assert_ok(status);
    ck_assert_int_eq(lseek(heard, 0, SEEK_END), 0);
    close(heard);
    close(errors);
    close(output);
}

/* Whatever is not ASCII in the rogues' strings is invalid or a control. */
static void assert_plain(const char *text)
{
    for (const char *at = text; *at; at++)
        ck_assert_msg(*at >= ' ' && *at <= '~', "byte %td of a string is %d", at - text, *at);
}

static const struct interop_path_report *find_path(const struct rogue *rogue)
{
    const size_t length = strlen(rogue->name);
    for (size_t i = 0; i < report->path_count; i++) {
        const char *id = report->paths[i]->device->id;
        if (strncmp(id, rogue->name, length) == 0 && id[length] == ':')
            return report->paths[i];
    }
    return NULL;
}

static void assert_rogue(const struct rogue *rogue)
{
    size_t index = 0;
    while (index < report->plugin_count && strcmp(report->plugins[index]->name, rogue->name) != 0)
        index++;
    ck_assert_msg(index < report->plugin_count, "%s is not in the report", rogue->name);
    const struct interop_plugin_report *plugin = report->plugins[index];
    const struct interop_path_report *path = find_path(rogue);
    const struct interop_rung_report *rung =
        path ? path->rungs[INTEROP_RUNG_PINNED_HOST - 1] : NULL;
    const char *status = interop_plugin_status_name(plugin->status);
    const char *result = rung ? interop_result_name(rung->result) : "-";
    const char *reason = rung ? rung->reason : "";
    assert_plain(plugin->version);
    assert_plain(plugin->reason);
    assert_plain(reason);
    ck_assert_msg(strcmp(status, rogue->status) == 0 && strcmp(result, rogue->result) == 0 &&
                      (rogue->word[0] == '-' || strstr(plugin->reason, rogue->word) ||
                       strstr(reason, rogue->word)),
                  "%s: %s (%s), %s (%s)", rogue->name, status, plugin->reason, result, reason);
}

START_TEST(each_rogue_costs_only_its_own_results)
{
    const int descriptors = count_descriptors();
    survey_in_silence();
    ck_assert_int_eq(count_descriptors(), descriptors);
    ck_assert_msg(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD, "a worker is left");

    ck_assert_uint_eq(report->plugin_count, rogue_count);
    for (size_t i = 0; i < rogue_count; i++)
        assert_rogue(&rogues[i]);
    for (size_t i = 0; i < report->device_count; i++) {
        const struct interop_device_report *device = report->devices[i];
        assert_plain(device->id);
        assert_plain(device->description);
        assert_plain(device->driver);
        assert_plain(device->pci_address);
        assert_plain(device->uuid);
    }
    interop_report_destroy(report);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rogue plugins");
    TCase *tests = test_case(suite, "survey");
    tcase_add_unchecked_fixture(tests, install_rogues, remove_rogues);
    tcase_add_test(tests, each_rogue_costs_only_its_own_results);
    return suite;
}
