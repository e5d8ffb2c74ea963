# SPDX-License-Identifier: MIT
"""However interop-probe ends, it leaves no worker and no file."""

import contextlib
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

import programs


def live_processes():
    """The parent of each process that has not ended."""
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):
            state, parent, *_ = file.read_bytes().rpartition(b")")[2].split()
            if state != b"Z":
                parents[int(file.parent.name)] = int(parent)
    return parents


def workers_of(pid):
    """Its children that have loaded the simulator. The build tree's wrapper has others."""
    workers = set()
    for child, parent in live_processes().items():
        with contextlib.suppress(OSError):
            if parent == pid and b"/sim.so" in Path(f"/proc/{child}/maps").read_bytes():
                workers.add(child)
    return workers


def wait_for(condition):
    deadline = time.monotonic() + programs.DEADLINE_SECONDS / 4
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


class Signals(programs.TestCase):
    def end_with(self, send, number):
        directory = self.scratch()
        flags = [*programs.simulated("hang"), "--timeout=3600", f"--output={directory}/report"]
        # A shell starts its background jobs with SIGINT ignored, but a handler is not inherited.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        child = subprocess.Popen([programs.program(), *flags], start_new_session=True)
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        self.assertTrue(wait_for(lambda: workers_of(child.pid)))
        time.sleep(0.5)  # to reach the transfer that hangs
        workers = wait_for(lambda: workers_of(child.pid))

        send(child.pid, number)
        self.assertEqual(child.wait(programs.DEADLINE_SECONDS), -number)
        wait_for(lambda: not workers & live_processes().keys())
        survivors = workers & live_processes().keys()
        for pid in survivors:
            os.kill(pid, signal.SIGKILL)
        self.assertFalse(survivors)
        self.assertEqual(os.listdir(directory), [])

    def test_ctrl_c(self):
        self.end_with(os.killpg, signal.SIGINT)

    def test_terminated(self):
        self.end_with(os.kill, signal.SIGTERM)

    def test_killed(self):
        self.end_with(os.kill, signal.SIGKILL)


if __name__ == "__main__":
    unittest.main()
