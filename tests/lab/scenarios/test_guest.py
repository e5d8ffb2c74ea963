# SPDX-License-Identifier: MIT
"""The guest is what the other scenarios take it for."""

import os

import lab
import programs


class Guest(lab.TestCase):
    def test_the_installed_programs_run(self):
        report = programs.report(*programs.simulated(), "--memory=sim:gpu", "--direction=playout")
        self.assertEqual(programs.find(report["paths"])["selected"], "rdma-dmabuf")

    def test_the_devices_are_at_their_addresses(self):
        ids = {lab.NVME: "0x0010", lab.IVSHMEM: "0x1110", lab.EDU: "0x11e8", lab.FAR_EDU: "0x11e8"}
        for address, device in ids.items():
            self.assertEqual((lab.pci(address) / "device").read_text().strip(), device)

    def test_there_is_no_network_card(self):
        for name in os.listdir("/sys/bus/pci/devices"):
            self.assertFalse((lab.pci(name) / "class").read_text().startswith("0x02"), name)
