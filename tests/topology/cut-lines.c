/* SPDX-License-Identifier: MIT */
/*
 * cut-lines ROUNDS < TREE: takes lines out of a whole tree, seeded, in the ways that people do.
 * Whatever is then said must be true of the whole, and no device may vanish without a word. Prints
 * how many distances were told and how many were unknown, or the excerpt that was misread.
 */
#include "base/file.h"

#include <interop/topology.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_LINES 4096

enum cut {
    CUT_SOME,
    CUT_ONE,
    CUT_MIDDLE,
    CUT_ENDS,
    CUT_BY_GREP,
    CUT_AND_REPEAT,
    CUT_COUNT
};

struct trial {
    const struct interop_topology *whole;
    char *lines[MOST_LINES];
    bool is_device[MOST_LINES];
    size_t line_count;
    size_t told;
    size_t unknown;
};

static struct interop_topology *read_text(const char *text, struct interop_error *error)
{
    const struct interop_topology_request request = {.struct_size = sizeof request,
                                                     .text = text,
                                                     .text_size = strlen(text),
                                                     .flags = INTEROP_TOPOLOGY_PARTIAL};
    struct interop_topology *topology = NULL;
    interop_topology_read(&request, &topology, error);
    return topology;
}

static size_t draw(size_t bound)
{
    static unsigned short seed[3] = {1, 2, 3};
    return bound ? (size_t)nrand48(seed) % bound : 0;
}

/* Returns how many lines of devices are left. */
static size_t write_excerpt(const struct trial *trial, enum cut cut, FILE *out)
{
    const size_t first = draw(trial->line_count);
    const size_t last = first + draw(trial->line_count - first);
    const size_t percent = 2 + draw(90);
    const char *previous = "";
    size_t devices = 0;
    for (size_t i = 0; i < trial->line_count; i++) {
        const bool is_inside = i >= first && i <= last;
        const bool stays[] = {
            [CUT_SOME] = draw(100) >= percent,
            [CUT_ONE] = i != first,
            [CUT_MIDDLE] = !is_inside,
            [CUT_ENDS] = is_inside,
            [CUT_BY_GREP] = trial->is_device[i] && draw(200) >= percent,
            [CUT_AND_REPEAT] = draw(400) >= percent,
        };
        for (int copy = 0; stays[cut] && copy < 1 + (cut == CUT_AND_REPEAT && i == first); copy++)
            fprintf(out, "%s\n", trial->lines[i]);
        /* Two cards' second ports can have the same line, which then reads as a repetition. */
        devices += stays[cut] && trial->is_device[i] && strcmp(previous, trial->lines[i]) != 0;
        previous = stays[cut] ? trial->lines[i] : previous;
    }
    return devices;
}

static const struct interop_pci_function *find(const struct interop_topology *topology,
                                               const char *address)
{
    for (size_t i = 0; i < topology->function_count; i++)
        if (strcmp(topology->functions[i]->address, address) == 0)
            return topology->functions[i];
    return NULL;
}

static bool is_true(const struct trial *trial, const struct interop_pci_function *said)
{
    const struct interop_pci_function *real = find(trial->whole, said->address);
    return real && real->kind == said->kind &&
           (!*said->root_bus || strcmp(said->root_bus, real->root_bus) == 0) &&
           (said->parent ? real->parent && strcmp(said->parent->address, real->parent->address) == 0
                         : !*said->root_bus || !real->parent);
}

static bool is_true_distance(struct trial *trial, const struct interop_pci_pair *said)
{
    const struct interop_pci_function *a = find(trial->whole, said->a->address);
    const struct interop_pci_function *b = find(trial->whole, said->b->address);
    const bool is_unknown = said->distance == INTEROP_DISTANCE_UNKNOWN;
    trial->unknown += is_unknown;
    trial->told += !is_unknown;
    for (size_t i = 0; !is_unknown && i < trial->whole->pair_count; i++)
        if (trial->whole->pairs[i]->a == a && trial->whole->pairs[i]->b == b)
            return trial->whole->pairs[i]->distance == said->distance;
    return is_unknown;
}

/* What is wrong with the answer to an excerpt; or NULL. */
static const char *judge(struct trial *trial, const struct interop_topology *part, size_t devices)
{
    bool admits_loss = false;
    for (size_t i = 0; i < part->function_count; i++)
        if (!is_true(trial, part->functions[i]))
            return part->functions[i]->address;
    for (size_t i = 0; i < part->pair_count; i++)
        if (!is_true_distance(trial, part->pairs[i]))
            return "a distance";
    for (size_t i = 0; i < part->note_count; i++)
        admits_loss |= strstr(part->notes[i], "Devices are left out") != NULL;
    return part->device_count >= devices || admits_loss ? NULL : "the number of devices";
}

static bool try_excerpt(struct trial *trial, enum cut cut)
{
    struct interop_error error;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    const size_t devices = write_excerpt(trial, cut, out);
    fclose(out);
    struct interop_topology *part = read_text(text, &error);
    const bool may_refuse = !part && (!devices || strstr(error.message, "No address can be told"));
    const char *fault = part ? judge(trial, part, devices) : error.message;
    const bool is_right = !fault || may_refuse;
    if (!is_right)
        printf("Wrong: %s, in\n%s", fault, text);
    interop_topology_destroy(part);
    free(text);
    return is_right;
}

static void split_lines(struct trial *trial, char *text)
{
    char *rest = NULL;
    for (char *line; trial->line_count < MOST_LINES && (line = strtok_r(text, "\n", &rest));
         text = NULL) {
        for (size_t i = 0; i < trial->whole->device_count; i++)
            trial->is_device[trial->line_count] |=
                strstr(line, trial->whole->devices[i]->name) != NULL;
        trial->lines[trial->line_count++] = line;
    }
}

int main(int argc, char **argv)
{
    static struct trial trial;
    struct interop_error error = {0};
    char *text = NULL;
    size_t size = 0;
    struct interop_topology *whole =
        argc == 2 && file_read_all("-", &text, &size, &error) == 0 ? read_text(text, &error) : NULL;
    bool is_right = whole != NULL;
    trial.whole = whole;
    if (whole)
        split_lines(&trial, text);
    for (long round = 0; is_right && trial.line_count && round < strtol(argv[1], NULL, 10); round++)
        is_right = try_excerpt(&trial, (enum cut)(round % CUT_COUNT));
    printf("%zu %zu %s\n", trial.told, trial.unknown, error.message);
    interop_topology_destroy(whole);
    free(text);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
