# SPDX-License-Identifier: MIT
"""Compiles the cuBLAS example wherever nvcc can, and runs it where there is a GPU.

For a cuBLAS that is not beside nvcc, put its -I and -L in NVCC_APPEND_FLAGS.
"""

import os
import shutil
import subprocess
import tempfile
import unittest

import programs
from programs import BUILD_DIR, PREFIX, SOURCE_DIR

EXAMPLES = PREFIX / "share/doc/interop/examples" if PREFIX else SOURCE_DIR / "share/examples"
HEADERS = PREFIX / "include" if PREFIX else SOURCE_DIR / "core/include"
LIBRARIES = PREFIX / "lib" if PREFIX else BUILD_DIR / ".libs"
NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")


def run(*command):
    return subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=programs.DEADLINE_SECONDS
    )


def has_cublas():
    return run(NVCC, "-M", "-x", "cu", "-include", "cublas_v2.h", os.devnull).returncode == 0


def has_gpu():
    report = programs.report(*programs.only_plugins("cuda"), "--passive")
    return any(device["id"] == "cuda:0" for device in report["devices"])


def build(output, *flags):
    done = run(NVCC, EXAMPLES / "stream-cublas.cu", f"-I{HEADERS}", "-o", output, *flags)
    if done.returncode != 0:
        raise AssertionError(done.stdout + done.stderr)


class Example(programs.TestCase):
    def test_every_frame_is_right(self):
        example = self.scratch() / "example"
        link = [f"-L{LIBRARIES}", f"-Xlinker=-rpath={LIBRARIES}", "-linterop", "-lcublas"]
        build(example, "-O2", *link)
        done = run(example)
        print(done.stdout, end="")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"^30 frames checked, 30 played out")


if __name__ == "__main__":
    if not NVCC or not (programs.plugin_dir() / "cuda.so").exists():
        programs.skip("built without CUDA")
    if not has_cublas():
        programs.skip("nvcc finds no cuBLAS")
    if not has_gpu():
        with tempfile.TemporaryDirectory() as scratch:
            build(f"{scratch}/example.o", "-c")
        programs.skip("the example compiles, but needs an NVIDIA GPU to run")
    unittest.main()
