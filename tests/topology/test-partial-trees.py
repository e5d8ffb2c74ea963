# SPDX-License-Identifier: MIT
"""A tree that has lost lines answers for the pairs whose bridges are there, and guesses nothing."""

import random
import re
import unittest

import synthetic
from synthetic import CARD, FAR_GPU, GPU, NEAR_NIC, NIC, Function, distances, lspci, port, topology

OTHER_IDS = (0x0880, 0x8086, 0x2021)


def random_machine(seed):
    """Numbered depth first, as firmware does, with reserved buses and small gaps."""
    dice, machine = random.Random(seed), synthetic.Machine()
    machine.functions = {}

    def fill(bus, depth):
        """Puts a card or a switch on the bus, and returns the last bus that it takes."""
        if depth == 2 or dice.random() < 0.55:
            ids = dice.choice([synthetic.GPU_IDS, synthetic.NIC_IDS, OTHER_IDS])
            for number in range(2 if ids == synthetic.NIC_IDS else 1):
                machine.functions[f"0000:{bus:02x}:00.{number}"] = Function(ids)
            return bus + dice.choice([0, 0, 1])
        last = add_ports(bus + 1, synthetic.DOWNSTREAM, depth + 1)
        machine.functions[f"0000:{bus:02x}:00.0"] = port(synthetic.UPSTREAM, bus + 1, last)
        return last

    def add_ports(bus, role, depth):
        last = bus
        for slot in sorted(dice.sample(range(depth == 0, 8), dice.randint(1, 3 - depth // 2))):
            first = last + 1 + (depth == 0 and dice.random() < 0.2)
            last = fill(first, depth)
            machine.functions[f"0000:{bus:02x}:{slot:02x}.0"] = port(role, first, last)
        return last

    for root in range(0, 0x100, 0x50)[: dice.randint(1, 3)]:
        machine.functions[f"0000:{root:02x}:00.0"] = Function(OTHER_IDS)
        add_ports(root, synthetic.ROOT_PORT, 0)
    machine.functions["0000:00:1f.0"] = Function(OTHER_IDS)
    return machine


def lines_of(tree, *numbers):
    return "".join(tree.splitlines(keepends=True)[number] for number in numbers)


class PartialTrees(synthetic.TestCase):
    def test_no_cut_gives_a_wrong_answer(self):
        for seed in range(8):
            self.machine = random_machine(seed)
            self.machine.numa = {}
            root = self.tree()
            with self.subTest(seed=seed):
                self.assert_cuts_are_right(lspci(root, "-tv"), distances(topology(root)))

    def test_a_branch_keeps_its_own_distances(self):
        found = distances(topology(lines_of(lspci(self.tree(), "-tv"), 1, 2, 3, 4, 5, 7)))
        self.assertEqual((found[GPU, NIC], found[GPU, CARD]), ("PIX", "PXB"))
        self.assertEqual((found[GPU, NEAR_NIC], found[GPU, FAR_GPU]), ("unknown", "unknown"))

    def test_a_lost_bridge_costs_only_the_pairs_below_it(self):
        text = lines_of(lspci(self.tree(), "-tv"), 0, 2, 3, 6, 7)
        document = topology(text)
        found = distances(document)
        self.assertEqual(found[FAR_GPU, synthetic.NODE_NIC], "NODE")
        self.assertEqual(
            (found[FAR_GPU, NIC], found[NIC, synthetic.NIC_PORT_2]), ("unknown", "PIX")
        )
        self.assertIn("Bridges are missing", " ".join(document["notes"]))
        drawing = synthetic.run_topology(text).stdout
        self.assertIn("Below bridges that the text lacks\n+- 0000:04:00.0", drawing)
        self.assertRegex(drawing, r"\nGPU0 +X +\? +\? +NODE\n")

    def test_no_gpu_is_called_the_best_while_another_may_be_nearer(self):
        tree = lspci(self.tree(), "-tv")
        functions = topology(lines_of(tree, 1, 2, 6, 7))["functions"]
        best = {it["address"]: it["best_gpu"] for it in functions}
        self.assertEqual((best[NIC], best[synthetic.NODE_NIC]), (GPU, None))

    def test_a_device_without_an_address_is_named(self):
        notes = topology(lines_of(lspci(self.tree(), "-tv"), 3, 6, 7))["notes"]
        self.assertRegex(notes[0], r"left out.*line 1 \(Mellanox")

    def test_what_lspci_itself_filters(self):
        self.machine.numa = {}
        root = self.tree()
        whole = distances(topology(root))
        for vendor, count in (("10de:", 1), ("15b3:", 6)):
            found = distances(topology(lspci(root, "-tv", "-d", vendor)))
            self.assertEqual(len(found), count)
            self.assertLessEqual(found.items(), whole.items())
        self.assertEqual(topology(lspci(root, "-tv", "-s", CARD))["devices"], [CARD])

    def test_the_filtered_tree_of_an_older_lspci(self):
        text = (
            "0000:40:01.0-[41]----00.0  Mellanox Technologies MT27800\n"
            "0000:00:01.0-[01]----00.0  NVIDIA Corporation GA100\n"
            "0000:00:02.0-[02]----00.0  Mellanox Technologies MT27800\n"
        )
        self.assertEqual(list(distances(topology(text)).values()), ["PHB", "unknown", "unknown"])

    def test_a_repeated_block_changes_nothing(self):
        tree = lspci(self.tree(), "-tv")
        self.assertEqual(topology(lines_of(tree, 0, 1, 2, 3, 1, 2, 3, 4, 5, 6, 7)), topology(tree))

    def test_a_branch_is_given_no_domain_where_there_are_several(self):
        text = (
            " |           +-01.0-[01]----00.0  NVIDIA Corporation GA100\n"
            " \\-[0009:00]---00.0-[01]----00.0  Mellanox Technologies MT27800\n"
        )
        document = topology(text)
        self.assertEqual(document["devices"], ["0009:01:00.0"])
        self.assertIn("line 1 (NVIDIA", document["notes"][0])

    def test_lines_cut_at_the_right_edge_are_admitted(self):
        text = re.sub(r"(?m)^(.{72}).*", r"\1", lspci(self.tree(), "-tv"))
        self.assertIn("Line 5 of the tree is damaged", " ".join(topology(text)["notes"]))


if __name__ == "__main__":
    unittest.main()
