/* SPDX-License-Identifier: MIT */
#include "topology/source.h"

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/identity.h"
#include "topology/other_forms.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct wanted {
    uint64_t ids[INTEROP_TOPOLOGY_MAX_DEVICES];
    size_t count;
};

static int refuse_too_many(struct interop_error *error)
{
    return error_set(error, -EFBIG, "there are more than %u devices to pair; name fewer by address",
                     INTEROP_TOPOLOGY_MAX_DEVICES);
}

static int parse_wanted(struct wanted *wanted, const char *const *addresses,
                        struct interop_error *error)
{
    for (wanted->count = 0; addresses && *addresses; addresses++) {
        uint64_t id = 0;
        if (!pci_parse_address(*addresses, &id))
            return error_set(error, -EINVAL,
                             "'%.100s' is not a PCI address, such as 19:00.0 or 0000:19:00.0",
                             *addresses);
        for (size_t i = 0; i < wanted->count; i++)
            if (wanted->ids[i] == id)
                return error_set(error, -EINVAL, "%s is named twice", *addresses);
        if (wanted->count == COUNT_OF(wanted->ids))
            return refuse_too_many(error);
        wanted->ids[wanted->count++] = id;
    }
    return 0;
}

static int read_tree(struct source *source, const char *root, const struct wanted *wanted,
                     struct interop_error *error)
{
    struct sysfs sysfs;
    int status = 0;
    sysfs_open(&sysfs, root ? root : "/", &source->all);
    if (root && !sysfs.has_pci && !file_exists(sysfs.sys, "."))
        status = error_set(error, -EINVAL,
                           "it holds no sys/" SYSFS_DEVICES "; `interop-probe snapshot DIR` saves "
                           "such a tree");
    else if (wanted->count == 0)
        status = sysfs_load_all(&sysfs, true, error);
    for (size_t i = 0; status == 0 && i < wanted->count; i++)
        sysfs_load(&sysfs, wanted->ids[i]);
    system_read(&source->system, &sysfs);
    sysfs_close(&sysfs);
    pci_sort(&source->all);
    pci_name_all(&source->all);
    return status;
}

static int read_text(struct source *source, const void *text, size_t size,
                     struct interop_error *error)
{
    source->is_text = true;
    const int status = lspci_read(&source->all, &source->summary, text, size, error);
    for (size_t i = 0; status == 0 && i < source->all.count; i++)
        if (pci_is_emulated(source->all.items[i]))
            source->system.guest = INTEROP_ANSWER_YES;
    if (status == 0 && !source->summary.shows_bridges)
        source->other_form = other_forms_name_text(text, size);
    return status;
}

static int read_functions(struct source *source, const struct interop_topology_request *request,
                          const struct wanted *wanted, struct interop_error *error)
{
    const char *path = request->path;
    struct stat about;
    if (request->text)
        return read_text(source, request->text, request->text_size, error);
    if (!path || (strcmp(path, "-") != 0 && stat(path, &about) == 0 && S_ISDIR(about.st_mode)))
        return read_tree(source, path, wanted, error);
    char *text = NULL;
    size_t size = 0;
    int status = file_read_all(path, &text, &size, error);
    if (status == -EFBIG)
        status = lspci_too_large(error);
    if (status == 0)
        status = read_text(source, text, size, error);
    free(text);
    return status;
}

static int pick_named(struct source *source, uint64_t id, struct interop_error *error)
{
    const struct pci_list *all = &source->all;
    struct pci_function *function = pci_find(all, id);
    char address[PCI_ADDRESS_SIZE];
    if (!function)
        return error_set(error, -ENODEV, "there is no function %s; %s",
                         pci_format_address(id, address),
                         source->is_text ? "check the address and its domain, or give the whole "
                                           "output of " LSPCI_COMMANDS
                                         : "`lspci -D` lists them");
    ARENA_APPEND(all->arena, source->devices.items, source->devices.count, function);
    return 0;
}

static bool is_beside(const struct pci_function *function, const struct pci_function *card)
{
    if (!card->placed && pci_bus_of(card) == pci_bus_of(function))
        return true;
    return card->facts.parent && card->facts.parent == function->facts.parent;
}

