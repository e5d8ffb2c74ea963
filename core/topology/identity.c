/* SPDX-License-Identifier: MIT */
#include "topology/identity.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CLASS_ETHERNET 0x0200
#define CLASS_3D 0x0302
#define CLASS_VIDEO 0x0400
#define CLASS_OTHER_MEDIA 0x0480
#define CLASS_ACCELERATOR 0x1200

enum trade {
    MAKES_ANYTHING,
    MAKES_GPUS,
    MAKES_CHIPSETS, /* whose "multimedia controllers" are for sound and webcams */
    MAKES_CONSOLES, /* a server's management display */
    MAKES_CAPTURE_CARDS,
    MAKES_HYPERVISORS,
};

/* The first whose `name` starts a function's name is its vendor. */
static const struct vendor {
    uint16_t id;
    enum trade trade;
    const char *name;
} vendors[] = {
    {PCI_VENDOR_NVIDIA, MAKES_GPUS, "NVIDIA"},
    {0x1002, MAKES_GPUS, "Advanced Micro Devices, Inc. [AMD/ATI]"},
    {0x1022, MAKES_CHIPSETS, "Advanced Micro Devices"},
    {0x8086, MAKES_CHIPSETS, "Intel"},
    {0x15b3, MAKES_ANYTHING, "Mellanox"},
    {0x102b, MAKES_CONSOLES, "Matrox"},
    {0x1a03, MAKES_CONSOLES, "ASPEED"},
    {0x19e5, MAKES_CONSOLES, "Huawei"},
    {0x1013, MAKES_CONSOLES, "Cirrus Logic"},
    {0x1d0f, MAKES_CONSOLES, "Amazon.com"},
    {0xbdbd, MAKES_CAPTURE_CARDS, "Blackmagic"},
    {0xf1d0, MAKES_CAPTURE_CARDS, "AJA Video"},
    {0x1b66, MAKES_CAPTURE_CARDS, "DELTACAST"},
    {0x1a0e, MAKES_CAPTURE_CARDS, "DekTec"},
    {0x1cd7, MAKES_CAPTURE_CARDS, "Nanjing Magewell"},
    {0x1af4, MAKES_HYPERVISORS, "Red Hat, Inc. Virtio"},
    {0x1b36, MAKES_HYPERVISORS, "Red Hat"},
    {0x1234, MAKES_HYPERVISORS, "Device 1234:"},
    {0x15ad, MAKES_HYPERVISORS, "VMware"},
    {0x1414, MAKES_HYPERVISORS, "Microsoft Corporation Hyper-V"},
    {0x5853, MAKES_HYPERVISORS, "XenSource"},
    {0x80ee, MAKES_HYPERVISORS, "InnoTek"},
};

/* A tree prints no class. The first row that fits decides; vendor 0 is any. */
static const struct {
    uint16_t vendor;
    uint16_t class_code;
    const char *word;
} hints[] = {
    {0, PCI_CLASS_OTHER, "Audio"},
    {0, PCI_CLASS_OTHER, "USB"},
    {0, PCI_CLASS_OTHER, "Switch"},
    {0, PCI_CLASS_OTHER, "Management Interface"},
    {0, CLASS_ETHERNET, "Ethernet"},
    {0, CLASS_ETHERNET, "Network"},
    {0, CLASS_ETHERNET, "NetXtreme"},
    {0, CLASS_ETHERNET, "Elastic Fabric"},
    {0x15b3, CLASS_ETHERNET, ""},
    /* NVSwitches, as an old pci.ids leaves them. */
    {PCI_VENDOR_NVIDIA, PCI_CLASS_OTHER, "1ac2"},
    {PCI_VENDOR_NVIDIA, PCI_CLASS_OTHER, "1af1"},
    {PCI_VENDOR_NVIDIA, PCI_CLASS_OTHER, "22a3"},
    {PCI_VENDOR_NVIDIA, CLASS_3D, ""},
    {0x1002, CLASS_3D, "Radeon"},
    {0x1002, CLASS_3D, "Instinct"},
    {0x8086, CLASS_3D, "Graphics"},
    {0x8086, CLASS_3D, "[Arc "},
    {0x8086, CLASS_3D, "GPU"},
};

