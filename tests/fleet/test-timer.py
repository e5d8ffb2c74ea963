# SPDX-License-Identifier: MIT
"""The script that the timer and the DaemonSet run, and the systemd units."""

import os
import signal
import subprocess
import unittest
from pathlib import Path

import fleet
import programs

PUBLISH = ["sh", fleet.DEPLOY / "publish.sh", *programs.simulated()]


class Timer(programs.TestCase):
    def setUp(self):
        self.directory = self.scratch()
        self.environment = programs.environment(
            PATH=f"{Path(programs.program()).parent}:{os.environ['PATH']}",
            **{
                f"INTEROP_{name}_DIR": str(self.directory)
                for name in ("STATE", "LABELS", "METRICS")
            },
        )

    def publish(self, *flags):
        status, _ = fleet.run_tool(*PUBLISH, *flags, env=self.environment)
        return status, sorted(file.name for file in self.directory.iterdir())

    def test_a_failed_round_withdraws_the_labels(self):
        self.assertEqual(self.publish(), (0, ["interop", "interop.prom", "report.json"]))
        self.assertEqual(self.publish("--device=sim:gone"), (1, ["interop.prom", "report.json"]))

    def test_an_unmet_requirement_still_renews_the_metrics(self):
        flags = ["--simulate=drop", "--device=sim:drop", "--require=rdma-peer"]
        self.assertEqual(self.publish(*flags), (1, ["interop.prom", "report.json"]))

    def test_the_labels_of_an_earlier_boot_go_before_the_first_survey(self):
        labels = self.directory / "interop"
        labels.write_text("old")
        hang = ["--simulate=hang", "--device=sim:hang", "--timeout=600"]
        command = [*PUBLISH, *hang]
        with subprocess.Popen(command, env=self.environment, start_new_session=True) as first:
            try:
                fleet.wait_for("the labels to go", lambda: not labels.exists())
                self.assertIsNone(first.poll())
            finally:
                os.killpg(first.pid, signal.SIGKILL)

    def test_a_missing_directory_is_passed_over(self):
        self.environment["INTEROP_LABELS_DIR"] += "/none"
        self.assertEqual(self.publish(), (0, ["interop.prom", "report.json"]))

    def test_the_loop_repeats_until_it_is_stopped(self):
        metrics = self.directory / "interop.prom"
        with subprocess.Popen(PUBLISH, env={**self.environment, "INTEROP_INTERVAL": "1"}) as loop:
            try:
                for _ in range(2):
                    fleet.wait_for("a round", metrics.exists)
                    metrics.unlink()
                loop.terminate()
                self.assertEqual(loop.wait(programs.DEADLINE_SECONDS), 0)
            finally:
                loop.kill()

    def test_systemd_accepts_the_units(self):
        units = [fleet.DEPLOY / f"interop-probe.{kind}" for kind in ("service", "timer")]
        # It also wants the program to be there.
        units.append(self.directory / "interop-feed@cam.service")
        feed = (fleet.DEPLOY / "interop-feed@.service").read_text()
        units[-1].write_text(
            feed.replace("/usr/bin/interop-pipe", programs.program("interop-pipe"))
        )
        status, output = fleet.run_tool("systemd-analyze", "verify", "--man=no", *units)
        self.assertEqual(status, 0, output)
        # A directive that it does not know is only a warning.
        self.assertNotIn("interop", output)


if __name__ == "__main__":
    unittest.main()
