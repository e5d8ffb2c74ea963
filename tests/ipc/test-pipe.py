# SPDX-License-Identifier: MIT
"""interop-pipe's share:NAME."""

import os
import signal
import subprocess
import unittest

import feeds
import programs

SIZE = "--frame-size=65536"
SIM = [*programs.only_plugins("sim"), "--simulate=honest"]


class Share(feeds.TestCase):
    def test_every_subscriber_gets_every_frame_by_its_own_route(self):
        for memory in ("host", "sim:gpu"):
            routes = [
                (True, self.start(*SIM, "--zero-copy=required", "share:cam", "verify")),
                (False, self.start(*SIM, "--zero-copy=disabled", "share:cam", "verify")),
                (memory == "host", self.start("share:cam", "verify")),
            ]
            flags = [*SIM, SIZE, f"--memory={memory}", "--frames=50", "--subscribers=3"]
            self.assertEqual(self.finish(self.start(*flags, "pattern", "share:cam"))["frames"], 50)
            for zero_copy, subscriber in routes:
                stats = self.finish(subscriber)
                self.assertEqual((stats["frames"], stats["dropped"], stats["corrupt"]), (50, 0, 0))
                self.assertEqual(stats["source"]["zero_copy"], zero_copy)
        self.assertEqual(list((self.directory / "interop").iterdir()), [])

    def test_a_file_passes_through_a_relay_unchanged(self):
        before, after = self.directory / "before", self.directory / "after"
        before.write_bytes(os.urandom(64 * 32 * 2 * 20))
        ends = [
            self.start("share:b", f"file:{after}"),
            self.start("--subscribers=1", "share:a", "share:b"),
            self.start("--format=64x32:uyvy", "--subscribers=1", f"file:{before}", "share:a"),
        ]
        for process in ends:
            self.finish(process)
        self.assertEqual(after.read_bytes(), before.read_bytes())

    def test_the_depth_has_the_limit_of_the_end_that_it_is_for(self):
        self.finish(self.start(SIZE, "--frames=1", "--depth=128", "pattern", "share:cam"))
        for depth, source, limit in ((129, "pattern", 128), (65, "device:sim:honest", 64)):
            process = self.start(*SIM, SIZE, f"--depth={depth}", source, "share:cam")
            self.finish(process, 2)
            self.assertIn(f"1 to {limit}", process.said)

    def test_captured_frames_are_published(self):
        for memory in ("host", "sim:gpu"):
            subscriber = self.start(*SIM, "--zero-copy=required", "share:cam", "null")
            flags = [*SIM, SIZE, f"--memory={memory}", "--frames=30", "--subscribers=1"]
            self.finish(self.start(*flags, "device:sim:honest", "share:cam"))
            self.assertEqual(self.finish(subscriber)["frames"], 30)

    def test_a_subscriber_is_told_how_the_publisher_went(self):
        for how, status in ((signal.SIGKILL, 3), (signal.SIGTERM, 0)):
            publisher = self.start(SIZE, "--rate=200", "pattern", "share:cam")
            subscriber = self.start("--newest-only", "share:cam", "-", stdout=subprocess.PIPE)
            subscriber.stdout.read(1)
            publisher.send_signal(how)
            self.finish(subscriber, status)
            self.assertEqual("died" in subscriber.said, status != 0)
            publisher.communicate()

    def test_a_file_that_has_the_locks_name_is_left_alone(self):
        file = self.directory / "Cargo.lock"
        file.write_text("precious")
        process = self.start(SIZE, "--frames=1", "pattern", f"share:{self.directory}/Cargo")
        self.finish(process, 2)
        self.assertEqual(file.read_text(), "precious")

    def test_a_given_timeout_bounds_the_wait_for_the_other_side(self):
        for arguments, cause in (
            (["share:cam", "null"], "no publisher"),
            ([SIZE, "--subscribers=1", "pattern", "share:cam"], "too few subscribers"),
        ):
            process = self.start("--timeout=0.2", *arguments)
            self.finish(process, 3)
            self.assertIn(cause, process.said)

    def test_a_stuck_newest_only_subscriber_holds_up_nobody(self):
        stuck = self.start("--newest-only", "share:cam", "-", stdout=subprocess.PIPE)
        lossless = self.start("share:cam", "verify")
        self.finish(self.start(SIZE, "--frames=200", "--subscribers=2", "pattern", "share:cam"))
        self.assertEqual(self.finish(lossless)["frames"], 200)
        stats = self.finish(stuck)
        self.assertGreater(stats["dropped"], 0)
        self.assertEqual(stats["frames"] + stats["dropped"], 200)

    def test_the_default_depth_has_room_for_the_subscribers_that_are_awaited(self):
        subscribers = [self.start("--newest-only", "share:cam", "verify") for _ in range(8)]
        flags = [SIZE, "--frames=20", "--subscribers=8", "--timeout=30"]
        self.finish(self.start(*flags, "pattern", "share:cam"))
        for subscriber in subscribers:
            stats = self.finish(subscriber)
            self.assertEqual(stats["frames"] + stats["dropped"], 20)

    def test_a_given_timeout_bounds_the_wait_for_a_stuck_subscriber_at_the_end(self):
        stuck = self.start("--zero-copy=disabled", "share:cam", "-", stdout=subprocess.PIPE)
        flags = ["--timeout=2", "--frame-size=2000000", "--frames=4", "--subscribers=1"]
        publisher = self.start(*flags, "pattern", "share:cam")
        self.finish(publisher, 3)
        self.assertIn("still needs its frames", publisher.said)
        self.finish(stuck, 3)

    def test_disagreements_are_explained(self):
        flags = [SIZE, "--zero-copy=disabled", "--depth=2", "--rate=50"]
        publisher = self.start(*flags, "pattern", "share:cam")
        for arguments, status, cause in (
            (["--zero-copy=required", "share:cam", "null"], 1, "policy disables"),
            (["--newest-only", "share:cam", "null"], 3, "a depth of 3"),
            (["--frame-size=100", "share:cam", "null"], 2, "carries 65536 bytes"),
            ([SIZE, "pattern", "share:cam"], 2, "already running"),
            (["--memory=sim:none", "share:cam", "null"], 2, "none"),
            (["share:" + "n" * 200, "null"], 2, "limit"),
        ):
            process = self.start(*arguments)
            self.finish(process, status)
            self.assertIn(cause, process.said)
        publisher.terminate()
        publisher.communicate()


if __name__ == "__main__":
    unittest.main()
