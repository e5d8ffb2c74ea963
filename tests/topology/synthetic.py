# SPDX-License-Identifier: MIT
"""A synthetic machine: no such hardware exists. It is written as a sysfs tree, which the real
lspci can print, so the text reader is tested against lspci and not against our idea of it.

    00:01.0 - 01:00.0 + 02:00.0 - 03:00.0 GPU
                      + 02:01.0 - 04:00.0 NIC, 04:00.1 NIC_PORT_2
                      + 02:02.0 - 05:00.0 - 06:00.0 - 07:00.0 CARD, on a second switch
    00:02.0 - 08:00.0 NEAR_NIC
    40:01.0 - 41:00.0 NODE_NIC
    80:01.0 - 81:00.0 FAR_GPU, in NUMA node 1
"""

import json
import re
import shutil
import struct
import subprocess
import unittest
from dataclasses import dataclass
from pathlib import Path

import programs

GPU, NIC, NIC_PORT_2, CARD = "0000:03:00.0", "0000:04:00.0", "0000:04:00.1", "0000:07:00.0"
NEAR_NIC, NODE_NIC, FAR_GPU = "0000:08:00.0", "0000:41:00.0", "0000:81:00.0"
ENDPOINT, ROOT_PORT, UPSTREAM, DOWNSTREAM = 0, 4, 5, 6
REDIRECTING = 0x1D
SERIAL = bytes.fromhex("c0ffee0ddba11bad")
BAR_ADDRESS = 0x3F000000000
HOST_NAME = "studio-b-ingest"
GPU_IDS, NIC_IDS = (0x0302, 0x10DE, 0x20B0), (0x0200, 0x15B3, 0x1017)
BRIDGE_IDS, CARD_IDS = (0x0604, 0x10B5, 0x8747), (0x0400, 0xBDBD, 0xA14B)


@dataclass
class Function:
    ids: tuple
    role: int = ENDPOINT
    buses: tuple = ()
    acs: int | None = None
    width: int = 16
    max_width: int = 16
    speed: int = 4
    bar: int = 0
    iommu: str = "identity"
    is_virtual: bool = False

    def config(self, bus):
        data = bytearray(4096)
        class_code, vendor, device = self.ids
        struct.pack_into("<HHHHHH", data, 0, vendor, device, 6, 0x10, 1, class_code)
        data[0x34] = 0x40
        if self.buses:
            data[0x0E] = 1
            data[0x18:0x1B] = bytes([bus, *self.buses])
        if self.bar:
            struct.pack_into("<Q", data, 0x10, BAR_ADDRESS | 0xC)
        data[0x40:0x42] = b"\x01\x60"
        struct.pack_into("<HH", data, 0x60, 0x10, 2 | self.role << 4)
        link = (4 | self.max_width << 4, 0, self.speed | self.width << 4)
        struct.pack_into("<IHH", data, 0x6C, *link)
        struct.pack_into(
            "<I8s", data, 0x100, 0x10003 | (self.acs is not None) * 0x140 << 20, SERIAL
        )
        struct.pack_into("<IHH", data, 0x140, 0x1000D, 0x7F, self.acs or 0)
        return bytes(data)


def port(role, *buses):
    return Function(BRIDGE_IDS, role, buses, acs=None if role == UPSTREAM else 0)


