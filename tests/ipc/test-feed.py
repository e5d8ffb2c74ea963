# SPDX-License-Identifier: MIT
"""A shared feed between processes, some of which fail, stop and come back."""

import json
import os
import signal
import subprocess
import time
import unittest

import feeds
import programs

SMALL = "--format=96x64p120:uyvy"
LARGE_SIZE = 262144  # more than a pipe holds for long


def cards(names, *more):
    return [*programs.only_plugins("sim"), f"--simulate={names}", *more]


def await_line(process, part):
    """Reads its stderr up to a line with `part`, and returns that line."""
    while part not in (line := process.stderr.readline().decode()):
        assert line, f"it ended without saying '{part}'"
    return line


class Feed(feeds.TestCase):
    def test_a_clip_goes_from_card_to_card_through_a_relay_with_no_copy(self):
        size, count = 96 * 64 * 2, 30
        clip, played = self.directory / "clip", self.directory / "played"
        clip.write_bytes(os.urandom(size * count))
        for memory in ("host", "sim:gpu"):
            output = cards("honest", f"--option=sim.sink={played}")
            capture = cards("honest", f"--option=sim.source={clip}", f"--memory={memory}", SMALL)
            ends = [
                self.start(*output, "share:b", "device:sim:honest"),
                self.start(*cards("honest"), "--subscribers=1", "share:a", "share:b"),
                self.start(
                    *capture, f"--frames={count}", "--subscribers=1", "device:sim:honest", "share:a"
                ),
            ]
            for process in ends:
                stats = self.finish(process)
                self.assertEqual((stats["frames"], stats["copies"]), (count, 0), stats)
                self.assertEqual(stats["video"]["rate"], "120/1")
            self.assertEqual(played.read_bytes()[: size * count], clip.read_bytes())

    def test_audio_timecode_and_evidence_reach_the_far_end(self):
        log = self.directory / "log"
        subscriber = self.start(f"--frame-log={log}", "share:a", "null")
        flags = [*cards("sdi"), SMALL, "--frames=10", "--subscribers=1"]
        self.finish(self.start(*flags, "device:sim:sdi", "share:a"))
        self.finish(subscriber)
        for frame in map(json.loads, log.read_text().splitlines()):
            self.assertEqual((frame["evidence"], frame["audio_samples"]), ("checksum", 400))
            self.assertIsNotNone(frame["timecode"])

    def test_a_failure_reaches_the_end_of_a_relay_with_its_cause(self):
        cut = self.directory / "cut"
        cut.write_bytes(bytes(4096 * 3 + 1))
        for source, status in (("device:sim:vanish", 3), (f"file:{cut}", 2)):
            ends = [
                self.start("share:b", "null"),
                self.start("--subscribers=1", "share:a", "share:b"),
            ]
            flags = [*cards("vanish"), "--frame-size=4096", "--subscribers=1"]
            publisher = self.start(*flags, source, "share:a")
            self.finish(publisher, status)
            for process in ends:
                self.finish(process, 3)
                causes = [line.partition(": ")[2] for line in publisher.said.splitlines()]
                self.assertTrue(any(f"failed: {it}" in process.said for it in causes), process.said)

    def test_frames_that_a_card_loses_are_counted_by_the_subscriber(self):
        subscriber = self.start("share:a", "null")
        flags = [*cards("late-drop"), "--memory=sim:gpu", SMALL, "--frames=300", "--subscribers=1"]
        lost = self.finish(self.start(*flags, "device:sim:late-drop", "share:a"))["dropped"]
        self.assertGreater(lost, 0)
        self.assertEqual(self.finish(subscriber)["dropped"], lost)

    def test_a_subscriber_follows_a_cards_mode_change(self):
        log = self.directory / "log"
        subscriber = self.start(f"--frame-log={log}", "share:b", "null")
        relay = self.start("--subscribers=1", "share:a", "share:b")
        flags = [*cards("mode-change"), "--format=64x32p240:uyvy", "--frames=110"]
        self.finish(self.start(*flags, "--subscribers=1", "device:sim:mode-change", "share:a"))
        self.assertEqual(self.finish(relay)["copies"], 0)
        self.assertEqual(self.finish(subscriber)["source"]["reconnections"], 0)
        widths = [json.loads(line)["width"] for line in log.read_text().splitlines()]
        self.assertEqual((len(widths), widths[0], widths[-1]), (110, 64, 1280))

    def start_stopped_reader(self):
        stopped = self.start("share:a", "null")
        self.await_share("a", lambda share: share["subscribers"] and share["frames"] > 20)
        stopped.send_signal(signal.SIGSTOP)
        return stopped

    def test_a_stall_names_the_reader_and_a_given_timeout_ends_it(self):
        for source in ("pattern", "device:sim:honest"):
            publisher = self.start(*cards("honest"), SMALL, "--timeout=2", source, "share:a")
            stopped = self.start_stopped_reader()
            self.assertIn(f"pid {stopped.pid}", await_line(publisher, "stalled"))
            self.assertIn(f"pid {stopped.pid}", await_line(publisher, "--timeout"))
            self.finish(publisher, 3)
            stopped.send_signal(signal.SIGCONT)
            self.finish(stopped, 3)

    def test_a_stopped_reader_learns_what_it_lost(self):
        flags = [*cards("sdi"), SMALL, "--slow-subscribers=drop"]
        publisher = self.start(*flags, "device:sim:sdi", "share:a")
        stopped = self.start_stopped_reader()
        lost = self.await_share("a", lambda share: share["dropped"] > 30)["dropped"]
        publisher.terminate()
        self.finish(publisher)
        self.assertIn(f"pid {stopped.pid}", publisher.said)
        stopped.send_signal(signal.SIGCONT)
        self.assertGreaterEqual(self.finish(stopped)["dropped"], lost)

    def test_a_frozen_publisher_is_listed_and_a_given_timeout_ends_the_wait(self):
        publisher = self.start(SMALL, "testcard", "share:a")
        self.await_share("a")
        subscriber = self.start("--timeout=2", "share:a", "null")
        self.await_share("a", lambda share: share["subscribers"])
        publisher.send_signal(signal.SIGSTOP)
        self.assertIsNone(self.shares()["a"]["frames"])
        self.finish(subscriber, 3)
        self.assertIn("no frame", subscriber.said)
        publisher.kill()
        publisher.communicate()
        self.assertEqual(self.shares(), {})

    def test_a_relay_reconnects_and_its_subscriber_stays(self):
        relay = self.start("--reconnect", "share:a", "share:b")
        subscriber = self.start("share:b", "null")
        frames = 0
        for how in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
            publisher = self.start(SMALL, "testcard", "share:a")
            frames = self.await_share(
                "b", lambda share, n=frames: share["subscribers"] and share["frames"] > n + 20
            )["frames"]
            publisher.send_signal(how)
            publisher.communicate()
            await_line(relay, "waiting for the next")
        relay.terminate()
        self.assertEqual(self.finish(relay)["source"]["reconnections"], 2)
        self.assertEqual(self.finish(subscriber)["source"]["reconnections"], 0)

    def test_a_publisher_of_a_file_says_when_its_last_subscriber_has_gone(self):
        clip = self.directory / "clip"
        clip.write_bytes(bytes(4096 * 100))
        subscriber = self.start("--frames=3", "share:a", "null")
        publisher = self.start("--frame-size=4096", "--subscribers=1", f"file:{clip}", "share:a")
        self.assertGreater(self.finish(publisher)["sink"]["unreceived"], 80)
        self.assertIn("the last subscriber", publisher.said)
        self.assertNotIn("reached a subscriber", publisher.said)
        self.finish(subscriber)
        publisher = self.start("--frame-size=4096", f"file:{clip}", "share:a")
        self.finish(publisher)
        self.assertIn("reached a subscriber; --subscribers=1", publisher.said)

    def stop_with_a_backlog(self, source, policy):
        subscriber = self.start(f"--zero-copy={policy}", "share:a", "-", stdout=subprocess.PIPE)
        flags = [*cards("honest"), f"--frame-size={LARGE_SIZE}", "--subscribers=1"]
        publisher = self.start(*flags, source, "share:a")
        await_line(publisher, "stalled")
        publisher.terminate()
        return publisher, subscriber

    def test_a_terminated_publisher_and_its_slow_subscriber_agree(self):
        for source, policy in (("device:sim:honest", "required"), ("pattern", "disabled")):
            publisher, subscriber = self.stop_with_a_backlog(source, policy)
            if policy == "required":
                publisher.wait(programs.DEADLINE_SECONDS)
            while subscriber.stdout.read(LARGE_SIZE):
                time.sleep(0.1 if policy == "disabled" else 0)
            self.assertEqual(self.finish(subscriber)["frames"], self.finish(publisher)["frames"])

    def test_they_also_agree_on_what_a_stuck_subscriber_lost(self):
        publisher, subscriber = self.stop_with_a_backlog("pattern", "disabled")
        self.finish(publisher, 3)
        self.finish(subscriber, 3)
        sent, got = (json.loads(it.stats.read_text()) for it in (publisher, subscriber))
        lost = sent["sink"]["undelivered"]
        self.assertEqual((got["frames"], got["dropped"]), (sent["frames"] - lost, lost))
        self.assertIn(f"{lost} frames", publisher.said)

    def test_no_reader_of_a_pipe_gets_a_torn_frame_whole(self):
        size = 8 * LARGE_SIZE
        publisher = self.start(f"--frame-size={size}", "--rate=50", "pattern", "share:a")
        relay = self.start("--subscribers=1", "share:a", "share:b")
        reader = self.start("share:b", "-", stdout=subprocess.PIPE)
        os.read(reader.stdout.fileno(), 1)
        relay.kill()
        self.finish(relay, -signal.SIGKILL)
        published = self.await_share("a")["frames"]
        self.await_share("a", lambda share: share["frames"] > published + 16)
        self.assertEqual(1 + len(reader.stdout.read()), size - 1)
        self.finish(reader, 3)
        self.assertIn("ends with a partial frame", reader.said)
        stats = json.loads(reader.stats.read_text())
        self.assertEqual((stats["frames"], stats["sink"]["dropped"]), (0, 1))
        publisher.terminate()
        self.finish(publisher)

    def test_the_list_is_a_table_too(self):
        self.assertIn(
            "Nothing", programs.run("interop-pipe", "--list", env=self.environment).stdout
        )
        publisher = self.start(SMALL, "testcard", "share:a\nb")
        self.await_share("a\\x0ab", lambda share: share["video"])
        table = programs.run("interop-pipe", "--list", env=self.environment).stdout.splitlines()
        self.assertEqual(table[1].split()[:4], ["a\\x0ab", "host", "96x64p120:uyvy", "0"])
        publisher.terminate()
        self.finish(publisher)

    def test_wrong_flags_are_explained(self):
        for arguments, cause in (
            (
                ["--allow-user=no such user", "pattern", f"share:{self.directory}/x"],
                "no user's name",
            ),
            (["--allow-user=0", "pattern", "share:a"], "give a path"),
            (["--slow-subscribers=kill", "pattern", "share:a"], "wait"),
            (["--slow-subscribers=drop", "share:a", "null"], "sink"),
            (["--list", "share:a"], "takes no"),
            (["--json", "pattern", "null"], "needs --list"),
        ):
            process = self.start(*arguments)
            self.finish(process, 2)
            self.assertIn(cause, process.said)


if __name__ == "__main__":
    unittest.main()
