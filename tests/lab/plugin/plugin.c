/* SPDX-License-Identifier: MIT */
/* The options, and the check that each device is QEMU's. */
#include "pci.h"
#include "qemu.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VERSION "1"
#define QEMU_SUBSYSTEM_VENDOR 0x1af4
#define QEMU_SUBSYSTEM_DEVICE 0x1100

static const struct model {
    const char *name;
    const char *description;
    int64_t vendor;
    int64_t device;
} models[PART_COUNT] = {
    [PART_NVME] = {"nvme", "QEMU's NVMe controller", 0x1b36, 0x0010},
    [PART_EDU] = {"edu", "QEMU's edu device", 0x1234, 0x11e8},
    [PART_BAR] = {"bar", "QEMU's ivshmem device", 0x1af4, 0x1110},
};

static const struct peer_mapping mappings[] = {
    {"whole", 2, true},      {"half", 1, true}, {"none", 0, true},
    {"read-only", 2, false}, {NULL, 0, false},
};

int qemu_fail(const struct qemu *qemu, struct interop_error *error, const char *action,
              const char *object)
{
    const int code = errno;
    return qemu->host->fail(error, -code, code, "cannot %s %s: %s", action, object,
                            strerrordesc_np(code));
}

static bool is_model(const char *address, const struct model *model)
{
    return strlen(address) == strlen("0000:00:00.0") &&
           pci_number(address, "vendor") == model->vendor &&
           pci_number(address, "device") == model->device &&
           pci_number(address, "subsystem_vendor") == QEMU_SUBSYSTEM_VENDOR &&
           pci_number(address, "subsystem_device") == QEMU_SUBSYSTEM_DEVICE;
}

static int add_part(struct qemu *qemu, enum part part, struct interop_error *error)
{
    const struct model *model = &models[part];
    struct interop_identity *identity = &qemu->parts[part];
    const char *address = qemu->host->option(qemu->host, model->name);
    if (!address)
        return 0;
    if (!is_model(address, model))
        return qemu->host->fail(error, -EINVAL, 0, "'%s' is not the PCI address of %s", address,
                                model->description);
    (void)snprintf(identity->name, sizeof identity->name, "%s", model->name);
    (void)snprintf(identity->description, sizeof identity->description, "%s", model->description);
    (void)snprintf(identity->driver, sizeof identity->driver, "qemu " VERSION);
    (void)snprintf(identity->pci_address, sizeof identity->pci_address, "%s", address);
    return 0;
}

static int choose_mapping(struct qemu *qemu, struct interop_error *error)
{
    const char *name = qemu->host->option(qemu->host, "mapping");
    for (qemu->mapping = mappings; qemu->mapping->name; qemu->mapping++)
        if (!name || strcmp(name, qemu->mapping->name) == 0)
            return 0;
    return qemu->host->fail(error, -EINVAL, 0,
                            "the mapping is whole, half, none or read-only, not '%s'", name);
}

static int32_t start(const struct interop_host *host, void **plugin, struct interop_error *error)
{
    struct qemu *qemu = calloc(1, sizeof *qemu);
    if (!qemu)
        return host->fail(error, -ENOMEM, 0, "out of memory");
    qemu->host = host;
    int status = choose_mapping(qemu, error);
    for (enum part part = 0; status == 0 && part < PART_COUNT; part++)
        status = add_part(qemu, part, error);
    if (status == 0)
        *plugin = qemu;
    else
        free(qemu);
    return status;
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static const struct interop_option options[] = {
        {"nvme", "the PCI address of an NVMe controller that is bound to vfio-pci"},
        {"edu", "the PCI address of an edu device, which is given raw bus addresses"},
        {"bar", "the PCI address of an ivshmem device, whose BAR is the memory qemu:bar"},
        {"mapping", "what the NVMe controller may reach of the BAR: whole, half, none, read-only"},
        {NULL, NULL},
    };
    static const struct interop_plugin plugin = {
        .struct_size = sizeof plugin,
        .abi_major = INTEROP_ABI_MAJOR,
        .abi_minor = INTEROP_ABI_MINOR,
        .version = VERSION,
        .options = options,
        .start = start,
        .stop = free,
        .registrar = &qemu_registrar_ops,
        .memory = &qemu_memory_ops,
    };
    return &plugin;
}
