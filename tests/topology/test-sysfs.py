# SPDX-License-Identifier: MIT
"""Reading a synthetic sysfs tree, and its snapshot."""

import os
import shutil
import struct
import subprocess
import unittest

import synthetic
from programs import BUILD_DIR, find
from synthetic import CARD, FAR_GPU, GPU, NEAR_NIC, NIC, NIC_PORT_2, NODE_NIC, pair, topology


class Tree(synthetic.TestCase):
    def test_each_distance(self):
        found = synthetic.distances(topology(self.tree()))
        expected = {NIC: "PIX", CARD: "PXB", NEAR_NIC: "PHB", NODE_NIC: "NODE", FAR_GPU: "SYS"}
        self.assertEqual({other: found[GPU, other] for other in expected}, expected)
        self.assertEqual(found[NIC, NIC_PORT_2], "PIX")
        self.assertEqual(len(found), 21)

    def test_what_is_said_of_a_function(self):
        document = topology(self.tree())
        devices = [GPU, FAR_GPU, NIC, NIC_PORT_2, NEAR_NIC, NODE_NIC, CARD]
        self.assertEqual((document["devices"], document["notes"]), (devices, []))
        self.assertEqual((document["guest"], document["container"]), (False, False))
        facts = {"kind": "gpu", "parent": "0000:02:00.0", "root_bus": "0000:00", "numa_node": 0}
        link = {"link_width": 16, "link_gigatransfers": 2.5, "bar_bytes": 64 << 30}
        gpu = find(document["functions"], address=GPU, iommu="identity", **facts, **link)
        self.assertRegex(gpu["name"], "^NVIDIA Corporation GA100|^Device 10de:20b0")
        find(document["functions"], address=CARD, kind="capture_card", best_gpu=GPU)

    def test_the_best_gpu_need_not_be_the_first(self):
        self.machine.numa[0x40] = 1
        find(topology(self.tree())["functions"], address=NODE_NIC, best_gpu=FAR_GPU)

    def test_without_numa_root_buses_are_node_with_a_note(self):
        self.machine.numa = {}
        document = topology(self.tree(), GPU, FAR_GPU)
        self.assertEqual(document["pairs"][0]["distance"], "NODE")
        self.assertIn("NODE may be a SYS", document["notes"][0])

    def test_short_configuration_leaves_acs_unknown(self):
        for self.machine.config_size in (0, 64, 256):
            document = topology(self.tree(), GPU, NIC)
            self.assertEqual(document["pairs"][0]["acs"], "unknown")
            self.assertIn("sudo", document["notes"][0])

    def test_a_capability_list_that_loops_leaves_acs_unknown(self):
        root = self.tree()
        with (root / "sys/bus/pci/devices/0000:02:00.0/config").open("r+b") as config:
            config.seek(0x100)
            config.write(struct.pack("<I", 0x10003 | 0x100 << 20))
        self.assertEqual(pair(root, GPU, NIC)["acs"], "unknown")

    def test_a_fifo_is_not_waited_for(self):
        root = self.tree()
        for name in ("config", "numa_node"):
            (root / "sys/bus/pci/devices/0000:02:00.0" / name).unlink()
            os.mkfifo(root / "sys/bus/pci/devices/0000:02:00.0" / name)
        self.assertEqual(pair(root, GPU, NIC)["acs"], "unknown")

    def test_no_iommu_is_not_an_unknown_one(self):
        for function in self.machine.functions.values():
            function.iommu = ""
        root = self.tree()
        find(topology(root)["functions"], address=GPU, iommu="none")
        (root / "sys/kernel/iommu_groups").rmdir()
        find(topology(root)["functions"], address=GPU, iommu="unknown")

    def test_a_guest_is_marked_and_its_flat_bus_proves_nothing(self):
        wide = ["10000:00:01.0", "10000:00:02.0"]
        self.machine.functions |= {at: synthetic.Function(synthetic.GPU_IDS) for at in wide}
        self.assertEqual(pair(self.tree(), *wide)["acs"], "direct")
        self.machine.files["proc/cpuinfo"] += " hypervisor"
        document = topology(self.tree(), *wide)
        find(document["pairs"], distance="PHB", acs="unknown")
        self.assertIn("guest's view", document["notes"][0])

    def test_virtual_functions_and_consoles_are_left_out(self):
        healthy = topology(self.tree())["devices"]
        functions = self.machine.functions
        functions["0000:09:00.0"] = synthetic.Function(synthetic.NIC_IDS, is_virtual=True)
        functions["0000:00:05.0"] = synthetic.Function((0x0300, 0x1A03, 0x2000))
        self.assertEqual(topology(self.tree())["devices"], healthy)

    def test_sys_itself_may_be_named(self):
        root = self.tree()
        self.assertEqual(topology(root / "sys"), topology(root))

    def test_a_copy_that_lost_its_links_is_refused(self):
        root = self.tree()
        entry = root / "sys/bus/pci/devices" / GPU
        target = entry.resolve()
        entry.unlink()
        shutil.copytree(target, entry, symlinks=True)
        self.assert_refused(root, GPU, "cp -a")
        self.assert_refused(self.scratch(), "sys/bus/pci/devices", "snapshot")


class Snapshot(synthetic.TestCase):
    def take(self, root):
        copy = self.scratch() / "snapshot"
        subprocess.run([BUILD_DIR / "tests/topology/under-root", root, copy], check=True)
        return copy

    def test_it_gives_the_same_answer(self):
        self.machine.functions["0000:02:01.0"].acs = synthetic.REDIRECTING
        self.machine.functions[NIC].iommu = "DMA-FQ"
        self.machine.functions[CARD].width = 4
        self.machine.functions[FAR_GPU].bar = 16 << 20
        self.machine.functions[NODE_NIC].iommu = ""
        self.machine.files["proc/driver/nvidia/version"] = "NVIDIA UNIX Kernel Module"
        self.machine.files["proc/self/limits"] = "Max locked memory 65536 65536 bytes"
        self.machine.files[".dockerenv"] = ""
        for self.machine.config_size in (64, 256, 4096):
            root = self.tree()
            document = topology(root)
            self.assertEqual(topology(self.take(root)), document)
        self.assertEqual(len({id for it in document["pairs"] for id in synthetic.ids(it)}), 8)

    def test_it_identifies_nothing(self):
        def content(root):
            return b"".join(it.read_bytes() for it in root.rglob("*") if it.is_file())

        root = self.tree()
        before, after = content(root), content(self.take(root))
        bar = synthetic.BAR_ADDRESS
        words = [synthetic.HOST_NAME, "ffffffffc0a00000", f"{bar:x}"]
        for secret in [synthetic.SERIAL, struct.pack("<Q", bar | 0xC), *map(str.encode, words)]:
            self.assertIn(secret, before)
            self.assertNotIn(secret, after)


if __name__ == "__main__":
    unittest.main()
