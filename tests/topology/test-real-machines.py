# SPDX-License-Identifier: MIT
"""Published dumps of real machines, which lie outside the tree, against their known answers."""

import itertools
import re
import subprocess
import unittest

import programs
import synthetic
from synthetic import distances, ids, pair, topology

MACHINES = programs.SOURCE_DIR.resolve().parent / "shared/machines"
ASUS, DELL = MACHINES / "asus-4gpu.txt", MACHINES / "dell-8gpu.txt"


def warnings(document):
    return {found for it in document["pairs"] for found in ids(it)} - {"cross-host-bridge"}


class RealMachines(synthetic.TestCase):
    def test_asus_matches_nvidia_smi(self):
        slots = ["01:00.0", "41:00.0", "c1:00.0", "e1:00.0"]
        slots += ["21:00.0", "21:00.1", "81:00.0", "81:00.1"]
        printed = (MACHINES / "asus-4gpu.nvidia-smi-topo.txt").read_text().splitlines()
        rows = [line.split()[1:] for line in printed[1:]]
        document = topology(ASUS)
        found = distances(document)
        for a, b in itertools.combinations(range(8), 2):
            self.assertEqual(found[f"0000:{slots[a]}", f"0000:{slots[b]}"], rows[a][b])
        self.assertEqual(warnings(document), set())

    def test_dell_pairs_each_gpu_with_a_nic(self):
        document = topology(DELL)
        for bus in (0x19, 0x3B, 0x4C, 0x5D, 0x9B, 0xBB, 0xCB, 0xDB):
            gpu, nic = f"0000:{bus:02x}:00.0", f"0000:{bus + 1:02x}:00.0"
            programs.find(
                document["pairs"], a=gpu, b=nic, distance="PIX", acs="direct", findings=[]
            )
            programs.find(document["functions"], address=nic, best_gpu=gpu)
        self.assertEqual(warnings(document), set())
        self.assertLessEqual(max(map(len, synthetic.run_topology(DELL).stdout.splitlines())), 100)

    def test_dell_names_the_redirecting_ports(self):
        found = pair(DELL, "83:00.0", "84:00.0")
        self.assertEqual((found["acs"], ids(found)), ("redirected", ["acs-redirect"]))
        self.assertIn("=0000:82:00.0;0000:82:01.0", found["findings"][0]["fix"])

    def test_dell_as_lspci_prints_it_without_root(self):
        denied = "\tCapabilities: <access denied>\n"
        text = re.sub(r"(\tCapabilities: .*\n|\t\t.*\n)+", denied, DELL.read_text())
        self.assertEqual(distances(topology(text)), distances(topology(DELL)))
        self.assertEqual(pair(text, "83:00.0", "84:00.0")["acs"], "unknown")

    def test_no_cut_of_the_asus_tree_gives_a_wrong_answer(self):
        tree = re.search(r"(?ms)^-\+-\[0000:00\].*?\n(?![ ])", ASUS.read_text())[0]
        self.assert_cuts_are_right(tree, distances(topology(tree)))

    def test_no_cut_of_the_dell_tree_gives_a_wrong_answer(self):
        """The dump has no tree, so lspci draws one from its addresses and bus numbers."""
        cards = {"3D controller": synthetic.GPU_IDS, "Mellanox": synthetic.NIC_IDS}
        self.machine.functions, self.machine.numa = {}, {}
        for record in DELL.read_text().strip().split("\n\n"):
            heading = record.partition("\n")[0]
            buses = re.search(r"secondary=(..), subordinate=(..)", record)
            ids = next(
                (it for word, it in cards.items() if word in heading), (0x880, 0x8086, 0x2021)
            )
            self.machine.functions[f"0000:{heading.split()[0]}"[-12:]] = (
                synthetic.port(synthetic.DOWNSTREAM, int(buses[1], 16), int(buses[2], 16))
                if buses
                else synthetic.Function(ids)
            )
        root = self.tree()
        self.assert_cuts_are_right(synthetic.lspci(root, "-tv"), distances(topology(root)))

    def test_nec_has_unknown_acs(self):
        root = self.scratch()
        subprocess.run(["tar", "-xzf", MACHINES / "nec-8ve-sysfs.tar.gz", "-C", root], check=True)
        for other, distance in (("1b:00.0", "PIX"), ("3d:00.0", "NODE")):
            found = pair(root, "1a:00.0", other)
            self.assertEqual((found["distance"], found["acs"]), (distance, "unknown"))
        self.assertEqual(warnings(topology(root)), set())


if __name__ == "__main__":
    if not MACHINES.is_dir():
        programs.skip(f"the real machines' dumps are not in {MACHINES}")
    unittest.main()
