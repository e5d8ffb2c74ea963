/* SPDX-License-Identifier: MIT */
#include "topology/kernel_log.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define MOST_NAMED 8
#define ADDRESSES_IN_DOMAIN 0x10000

/* "04:00.0", "0000:04:00.0" or, from Linux 5.14, "0x04:0x00.0". */
static bool scan_requester(const char *text, uint64_t *id, bool *has_domain)
{
    uint64_t bus = 0;
    uint64_t slot = 0;
    const char *end = text ? pci_scan_address(text, id) : NULL;
    *has_domain = end && (size_t)(end - text) > strlen("00:00.0");
    if (end)
        return true;
    end = pci_scan_slot(text_after(pci_scan_hex(text_after(text, "0x"), 2, 2, &bus), ":0x"), &slot);
    *id = bus << 8 | slot;
    return end != NULL;
}

/* "IO_PAGE_FAULT device=04:00.0", or "mlx5_core 0000:04:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT"
 */
static const char *amd_requester(const char *line)
{
    const char *event = text_past(line, "IO_PAGE_FAULT");
    const char *named = text_after(event, " device=");
    const char *start = event && !named ? strstr(line, ": AMD-Vi") : NULL;
    if (event && !named && !start)
        start = strstr(line, ": Event logged");
    while (start && start > line && start[-1] != ' ')
        start--;
    return named ? named : start;
}

bool kernel_log_mentions_fault(const char *text)
{
    return strstr(text, "IO_PAGE_FAULT") || strstr(text, "[DMA Read") || strstr(text, "[DMA Write");
}

bool kernel_log_read_fault(struct pci_list *faults, const struct paste_line *line)
{
    uint64_t id = 0;
    bool has_domain = false;
    /* Faults of interrupt remapping name a requester too, and say nothing of DMA. */
    const char *intel = text_past(text_past(line->text, "[DMA "), "Request device [");
    if (!scan_requester(intel ? intel : amd_requester(line->text), &id, &has_domain))
        return false;
    if (faults->count && faults->items[faults->count - 1]->id == id)
        return true;
    struct pci_function *fault = pci_add(faults, id);
    if (fault) {
        fault->line = line->number;
        fault->lacks_domain = !has_domain;
    }
    return true;
}

/* For each bus and slot, the one function that has them in any domain. */
struct owner {
    struct pci_function *function;
    bool is_shared;
};

void kernel_log_assign_faults(struct pci_list *faults, const struct pci_list *list,
                              struct lspci_summary *summary)
{
    char named[TEXT_LINE_SIZE] = "";
    size_t count = 0;
    if (faults->count == 0)
        return;
    struct owner *owners = calloc(ADDRESSES_IN_DOMAIN, sizeof *owners);
    list->arena->failed |= !owners;
    for (size_t i = 0; owners && i < list->count; i++) {
        struct owner *owner = &owners[list->items[i]->id % ADDRESSES_IN_DOMAIN];
        *owner = (struct owner){list->items[i], owner->function != NULL};
    }
    pci_sort(faults);
    for (size_t i = 0; owners && i < faults->count; i++) {
        const struct pci_function *fault = faults->items[i];
        char item[64];
        if (i > 0 && faults->items[i - 1]->id == fault->id)
            continue;
        const struct owner *owner = &owners[fault->id % ADDRESSES_IN_DOMAIN];
        struct pci_function *function = owner->is_shared ? NULL : owner->function;
        function = fault->lacks_domain ? function : pci_find(list, fault->id);
        if (function)
            function->fault_line = fault->line;
        const char *address = fault->address + (fault->lacks_domain ? strlen("0000:") : 0);
        text_format(item, sizeof item, "%s (line %zu)", function ? function->address : address,
                    fault->line);
        text_append(named, sizeof named, ", ", ++count <= MOST_NAMED ? item : "");
    }
    free(owners);
    lspci_add_note(list->arena, summary,
                   "The kernel's log shows that a translating IOMMU refused the DMA of %s%s: see "
                   "iommu-translating, which booting with iommu=pt mends.",
                   named, count > MOST_NAMED ? " and others" : "");
}
