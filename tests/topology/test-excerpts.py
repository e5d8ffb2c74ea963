# SPDX-License-Identifier: MIT
"""Text that was filtered, cut or commented on says less than the whole, and nothing false."""

import re
import unittest

import synthetic
from synthetic import CARD, FAR_GPU, GPU, NIC, distances, ids, lspci, pair, topology

PORT = "0000:02:01.0"


def grep(text, pattern):
    return "".join(line for line in text.splitlines(keepends=True) if re.search(pattern, line))


def facts(text, address):
    return next(it for it in topology(text)["functions"] if it["address"] == address)


class Excerpts(synthetic.TestCase):
    def dumps(self):
        root = self.tree()
        return lspci(root, "-tv"), lspci(root, "-vvv")

    def test_a_filter_gives_no_port_the_acs_of_another_function(self):
        self.machine.functions[CARD].acs = synthetic.REDIRECTING
        tree, text = self.dumps()
        found = pair(tree + grep(text, "PCI bridge|ACSCtl"), GPU, CARD)
        self.assertEqual((found["acs"], ids(found)), ("unknown", []))

    def test_a_filter_gives_no_gpu_the_link_or_node_of_another_function(self):
        self.machine.functions[CARD].max_width = 16
        tree, text = self.dumps()
        head = text[: text.index("08:00.0 ")]
        self.assertEqual(ids(pair(tree + grep(head, "^03:|LnkCap:|LnkSta:"), GPU, NIC)), [])
        self.assertEqual(facts(tree + grep(text, "^03:|NUMA"), GPU)["numa_node"], 0)
        self.assertIsNone(facts(tree + grep(text, "^03:|Region"), GPU)["bar_bytes"])

    def test_a_filter_that_keeps_headings_and_buses_gives_the_bridges(self):
        _, text = self.dumps()
        self.assertEqual(pair(grep(text, r"^\w|Bus:"), GPU, CARD)["distance"], "PXB")

    def test_a_port_that_is_cut_before_its_acs_is_not_direct(self):
        self.machine.functions[PORT].acs = synthetic.REDIRECTING
        tree, text = self.dumps()
        start = text.index("Capabilities: [140", text.index("02:01.0 "))
        head, rest = text[:start], text[text.index("02:02.0 ") :]
        for cut in ("", "$ lspci -s 03:00.0\n", "--\n" + rest, "...\n" + rest, "[snip]\n" + rest):
            with self.subTest(cut[:8]):
                self.assertEqual(pair(tree + head + cut, GPU, NIC)["acs"], "unknown")

    def test_a_bar_that_is_lost_makes_no_other_the_largest(self):
        tree, text = self.dumps()
        large = re.search(r"\tRegion 0: .*\[size=64G\]\n", text)
        head = text[: large.start()] + large[0].replace("64G", "16M")
        wrapped = large[0].replace(" [size", "\n[size") + text[large.end() :]
        for rest in ("...\n", wrapped):
            self.assertEqual(ids(pair(tree + head + rest, GPU, NIC)), [])

    def test_a_wrapped_acs_line_is_joined(self):
        for control, expected in ((0, "direct"), (0x20, "redirected")):
            self.machine.functions[PORT].acs = control
            _, text = self.dumps()
            for broken in ("\nEgressCtrl", "Egre\nssCtrl"):
                wrapped = text.replace("EgressCtrl", broken)
                self.assertEqual(pair(wrapped, GPU, NIC)["acs"], expected)
            self.assertEqual(pair(re.sub("Egre.*", "", text), GPU, NIC)["acs"], "unknown")

    def test_a_lost_heading_is_refused(self):
        _, text = self.dumps()
        self.assert_refused(text.replace("04:00.1 ", "**04:00.1** "), NIC, "names a function")

    def test_prose_that_starts_with_an_address_changes_nothing(self):
        tree, text = self.dumps()
        prose = "03:00.0 is the GPU that fails: it reads zeros from 04:00.0\n"
        self.assertEqual(topology(prose + tree), topology(tree))
        prose += "81:00.0 GPU: " + "the one that works, " * 5 + "\n"
        self.assertEqual(topology(prose + text), topology(text))
        self.assertIn((GPU, FAR_GPU), distances(topology(prose + text)))

    def test_a_warning_of_lspci_ends_no_record(self):
        _, text = self.dumps()
        warning = "lspci: Unable to load libkmod resources: error -2\n"
        self.assertEqual(topology(text.replace("\tBus:", warning + "\tBus:", 1)), topology(text))


if __name__ == "__main__":
    unittest.main()
