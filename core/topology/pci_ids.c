/* SPDX-License-Identifier: MIT */
#include "topology/pci_ids.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/pci.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SHORTEST_LINE (sizeof "8086  \n" - 1)

struct pci_ids_entry {
    uint64_t key; /* vendor << 32, plus the device's number and one */
    const char *name;
    size_t next_vendor; /* of a vendor: the index of the next */
};

static void index_lines(struct pci_ids *ids)
{
    struct pci_ids_entry *vendor = NULL;
    for (char *line = ids->text, *end; (end = strchr(line, '\n')); line = end + 1) {
        uint64_t number = 0;
        const bool is_device = *line == '\t';
        *end = '\0';
        const char *name = text_after(pci_scan_hex(line + is_device, 4, 4, &number), "  ");
        if (!name || (is_device && !vendor))
            continue;
        struct pci_ids_entry *entry = &ids->entries[ids->count++];
        *entry =
            (struct pci_ids_entry){is_device ? vendor->key + number + 1 : number << 32, name, 0};
        vendor = is_device ? vendor : entry;
        vendor->next_vendor = ids->count;
    }
}

static void read_once(struct pci_ids *ids)
{
    static const char *const places[] = {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids",
                                         "/usr/share/pci.ids"};
    size_t size = 0;
    if (ids->is_read)
        return;
    ids->is_read = true;
    for (size_t i = 0; !ids->text && i < COUNT_OF(places); i++)
        if (file_read_all(places[i], &ids->text, &size, NULL) == -ENOMEM)
            ids->arena->failed = true;
    if (!ids->text)
        return;
    ids->entries = reallocarray(NULL, size / SHORTEST_LINE + 1, sizeof *ids->entries);
    if (ids->entries)
        index_lines(ids);
    else
        ids->arena->failed = true;
}

static int compare(const void *key, const void *entry)
{
    const uint64_t a = *(const uint64_t *)key;
    const uint64_t b = ((const struct pci_ids_entry *)entry)->key;
    return (a > b) - (a < b);
}

static const char *find(struct pci_ids *ids, uint64_t key)
{
    read_once(ids);
    const struct pci_ids_entry *entry =
        ids->count ? bsearch(&key, ids->entries, ids->count, sizeof *entry, compare) : NULL;
    return entry ? entry->name : NULL;
}

const char *pci_ids_vendor(struct pci_ids *ids, uint16_t vendor)
{
    return find(ids, (uint64_t)vendor << 32);
}

const char *pci_ids_device(struct pci_ids *ids, uint16_t vendor, uint16_t device)
{
    return find(ids, ((uint64_t)vendor << 32) + device + 1);
}

uint16_t pci_ids_vendor_named(struct pci_ids *ids, const char *name, size_t length, uint16_t device)
{
    read_once(ids);
    for (size_t i = 0; i < ids->count; i = ids->entries[i].next_vendor) {
        const struct pci_ids_entry *entry = &ids->entries[i];
        const uint16_t vendor = (uint16_t)(entry->key >> 32);
        if (strncmp(entry->name, name, length) == 0 && !entry->name[length] &&
            pci_ids_device(ids, vendor, device))
            return vendor;
    }
    return 0;
}

void pci_ids_release(struct pci_ids *ids)
{
    free(ids->entries);
    free(ids->text);
}