class Machine:
    """Healthy, until a test changes `functions` or `files`."""

    def __init__(self):
        self.config_size = 4096
        self.numa = {0x00: 0, 0x40: 0, 0x80: 1}
        self.functions = {
            "0000:00:00.0": Function((0x0600, 0x8086, 0x2020), role=9),
            "0000:00:01.0": port(ROOT_PORT, 1, 7),
            "0000:00:02.0": port(ROOT_PORT, 8, 9),
            "0000:01:00.0": port(UPSTREAM, 2, 7),
            "0000:02:00.0": port(DOWNSTREAM, 3, 3),
            "0000:02:01.0": port(DOWNSTREAM, 4, 4),
            "0000:02:02.0": port(DOWNSTREAM, 5, 7),
            GPU: Function(GPU_IDS, bar=64 << 30, speed=1),
            NIC: Function(NIC_IDS),
            NIC_PORT_2: Function(NIC_IDS),
            "0000:05:00.0": port(UPSTREAM, 6, 7),
            "0000:06:00.0": port(DOWNSTREAM, 7, 7),
            CARD: Function(CARD_IDS, width=8, max_width=8),
            NEAR_NIC: Function(NIC_IDS),
            "0000:40:01.0": port(ROOT_PORT, 0x41, 0x41),
            NODE_NIC: Function(NIC_IDS),
            "0000:80:01.0": port(ROOT_PORT, 0x81, 0x81),
            FAR_GPU: Function(GPU_IDS, bar=64 << 30),
        }
        self.files = {
            "proc/sys/kernel/osrelease": f"6.8.0-{HOST_NAME}",
            "proc/modules": "nvidia 54 0 - Live 0xffffffffc0a00000",
            "proc/driver/nvidia/version": f"NVIDIA UNIX Open Kernel Module (root@{HOST_NAME})",
            "proc/cpuinfo": "processor\t: 0\nflags\t\t: fpu vme",
            "proc/self/limits": "Max locked memory         unlimited    unlimited    bytes",
            "proc/self/status": "CapEff:\t0000000000000000",
            "proc/self/mounts": "/dev/sda1 / ext4 rw 0 0",
        }

    def chain(self, address):
        """The root bus's directory, the bridges from the top, then the function."""
        domain, bus, _ = address.split(":")
        above = [
            other
            for other, it in sorted(self.functions.items())
            if other.startswith(f"{domain}:") and it.buses
            if it.buses[0] <= int(bus, 16) <= it.buses[1]
        ]
        return ["pci" + [*above, address][0][:-5], *above, address]

    def write_function(self, root, address, group):
        it, chain = self.functions[address], self.chain(address)
        directory = root.joinpath("sys/devices", *chain)
        directory.mkdir(parents=True, exist_ok=True)
        bar = (BAR_ADDRESS, BAR_ADDRESS + it.bar - 1, 0x14220C) if it.bar else (0, 0, 0)
        regions = [bar, *[(0, 0, 0)] * 6]
        values = {
            "class": f"0x{it.ids[0]:04x}00",
            "vendor": f"0x{it.ids[1]:04x}",
            "device": f"0x{it.ids[2]:04x}",
            "irq": 0,
            "numa_node": self.numa.get(int(chain[0][-2:], 16), -1),
            "current_link_width": it.width,
            "max_link_width": it.max_width,
            "current_link_speed": {1: "2.5 GT/s PCIe", 4: "16.0 GT/s PCIe"}[it.speed],
            "resource": "\n".join(" ".join(f"0x{n:016x}" for n in row) for row in regions),
        }
        for name, value in values.items():
            (directory / name).write_text(f"{value}\n")
        (directory / "config").write_bytes(it.config(int(address[-7:-5], 16))[: self.config_size])
        if it.ids == NIC_IDS:
            (directory / "infiniband").mkdir()
        if it.is_virtual:
            (directory / "physfn").symlink_to("../elsewhere")
        if it.iommu:
            target = f"kernel/iommu_groups/{group}"
            (root / "sys" / target).mkdir()
            (root / "sys" / target / "type").write_text(f"{it.iommu}\n")
            (directory / "iommu_group").symlink_to("../" * (len(chain) + 1) + target)
        (root / "sys/bus/pci/devices" / address).symlink_to(Path("../../../devices", *chain))

    def write(self, root):
        (root / "sys/bus/pci/devices").mkdir(parents=True)
        (root / "sys/kernel/iommu_groups").mkdir(parents=True)
        for group, address in enumerate(self.functions):
            self.write_function(root, address, group)
        for name, text in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{text}\n")
        return root


def lspci(root, *flags):
    if not shutil.which("lspci"):
        raise unittest.SkipTest("needs lspci (Debian: pciutils)")
    command = ["lspci", "-A", "linux-sysfs", "-O", f"sysfs.path={root}/sys/bus/pci", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def run_topology(source, *flags):
    """`source` is a path, or the text or bytes to read from standard input."""
    if isinstance(source, Path):
        return programs.probe("topology", f"--from={source}", *flags)
    data = source.encode() if isinstance(source, str) else source
    done = programs.probe("topology", "--from=-", *flags, input=data, encoding=None)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def topology(source, *between, flags=()):
    named = [f"--between={','.join(between)}"] if between else []
    done = run_topology(source, "--json", *named, *flags)
    if done.returncode != 0 or done.stderr:
        raise AssertionError(f"{done.args} exited {done.returncode}: {done.stderr}")
    return json.loads(done.stdout)


def pair(source, a, b, flags=()):
    (only,) = topology(source, a, b, flags=flags)["pairs"]
    return only


def ids(item):
    return [finding["id"] for finding in item["findings"]]


def distances(document):
    return {(it["a"], it["b"]): it["distance"] for it in document["pairs"]}


def descending(tree):
    """As lspci drew it before 3.8, with the last root bus first."""
    roots = re.split(r"(?m)^(?=.[+\\]-\[)", tree)[:0:-1]
    if len(roots) < 2:
        return tree
    blocks = [re.sub(r"(?m)^..", " |", root)[2:] for root in roots]
    blocks[-1] = blocks[-1].replace("\n |", "\n  ")
    return "-+" + " +".join(blocks[:-1]) + " \\" + blocks[-1]


class TestCase(programs.TestCase):
    def setUp(self):
        self.machine = Machine()

    def tree(self):
        return self.machine.write(self.scratch())

    def assert_cuts_are_right(self, tree, expected, rounds=240):
        """In both orders of root buses, with its columns and without."""
        command = [programs.BUILD_DIR / "tests/topology/cut-lines", str(rounds)]
        for ordered in (tree, descending(tree)):
            for text in (ordered, re.sub(" +", " ", ordered)):
                self.assertEqual(distances(topology(text)), expected)
                done = subprocess.run(
                    command, input=text, capture_output=True, text=True, check=False
                )
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                told, unknown = map(int, done.stdout.split())
                self.assertGreaterEqual(3 * told, unknown)  # saying nothing is no way to pass

    def assert_refused(self, source, *parts, flags=()):
        done = run_topology(source, *flags)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        for part in parts:
            self.assertIn(part, done.stderr)
