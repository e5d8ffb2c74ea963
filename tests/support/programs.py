# SPDX-License-Identifier: MIT
"""Finds and runs the programs under test.

They come from the installed tree at INTEROP_PREFIX if that is set, else from INTEROP_BUILD_DIR.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import jsonschema
except ImportError:
    jsonschema = None

EXIT_SKIP = 77
DEADLINE_SECONDS = 120
SMALL_FRAME = "--frame-size=262144"

SOURCE_DIR = Path(os.environ.get("INTEROP_SOURCE_DIR") or Path(__file__).resolve().parents[2])
BUILD_DIR = Path(os.environ.get("INTEROP_BUILD_DIR") or SOURCE_DIR / "build").resolve()
PREFIX = Path(os.environ["INTEROP_PREFIX"]).resolve() if os.environ.get("INTEROP_PREFIX") else None


def program(name="interop-probe"):
    return str(PREFIX / "bin" / name if PREFIX else BUILD_DIR / "probes" / name)


def plugin_dir():
    if PREFIX:
        return next(PREFIX.glob("lib*/**/interop/plugins"))
    return BUILD_DIR / ".libs/interop/plugins"


def only_plugins(*names):
    """Flags that load these plugins alone, so that the machine's real devices stay out."""
    return [f"--plugin-dir={plugin_dir() / name}.so" for name in names]


def simulated(cards="honest"):
    """Flags for a quick survey of these simulated cards and nothing else."""
    return [*only_plugins("sim"), f"--simulate={cards}", SMALL_FRAME]


def environment(**changes):
    """This process's environment with `changes`, where None removes a variable."""
    return {key: value for key, value in {**os.environ, **changes}.items() if value is not None}


def run(name, *arguments, **options):
    """Runs a program to its end. Its output must be UTF-8. `options` go to subprocess.run()."""
    defaults = {
        "stdin": None if "input" in options else subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "encoding": "utf-8",
        "timeout": DEADLINE_SECONDS,
    }
    return subprocess.run([program(name), *arguments], check=False, **{**defaults, **options})


def probe(*arguments, **options):
    return run("interop-probe", *arguments, **options)


def schema():
    directory = PREFIX / "share/interop" if PREFIX else SOURCE_DIR / "share"
    return json.loads((directory / "report.schema.json").read_text(encoding="utf-8"))


def validate(document):
    """Raises if a report breaks the schema. Skips the test where jsonschema is missing."""
    if not jsonschema:
        raise unittest.SkipTest("needs Python's jsonschema")
    jsonschema.Draft7Validator(schema()).validate(document)


def report(*arguments, status=0, **options):
    """Runs `interop-probe --json` and returns its report, validated if jsonschema is installed."""
    done = probe("--json", *arguments, **options)
    if done.returncode != status:
        raise AssertionError(f"{done.args} exited {done.returncode}, not {status}: {done.stderr}")
    document = json.loads(done.stdout)
    if jsonschema:
        validate(document)
    return document


def find(items, **members):
    """The one item with these members: find(report["paths"], device=..., memory=..., ...)."""
    found = [item for item in items if members.items() <= item.items()]
    if len(found) != 1:
        raise AssertionError(f"{len(found)} items match {members} in {items}")
    return found[0]


def skip(reason):
    """Ends the whole test program as skipped."""
    print(f"SKIP: {reason}")
    sys.exit(EXIT_SKIP)


class TestCase(unittest.TestCase):
    def scratch(self):
        """A private directory that is removed after the test."""
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        return Path(directory.name)
