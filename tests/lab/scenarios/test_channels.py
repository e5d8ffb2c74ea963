# SPDX-License-Identifier: MIT
"""Channels on the kernel's own drivers: vivid's loopback, and Soft-RoCE."""

import contextlib
import itertools
import json
import random
import subprocess
import threading

import lab
import programs

FRAME_BYTES = 640 * 480 * 2
FRAMES = 12
VIVID = "n_devs=1 node_types=0x101 num_inputs=1 input_types=3 num_outputs=1 output_types=1"
VIDEO = [*programs.only_plugins("v4l2", "sim"), "--simulate=honest", "--format=640x480:yuyv"]


class Vivid(lab.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.load_module("vivid", VIVID)
        lab.shell("""
            v4l2-ctl -d0 -c hdmi_000_0_is_connected_to=2,osd_text_mode=2
            v4l2-ctl -d1 --set-dv-bt-timings index=0
            v4l2-ctl -d0 --set-dv-bt-timings index=0""")

    def play(self, pictures, *flags):
        """Plays the pictures round and round. Returns once they flow, with a way to stop."""
        command = [programs.program("interop-pipe"), *flags, "-", "device:v4l2:video1"]
        player = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        flowing, stopping = threading.Event(), threading.Event()

        def feed():
            with contextlib.suppress(BrokenPipeError), player.stdin:
                for count, picture in enumerate(itertools.cycle(pictures)):
                    player.stdin.write(picture)
                    if count == 8:
                        flowing.set()
                    if stopping.is_set():
                        break
            flowing.set()

        def stop():
            stopping.set()
            return player.wait(programs.DEADLINE_SECONDS)

        threading.Thread(target=feed).start()
        self.addCleanup(stop)
        flowing.wait(programs.DEADLINE_SECONDS)
        return stop

    def cross(self, rung, memory):
        pictures = [random.Random(seed).randbytes(FRAME_BYTES) for seed in range(5)]
        flags = [*VIDEO, "--timeout=60", f"--rung={rung}", f"--memory={memory}"]
        stop = self.play(pictures, *flags)
        file = self.scratch() / "frames"
        ends = [f"--frames={FRAMES}", "--stats=-", "device:v4l2:video0", f"file:{file}"]
        done = programs.run("interop-pipe", *flags, *ends)
        self.assertEqual((done.returncode, stop()), (0, 0), done.stderr)
        stats = json.loads(done.stdout)
        self.assertEqual((stats["rung"], stats["source"]["suspect"]), (rung, 0))

        data = file.read_bytes()
        frames = [data[at : at + FRAME_BYTES] for at in range(0, len(data), FRAME_BYTES)]
        self.assertEqual([frame in pictures for frame in frames], [True] * FRAMES)
        self.assertGreater(len(set(frames)), 1)

    def test_frames_cross_by_dma_buf(self):
        self.cross("rdma-dmabuf", "host")

    def test_frames_cross_by_user_pointer(self):
        self.cross("pinned-host", "host")

    def test_frames_cross_from_and_to_simulated_memory(self):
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
