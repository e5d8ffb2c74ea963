# SPDX-License-Identifier: MIT
"""Paths, and running the host's tools."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

LAB_DIR = Path(__file__).resolve().parents[1]
SOURCE_DIR = LAB_DIR.parents[1]
BUILD_DIR = Path(os.environ.get("INTEROP_BUILD_DIR") or SOURCE_DIR / "build").resolve()
TOOL_DEADLINE_SECONDS = 900


class LabError(Exception):
    """The lab itself cannot go on. The message says what to do."""


def say(message):
    print(f"lab: {message}", file=sys.stderr, flush=True)


def tool(*command, **options):
    """Runs a program to its end and returns its output."""
    words = [str(word) for word in command]
    options = {"input": "", "timeout": TOOL_DEADLINE_SECONDS, **options}
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LabError(f"{error}; tests/lab/packages.txt lists what the lab needs") from error
    if done.returncode != 0:
        raise LabError(f"`{shlex.join(words)}` exited {done.returncode}:\n{done.stderr}")
    return done.stdout
