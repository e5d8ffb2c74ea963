# SPDX-License-Identifier: MIT
"""Runs interop-pipe as a RoCE receiver or sender."""

import json
import subprocess
import time

import programs


class Receiver:
    """Listens from its creation on. `prefix` is a command to run it under."""

    def __init__(self, test, *flags, address="127.0.0.1:0", sink="verify", prefix=()):
        directory = test.scratch()
        self.endpoint_file = directory / "endpoint.json"
        self.stats_file = directory / "stats.json"
        files = [f"--endpoint-file={self.endpoint_file}", f"--stats={self.stats_file}"]
        command = [programs.program("interop-pipe"), "--timeout=100", *files, *flags]
        self.process = subprocess.Popen(
            [*prefix, *command, f"roce:{address}", sink], stderr=subprocess.PIPE, encoding="utf-8"
        )
        test.addCleanup(self.process.stderr.close)
        test.addCleanup(self.process.wait)
        test.addCleanup(self.process.kill)
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while not self.endpoint_file.exists():
            if self.process.poll() is not None:
                raise AssertionError(self.process.stderr.read())
            test.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
        self.endpoint = json.loads(self.endpoint_file.read_text())
        self.messages = ""

    def finish(self, status=0):
        """Waits for its end, checks that its counters add up, and returns its statistics."""
        self.messages = self.process.communicate(timeout=programs.DEADLINE_SECONDS)[1]
        assert self.process.returncode == status, (self.process.returncode, self.messages)
        stats = json.loads(self.stats_file.read_text())
        own = stats["source"]
        assert own["offered"] == own["delivered"] + own["dropped"] + own["in_flight"], own
        assert own["packets"] == own["accepted"] + own["duplicates"] + own["rejected"], own
        return stats

    def finish_with(self, *flags, address="127.0.0.1:0"):
        """As finish(), while a sender sends as many frames as it takes."""
        command = sender_command(self.endpoint_file, "--frames=2000", *flags, address=address)
        with subprocess.Popen(command) as sender:
            try:
                return self.finish()
            finally:
                sender.terminate()


def sender_command(endpoint_file, *flags, address="127.0.0.1:0", source="pattern"):
    pipe = programs.program("interop-pipe")
    return [pipe, f"--endpoint-file={endpoint_file}", *flags, source, f"roce:{address}"]


def send(endpoint_file, *flags, prefix=(), **ends):
    command = [*prefix, *sender_command(endpoint_file, *flags, **ends)]
    subprocess.run(command, check=True, timeout=programs.DEADLINE_SECONDS)
