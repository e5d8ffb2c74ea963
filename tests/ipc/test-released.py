# SPDX-License-Identifier: MIT
"""Sharing with a build of the released library, on either side."""

import errno
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import feeds
import programs

RELEASE = "8fec3fb"
# What the peer needs. The linker drops the functions that would need more.
LAYERS = ["base", "verify", "plugin", "memory", "ipc"]
SIM = [*programs.only_plugins("sim"), "--simulate=mode-change"]
PATTERN = ["--frames=40", "--subscribers=1", "pattern"]


def build_released_peer(directory):
    git = ["git", "-C", programs.SOURCE_DIR, "archive", RELEASE, "core"]
    try:
        archive = subprocess.run(git, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        programs.skip(f"the history with the release {RELEASE} is not here")
    subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
    (directory / "config.h").write_text('#define PACKAGE_VERSION "0.1.0"\n')
    sources = [path for layer in LAYERS for path in (directory / "core" / layer).glob("*.c")]
    flags = "-O0 -w -pthread -D_GNU_SOURCE -I. -Icore -Icore/include -ffunction-sections"
    command = ["cc", *flags.split(), "-fdata-sections", "-Wl,--gc-sections", "-o", "peer"]
    peer = programs.SOURCE_DIR / "tests/ipc/peer.c"
    subprocess.run([*command, peer, *sources], cwd=directory, check=True)
    return directory / "peer"


class Released(feeds.TestCase):
    peer = None

    def start_peer(self, *arguments):
        process = subprocess.Popen(
            [self.peer, *arguments], env=self.environment, stdout=subprocess.PIPE
        )
        self.addCleanup(process.kill)
        return process

    def finish_peer(self, process):
        output = process.communicate(timeout=programs.DEADLINE_SECONDS)[0]
        self.assertEqual(process.returncode, 0)
        return json.loads(output) if output else None

    def test_its_subscriber_gets_every_frame_through_a_relay(self):
        for route in ("subscribe", "copy"):
            for video, seen in (("64x32p50:uyvy", "64x32:uyvy"), ("64x32:gray8", "2048 bytes")):
                subscriber = self.start_peer(route, "b")
                relay = self.start("--subscribers=1", "share:a", "share:b")
                self.finish(self.start(f"--format={video}", "--check=full", *PATTERN, "share:a"))
                self.assertEqual(self.finish(relay)["copies"], 0)
                expected = {"format": seen, "frames": 40, "patterns": 40, "end": errno.ESHUTDOWN}
                self.assertEqual(self.finish_peer(subscriber), expected)

    def test_its_subscriber_takes_no_failure_for_a_clean_end(self):
        cut = self.directory / "cut"
        cut.write_bytes(bytes(4096 * 3 + 1))
        subscriber = self.start_peer("subscribe", "a")
        self.finish(self.start("--frame-size=4096", "--subscribers=1", f"file:{cut}", "share:a"), 2)
        got = self.finish_peer(subscriber)
        self.assertEqual(got["frames"], 3)
        self.assertIn(got["end"], (errno.EOWNERDEAD, errno.EREMOTEIO))

    def test_its_subscriber_gets_no_frame_of_another_mode(self):
        subscriber = self.start_peer("subscribe", "a")
        flags = [*SIM, "--format=64x32p240:uyvy", "--frames=110", "--subscribers=1"]
        self.finish(self.start(*flags, "device:sim:mode-change", "share:a"))
        got = self.finish_peer(subscriber)
        self.assertTrue(0 < got["frames"] <= 100)
        self.assertIn(got["end"], (errno.EOWNERDEAD, errno.EREMCHG))

    def test_its_publisher_is_listed_and_read_with_the_video_unknown(self):
        for policy in ("required", "disabled"):
            publisher = self.start_peer("publish", "a", "40")
            self.assertEqual(self.await_share("a", lambda it: it["video"])["video"]["width"], 64)
            relay = self.start(f"--zero-copy={policy}", "--subscribers=1", "share:a", "share:b")
            stats = self.finish(self.start("share:b", "verify"))
            self.assertEqual((stats["frames"], stats["dropped"], stats["corrupt"]), (40, 0, 0))
            self.assertEqual((stats["video"]["pixels"], stats["video"]["rate"]), ("uyvy", None))
            self.finish(relay)
            self.finish_peer(publisher)


class Rebuilt(Released):
    """The same program with today's library."""

    peer = programs.BUILD_DIR / "tests/ipc/peer"

    def test_its_subscriber_gets_every_frame_through_a_relay(self):
        subscriber = self.start_peer("subscribe", "a")
        self.finish(self.start("--format=64x32:gray8", *PATTERN, "share:a"))
        self.assertEqual(self.finish_peer(subscriber)["patterns"], 40)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Released.peer = build_released_peer(Path(scratch))
        unittest.main()
