/* SPDX-License-Identifier: MIT */
/*
 * The list is in the kernel's drivers/pci/p2pdma.c: AMD from Zen on, a few Xeon families, and
 * Google's processors. It goes by function 00.0 of the root bus, or by the first root port.
 */
#include "topology/chipset.h"

#include "base/macros.h"

#include <string.h>

#define VENDOR_AMD 0x1022
#define VENDOR_GOOGLE 0x1ae0
#define VENDOR_INTEL 0x8086

/* lspci prints a name or a number, so each is known by both. */
static const struct {
    uint16_t first;
    uint16_t last;
    const char *name;
} listed_xeons[] = {
    {0x3c00, 0x3c01, "Xeon E5/Core i7 DMI2"},
    {0x2f00, 0x2f01, "Xeon E5 v3/Core i7 DMI2"},
    {0x2f01, 0x2f01, "Xeon E5 v3/Core i7 PCI Express Root Port 0"},
    {0x2020, 0x2020, "Sky Lake-E DMI3"},
    {0x2030, 0x2033, "Sky Lake-E PCI Express Root Port"},
    {0x09a2, 0x09a2, "Ice Lake Memory Map"},
};

static bool is_listed_xeon(const struct pci_function *function)
{
    for (size_t i = 0; function->vendor == VENDOR_INTEL && i < COUNT_OF(listed_xeons); i++)
        if (function->device ? function->device >= listed_xeons[i].first &&
                                   function->device <= listed_xeons[i].last
                             : strstr(function->facts.name, listed_xeons[i].name) != NULL)
            return true;
    return false;
}

enum interop_answer chipset_is_listed(const struct pci_function *function)
{
    const struct pci_function *host = function->host_bridge;
    while (pci_parent(function))
        function = pci_parent(function);
    if (is_listed_xeon(function) ||
        (host && (is_listed_xeon(host) || host->vendor == VENDOR_GOOGLE)))
        return INTEROP_ANSWER_YES;
    /* The kernel goes by AMD's processor family, which PCI does not show. */
    return host && host->vendor && host->vendor != VENDOR_AMD ? INTEROP_ANSWER_NO
                                                              : INTEROP_ANSWER_UNKNOWN;
}
