/* SPDX-License-Identifier: MIT */
#include "topology/wording.h"

#include "base/macros.h"

#include <inttypes.h>
#include <stdio.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

/* Whatever goes into these is clean already. */
#define MESSAGE(...) snprintf(wording->message, sizeof wording->message, __VA_ARGS__)
#define FIX(...) snprintf(wording->fix, sizeof wording->fix, __VA_ARGS__)

void word_iommu(struct wording *wording, const struct evidence *evidence)
{
    if (evidence->at[0]->fault_line)
        MESSAGE("The IOMMU translates the DMA of %s, and refused some of it, as the kernel's log "
                "shows on line %zu. The device is not told, and reports success.",
                evidence->at[0]->address, evidence->at[0]->fault_line);
    else
        MESSAGE("The IOMMU translates the DMA of %s (its group's type is %s), so a transfer to an "
                "address that its driver did not map there is dropped without an error.",
                evidence->at[0]->address, evidence->at[0]->facts.iommu);
    FIX("Boot with iommu=pt (on Arm, iommu.passthrough=1). That gives up DMA isolation: any device "
        "can then reach all memory.");
}

void word_vfio(struct wording *wording, const struct evidence *evidence)
{
    MESSAGE("%s is bound to %s, so the IOMMU translates its DMA whatever its group's type says.",
            evidence->at[0]->address, evidence->at[0]->facts.driver);
    FIX("Have the plugin map each buffer, a peer's too, with VFIO_IOMMU_MAP_DMA. iommu=pt does not "
        "apply to VFIO.");
}

void word_acs(struct wording *wording, const struct evidence *evidence)
{
    char listed[EVIDENCE_FUNCTIONS * (PCI_ADDRESS_SIZE + 2)] = "";
    char joined[sizeof listed] = "";
    for (size_t i = 0; i < EVIDENCE_FUNCTIONS && evidence->at[i]; i++) {
        text_append(listed, sizeof listed, ", ", evidence->at[i]->address);
        text_append(joined, sizeof joined, ";", evidence->at[i]->address);
    }
    MESSAGE("ACS on %s redirects this pair's traffic to the root complex, where it may be slowed "
            "or dropped.",
            listed);
    FIX("Turn ACS off in the firmware, or boot with \"pci=disable_acs_redir=%s\". Until the next "
        "boot: setpci -s %s ECAP_ACS+6.w=0000:002c%s. Each weakens the isolation between "
        "devices.%s",
        joined, evidence->at[0]->address,
        evidence->at[1] ? ", and likewise for each other port" : "",
        wording->system->guest == INTEROP_ANSWER_YES
            ? " In a virtual machine the host decides, and may keep ACS on by design."
            : "");
}

void word_host_bridges(struct wording *wording, const struct evidence *evidence)
{
    const char *first = evidence->at[0]->root_bus;
    const char *second = evidence->at[1]->root_bus;
    MESSAGE("The two are below different host bridges, %s and %s. Many machines carry peer DMA "
            "between them; some drop the reads, so that capture works and playout does not.",
            first, second);
    FIX("If the probe fails, move the card to a slot below the other's host bridge (%s or %s), "
        "best on its switch.",
        first, second);
}

void word_unlisted_chipset(struct wording *wording, const struct evidence *evidence)
{
    MESSAGE(
        "The two share no switch, and their host bridge %s is not among those that Linux trusts "
        "to carry peer DMA (AMD from Zen on, and some Xeons). It may work, crawl or be dropped, "
        "and a driver may refuse to try.",
        evidence->at[0]->address);
    FIX("If the probe fails, put both cards below one PCIe switch, or use the pinned-host rung.");
}

void word_refused_route(struct wording *wording, const struct evidence *evidence)
{
    MESSAGE("The GPU's driver refused to attach %s to its dma-buf (errno 524, ENOTSUPP). NVIDIA's "
            "does so on a chipset that it does not trust, unless the two share a PCIe switch.",
            evidence->name);
    FIX("Put both cards below one PCIe switch, or use a later rung. `dmesg | grep 'dma-buf "
        "attach'` "
        "gives the driver's reason.");
}