uint16_t pci_class_named(const char *name)
{
    static const struct {
        uint16_t code;
        const char *name;
    } classes[] = {
        {CLASS_ETHERNET, "Ethernet controller"},
        {0x0207, "Infiniband controller"},
        {0x0208, "Fabric controller"},
        {0x0280, "Network controller"},
        {0x0300, "VGA compatible controller"},
        {CLASS_3D, "3D controller"},
        {0x0380, "Display controller"},
        {CLASS_VIDEO, "Multimedia video controller"},
        {CLASS_OTHER_MEDIA, "Multimedia controller"},
        {PCI_CLASS_HOST_BRIDGE, "Host bridge"},
        {PCI_CLASS_BRIDGE, "PCI bridge"},
        {0x0880, "System peripheral"},
        {0x0c06, "InfiniBand"},
        {CLASS_ACCELERATOR, "Processing accelerators"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(name, classes[i].name) == 0)
            return classes[i].code;
    return PCI_CLASS_OTHER;
}

static enum trade trade_of(uint16_t vendor)
{
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (vendors[i].id == vendor)
            return vendors[i].trade;
    return MAKES_ANYTHING;
}

void pci_infer_from_name(struct pci_function *function)
{
    const char *name = function->facts.name;
    for (size_t i = 0; !function->vendor && i < COUNT_OF(vendors); i++)
        if (strncasecmp(name, vendors[i].name, strlen(vendors[i].name)) == 0)
            function->vendor = vendors[i].id;
    /* A GPU is its card's first function; the rest are its sound and USB. */
    const bool is_first = (function->id & 7) == 0;
    for (size_t i = 0; !function->class_code && i < COUNT_OF(hints); i++)
        if ((!hints[i].vendor || hints[i].vendor == function->vendor) &&
            (is_first || hints[i].class_code != CLASS_3D) && strcasestr(name, hints[i].word))
            function->class_code = hints[i].class_code;
    function->is_virtual = strstr(name, "Virtual Function") != NULL;
}

enum interop_device_kind pci_kind_of(uint16_t class_code, uint16_t vendor)
{
    const enum trade trade = trade_of(vendor);
    if (class_code == PCI_CLASS_BRIDGE)
        return INTEROP_DEVICE_OTHER;
    if (class_code >> 8 == CLASS_ETHERNET >> 8 || class_code == 0x0c06)
        return INTEROP_DEVICE_NIC;
    if (class_code == CLASS_VIDEO || trade == MAKES_CAPTURE_CARDS ||
        (class_code == CLASS_OTHER_MEDIA && trade != MAKES_CHIPSETS))
        return INTEROP_DEVICE_CAPTURE_CARD;
    if (class_code >> 8 == CLASS_3D >> 8 && trade != MAKES_CONSOLES && trade != MAKES_HYPERVISORS)
        return INTEROP_DEVICE_GPU;
    const bool is_gpu = class_code == CLASS_ACCELERATOR && trade == MAKES_GPUS;
    return is_gpu ? INTEROP_DEVICE_GPU : INTEROP_DEVICE_OTHER;
}

bool pci_is_emulated(const struct pci_function *function)
{
    return trade_of(function->vendor) == MAKES_HYPERVISORS;
}

/* A vendor's line is followed by those of its devices, which start with a tab. */
static const char *device_entry(const char *vendor_entry, uint16_t device)
{
    char key[16];
    const size_t length = (size_t)snprintf(key, sizeof key, "\n\t%04x  ", device);
    for (const char *line = strchr(vendor_entry, '\n'); line && (line[1] == '\t' || line[1] == '#');
         line = strchr(line + 1, '\n'))
        if (strncmp(line, key, length) == 0)
            return line + length;
    return NULL;
}

static void look_up(const char *ids, const struct pci_function *function, char *name, size_t size)
{
    char key[16];
    const int length = snprintf(key, sizeof key, "\n%04x  ", function->vendor);
    const char *vendor = ids ? strstr(ids, key) : NULL;
    if (!vendor) {
        text_format(name, size, "Device %04x:%04x", function->vendor, function->device);
        return;
    }
    vendor += length;
    snprintf(key, sizeof key, "Device %04x", function->device);
    const char *device = device_entry(vendor, function->device);
    device = device ? device : key;
    text_format(name, size, "%.*s %.*s", (int)strcspn(vendor, "\n"), vendor,
                (int)strcspn(device, "\n"), device);
}

void pci_name_all(const struct pci_list *list)
{
    static const char *const places[] = {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids",
                                         "/usr/share/pci.ids"};
    char *ids = NULL;
    size_t size = 0;
    for (size_t i = 0; !ids && list->count && i < COUNT_OF(places); i++)
        if (file_read_all(places[i], &ids, &size, NULL) == -ENOMEM)
            list->arena->failed = true;
    for (size_t i = 0; i < list->count; i++) {
        char name[256] = "";
        if (list->items[i]->vendor)
            look_up(ids, list->items[i], name, sizeof name);
        list->items[i]->facts.name = arena_text(list->arena, name);
    }
    free(ids);
}
