# SPDX-License-Identifier: MIT
"""Every source against every sink, in host memory and on the simulated GPU."""

import json
import shutil
import subprocess
import unittest

import matrix
import programs

MEDIA = ["media"] if matrix.has_media() else []


class Pairs(programs.TestCase):
    pass


matrix.add_tests(
    Pairs,
    ["host", "sim:gpu"],
    ["pattern", "testcard", "file", "-", "device", "share", "roce", *MEDIA],
    ["file", "-", "device", "share", "roce", "null", *MEDIA],
)


class Chains(programs.TestCase):
    def test_a_clip_goes_on_air_through_two_processes(self):
        if not shutil.which("ffmpeg"):
            self.skipTest("needs ffmpeg")
        clip = self.scratch() / "clip"
        command = "ffmpeg -v error -f lavfi -i testsrc2=s=1920x1080 -frames 5 -c:v v210 -f rawvideo"
        subprocess.run([*command.split(), clip], check=True, timeout=programs.DEADLINE_SECONDS)
        self.assertGreater(matrix.check_a_clip_on_air(self, "sim:gpu", clip), 0)

    def through_a_relay(self, *publisher, **options):
        """The status and the messages of the relay and of the last subscriber, and its stats."""
        pair = matrix.Pair(self, "sim:gpu")
        first, second = (f"share:{pair.directory}/{name}" for name in "ab")
        stats = pair.directory / "stats"
        pair.start("--frame-size=4096", "--subscribers=1", *publisher, first, **options)
        pair.start("--subscribers=1", first, second)
        pair.start(f"--stats={stats}", second, "null")
        messages = [it.communicate(timeout=programs.DEADLINE_SECONDS)[1] for it in pair.peers]
        ends = [(it.returncode, text) for it, text in zip(pair.peers, messages, strict=True)]
        return ends[1:], json.loads(stats.read_text())

    def test_a_failure_reaches_everyone_downstream_with_its_cause(self):
        cut = self.scratch() / "cut"
        cut.write_bytes(bytes(2 * 4096 + 5))
        for cause, *publisher in (
            ("sim:vanish", "--simulate=vanish", "device:sim:vanish"),
            ("partial frame of 5 bytes", f"file:{cut}"),
        ):
            ends, stats = self.through_a_relay(*publisher)
            for status, messages in ends:
                self.assertEqual(status, 3, messages)
                self.assertIn(cause, messages)
        self.assertEqual(stats["frames"], 2)

    def test_a_loss_upstream_is_counted_downstream(self):
        card = ["--simulate=late-drop", "--frames=150", "device:sim:late-drop"]
        ends, stats = self.through_a_relay(*card)
        self.assertEqual([status for status, _ in ends], [0, 0])
        self.assertEqual(stats["frames"], 150)
        self.assertGreater(stats["dropped"], 0)


if __name__ == "__main__":
    unittest.main()
