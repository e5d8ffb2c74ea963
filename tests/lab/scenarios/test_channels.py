# SPDX-License-Identifier: MIT
"""Channels on the kernel's own drivers: vivid's loopback, and Soft-RoCE."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import lab
import programs

FRAME_BYTES = 640 * 480 * 2
FRAMES = 12
VIVID = "n_devs=1 node_types=0x101 num_inputs=1 input_types=3 num_outputs=1 output_types=1"
VIDEO = [*programs.only_plugins("v4l2", "sim"), "--simulate=honest", "--format=640x480:yuyv"]


def bytes_written(process):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])


class Vivid(lab.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.load_module("vivid", VIVID)
        lab.shell("""
            v4l2-ctl -d0 -c hdmi_000_0_is_connected_to=2,osd_text_mode=2
            v4l2-ctl -d1 --set-dv-bt-timings index=0
            v4l2-ctl -d0 --set-dv-bt-timings index=0""")

    def play(self, *flags):
        """Plays numbered frames. Returns once they flow, with a way to stop."""
        pipe = programs.program("interop-pipe")
        source = self.enterContext(
            subprocess.Popen([pipe, *VIDEO, "pattern", "-"], stdout=subprocess.PIPE)
        )
        player = self.enterContext(
            subprocess.Popen([pipe, *flags, "-", "device:v4l2:video1"], stdin=source.stdout)
        )
        source.stdout.close()

        def stop():
            player.send_signal(signal.SIGINT)
            return player.wait(programs.DEADLINE_SECONDS)

        self.addCleanup(stop)
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while bytes_written(source) < 10 * FRAME_BYTES:  # more than the pipe and the pool hold
            self.assertIsNone(player.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
        return stop

    def cross(self, rung, memory):
        flags = [*VIDEO, "--timeout=60", f"--rung={rung}", f"--memory={memory}"]
        stop = self.play(*flags)
        ends = [f"--frames={FRAMES}", "--stats=-", "device:v4l2:video0", "verify"]
        done = programs.run("interop-pipe", *flags, *ends)
        self.assertEqual((done.returncode, stop()), (0, 0), done.stderr)
        stats = json.loads(done.stdout)
        self.assertEqual((stats["rung"], stats["frames"], stats["corrupt"]), (rung, FRAMES, 0))
        self.assertLess(stats["sink"]["repeated"], FRAMES - 1)

    def test_frames_cross_by_dma_buf(self):
        self.cross("rdma-dmabuf", "host")

    def test_frames_cross_by_user_pointer_from_and_to_simulated_memory(self):
        self.cross("pinned-host", "sim:gpu")

    def test_frames_cross_staged(self):
        self.cross("staged", "host")


class SoftRoce(lab.TestCase):
    def test_frames_cross(self):
        self.addCleanup(lab.shell, "rdma link delete rxe0; ip link delete d0; rmmod dummy")
        lab.shell("""
            modprobe -a crc32_generic rdma_rxe
            modprobe dummy numdummies=0
            ip link add d0 mtu 9000 up type dummy
            ip address add 192.0.2.1/24 dev d0
            rdma link add rxe0 type rxe netdev d0""")
        self.assertIn("100%", self.run_built("tests/channel/soft-roce"))
