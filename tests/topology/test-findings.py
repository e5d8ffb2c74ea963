# SPDX-License-Identifier: MIT
"""Each finding between two devices of a synthetic machine, and what must not raise it."""

import re
import unittest

import synthetic
from programs import SOURCE_DIR
from synthetic import CARD, FAR_GPU, GPU, NEAR_NIC, NIC, NIC_PORT_2, REDIRECTING, ids, pair


class Findings(synthetic.TestCase):
    def assert_only(self, found, finding, *parts):
        self.assertEqual(ids(found), [finding])
        for part in parts:
            self.assertIn(part, found["findings"][0]["message"] + found["findings"][0]["fix"])

    def assert_none(self, a=GPU, b=NIC):
        self.assertEqual(pair(self.tree(), a, b)["findings"], [])

    def test_a_healthy_machine_gets_no_warning(self):
        root = self.tree()
        for found in synthetic.topology(root)["pairs"]:
            far = found["distance"] in ("NODE", "SYS")
            self.assertEqual((found["acs"], ids(found)), ("direct", ["cross-host-bridge"] * far))
        self.assertNotIn("What to do", synthetic.run_topology(root).stdout)

    def test_translation(self):
        for self.machine.functions[NIC].iommu in ("DMA", "DMA-FQ"):
            found = pair(self.tree(), GPU, NIC)
            self.assert_only(found, "iommu-translating", NIC, "iommu=pt", "isolation")
        self.assert_none(GPU, CARD)

    def test_each_redirecting_bit_and_no_other(self):
        for bit in range(7):
            self.machine.functions["0000:02:01.0"].acs = 1 << bit
            root = self.tree()
            expected = "redirected" if 0x2C & 1 << bit else "direct"
            self.assertEqual(pair(root, GPU, NIC)["acs"], expected, bit)
            self.assertEqual(pair(synthetic.lspci(root, "-vvv"), GPU, NIC)["acs"], expected, bit)

    def test_only_ports_between_the_two_redirect(self):
        for address in ("0000:00:01.0", "0000:02:02.0", "0000:06:00.0", NIC):
            self.machine.functions[address].acs = REDIRECTING
        self.assert_none()
        fix = "pci=disable_acs_redir=0000:06:00.0;0000:02:02.0"
        self.assert_only(pair(self.tree(), GPU, CARD), "acs-redirect", fix, "setpci -s 0000:06")
        self.assert_only(pair(self.tree(), NIC, NIC_PORT_2), "acs-redirect", f"on {NIC} ")

    def test_without_a_common_bridge_no_acs_is_blamed(self):
        for address in ("0000:00:01.0", "0000:00:02.0", "0000:02:00.0"):
            self.machine.functions[address].acs = REDIRECTING
        found = pair(self.tree(), GPU, NEAR_NIC)
        self.assertEqual((found["acs"], ids(found)), ("direct", []))
        self.assertEqual(ids(pair(self.tree(), GPU, FAR_GPU)), ["cross-host-bridge"])

    def test_a_host_bridge_that_linux_does_not_list(self):
        for vendor, device, expected in [
            (0x8086, 0x4660, ["chipset-unlisted"]),
            (0x8086, 0x6F00, ["chipset-unlisted"]),
            (0x8086, 0x2F00, []),
            (0x8086, 0x3C00, []),
            (0x8086, 0x09A2, []),
            (0x1022, 0x1480, []),
        ]:
            self.machine.functions["0000:00:00.0"].ids = (0x0600, vendor, device)
            root = self.tree()
            for source in (root, synthetic.lspci(root, "-tv"), synthetic.lspci(root, "-vvnn")):
                self.assertEqual(ids(pair(source, GPU, NEAR_NIC)), expected, hex(device))
            self.assertEqual(ids(pair(root, GPU, NIC)), [])

    def test_host_bridges(self):
        found = pair(self.tree(), CARD, FAR_GPU)
        self.assert_only(found, "cross-host-bridge", "0000:00 and 0000:80")

    def test_a_nic_needs_only_one_way_to_the_gpu(self):
        self.machine.files["proc/sys/kernel/osrelease"] = "5.12.0"
        self.assert_none()
        self.machine.files["proc/sys/kernel/osrelease"] = "5.11.9"
        self.assertEqual(
            ids(pair(self.tree(), GPU, NIC)), ["peermem-missing", "dmabuf-unsupported"]
        )
        self.assert_none(GPU, CARD)
        self.machine.files["proc/modules"] += "\nnvidia_peermem 16384 0"
        self.assert_none()

    def test_locked_memory(self):
        files = self.machine.files
        files["proc/self/limits"] = "Max locked memory 8388608 8388608 bytes"
        found = pair(self.tree(), GPU, NIC)
        self.assert_only(found, "memlock-limit", "8388608", "22118400", "ulimit -l 45056")
        self.assert_none(GPU, CARD)
        files["proc/self/status"] = "CapEff:\t0000000000004000"
        self.assert_none()
        files |= {"proc/self/uid_map": "0 1000 1", "run/.containerenv": ""}
        self.assert_only(pair(self.tree(), GPU, NIC), "memlock-limit", "--ulimit memlock=46137344")

    def test_the_bar_against_the_pool(self):
        self.machine.functions[GPU].bar = 256 << 20
        self.assert_none()
        root = self.tree()
        for source in (root, synthetic.lspci(root, "-vv")):
            found = pair(source, CARD, GPU, flags=[f"--pool-size={240 << 20}"])
            self.assert_only(found, "bar-too-small", GPU, "256 MiB", "240 MiB")

    def test_a_narrow_link_on_the_path(self):
        for address in ("0000:00:01.0", "0000:01:00.0"):
            self.machine.functions[address].width = 4
        self.assert_none()
        for self.machine.config_size in (64, 4096):
            found = pair(self.tree(), GPU, NEAR_NIC)
            self.assert_only(found, "link-degraded", "0000:01:00.0 runs at x4", "0000:00:01.0")

    def test_a_link_is_held_to_its_narrower_end(self):
        self.machine.functions[NIC].width = 8
        self.machine.functions["0000:02:01.0"].max_width = 8
        self.assert_none()

    def test_each_finding_is_documented(self):
        rules = (SOURCE_DIR / "core/topology/rules.c").read_text()
        page = (SOURCE_DIR / "docs/troubleshooting.md").read_text()
        known = set(re.findall(r'^    \{"([a-z-]+)",', rules, re.MULTILINE))
        self.assertEqual(len(known), 9)
        self.assertEqual(set(re.findall(r"^## `(.*)`", page, re.MULTILINE)), known)


if __name__ == "__main__":
    unittest.main()
