# SPDX-License-Identifier: MIT
"""Compiles the cuBLAS example wherever nvcc can, and runs it where there is a GPU.

For a cuBLAS that is not beside nvcc, put its -I and -L in NVCC_APPEND_FLAGS.
"""

import os
import tempfile
import unittest

import programs
from cuda_examples import LINK, NVCC, build, has_gpu, require_toolkit, run


def has_cublas():
    return run(NVCC, "-M", "-x", "cu", "-include", "cublas_v2.h", os.devnull).returncode == 0


class Example(programs.TestCase):
    def test_every_frame_is_right(self):
        example = self.scratch() / "example"
        build("stream-cublas.cu", example, "-O2", *LINK, "-lcublas")
        done = run(example)
        print(done.stdout, end="")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"^30 frames checked, 30 played out")


if __name__ == "__main__":
    require_toolkit()
    if not has_cublas():
        programs.skip("nvcc finds no cuBLAS")
    if not has_gpu():
        with tempfile.TemporaryDirectory() as scratch:
            build("stream-cublas.cu", f"{scratch}/example.o", "-c")
        programs.skip("the example compiles, but needs an NVIDIA GPU to run")
    unittest.main()
