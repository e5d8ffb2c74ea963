# SPDX-License-Identifier: MIT
"""The commands `topology` and `snapshot`."""

import json
import os
import unittest
from pathlib import Path

import synthetic
from programs import probe
from synthetic import GPU, NIC, run_topology, topology


class Topology(synthetic.TestCase):
    def test_addresses_in_any_spelling_give_every_pair(self):
        self.machine.functions["0000:00:1f.0"] = synthetic.Function((0x0601, 0x8086, 1))
        flags = ["--between=03:00.0, 00000000:04:00.0", "--between=0000:00:1F.0"]
        pairs = list(synthetic.distances(topology(self.tree(), flags=flags)).items())
        other = "0000:00:1f.0"
        self.assertEqual(pairs, [((GPU, NIC), "PIX"), ((GPU, other), "PHB"), ((NIC, other), "PHB")])

    def test_wrong_usage(self):
        root = self.tree()
        for flag, part in [
            ("--between=03:00.0", "two or more"),
            ("--between=,", "two or more"),
            ("--between=03:00.0,gpu", "'gpu' is not a PCI address"),
            ("--between=03:00.0,04:20.0", "not a PCI address"),
            ("--between=03:00.0,0000:03:00.0", "twice"),
            ("--between=03:00.0,ee:00.0", "no function 0000:ee:00.0"),
            ("--pool-size=0", "--pool-size"),
            ("--from=-", "twice"),
            ("dump.txt", "--from FILE"),
        ]:
            self.assert_refused(root, part, flags=[flag])
        self.assert_refused(root / "absent", "absent", "No such file")

    def test_input_past_the_limits_is_refused(self):
        large = self.scratch() / "large"
        large.touch()
        os.truncate(large, (64 << 20) + 1)
        self.assert_refused(large, "64 MiB")
        self.assert_refused(Path("/dev/zero"), "64 MiB")
        many = "".join(f"{domain:04x}:00:01.0 3D controller: x\n" for domain in range(513))
        self.assert_refused(many, "more than 512")

    def test_the_drawing(self):
        self.machine.functions["0000:02:02.0"].acs = synthetic.REDIRECTING
        text = run_topology(self.tree()).stdout
        for line in [
            "Host bridge 0000:80, NUMA node 1\n",
            "\n|     `- 0000:02:02.0  ACS redirects\n|        `- 0000:05:00.0\n",
            "\nGPU0    X  SYS  PIX  PIX  PHB NODE  PXB\n",
            "\n  CAP0   0000:07:00.0  ->  GPU0   0000:03:00.0  PXB   ACS redirected\n",
            "\nacs-redirect\n  GPU0 to CAP0: ACS on 0000:02:02.0",
        ]:
            self.assertIn(line, text)
        self.assertNotIn("0000:00:00.0", text)

    def test_a_large_and_deep_machine_fits_the_page(self):
        functions = self.machine.functions
        for bus in range(30):
            functions[f"10000:{bus:02x}:00.0"] = synthetic.port(synthetic.DOWNSTREAM, bus + 1, 30)
        for slot in range(30):
            ids = synthetic.GPU_IDS if slot < 8 else synthetic.NIC_IDS
            functions[f"10000:1e:{slot:02x}.0"] = synthetic.Function(ids, iommu="DMA-FQ")
        text = run_topology(self.tree()).stdout
        self.assertIn("NIC25", text)
        self.assertEqual(text.count("iommu-translating"), 1)
        self.assertLessEqual(max(map(len, text.splitlines())), 100)


class Snapshot(synthetic.TestCase):
    def test_it_answers_as_this_machine_does(self):
        def steady(document):
            for function in document["functions"]:
                del function["link_gigatransfers"]  # an idle GPU's changes
            return document

        directory = self.scratch() / "new"
        done = probe("snapshot", directory)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))
        live = json.loads(probe("topology", "--json").stdout)
        self.assertEqual(steady(topology(directory)), steady(live))

    def test_it_replaces_nothing(self):
        directory = self.scratch()
        (directory / "mine").write_text("kept")
        for arguments in ([directory], [directory / "mine"], [directory / "a/b"], [], ["a", "b"]):
            self.assertEqual(probe("snapshot", *arguments).returncode, 2, arguments)
        self.assertEqual([it.read_text() for it in directory.iterdir()], ["kept"])


if __name__ == "__main__":
    unittest.main()
