# SPDX-License-Identifier: MIT
"""Tests in which several interop-pipe processes share frames, in a directory of their own."""

import json
import subprocess
import time

import programs


class TestCase(programs.TestCase):
    def setUp(self):
        self.directory = self.scratch()
        self.environment = programs.environment(XDG_RUNTIME_DIR=str(self.directory))
        self.started = 0

    def start(self, *arguments, stdout=subprocess.DEVNULL):
        self.started += 1
        stats = self.directory / f"{self.started}.json"
        command = [programs.program("interop-pipe"), f"--stats={stats}", *arguments]
        process = subprocess.Popen(
            command, env=self.environment, stdout=stdout, stderr=subprocess.PIPE
        )
        self.addCleanup(process.kill)
        process.stats = stats
        return process

    def finish(self, process, status=0):
        process.said = process.communicate(timeout=programs.DEADLINE_SECONDS)[1].decode()
        self.assertEqual(process.returncode, status, process.said)
        return json.loads(process.stats.read_text()) if status == 0 else None

    def shares(self):
        listed = programs.run("interop-pipe", "--list", "--json", env=self.environment)
        self.assertEqual(listed.returncode, 0, listed.stderr)
        return {share["name"]: share for share in json.loads(listed.stdout)["shares"]}

    def await_share(self, name, condition=lambda share: True):
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while not ((share := self.shares().get(name)) and condition(share)):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        return share
