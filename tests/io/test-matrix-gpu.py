# SPDX-License-Identifier: MIT
"""The sources and sinks that have buffers, against each other in a real GPU's memory.

INTEROP_TEST_CLIP may name raw 1080p v210 frames to use in place of the test card's.
"""

import os
import unittest
from pathlib import Path

import matrix
import programs

KINDS = ["device", "share", "roce"]


class Pairs(programs.TestCase):
    def test_a_clip_goes_on_air_through_two_processes(self):
        clip = Path(os.environ.get("INTEROP_TEST_CLIP") or self.scratch() / "clip")
        if not clip.exists():
            matrix.run("--format=1080p1000:v210", "--frames=30", "testcard", f"file:{clip}")
        shown = matrix.check_a_clip_on_air(self, "cuda:0", clip)
        self.assertEqual(shown, clip.stat().st_size // 5529600)


matrix.add_tests(Pairs, ["cuda:0"], KINDS, KINDS)
matrix.add_tests(Pairs, ["cuda:0"], ["file"], ["share"])

if __name__ == "__main__":
    if programs.run("interop-pipe", "--memory=cuda:0", "--frames=1", "pattern", "null").returncode:
        programs.skip("needs an NVIDIA GPU")
    unittest.main()
