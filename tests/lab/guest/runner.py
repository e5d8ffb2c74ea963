# SPDX-License-Identifier: MIT
"""Runs the named unittest tests in the guest, and keeps a journal of them for the host."""

import json
import signal
import sys
import time
import unittest
from pathlib import Path

# Importing it takes many seconds under emulation, so the host validates the reports instead.
sys.modules["jsonschema"] = None
import programs  # noqa: E402

TEST_DEADLINE_SECONDS = 240
JOURNAL = Path("/lab/out/journal")
reports = []


def miss_deadline(*_):
    raise TimeoutError(f"the test ran for more than {TEST_DEADLINE_SECONDS} s")


class Journal(unittest.TestResult):
    """Writes each outcome at once, so that it outlives a guest that dies later."""

    def __init__(self):
        super().__init__()
        self.started = time.monotonic()

    def record(self, test, outcome, detail=""):
        print(f"{outcome:7} {time.monotonic() - self.started:5.1f} s  {test.id()}")
        if detail:
            print(detail)
        entry = {"test": test.id(), "outcome": outcome, "reports": reports}
        with JOURNAL.open("a") as file:
            file.write(json.dumps(entry) + "\n")
        reports.clear()

    def startTest(self, test):
        self.started = time.monotonic()
        signal.alarm(TEST_DEADLINE_SECONDS)

    # The classes' set-up and clean-up get a deadline of their own.
    stopTest = startTest

    def addSuccess(self, test):
        self.record(test, "passed")

    def addError(self, test, err):
        self.record(test, "failed", self._exc_info_to_string(err, test))

    addFailure = addError
    addExpectedFailure = addError

    def addUnexpectedSuccess(self, test):
        self.record(test, "failed", "it was expected to fail")

    def addSubTest(self, test, subtest, err):
        if err:
            self.record(test, "failed", f"{subtest}\n{self._exc_info_to_string(err, test)}")

    def addSkip(self, test, reason):
        self.record(test, "skipped", reason)


def main():
    programs.jsonschema = True
    programs.validate = lambda report: reports.append(json.loads(json.dumps(report)))
    signal.signal(signal.SIGALRM, miss_deadline)
    sys.path.append(str(Path(__file__).parents[1] / "scenarios"))
    signal.alarm(TEST_DEADLINE_SECONDS)
    # One suite for all, since unittest sets a class up and cleans up after it once in each.
    suite = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])
    for name, tests in zip(sys.argv[1:], suite, strict=True):
        if not tests.countTestCases():
            sys.exit(f"{name} has no tests")
    suite.run(Journal())


if __name__ == "__main__":
    main()
