# SPDX-License-Identifier: MIT
"""The verbs plugin on the kernel's Soft-RoCE."""

import errno
import re
import resource
import subprocess
import time
from pathlib import Path

import lab
import programs

DEVICE = "verbs:rxe0"
FLAGS = [*programs.only_plugins("verbs"), "--timeout=60"]
DIRECTIONS = ("playout", "capture")
NODE = Path("/dev/infiniband/uverbs0")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}


def survey(*flags, size=300007, **options):
    return programs.report(*FLAGS, f"--frame-size={size}", *flags, **options)


def rungs(report, rung="pinned-host", memory="host"):
    paths = [
        programs.find(report["paths"], device=DEVICE, memory=memory, direction=direction)
        for direction in DIRECTIONS
    ]
    return [programs.find(path["rungs"], rung=rung) for path in paths]


def packets_sent():
    return int(Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts").read_text())


def with_memlock(limit):
    """Options that run a program with this limit and no capability."""
    lab.shell(f"chmod 666 {NODE}")
    return {
        **NOBODY,
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit)),
    }


class SoftRoce(lab.TestCase):
    @classmethod
    def setUpClass(cls):
        lab.shell("modprobe -a crc32_generic rdma_rxe")
        cls.load_module("dummy", "numdummies=0")

    def plug(self, mtu=9000, address="192.0.2.1/24"):
        self.addCleanup(lab.shell, "rdma link delete rxe0 || true; ip link delete d0")
        lab.shell(f"""
            ip link add d0 mtu {mtu} up type dummy
            {f"ip address add {address} dev d0 nodad" if address else ""}
            rdma link add rxe0 type rxe netdev d0""")

    def assert_both(self, report, result, reason="", **which):
        for rung in rungs(report, **which):
            self.assertEqual(rung["result"], result, rung)
            self.assertIn(reason, rung["reason"] or "")
            self.assertEqual(rung["evidence"] == "exact", result == "delivered")

    def test_host_memory_is_delivered_and_dmabuf_is_unsupported(self):
        self.plug()
        report = survey("--require-verified", "--require=pinned-host", size=1920 * 1080 * 2)
        self.assertEqual(programs.find(report["devices"], id=DEVICE)["kind"], "nic")
        self.assert_both(report, "delivered")
        self.assert_both(report, "unsupported", f"errno {errno.EOPNOTSUPP}", rung="rdma-dmabuf")

    def test_odd_sizes(self):
        self.plug()
        for size in (1, 4097, 262145):
            with self.subTest(size=size):
                self.assert_both(survey(size=size), "delivered")

    def test_a_small_mtu_and_small_messages_make_more_packets(self):
        size = 65537
        self.plug(mtu=400)
        self.assert_both(survey(size=size), "delivered")
        # Each direction is proved twice, and a proof moves the frame twice.
        self.assertGreater(packets_sent(), 8 * size / 256)
        lab.shell("ip link set d0 mtu 9000")
        before = packets_sent()
        self.assert_both(survey("--option=verbs.max-message=300", size=size), "delivered")
        self.assertGreater(packets_sent() - before, 8 * size / 300)

    def test_gpu_memory_goes_through_the_bounce(self):
        self.plug()
        report = survey(*programs.only_plugins("sim"), "--simulate=honest", f"--device={DEVICE}")
        self.assert_both(report, "delivered", memory="sim:gpu")

    def test_the_gid_follows_the_address_in_a_sparse_table(self):
        self.plug()
        lab.shell("""
            ip address add 198.51.100.7/24 dev d0
            ip address add 2001:db8::7/64 dev d0 nodad
            ip address delete 192.0.2.1/24 dev d0""")
        self.assert_both(survey(), "delivered")
        self.assert_both(survey("--option=verbs.address=2001:db8::/64"), "delivered")
        self.assert_both(survey("--option=verbs.address=192.0.2.1"), "unavailable", "192.0.2.1")

    def test_a_port_without_an_address_or_a_link_is_unavailable(self):
        self.plug(address=None)
        self.assert_both(survey(), "unavailable", "has no address")
        lab.shell("ip link set d0 down")
        self.assert_both(survey(), "unavailable", "is down")

    def test_a_device_that_cannot_be_opened_is_listed_and_unavailable(self):
        self.plug()
        NODE.chmod(0o600)
        self.assert_both(survey(**NOBODY), "unavailable", "not permitted")
        hidden = NODE.rename(NODE.with_name("hidden"))
        self.addCleanup(hidden.rename, NODE)
        self.assert_both(survey(), "unavailable", f"{NODE}: No such file")

    def test_a_low_memlock_limit_names_one_that_is_enough(self):
        size = 1 << 20
        self.plug()
        needs = set()
        # Nothing at all; then too little for the frame, the framestore, and the window.
        for limit in (0, size // 2, size * 3 // 2, size * 2):
            report = survey(size=size, **with_memlock(limit))
            self.assert_both(report, "pin_failed", f"limit is {limit} bytes")
            needs |= {re.search(r"ulimit -l (\d+)", rung["reason"])[1] for rung in rungs(report)}
        (kib,) = needs
        self.assertLess(int(kib) * 1024, 3 * size)
        self.assert_both(survey(size=size, **with_memlock(int(kib) * 1024)), "delivered")

    def test_removal_in_mid_probe_is_survived(self):
        self.plug()
        command = [programs.program(), *FLAGS, "--direction=playout", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as probe:
            while packets_sent() == 0 and probe.poll() is None:
                time.sleep(0.01)
            lab.shell("rdma link delete rxe0")
            output, _ = probe.communicate(timeout=programs.DEADLINE_SECONDS)
        self.assertEqual(probe.returncode, 0)
        self.assertIn("rxe0 has been removed", output)
        self.assertNotIn('"delivered"', output)

    def test_the_non_blocking_hooks(self):
        self.plug()
        self.assertIn("100%", self.run_built("tests/verbs/lab-flow"))

    def test_no_device(self):
        plugin = programs.find(survey()["plugins"], name="verbs")
        self.assertEqual(plugin["condition"], "no_device")
