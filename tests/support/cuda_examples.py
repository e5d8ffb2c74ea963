# SPDX-License-Identifier: MIT
"""Builds the CUDA examples against the library under test."""

import os
import shutil
import subprocess

import programs
from programs import BUILD_DIR, PREFIX, SOURCE_DIR

EXAMPLES = PREFIX / "share/doc/interop/examples" if PREFIX else SOURCE_DIR / "share/examples"
HEADERS = PREFIX / "include" if PREFIX else SOURCE_DIR / "core/include"
LIBRARIES = PREFIX / "lib" if PREFIX else BUILD_DIR / ".libs"
LINK = [f"-L{LIBRARIES}", f"-Xlinker=-rpath={LIBRARIES}", "-linterop"]
NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")


def run(*command):
    return subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=programs.DEADLINE_SECONDS
    )


def require_toolkit():
    if not NVCC or not (programs.plugin_dir() / "cuda.so").exists():
        programs.skip("built without CUDA")


def has_gpu():
    report = programs.report(*programs.only_plugins("cuda"), "--passive")
    return any(device["id"] == "cuda:0" for device in report["devices"])


def build(name, output, *flags):
    done = run(NVCC, EXAMPLES / name, f"-I{HEADERS}", "-o", output, *flags)
    if done.returncode != 0:
        raise AssertionError(done.stdout + done.stderr)
