/* SPDX-License-Identifier: MIT */
#include "topology/identity.h"

#include "base/macros.h"
#include "base/text.h"
#include "topology/pci_ids.h"

#include <ctype.h>
#include <string.h>

#define VENDOR_ATI 0x1002
#define VENDOR_QEMU_DISPLAY 0x1234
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
    {VENDOR_ATI, MAKES_GPUS, "Advanced Micro Devices, Inc. [AMD/ATI]"},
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
    {VENDOR_QEMU_DISPLAY, MAKES_HYPERVISORS, "Device 1234:"},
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
    {0, CLASS_ETHERNET, "InfiniBand"},
    {0, CLASS_ETHERNET, "Omni-Path"},
    {0, CLASS_ETHERNET, "GbE"},
    {0, CLASS_ETHERNET, "Elastic Fabric"},
    {0x15b3, CLASS_ETHERNET, ""},
    /* NVSwitches, as an old pci.ids leaves them. */
    {PCI_VENDOR_NVIDIA, PCI_CLASS_OTHER, "1ac2"},
    {PCI_VENDOR_NVIDIA, PCI_CLASS_OTHER, "1af1"},
    {PCI_VENDOR_NVIDIA, PCI_CLASS_OTHER, "22a3"},
    {PCI_VENDOR_NVIDIA, CLASS_3D, ""},
    {VENDOR_ATI, CLASS_3D, "Radeon"},
    {VENDOR_ATI, CLASS_3D, "Instinct"},
    {VENDOR_ATI, PCI_CLASS_OTHER, "Dummy"},
    {VENDOR_ATI, PCI_CLASS_OTHER, "ES1000"},
    {0x8086, CLASS_3D, "Ponte Vecchio"},
    {0x8086, CLASS_3D, "Graphics"},
    {0x8086, CLASS_3D, "[Arc "},
    {0x8086, CLASS_3D, "GPU"},
};

/* What follows `start`, or NULL. Unwrapping a line may have put a space into a word. */
static const char *after_words(const char *text, const char *start)
{
    for (;; text++, start++) {
        text += *text == ' ';
        start += *start == ' ';
        if (!*start)
            return text;
        if (tolower((unsigned char)*text) != tolower((unsigned char)*start))
            return NULL;
    }
}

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
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        const char *rest = *name == *classes[i].name ? after_words(name, classes[i].name) : NULL;
        if (rest && !*rest)
            return classes[i].code;
    }
    return PCI_CLASS_OTHER;
}

static enum trade trade_of(uint16_t vendor)
{
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (vendors[i].id == vendor)
            return vendors[i].trade;
    return MAKES_ANYTHING;
}

static void infer_class(struct pci_function *function, const char *name)
{
    /* A GPU is its card's first function; the rest are its sound and USB. */
    const bool is_first = (function->id & 7) == 0;
    for (size_t i = 0; !function->class_code && i < COUNT_OF(hints); i++)
        if ((!hints[i].vendor || hints[i].vendor == function->vendor) &&
            (is_first || hints[i].class_code != CLASS_3D) && strcasestr(name, hints[i].word))
            function->class_code = hints[i].class_code;
    /* Only ATI's old chipsets are on a root bus. */
    if (!function->class_code && function->vendor == VENDOR_ATI && is_first &&
        !function->drawn_on_root)
        function->class_code = CLASS_3D;
}

/* Whether pci.ids has the device. If not, `name` is what lspci would print. */
static bool look_up(struct pci_ids *ids, const struct pci_function *function, char *name,
                    size_t size)
{
    const char *vendor = pci_ids_vendor(ids, function->vendor);
    const char *device = pci_ids_device(ids, function->vendor, function->device);
    if (!vendor)
        text_format(name, size, "Device %04x:%04x", function->vendor, function->device);
    else if (!device)
        text_format(name, size, "%s Device %04x", vendor, function->device);
    else
        text_format(name, size, "%s %s", vendor, device);
    return device != NULL;
}

/* The poster's pci.ids may be older than ours. It is read only for what may be a device. */
static void identify(struct pci_ids *ids, struct pci_function *function)
{
    const char *given = function->facts.name;
    const size_t length = strlen(given);
    const size_t number_length = strlen(" Device ffff");
    char name[256] = "";
    for (size_t i = 0; !function->vendor && i < COUNT_OF(vendors); i++)
        if (after_words(given, vendors[i].name))
            function->vendor = vendors[i].id;
    if (!function->is_unnamed)
        infer_class(function, given);
    const bool may_be_device =
        !function->class_code ||
        (function->is_unnamed && pci_kind_of(function->class_code, function->vendor));
    if (may_be_device && function->is_unnamed && !function->vendor && length > number_length)
        function->vendor =
            pci_ids_vendor_named(ids, given, length - number_length, function->device);
    const bool is_known = may_be_device && function->vendor && function->device &&
                          look_up(ids, function, name, sizeof name);
    if (is_known && function->is_unnamed)
        function->facts.name = arena_text(ids->arena, name);
    if (is_known || function->is_unnamed)
        infer_class(function, is_known ? name : given);
    function->is_virtual = strstr(function->facts.name, "Virtual Function") != NULL;
    function->facts.kind = pci_kind_of(function->class_code, function->vendor);
}

void pci_identify_all(const struct pci_list *list)
{
    struct pci_ids ids = {.arena = list->arena};
    for (size_t i = 0; i < list->count; i++)
        identify(&ids, list->items[i]);
    pci_ids_release(&ids);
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

/*
 * FPGAs borrow vendor ids, and smart NICs offer virtio, but those are cards in slots. A
 * hypervisor's own devices are the ports, or sit on the root bus.
 */
bool pci_is_emulated(const struct pci_function *function)
{
    if (function->vendor == VENDOR_QEMU_DISPLAY)
        return function->device == 0x1111;
    return trade_of(function->vendor) == MAKES_HYPERVISORS &&
           ((function->placed && function->depth == 0) || strstr(function->facts.name, "QEMU"));
}

void pci_name_all(const struct pci_list *list)
{
    struct pci_ids ids = {.arena = list->arena};
    for (size_t i = 0; i < list->count; i++) {
        char name[256] = "";
        if (list->items[i]->vendor)
            look_up(&ids, list->items[i], name, sizeof name);
        list->items[i]->facts.name = arena_text(list->arena, name);
    }
    pci_ids_release(&ids);
}
