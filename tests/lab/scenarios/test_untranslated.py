# SPDX-License-Identifier: MIT
"""The raw bus addresses that a translating IOMMU drops arrive once it is told not to translate."""

import lab
import programs
import qemu_plugin

MACHINES = ["iommu-pt", "iommu-off"]


class Untranslated(lab.TestCase):
    def test_raw_bus_addresses_are_delivered(self):
        if lab.MACHINE == "iommu-pt":
            self.assertEqual(qemu_plugin.group_type(lab.EDU), "identity")
        else:
            self.assertFalse((lab.pci(lab.EDU) / "iommu_group").exists())
        report = programs.report(*qemu_plugin.flags(edu=lab.EDU), f"--memory={qemu_plugin.BAR}")
        for direction in ("playout", "capture"):
            path = programs.find(report["paths"], direction=direction)
            self.assertEqual(programs.find(path["rungs"], rung="rdma-peer")["result"], "delivered")
