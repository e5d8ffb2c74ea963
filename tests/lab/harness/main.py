# SPDX-License-Identifier: MIT
"""Runs the scenarios in tests/lab/scenarios, or one command, in a QEMU guest."""

import argparse
import os
import platform
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from common import BUILD_DIR, LabError, say
from image import build_image
from kernel import cached_kernel
from machines import DEFAULT_MACHINE, MACHINES
from qemu import boot, console_tail
from scenarios import plan, read_outcomes, scenario_files

EXIT_FAILED = 1
EXIT_BROKEN = 3


def parse_arguments():
    known = scenario_files()
    parser = argparse.ArgumentParser(prog="./dev lab", description=__doc__, allow_abbrev=False)
    parser.add_argument("names", nargs="*", metavar="NAME[.CLASS[.TEST]]", help=", ".join(known))
    parser.add_argument("--machine", choices=MACHINES, help="boot this machine alone")
    parser.add_argument("--shell-command", metavar="CMD", help="run CMD and exit with its status")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name.partition(".")[0] not in known:
            parser.error(f"there is no scenario '{name}'; there are: {', '.join(known)}")
    if arguments.names and arguments.shell_command is not None:
        parser.error("--shell-command runs no scenario, so name none")
    boots = plan(arguments.names or known)
    arguments.boots = {key: boots[key] for key in boots if arguments.machine in (None, key)}
    if not arguments.boots and arguments.shell_command is None:
        parser.error(f"none of those scenarios runs on {arguments.machine}")
    return arguments


class Lab:
    def __init__(self, scratch):
        self.scratch = scratch
        self.kernel = cached_kernel()
        self.image = build_image(self.kernel, scratch)

    def run(self, machine, script):
        """Boots, and keeps what the guest left in build/lab/MACHINE."""
        exchange = self.scratch / machine
        exchange.mkdir()
        try:
            return boot(machine, self.kernel, self.image, exchange, script)
        finally:
            shutil.rmtree(BUILD_DIR / "lab" / machine, ignore_errors=True)
            shutil.copytree(exchange, BUILD_DIR / "lab" / machine, True, dirs_exist_ok=True)

    def test(self, machine, tests):
        """Returns the outcome of each test, with one failure more if the guest broke down."""
        say(f"booting {machine} on Linux {self.kernel.version}")
        try:
            status = self.run(machine, f"python3 tests/lab/guest/runner.py {shlex.join(tests)}")
        except LabError as error:
            say(error)
            status = None
        outcomes = read_outcomes(self.scratch / machine)
        if status != 0 or not outcomes:
            outcomes["the run itself"] = "failed"
        if status is not None and "failed" in outcomes.values():
            say(console_tail(self.scratch / machine))
        return {f"{test} on {machine}": outcome for test, outcome in outcomes.items()}


def run_scenarios(lab, boots):
    outcomes = {}
    for machine, tests in boots.items():
        outcomes |= lab.test(machine, tests)
    for test, outcome in outcomes.items():
        if outcome != "passed":
            print(f"{outcome}: {test}")
    counts = {key: list(outcomes.values()).count(key) for key in ("passed", "failed", "skipped")}
    print(", ".join(f"{count} {key}" for key, count in counts.items()))
    return 0 if counts["passed"] == len(outcomes) else EXIT_FAILED


def main():
    arguments = parse_arguments()
    if platform.machine() != "x86_64":
        raise LabError("the guest is x86-64 and runs the host's programs: use an x86-64 host")
    os.umask(0o022)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    # Unwinding stops QEMU and removes the scratch files.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="lab.", dir=BUILD_DIR) as scratch:
        lab = Lab(Path(scratch))
        if arguments.shell_command is not None:
            return lab.run(arguments.machine or DEFAULT_MACHINE, arguments.shell_command)
        return run_scenarios(lab, arguments.boots)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (LabError, OSError) as error:
        say(error)
        sys.exit(EXIT_BROKEN)
