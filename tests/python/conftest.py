# SPDX-License-Identifier: MIT
import contextlib
import subprocess
import sys
import tempfile
import textwrap

import interop_media as im
import numpy as np
import pytest

DEADLINE = 60
SIM = {"sim.cards": "honest"}


def noise(shape, dtype="uint8", seed=1):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def address(array):
    return array.__array_interface__["data"][0]


def start(script, *arguments, **options):
    """Runs a script in a process of its own, with `im` imported."""
    code = f"import sys, interop_media as im\n{textwrap.dedent(script)}"
    command = [sys.executable, "-X", "faulthandler", "-c", code, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes, **options)


def output_of(process):
    """Its standard output, after a clean and silent end."""
    try:
        output, errors = process.communicate(timeout=DEADLINE)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return output.strip()


@pytest.fixture
def share():
    # A socket's path is short, and pytest's own directories are not.
    with tempfile.TemporaryDirectory() as directory:
        yield f"share:{directory}/frames"


@pytest.fixture
def connect(share):
    """Opens a publisher and a subscriber."""
    with contextlib.ExitStack() as stack:

        def opened(**settings):
            out = stack.enter_context(im.sink(share, timeout=DEADLINE, **settings))
            options = settings.get("options")
            return out, stack.enter_context(im.source(share, timeout=DEADLINE, options=options))

        yield opened


@pytest.fixture
def frame_of(tmp_path):
    """A frame that holds these bytes."""

    def read(data, **settings):
        (tmp_path / "frame").write_bytes(bytes(data))
        with im.source(f"file:{tmp_path}/frame", **settings) as file:
            return file.read()

    return read
