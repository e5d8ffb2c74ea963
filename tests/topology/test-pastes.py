# SPDX-License-Identifier: MIT
"""The kinds of text that people post. Those in pastes/ are synthetic, as the machine is."""

import re
import textwrap
import unittest
from pathlib import Path

import synthetic
from programs import find
from synthetic import CARD, GPU, NIC, distances, ids, lspci, pair, topology

PASTES = Path(__file__).with_name("pastes")
PORT = "0000:02:01.0"
PREFIXES = [
    "gpu07: ",
    "10.1.2.3: ",
    "0: ",
    "[1,0]<stdout>:",
    "2024-03-05T10:11:12.1234567Z ",
    "[2024-03-05T10:11:12.123Z] ",
    "build\tRun the checks\t2024-03-05T10:11:12.1234567Z ",
    "Mar  5 10:11:12 gpu07 check.sh[4242]: ",
    "probe-1  | ",
    "[pod/probe-x7/main] ",
    "#12 0.345 ",
    "[  411.204518] ",
    "10:11:12  ",
]


def prefixed(text, prefix):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def mailed(text, width):
    options = {"break_long_words": False, "break_on_hyphens": False}
    lines = (textwrap.fill(line.expandtabs(), width, **options) for line in text.splitlines())
    return "\n".join(lines) + "\n"


def folded(text, width):
    return re.sub(f"(.{{{width}}})(?=.)", "\\1\n", text.expandtabs())


def grep(text, pattern):
    return "".join(line for line in text.splitlines(keepends=True) if re.search(pattern, line))


def notes(text):
    return " ".join(topology(text)["notes"])


class Examples(synthetic.TestCase):
    def test_distances(self):
        for name, gpu, other, distance in [
            ("path-dropped", "01:00.0", "02:00.0", "PHB"),
            ("amd-unnamed", "03:00.0", "04:00.0", "PHB"),
            ("mail-wrapped", "01:00.0", "02:00.0", "PHB"),
            ("tree-grep", "94:00.0", "93:00.0", "PIX"),
            ("tree-grep", "34:00.0", "93:00.0", "NODE"),
            ("tree-head", "61:00.0", "60:00.0", "PIX"),
            ("tree-no-root", "1c:00.0", "19:00.0", "PXB"),
            ("tree-repeated-line", "03:00.0", "04:00.0", "PIX"),
            ("prefix-pdsh", "03:00.0", "04:00.0", "PIX"),
        ]:
            with self.subTest(name):
                document = topology(PASTES / f"{name}.txt")
                find(document["pairs"], a=f"0000:{gpu}", b=f"0000:{other}", distance=distance)
                find(document["functions"], address=f"0000:{gpu}", kind="gpu")
                find(document["functions"], address=f"0000:{other}", kind="nic")

    def test_evidence(self):
        find(
            topology(PASTES / "tree-filter-d.txt")["functions"], address=GPU, parent="0000:02:08.0"
        )
        (found,) = topology(PASTES / "acsctl-headings.txt")["pairs"]
        self.assertIn("=0000:02:08.0;0000:02:10.0", found["findings"][0]["fix"])
        (found,) = topology(PASTES / "dmesg-faults.txt")["pairs"]
        self.assertIn(NIC, find(found["findings"], id="iommu-translating")["message"])

    def test_refusals(self):
        for name, *parts in [
            ("acsctl-only", "2 of 3 ports redirect", "does not say which"),
            ("smi-matrix", "nvidia-smi topo -m"),
            ("nccl-xml", "NCCL"),
            ("hex-dump", "hex dump", "lspci -F"),
            ("plain-lspci", "GPU 0000:01:00.0 (NVIDIA", "card 0000:02:00.0 (Blackmagic"),
        ]:
            self.assert_refused(PASTES / f"{name}.txt", *parts, "sudo lspci -vvv")

    def test_a_card_makes_no_virtual_machine(self):
        text = (PASTES / "false-guest.txt").read_text()
        virtio = "Red Hat, Inc. Virtio network device"
        self.assertIsNone(topology(text)["guest"])
        self.assertIsNone(topology(text.replace("Device 1234:1001", virtio))["guest"])
        for name in (
            "VGA compatible controller: Device 1234:1111",
            f"Ethernet controller: {virtio}",
        ):
            self.assertIs(topology(f"{text}00:05.0 {name}\n")["guest"], True)


