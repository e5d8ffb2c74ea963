# SPDX-License-Identifier: MIT
"""However interop-probe ends, it leaves no worker and no file, and closes its device."""

import contextlib
import json
import os
import shutil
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


class Rogues(programs.TestCase):
    def start(self, name, *flags):
        """Returns once the plugin has made its mark."""
        directory = self.scratch()
        self.mark, self.plugin = directory / "mark", directory / f"{name}.so"
        shutil.copy(programs.BUILD_DIR / "tests/plugin/.libs/rogue.so", self.plugin)
        self.plugin.chmod(0o644)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        child = subprocess.Popen(
            [programs.program(), f"--plugin-dir={self.plugin}", programs.SMALL_FRAME, *flags],
            env=programs.environment(ROGUE_MARK=str(self.mark)),
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.addCleanup(child.communicate)
        self.addCleanup(child.kill)
        self.addCleanup(self.signal_plugin, signal.SIGKILL)
        self.assertTrue(wait_for(self.mark.exists))
        return child

    def users_of_plugin(self):
        users = []
        for pid in live_processes():
            with contextlib.suppress(OSError):
                if bytes(self.plugin) in Path(f"/proc/{pid}/maps").read_bytes():
                    users.append(pid)
        return users

    def signal_plugin(self, number):
        for pid in self.users_of_plugin():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def test_a_child_of_a_plugin_ends_too(self):
        child = self.start("spawn-transfer", "--timeout=3600")
        self.assertEqual(len(self.users_of_plugin()), 2)
        os.killpg(child.pid, signal.SIGINT)
        self.assertTrue(wait_for(lambda: not self.users_of_plugin()))

    def test_an_interrupted_probe_closes_its_device(self):
        for number in (signal.SIGINT, signal.SIGKILL):
            child = self.start("awaits-signal", "--timeout=3600")
            os.killpg(child.pid, number)
            self.assertTrue(wait_for(lambda: not self.users_of_plugin()))
            self.assertFalse(self.mark.exists())

    def test_a_suspension_does_not_count_against_the_timeout(self):
        child = self.start("dawdle-transfer", "--timeout=3", "--json")
        child.send_signal(signal.SIGSTOP)
        self.signal_plugin(signal.SIGSTOP)
        time.sleep(3.5)
        child.send_signal(signal.SIGCONT)
        self.signal_plugin(signal.SIGCONT)
        (path,) = json.loads(child.stdout.read())["paths"]
        self.assertEqual(programs.find(path["rungs"], rung="pinned-host")["result"], "delivered")


if __name__ == "__main__":
    unittest.main()