void word_peermem(struct wording *wording, const struct evidence *evidence)
{
    MESSAGE("The nvidia_peermem module is not loaded, so a NIC cannot pin the memory of %s by "
            "address.",
            evidence->at[0]->address);
    FIX("Use the rdma-dmabuf rung, which needs no such module, or run `modprobe nvidia_peermem`%s. "
        "If that fails with \"Invalid argument\", the module was built for a kernel without the "
        "peer-memory interface: install DOCA-OFED or MLNX_OFED, then reinstall NVIDIA's driver so "
        "that the module is built again.",
        wording->system->container == INTEROP_ANSWER_YES ? " on the container's host" : "");
}

void word_old_kernel(struct wording *wording, const struct evidence *evidence)
{
    (void)evidence;
    MESSAGE("The kernel lacks it: this is Linux %u.%u, and NICs import a dma-buf from 5.12 on.",
            wording->system->kernel_major, wording->system->kernel_minor);
    FIX("Run Linux 5.12 or later, or use the rdma-peer rung.");
}

void word_closed_module(struct wording *wording, const struct evidence *evidence)
{
    MESSAGE("The GPU's side lacks it: %s runs NVIDIA's closed kernel module, which exports no "
            "dma-buf.",
            evidence->at[0]->address);
    FIX("Install NVIDIA's open kernel module, or use the rdma-peer rung.");
}

void word_no_export(struct wording *wording, const struct evidence *evidence)
{
    MESSAGE("The memory's side lacks it: %s exports no dma-buf.", evidence->name);
    FIX("Use a GPU and a driver that export one, or the rdma-peer rung.");
}

void word_no_import(struct wording *wording, const struct evidence *evidence)
{
    MESSAGE("The device's side lacks it: the driver of %s imports no dma-buf.", evidence->name);
    FIX("Update that driver and its library, or use a later rung.");
}

void word_memlock(struct wording *wording, const struct evidence *evidence)
{
    /* A probe pins a second buffer for its readback, and the device's queues count too. */
    const uint64_t enough = round_up(2 * evidence->needed + MIB, MIB);
    MESSAGE("This process may lock %" PRIu64 " bytes (RLIMIT_MEMLOCK, without CAP_IPC_LOCK), and "
            "its frames alone take %" PRIu64 ".",
            evidence->seen, evidence->needed);
    if (wording->system->container == INTEROP_ANSWER_YES)
        FIX("Raise it to %" PRIu64 " bytes: start the container with --ulimit memlock=%" PRIu64
            " (-1 for no limit), or give it the capability IPC_LOCK.",
            enough, enough);
    else
        FIX("Raise it to %" PRIu64 " bytes: `ulimit -l %" PRIu64 "` once memlock in "
            "/etc/security/limits.conf permits it, or LimitMEMLOCK=%" PRIu64 " in a systemd unit.",
            enough, enough / KIB, enough);
}

void word_bar(struct wording *wording, const struct evidence *evidence)
{
    const uint64_t pool_mib = round_up(evidence->needed, MIB) / MIB;
    MESSAGE("Peers reach %s through a BAR of %" PRIu64 " MiB, part of which its driver keeps, and "
            "the frames take %" PRIu64 " MiB.",
            evidence->at[0]->address, evidence->seen / MIB, pool_mib);
    FIX("Use fewer slots or smaller frames, or turn on Resizable BAR and Above 4G Decoding in the "
        "firmware.");
}

void word_width(struct wording *wording, const struct evidence *evidence)
{
    const struct pci_function *function = evidence->at[0];
    const struct interop_pci_function *port = function->facts.parent;
    MESSAGE("The link above %s runs at x%" PRIu64 ", though %s x%" PRIu64 ".", function->address,
            evidence->seen, port && port->max_link_width ? "both ends can do" : "it can do",
            evidence->needed);
    FIX("Reseat %s and its riser, and check that its slot%s%s is wired and set up for x%" PRIu64
        ".",
        function->address, port ? " at " : "", port ? port->address : "", evidence->needed);
}

void word_rate(struct wording *wording, const struct evidence *evidence)
{
    const struct pci_function *function = evidence->at[0];
    MESSAGE("%s moved %" PRIu64 " MB/s, and this format needs %" PRIu64 " MB/s at %d frames a "
            "second.",
            function->address, evidence->seen / 1000000, evidence->needed / 1000000,
            WORDING_FRAME_RATE);
    FIX("Compare LnkSta with LnkCap in `sudo lspci -vv -s %s` under load, and check its slot and "
        "riser.",
        function->address);
}
