/* SPDX-License-Identifier: MIT */
#include "conformance/census.h"

#include "base/clock.h"
#include "base/macros.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SETTLE_PAUSE_NS (10 * NS_PER_MS)
#define MOST_SETTLE_MS 1000
/* Less than the default frame, and more than an SDK keeps for its own records. */
#define HEAP_BLOCK_SIZE ((size_t)512 * 1024)

/* Each counter gives -1 if it cannot read /proc. */
static int64_t count_entries(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return -1;
    int64_t count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static int64_t sum_lines(const char *path, int64_t (*value_of)(const char *line))
{
    char line[PATH_MAX + 128];
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    int64_t sum = 0;
    while (fgets(line, sizeof line, file))
        sum += value_of(line);
    (void)fclose(file);
    return sum;
}

static int64_t locked_pages_in(const char *line)
{
    if (strncmp(line, "VmLck:", 6) != 0 && strncmp(line, "VmPin:", 6) != 0)
        return 0;
    return strtoll(line + 6, NULL, 10) * 1024 / sysconf(_SC_PAGESIZE);
}

/* "START-END rw-s ...", as a driver's buffer or a dma-buf is mapped. */
static int64_t shared_mappings_in(const char *line)
{
    const char *mode = strchr(line, ' ');
    return mode && strlen(mode) > 4 && mode[4] == 's';
}

static int64_t address_space_in(const char *line)
{
    return strncmp(line, "VmSize:", 7) == 0 ? strtoll(line + 7, NULL, 10) * 1024 : 0;
}

int64_t census_address_space(void)
{
    return sum_lines("/proc/self/status", address_space_in);
}

static int64_t count_heap_blocks(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)((heap.uordblks + heap.hblkhd) / HEAP_BLOCK_SIZE);
}

static const struct resource {
    const char *name;
    const char *path;                      /* NULL for the heap */
    int64_t (*value_of)(const char *line); /* NULL for a directory */
} resources[] = {
    {"file descriptors (fds)", "/proc/self/fd", NULL},
    {"threads", "/proc/self/task", NULL},
    {"locked or pinned pages", "/proc/self/status", locked_pages_in},
    {"shared mappings", "/proc/self/maps", shared_mappings_in},
    {"times 512 KiB of the heap", NULL, NULL},
};

struct census {
    int64_t held[COUNT_OF(resources)];
};

static bool take(struct exam *exam, struct census *census)
{
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        const struct resource *resource = &resources[i];
        census->held[i] = !resource->path      ? count_heap_blocks()
                          : resource->value_of ? sum_lines(resource->path, resource->value_of)
                                               : count_entries(resource->path);
        if (census->held[i] < 0)
            return exam_not_run(exam, "leaks cannot be counted without %s", resource->path);
    }
    return true;
}

/* A pool that grows once is no leak. Something lost in half of the rounds is. */
static bool name_leaks(const struct census *before, const struct census *after, char *text,
                       size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        const int64_t growth = after->held[i] - before->held[i];
        char item[64];
        text_format(item, sizeof item, "%" PRId64 " %s", growth, resources[i].name);
        if (growth >= CENSUS_COUNTED_ROUNDS / 2)
            text_append(text, size, ", ", item);
    }
    return text[0] != '\0';
}

/* A detached thread, or a driver's deferred clean-up, may need a moment. */
static bool settles(struct exam *exam, const struct census *before, const char *what)
{
    const uint64_t deadline =
        clock_deadline((uint32_t)min_u64(MOST_SETTLE_MS, exam->runtime->timeout_ms / 4));
    char leaks[TEXT_LINE_SIZE];
    struct census after;
    while (take(exam, &after)) {
        if (!name_leaks(before, &after, leaks, sizeof leaks))
            return true;
        if (clock_now_ns() >= deadline)
            return exam_broken(exam, "%u rounds of %s leaked %s", CENSUS_COUNTED_ROUNDS, what,
                               leaks);
        clock_sleep_ns(SETTLE_PAUSE_NS);
    }
    return false;
}

bool census_watch(struct exam *exam, const char *what,
                  bool (*round)(struct exam *exam, void *context, uint32_t index), void *context)
{
    struct census before = {0};
    for (uint32_t index = 0; index < CENSUS_ROUNDS; index++)
        if ((index == CENSUS_WARM_UP_ROUNDS && !take(exam, &before)) ||
            !round(exam, context, index))
            return false;
    return settles(exam, &before, what);
}
