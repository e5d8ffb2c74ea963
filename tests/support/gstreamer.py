# SPDX-License-Identifier: MIT
"""Runs the real gst-launch-1.0 with the plugin under test and few others."""

import atexit
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import programs

PLUGINS = (
    "coreelements coretracers videotestsrc audiotestsrc videoconvertscale videorate rawparse "
    "nvcodec"
)
ENVIRONMENT = dict(os.environ)


def output(*command):
    return subprocess.run(
        command, env=ENVIRONMENT, capture_output=True, text=True, check=False
    ).stdout


def set_up(with_cuda=False):
    """Skips the whole test program if GStreamer or the plugin is missing."""
    places = programs.PREFIX or programs.BUILD_DIR / "bindings/gstreamer"
    plugin = next(places.rglob("libgstinterop.so"), None)
    if not plugin or not shutil.which("gst-launch-1.0"):
        programs.skip("needs gst-launch-1.0, and a build with GStreamer")
    system = os.environ.get("GST_PLUGIN_SYSTEM_PATH") or output(
        "pkg-config", "--variable=pluginsdir", "gstreamer-1.0"
    )
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    (folder / "plugins").mkdir()
    (folder / "plugins" / plugin.name).symlink_to(plugin)
    for name in PLUGINS.split()[: None if with_cuda else -1]:
        (folder / f"plugins/libgst{name}.so").symlink_to(f"{system.strip()}/libgst{name}.so")
    ENVIRONMENT.update(
        GST_PLUGIN_SYSTEM_PATH=str(folder / "plugins"),
        GST_PLUGIN_PATH="",
        GST_REGISTRY=str(folder / "registry"),
        GST_REGISTRY_FORK="no",
        G_DEBUG="fatal-criticals",
        LC_ALL="C.UTF-8",
    )
    # A program loads an instrumented plugin only after the sanitizer. The C tests look for leaks.
    if sanitizer := re.search(r"=> (\S+/libasan\S+)", output("ldd", plugin)):
        options = os.environ.get("ASAN_OPTIONS", "")
        ENVIRONMENT.update(LD_PRELOAD=sanitizer[1], ASAN_OPTIONS=f"{options}:detect_leaks=0")
    output("gst-inspect-1.0", "interop")


def fields(text):
    """A serialized GstStructure's numbers and strings."""
    found = re.findall(r'([\w-]+)=\((\w+)\)("(?:\\.|[^"\\])*"|[^,;]*)', text)
    return {
        key: int(value) if "int" in kind else re.sub(r"\\(.)", r"\1", value.strip('"'))
        for key, kind, value in found
    }


class Pipeline:
    def __init__(self, test, command):
        # In one file, an error could land in the middle of a message that another thread prints.
        self.logs = [test.directory / f"{name}-{id(self)}" for name in ("stdout", "stderr")]
        with self.logs[0].open("w") as output, self.logs[1].open("w") as errors:
            self.process = subprocess.Popen(
                command, env=test.environment, cwd=test.directory, stdout=output, stderr=errors
            )
        test.addCleanup(self.process.wait)
        test.addCleanup(self.process.kill)

    @property
    def text(self):
        return "\n".join(log.read_text(errors="replace") for log in self.logs)

    def wait(self, succeeds=True):
        try:
            status = self.process.wait(programs.DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            status = None
        if status not in ((0,) if succeeds else (1, 3, 255)):
            raise AssertionError(f"{self.process.args} ended with {status}:\n{self.text[-3000:]}")
        return self

    def messages(self, name, element=r"\w+"):
        pattern = rf'from element "{element}" \(element\): {name}, (.*)'
        return [fields(text) for text in re.findall(pattern, self.text)]

    def stats(self, element="interopsink0"):
        return self.messages("interop-stats", element)[-1]

    def times(self):
        """The times, in nanoseconds, of what reached a `fakesink silent=false`."""
        found = re.findall(r"last-message = chain .*? pts: 0:00:(\d+)\.(\d{9})", self.text)
        return [int(seconds + fraction) for seconds, fraction in found]


class TestCase(programs.TestCase):
    def setUp(self):
        self.directory = self.scratch()
        self.environment = {**ENVIRONMENT, "XDG_RUNTIME_DIR": str(self.directory)}

    def start(self, description):
        return Pipeline(self, ["gst-launch-1.0", "-mv", "--no-position", *shlex.split(description)])

    def launch(self, description, succeeds=True):
        return self.start(description).wait(succeeds)

    def start_pipe(self, arguments):
        return Pipeline(self, [programs.program("interop-pipe"), *shlex.split(arguments)])

    def read(self, name):
        return (self.directory / name).read_bytes()

    def assert_same_files(self, first, second):
        self.assertTrue(self.read(first), f"{first} is empty")
        self.assertTrue(self.read(first) == self.read(second), f"{first} is not {second}")
