# SPDX-License-Identifier: MIT
"""What a parent process can leave behind does not change a verdict, or its reason."""

import resource
import signal
import unittest

import programs


def limited(which, value):
    return {"preexec_fn": lambda: resource.setrlimit(which, (value, value))}


def rungs(report):
    return [rung for path in report["paths"] for rung in path["rungs"]]


class Environment(programs.TestCase):
    def test_a_crash_is_explained_where_sigchld_was_ignored(self):
        report = programs.report(
            *programs.simulated("crash"),
            preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
        )
        reasons = [rung["reason"] for rung in rungs(report) if rung["result"] == "crashed"]
        self.assertTrue(reasons)
        for reason in reasons:
            self.assertIn(f"signal {signal.SIGABRT.value}", reason)

    def test_a_file_size_limit_is_no_crash(self):
        report = programs.report(*programs.simulated(), **limited(resource.RLIMIT_FSIZE, 65536))
        self.assertNotIn("crashed", [rung["result"] for rung in rungs(report)])
        path = programs.find(report["paths"], memory="host", direction="playout")
        self.assertIn("ulimit -f", programs.find(path["rungs"], rung="rdma-dmabuf")["reason"])
        self.assertEqual(path["selected"], "pinned-host")


if __name__ == "__main__":
    unittest.main()
