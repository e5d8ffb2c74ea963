/* SPDX-License-Identifier: MIT */
#include "topology/notes.h"

#include "base/macros.h"

struct gaps {
    bool bridges;
    bool acs;
    bool numa;
    bool iommu;
    bool links;
    bool classes;
    bool modules;
};

static struct gaps find_gaps(const struct interop_topology *topology, const struct system *system)
{
    struct gaps gaps = {0};
    bool port_is_unread = false;
    for (size_t i = 0; i < topology->function_count; i++)
        port_is_unread |= topology->functions[i]->acs == INTEROP_ACS_UNKNOWN;
    for (size_t i = 0; i < topology->pair_count; i++) {
        const struct interop_pci_pair *pair = topology->pairs[i];
        gaps.acs |= pair->acs == INTEROP_ACS_UNKNOWN && port_is_unread;
        gaps.numa |= pair->distance == INTEROP_DISTANCE_NODE &&
                     (pair->a->numa_node < 0 || pair->b->numa_node < 0);
    }
    for (size_t i = 0; i < topology->device_count; i++) {
        const struct pci_function *device = (const struct pci_function *)topology->devices[i];
        gaps.bridges |= !device->placed;
        gaps.iommu |= !*device->facts.iommu;
        gaps.links |= !device->facts.link_width && device->facts.acs == INTEROP_ACS_UNKNOWN;
        gaps.classes |= device->drawn && !*device->facts.driver;
        gaps.modules |= device->has_rdma && (!system->peermem || !system->memlock_limited);
    }
    return gaps;
}

void notes_add(struct interop_topology *topology, struct arena *arena, const struct system *system,
               bool from_text)
{
    const struct gaps gaps = find_gaps(topology, system);
    const struct {
        bool applies;
        const char *text;
    } notes[] = {
        {topology->device_count == 0 && from_text,
         "No GPU, NIC or capture card was recognised. The output of `sudo lspci -vvv` gives each "
         "function's class, and any functions can be named by address."},
        {topology->device_count == 0 && !from_text,
         "sysfs shows no GPU, NIC or capture card on PCI. Any functions can be named by address."},
        {gaps.bridges, "Bridges are missing from the text, so any distance that depends on them is "
                       "unknown. The whole output of `lspci -tv` or `sudo lspci -vvv` has them."},
        {topology->guest == INTEROP_ANSWER_YES,
         "This is a guest's view. A virtual machine's tree can hide the real switches, host "
         "bridges and ACS; run this on the host to see them."},
        {gaps.acs && from_text,
         "ACS is unknown where the text lacks a port's capabilities. `sudo lspci -vvv` has them."},
        {gaps.acs && !from_text,
         "ACS is unknown: without CAP_SYS_ADMIN, even root reads only 64 bytes of PCI "
         "configuration. Run this, or take the snapshot, with sudo and outside any container."},
        {gaps.numa && from_text,
         "NUMA nodes are unknown, so a NODE may be a SYS. `lspci -vv` shows them, on a machine "
         "that has several."},
        {gaps.numa && !from_text,
         "NUMA nodes are unknown, so a NODE may be a SYS. The firmware names none, as is usual "
         "with one socket; `lscpu` counts the sockets."},
        {gaps.links && from_text,
         "Link widths are unknown where the text lacks a device's capabilities. `sudo lspci -vvv` "
         "has them."},
        {gaps.classes, "A tree has no classes, so some devices were recognised by name, and others "
                       "may be missed. Add the output of `lspci -nnk`."},
        {gaps.iommu && from_text,
         "The IOMMU's mode, the loaded modules and the limits are unknown, since lspci does not "
         "show them. `sudo interop-probe snapshot DIR` saves them."},
        {gaps.iommu && !from_text,
         "The IOMMU's mode is unknown. It is in /sys/kernel/iommu_groups/*/type, and in `dmesg | "
         "grep -i iommu`."},
        {gaps.modules, "The loaded modules or the locked-memory limit are unknown. `lsmod` and "
                       "`ulimit -l` show them."},
    };
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i].applies)
            ARENA_APPEND(arena, topology->notes, topology->note_count, notes[i].text);
}
