# SPDX-License-Identifier: MIT
"""The cuda plugin keeps every rule on a real GPU."""

import unittest

import programs

CUDA = programs.plugin_dir() / "cuda.so"


class Cuda(unittest.TestCase):
    def test_it_conforms(self):
        done = programs.probe("check-plugin", CUDA)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, "cuda:0: memory-balance .* queue .* memory-threads share\n")
        self.assertRegex(done.stdout, "cuda:0 host capture pinned-host: .* delivery .* flow ")


if __name__ == "__main__":
    if not CUDA.exists():
        programs.skip("the cuda plugin was not built")
    if not programs.report(*programs.only_plugins("cuda"), "--passive")["devices"]:
        programs.skip("needs an NVIDIA GPU")
    unittest.main()
