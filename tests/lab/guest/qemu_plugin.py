# SPDX-License-Identifier: MIT
"""Sets up the devices of the test plugin in tests/lab/plugin."""

from pathlib import Path

import lab

BAR = "qemu:bar"
VFIO_DRIVER = Path("/sys/bus/pci/drivers/vfio-pci")


def flags(**options):
    """Loads the plugin alone, with the memory qemu:bar: flags(nvme=lab.NVME, mapping="half")."""
    settings = {"bar": lab.IVSHMEM, **options}
    return [
        f"--plugin-dir={lab.built_plugin('tests/lab/plugin/.libs/qemu.so')}",
        *(f"--option=qemu.{key}={value}" for key, value in settings.items()),
    ]


def give_nvme_to_vfio(case):
    """Until the last test of this TestCase class has ended."""
    lab.shell("modprobe -a vfio_pci vfio_iommu_type1")
    (lab.pci(lab.NVME) / "driver_override").write_text("vfio-pci")
    case.addClassCleanup((lab.pci(lab.NVME) / "driver_override").write_text, "\n")
    (VFIO_DRIVER / "bind").write_text(lab.NVME)
    case.addClassCleanup((VFIO_DRIVER / "unbind").write_text, lab.NVME)


def group_type(address):
    return (lab.pci(address) / "iommu_group/type").read_text().strip()


def set_group_type(test, address, value):
    """Until this test has ended. The device must have no driver."""
    file = lab.pci(address) / "iommu_group/type"
    test.addCleanup(file.write_text, group_type(address))
    file.write_text(value)