class Forms(synthetic.TestCase):
    def setUp(self):
        super().setUp()
        self.machine.functions[PORT].acs = synthetic.REDIRECTING
        self.machine.numa = {}
        self.root = self.tree()
        self.drawn, self.records = lspci(self.root, "-tv"), lspci(self.root, "-vvv")

    def test_paths(self):
        whole = topology(self.root)
        for flags in ("-vvvP", "-vvvPP", "-vvvPPD"):
            self.assertEqual(topology(lspci(self.root, flags))["pairs"], whole["pairs"], flags)
        for text in (
            lspci(self.root, "-PP"),
            lspci(self.root, "-P") + lspci(self.root, "-t"),
            grep(lspci(self.root, "-PPnn"), "controller"),
        ):
            self.assertEqual(distances(topology(text)), distances(whole))
        self.assert_refused(lspci(self.root, "-P"), "lspci -PP", "(NVIDIA", "(Mellanox")

    def test_prefixes(self):
        for text in (self.drawn, self.records):
            expected = topology(text)
            for prefix in PREFIXES:
                with self.subTest(prefix):
                    self.assertEqual(topology(prefixed(text, prefix)), expected)
            numbered = "".join(f"{n:6}\t{it}\n" for n, it in enumerate(text.splitlines(), 1))
            self.assertEqual(topology(numbered), expected)
            numbered = "".join(f"{n}:{it}\n" for n, it in enumerate(text.splitlines(), 995))
            self.assertEqual(topology(numbered), expected)
            prompt = "me@head:~$ pdsh -w gpu07 lspci\n"
            self.assertEqual(topology(prompt + prefixed(text, "gpu07: ")), expected)

    def test_several_hosts_are_named(self):
        for text in (self.drawn, self.records):
            mixed = "".join(f"gpu07: {it}\ngpu08: {it}\n" for it in text.splitlines())
            self.assert_refused(mixed, "several hosts", "gpu07, gpu08")
        for header in (
            "root@{}:~# lspci -tv\n",
            "$ ssh {} lspci -tv\n",
            "----------------\n{}\n----------------\n",
            "{} | CHANGED | rc=0 >>\n",
        ):
            text = "".join(header.format(host) + self.drawn for host in ("left", "right"))
            self.assert_refused(text, "several hosts", "left, right")

    def test_wrapped_lines(self):
        for text in (self.drawn, *(lspci(self.root, it) for it in ("-tvnn", "-vvvnn", "-PPD"))):
            expected = topology(text)
            for wrap, width in ((mailed, 72), (mailed, 76), (folded, 70), (folded, 80)):
                with self.subTest(wrap=wrap.__name__, width=width, text=text[:8]):
                    found = topology(wrap(text, width))
                    self.assertEqual(found["pairs"], expected["pairs"])
                    self.assertEqual(found["devices"], expected["devices"])

    def test_prose_after_a_long_line_is_no_part_of_its_name(self):
        self.assertEqual(topology(self.drawn + "My Audio is broken too\n"), topology(self.drawn))

    def test_a_device_in_a_form_of_its_own_is_admitted(self):
        text = f"| 09:00.0 | 3D controller | NVIDIA |\n{self.drawn}"
        self.assertIn("Line 1 seems to name a device", notes(text))

    def test_devices_that_the_poster_had_no_name_for(self):
        line = "-[0000:00]---01.0-[01]----00.0  {}\n"
        for name, kind, word in [
            ("NVIDIA Corporation Device 20b0", "gpu", "A100"),
            ("Intel Corporation Device 56a0", "gpu", "Arc"),
            ("Advanced Micro Devices, Inc. [AMD/ATI] Device [1002:fffe]", "gpu", "fffe"),
            ("Broadcom Inc. and subsidiaries Device 16d7", "nic", "BCM57414"),
            ("Device [8086:1592]", "nic", "E810"),
            ("14e4:16d7", "nic", "BCM57414"),
        ]:
            found = find(topology(line.format(name))["functions"], address="0000:01:00.0")
            self.assertEqual(found["kind"], kind, name)
            self.assertIn(word, found["name"])

    def test_acs_lines_whose_owner_is_certain(self):
        every_heading = grep(self.records, r"^\w|ACSCtl")
        alone = grep(lspci(self.root, "-vvv", "-s", PORT), "ACSCtl")
        for text in (
            self.drawn + every_heading,
            grep(self.records, r"^\w|ACSCtl|Bus:"),
            self.drawn + grep(self.records, "PCI bridge|ACSCtl"),
            f"{self.drawn}$ sudo lspci -vvv -s 02:01.0 | grep ACSCtl\n{alone}",
            f"{self.drawn}{PORT}\n{alone}",
            f"{self.drawn}{PORT}: {alone}",
        ):
            self.assertIn(PORT, find(pair(text, GPU, NIC)["findings"], id="acs-redirect")["fix"])
        self.assertEqual(pair(self.drawn + every_heading, GPU, CARD)["acs"], "direct")

    def test_other_acs_lines_are_counted(self):
        text = f"{self.drawn}$ sudo lspci -vvv | grep ACSCtl\n{grep(self.records, 'ACSCtl')}"
        self.assertEqual(pair(text, GPU, NIC)["acs"], "unknown")
        self.assertIn("1 of 8 ports redirect", notes(text))

    def test_iommu_faults(self):
        for line in [
            "DMAR: [DMA Read] Request device [04:00.0] PASID ffffffff fault addr 7c400000",
            "DMAR: [DMA Write NO_PASID] Request device [0x04:0x00.0] fault addr 0x7c400000",
            "DMAR: [DMA Write NO_PASID] Request device\n[04:00.0] fault addr 0x7c400000",
            "mlx5_core 0000:04:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x000d]",
            "AMD-Vi: Event logged [IO_PAGE_FAULT device=04:00.0 domain=0x0012 address=0x0]",
            "AMD-Vi: Event logged [IO_PAGE_FAULT device=0000:04:00.0 domain=0x0012 address=0x0]",
        ]:
            with self.subTest(line):
                log = f"Mar  5 10:11:12 gpu07 kernel: {line}\n"
                self.assertEqual(ids(pair(log + self.drawn, GPU, NIC)), ["iommu-translating"])
                self.assertEqual(ids(pair(self.drawn + log, GPU, CARD)), [])
                self.assert_refused(log, "04:00.0", "iommu=pt", "lspci -tv")
        remapping = "DMAR: [INTR-REMAP] Request device [04:00.0] fault index 0x1c\n"
        self.assertEqual(topology(self.drawn + remapping), topology(self.drawn))
        self.assertIn("ee:00.0", notes(self.drawn + "DMAR: [DMA Read] Request device [ee:00.0]\n"))

    def test_a_fault_is_used_or_noted_wherever_it_is_wrapped(self):
        for line in [
            "DMAR:[DMA Read] Request device [04:00.0] fault addr 7c400000",
            "[ 4.2] DMAR: [DMA Write NO_PASID] Request device [04:00.0] fault addr 0x7c400000",
            "[ 4.2] mlx5_core 0000:04:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x000d]",
            "[ 4.2] mlx5_core 0000:04:00.0: Event logged [IO_PAGE_FAULT domain=0x000d]",
        ]:
            self.assertEqual(ids(pair(f"{self.drawn}{line}\n", GPU, NIC)), ["iommu-translating"])
            for at in (at for at, letter in enumerate(line) if letter == " "):
                wrapped = f"{line[:at]}\n{line[at + 1 :]}\n"
                with self.subTest(wrapped):
                    self.assertIn("iommu-translating", notes(self.drawn + wrapped))

    def test_lines_that_run_together_or_are_quoted_are_noted(self):
        self.assertIn("run together", notes(self.drawn.replace("\n", " ")))
        self.assertIn("run together", notes(self.drawn + lspci(self.root).replace("\n", " ")))
        quoted = '{"log":"-[0000:80]---01.0-[81]----00.0  NVIDIA Corporation GA102GL [A40]"}\n'
        self.assertIn("Line 1 seems to name a device", notes(quoted + self.drawn))

    def test_other_forms_are_named(self):
        self.assert_refused(lspci(self.root, "-mm"), "lspci -m", "lspci -tv")
        self.assert_refused(lspci(self.root, "-vmm"), "lspci -vm", "lspci -tv")
        self.assert_refused("Machine (63GB total)\n  HostBridge\n", "lstopo", "lspci -tv")


if __name__ == "__main__":
    unittest.main()