/* A card's virtual functions sit where it does, and would only fill the matrix. */
static void pick_kind(struct source *source, enum interop_device_kind kind)
{
    const struct pci_function *card = NULL;
    for (size_t i = 0; i < source->all.count; i++) {
        struct pci_function *function = source->all.items[i];
        if (function->facts.kind != kind ||
            (function->is_virtual && card && is_beside(function, card)))
            continue;
        card = function->is_virtual ? card : function;
        ARENA_APPEND(source->all.arena, source->devices.items, source->devices.count, function);
    }
}

static int check_links(const struct source *source, struct interop_error *error)
{
    for (size_t i = 0; i < source->all.count; i++)
        if (!source->all.items[i]->placed)
            return error_set(
                error, -ENODATA,
                "the bridges above %s are missing, so no distance can be told; they are "
                "in the symbolic links of sys/" SYSFS_DEVICES
                ", so copy the tree with tar or `cp -a`",
                source->all.items[i]->address);
    return 0;
}

/* Names the first device of each kind that is not placed, and counts the others. */
static void describe_unplaced(const struct pci_list *devices, char *text, size_t size)
{
    static const char *const kinds[] = {
        [INTEROP_DEVICE_OTHER] = "function",
        [INTEROP_DEVICE_GPU] = "GPU",
        [INTEROP_DEVICE_NIC] = "NIC",
        [INTEROP_DEVICE_CAPTURE_CARD] = "capture card",
    };
    bool is_named[COUNT_OF(kinds)] = {false};
    size_t others = 0;
    char item[128];
    for (size_t i = 0; i < devices->count; i++) {
        const struct interop_pci_function *facts = &devices->items[i]->facts;
        if (devices->items[i]->placed)
            continue;
        others += is_named[facts->kind];
        text_format(item, sizeof item, "the %s %s (%.60s)", kinds[facts->kind], facts->address,
                    facts->name);
        text_append(text, size, ", ", is_named[facts->kind] ? "" : item);
        is_named[facts->kind] = true;
    }
    text_format(item, sizeof item, "and %zu more", others);
    text_append(text, size, " ", others ? item : "");
}

/* A text that shows some bridges is answered in part, for a caller that expects that. */
static int check_text(const struct source *source, uint64_t flags, struct interop_error *error)
{
    char devices[TEXT_LINE_SIZE] = "";
    if (source->summary.shows_bridges && flags & INTEROP_TOPOLOGY_PARTIAL)
        return 0;
    describe_unplaced(&source->devices, devices, sizeof devices);
    if (!*devices)
        return 0;
    if (source->other_form)
        return error_set(error, -ENODATA,
                         "it holds %s; give the output of " LSPCI_COMMANDS
                         ". No distance can be told without the bridges above %s",
                         source->other_form, devices);
    const char *note = source->summary.note_count ? source->summary.notes[0] : "";
    return error_set(error, -ENODATA,
                     "no distance can be told; add the whole output of " LSPCI_COMMANDS
                     ". It lacks the bridges above %s%s%s",
                     devices, *note ? ". " : "", note);
}

static int pick_devices(struct source *source, const struct wanted *wanted,
                        struct interop_error *error)
{
    static const enum interop_device_kind kinds[] = {INTEROP_DEVICE_GPU, INTEROP_DEVICE_NIC,
                                                     INTEROP_DEVICE_CAPTURE_CARD};
    int status = 0;
    for (size_t i = 0; status == 0 && i < wanted->count; i++)
        status = pick_named(source, wanted->ids[i], error);
    for (size_t i = 0; wanted->count == 0 && i < COUNT_OF(kinds); i++)
        pick_kind(source, kinds[i]);
    if (source->devices.count > INTEROP_TOPOLOGY_MAX_DEVICES)
        return refuse_too_many(error);
    return status;
}

int source_read(struct source *source, const struct interop_topology_request *request,
                struct interop_error *error)
{
    struct wanted wanted;
    if (request->path && request->text)
        return error_set(error, -EINVAL, "the request has both a path and a text");
    int status = parse_wanted(&wanted, request->addresses, error);
    if (status != 0)
        return status;
    status = read_functions(source, request, &wanted, error);
    if (status == 0)
        status = pick_devices(source, &wanted, error);
    if (status == 0)
        status = source->is_text ? check_text(source, request->flags, error)
                                 : check_links(source, error);
    if (source->all.arena->failed)
        return error_no_memory(error);
    if (status != 0 && request->path)
        error_prefix(error, "%.200s",
                     strcmp(request->path, "-") ? request->path : "standard input");
    return status;
}
