# SPDX-License-Identifier: MIT
"""RoCE frames into a real GPU, through interop-pipe and through the resident example."""

import os
import random
import subprocess
import unittest

import programs
import roce
from cuda_examples import LINK, build, has_gpu, require_toolkit


class Pipe(programs.TestCase):
    def receive(self, *flags, sink="verify"):
        shared = ["--format=1920x1080:uyvy", "--pages=8"]
        flags = [*shared, "--frames=30", "--memory=cuda:0", *flags]
        receiver = roce.Receiver(self, *flags, sink=sink)
        stats = receiver.finish_with(*shared, "--rate=60")
        self.assertEqual((stats["frames"], stats["corrupt"]), (30, 0))
        self.assertEqual((stats["rung"], stats["evidence"]["checksum"]), ("pinned-host", 30))
        return stats

    def test_the_cpu_judges(self):
        self.assertNotIn("resident", self.receive()["source"])

    def test_the_gpu_judges(self):
        self.assertIn("relay", self.receive("--resident")["source"]["resident"])

    def test_a_subscriber_gets_frames_in_place(self):
        name = f"share:roce-{os.getpid()}"
        command = [programs.program("interop-pipe"), "--frames=30", "--timeout=20", name, "verify"]
        with subprocess.Popen(command) as subscriber:
            self.addCleanup(subscriber.kill)
            self.assertEqual(self.receive("--subscribers=1", sink=name)["copies"], 0)
        self.assertEqual(subscriber.returncode, 0)

    def test_a_sink_can_copy_frames_while_the_gpu_polls(self):
        for sink in ("file:/dev/null", f"share:roce-{os.getpid()}"):
            self.assertEqual(self.receive("--resident", sink=sink)["copies"], 30)


class Example(programs.TestCase):
    def test_it_sums_what_was_sent(self):
        directory = self.scratch()
        build("resident-sum.cu", directory / "example", *LINK)
        frame = random.Random(1).randbytes(65536)
        (directory / "frames").write_bytes(frame * 200)
        example = subprocess.Popen(
            [directory / "example"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.addCleanup(example.wait)
        self.addCleanup(example.kill)
        (directory / "endpoint.json").write_text(example.stdout.readline())
        flags = ["--frame-size=65536", "--rate=100"]
        command = roce.sender_command(
            directory / "endpoint.json", *flags, source=f"file:{directory}/frames"
        )
        with subprocess.Popen(command) as sender:
            messages = example.communicate(timeout=programs.DEADLINE_SECONDS)[1]
            sender.terminate()
        self.assertEqual(messages, f"the bytes of 100 frames add up to {100 * sum(frame)}\n")
        self.assertEqual(example.returncode, 0)


if __name__ == "__main__":
    require_toolkit()
    if not has_gpu():
        programs.skip("needs an NVIDIA GPU")
    unittest.main()
