# SPDX-License-Identifier: MIT
"""The guests that a scenario can ask for. Each one that is used costs a boot."""

# All machines have the same hardware, and differ in the kernel's command line.
MACHINES = {
    "main": "intel_iommu=on",
    "iommu-pt": "intel_iommu=on iommu=pt",
    "iommu-off": "intel_iommu=off",
}
DEFAULT_MACHINE = "main"

# Root ports have ACS, and the switch has none. guest/lab.py names the resulting addresses.
DEVICES = (
    "intel-iommu,intremap=on,aw-bits=48",
    "pcie-root-port,id=port0,bus=pcie.0,addr=02.0,chassis=1",
    "x3130-upstream,id=switch,bus=port0",
    "xio3130-downstream,id=down0,bus=switch,addr=00.0,chassis=2",
    "xio3130-downstream,id=down1,bus=switch,addr=01.0,chassis=3",
    "nvme,bus=down0,drive=disk,serial=interop-lab,mdts=9",
    "ivshmem-plain,bus=down1,memdev=bar",
    "pcie-root-port,id=port1,bus=pcie.0,addr=03.0,chassis=4",
    "edu,bus=port1,dma_mask=0xffffffffffffffff",
    "pxb-pcie,id=bridge,bus=pcie.0,addr=04.0,bus_nr=128",
    "pcie-root-port,id=port2,bus=bridge,addr=00.0,chassis=5",
    "edu,bus=port2,dma_mask=0xffffffffffffffff",
)
DISK_BYTES = 256 << 20
BAR_SIZE = "256M"
