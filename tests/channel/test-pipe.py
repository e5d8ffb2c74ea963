# SPDX-License-Identifier: MIT
"""interop-pipe, and the example programs."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import time
import unittest
from itertools import pairwise
from pathlib import Path

import programs

SIM = [*programs.only_plugins("sim"), "--simulate=honest,late-drop,drop,vanish,hang"]
PIPE = programs.program("interop-pipe")


def pipe(*arguments, **options):
    return programs.run("interop-pipe", *SIM, *arguments, **{"encoding": None, **options})


def pattern(size, frames):
    data = pipe(f"--frame-size={size}", f"--frames={frames}", "pattern", "-").stdout
    return [data[at : at + size] for at in range(0, size * frames, size)]


class Case(programs.TestCase):
    def stats(self, *arguments, status=0, **options):
        file = self.scratch() / "stats.json"
        done = pipe(f"--stats={file}", *arguments, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return {**json.loads(file.read_text()), "stderr": done.stderr.decode()}

    def assert_has(self, stats, **members):
        self.assertEqual({name: stats[name] for name in members}, members)


class Devices(Case):
    FLAGS = ("--memory=sim:gpu", "--frame-size=70001")

    def test_capture_demotes_once_with_no_corrupt_frame(self):
        stats = self.stats(*self.FLAGS, "--frames=1000", "device:sim:late-drop", "verify")
        self.assert_has(stats, frames=1000, corrupt=0, demotions=1, rung="pinned-host")
        self.assertGreater(stats["dropped"], 0)
        self.assertIn("gives way to pinned-host", stats["stderr"])

    def test_verify_sees_what_the_watchdog_would_have(self):
        ends = ("--no-watchdog", "--frames=120", "device:sim:late-drop", "verify")
        self.assertGreater(self.stats(*self.FLAGS, *ends, status=1)["corrupt"], 0)

    def test_playout_demotes_within_60_frames(self):
        stats = self.stats(*self.FLAGS, "--frames=160", "pattern", "device:sim:late-drop")
        self.assert_has(stats, frames=160, demotions=1, rung="pinned-host")

    def test_a_file_that_did_not_arrive_whole_exits_1(self):
        data = b"".join(pattern(70001, 110))
        stats = self.stats(*self.FLAGS, "-", "device:sim:late-drop", input=data, status=1)
        self.assertGreater(stats["sink"]["suspect"], 0)
        self.assertIn("did not get the whole input", stats["stderr"])

    def test_the_last_frame_of_a_file_is_checked_at_any_depth(self):
        for depth in (1, 2):
            for frames, status in ((99, 0), (100, 1)):
                ends = (f"--depth={depth}", "-", "device:sim:late-drop")
                data = b"".join(pattern(70001, frames))
                self.stats(*self.FLAGS, *ends, input=data, status=status)

    def test_a_rung_that_is_not_allowed_is_not_probed(self):
        flags = ("--rung=staged", "--timeout=3600", "--frames=1")
        stats = self.stats(*self.FLAGS, *flags, "device:sim:hang", "verify", timeout=20)
        self.assert_has(stats, frames=1, rung="staged")

    def test_the_counters_add_up(self):
        for end, *arguments in (
            ("source", "device:sim:late-drop", "null"),
            ("source", "--newest-only", "device:sim:honest", "null"),
            ("sink", "pattern", "device:sim:late-drop"),
        ):
            stats = self.stats(*self.FLAGS, "--frames=200", *arguments)
            own = stats[end]
            fates = ("delivered", "dropped", "failed", "in_flight")
            self.assertEqual(own["offered"], sum(own[fate] for fate in fates), own)
            self.assertEqual(stats["dropped"], own["dropped"] + own["failed"], stats)

    def test_a_demanded_rung_that_goes_bad_at_the_end_exits_1(self):
        for frames in (110, 145):
            flags = ("--rung=rdma-peer", f"--frames={frames}")
            stats = self.stats(*self.FLAGS, *flags, "pattern", "device:sim:late-drop", status=1)
            self.assertIn("went bad", stats["stderr"])

    def test_a_file_is_played_whole(self):
        data = b"".join(pattern(70001, 70))
        stats = self.stats(*self.FLAGS, "-", "device:sim:honest", input=data)
        self.assert_has(stats["sink"], delivered=70, dropped=0)
        self.assertGreaterEqual(stats["sink"]["checked"], 2)

    def test_capture_goes_to_a_file_and_to_a_device(self):
        done = pipe(*self.FLAGS, "--frames=5", "device:sim:honest", "-")
        self.assertEqual(done.stdout, b"".join(pattern(70001, 5)))
        stats = self.stats(*self.FLAGS, "--frames=40", "device:sim:honest", "device:sim:drop")
        self.assert_has(stats["sink"], delivered=40, rung="pinned-host", failed=0)

    def test_failures_have_their_status_and_cause(self):
        for status, cause, *arguments in (
            (1, "content_mismatch", "--rung=rdma-peer", "device:sim:drop", "null"),
            (3, "unplugged", "device:sim:vanish", "null"),
            (3, "unplugged", "pattern", "device:sim:vanish"),
            (2, "sim:honest", "device:sim:none", "null"),
        ):
            done = pipe(*self.FLAGS, *arguments, encoding="utf-8")
            self.assertEqual(done.returncode, status, arguments)
            self.assertIn(cause, done.stderr)

    def test_an_id_that_names_no_plugin_is_told_the_valid_ones(self):
        for device in ("honest", "simulated:honest"):
            done = pipe(f"device:{device}", "null", encoding="utf-8")
            self.assertEqual(done.returncode, 2)
            self.assertIn("valid: sim:honest", done.stderr)

    def with_rogue(self, *arguments, **variables):
        rogue = f"--plugin-dir={programs.BUILD_DIR}/tests/channel/.libs/rogue.so"
        variables = programs.environment(XDG_RUNTIME_DIR=str(self.scratch()), **variables)
        flags = (rogue, "--frame-size=9", "--timeout=3")
        return programs.run("interop-pipe", *flags, *arguments, env=variables)

    def test_a_silent_device_times_out_whatever_the_sink(self):
        done = self.with_rogue("device:rogue:card", "share:cam", ROGUE_SILENT="1")
        self.assertEqual(done.returncode, 3, done.stderr)
        self.assertIn("has moved no frame", done.stderr)

    def test_a_queue_may_take_longer_than_the_timeout_to_play_out(self):
        ends = ("--depth=24", "--frames=24", "pattern", "device:rogue:card")
        done = self.with_rogue(*ends, ROGUE_SLOW="1")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_demotion_may_take_longer_than_the_timeout(self):
        for ends in (("device:rogue:card", "verify"), ("pattern", "device:rogue:card")):
            flags = ("--depth=12", "--frames=1")
            done = self.with_rogue(*flags, *ends, ROGUE_SLOW="1", ROGUE_DROPS="1")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertIn("gives way to staged", done.stderr)

    def test_the_examples_run_and_are_short(self):
        for name in ("capture", "playout"):
            program = programs.BUILD_DIR / "share/examples" / name
            command = [program, "sim:honest", "sim:gpu", "sim.cards=honest"]
            subprocess.run(command, check=True, capture_output=True, timeout=120)
            source = (programs.SOURCE_DIR / f"share/examples/{name}.c").read_text()
            self.assertLess(len(source.splitlines()), 60)


class OnAir(Case):
    def stats(self, cards, *arguments, **options):
        return super().stats(f"--simulate={cards}", *arguments, **options)

    def test_a_demotion_puts_no_pattern_on_air(self):
        played = self.scratch() / "played"
        flags = ("--memory=sim:gpu", "--frame-size=4096", "--frames=200")
        ends = (f"--option=sim.sink={played}", "pattern", "device:sim:late-drop")
        self.assert_has(self.stats("honest", *flags, *ends), demotions=1)
        numbers = {frame: number for number, frame in enumerate(pattern(4096, 200))}
        data = played.read_bytes()
        shown = [numbers[data[at : at + 4096]] for at in range(0, len(data), 4096)]
        self.assertEqual((shown == sorted(shown), shown[-1]), (True, 199))

    def test_the_last_frame_is_held_with_silence_while_the_signal_is_lost(self):
        log = self.scratch() / "log"
        flags = ("--format=64x36p100:uyvy", "--frames=110", f"--option=sim.sink-log={log}")
        stats = self.stats("sdi,dropout", *flags, "device:sim:dropout", "device:sim:sdi")
        self.assert_has(stats, demotions=0, copies=0)
        shown = [json.loads(line) for line in log.read_text().splitlines()]
        again = [b for a, b in pairwise(shown) if a["sequence"] == b["sequence"]]
        self.assertEqual(len(again), stats["repeated"])
        self.assertGreater(len(again), 0)
        for frame in again:
            self.assert_has(frame, audio_samples=480, ancillary_packets=0)

    def test_a_probe_asks_for_the_rate(self):
        for rate, result in (("50", "delivered"), ("0.5", "unavailable")):
            flags = ("--simulate=sdi", "--device=sim:sdi", f"--format=64x36p{rate}:uyvy", "--json")
            done = programs.run("interop-probe", *programs.only_plugins("sim"), *flags)
            self.assertEqual(json.loads(done.stdout)["paths"][0]["rungs"][-1]["result"], result)

    def test_settings_that_contradict_are_refused(self):
        for cause, *flags in (
            ("greater --depth", "--preroll=4", "--depth=4"),
            ("not both", "--no-watchdog", "--check=full"),
        ):
            done = pipe(*flags, "pattern", "device:sim:honest", encoding="utf-8")
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)


class Verify(Case):
    def verify(self, frames, status):
        size = f"--frame-size={len(frames[0])}"
        return self.stats(size, "-", "verify", input=b"".join(frames), status=status)

    def test_gaps_are_not_corruption(self):
        for size in (2, 3, 7, 8, 16, 63, 5000):
            frames = pattern(size, 12)
            stats = self.verify(frames[2:4] + frames[9:], 0)
            self.assert_has(stats, frames=5, dropped=5, corrupt=0)

    def test_one_wrong_bit_is(self):
        for size, offset in ((1, 0), (3, 1), (16, 0), (5000, 0), (5000, 4999)):
            frames = [bytearray(frame) for frame in pattern(size, 5)]
            frames[2][offset] ^= 1
            self.assert_has(self.verify(frames, 1), frames=5, dropped=0, corrupt=1)

    def test_a_repeated_frame_is(self):
        frames = pattern(5000, 4)
        self.assert_has(self.verify(frames[:2] + frames[1:], 1), corrupt=1)


class Files(Case):
    @unittest.skipUnless(shutil.which("ffmpeg"), "needs ffmpeg")
    def test_frames_go_through_ffmpeg_unchanged(self):
        def ffmpeg(arguments, **options):
            command = ["ffmpeg", "-v", "error", *arguments.split(), "-f", "rawvideo", "-"]
            return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

        for ours, codec, demuxer in (
            ("uyvy", "-pix_fmt uyvy422", "rawvideo -pix_fmt uyvy422"),
            ("nv12", "-pix_fmt nv12", "rawvideo -pix_fmt nv12"),
            ("p010", "-pix_fmt p010le", "rawvideo -pix_fmt p010le"),
            ("rgb24", "-pix_fmt rgb24", "rawvideo -pix_fmt rgb24"),
            ("v210", "-c:v v210", "v210"),
        ):
            video = ffmpeg(f"-f lavfi -i testsrc2=s=322x182 -frames:v 7 {codec}")
            flags = (f"--format=322x182:{ours}", "--memory=sim:gpu")
            self.assert_has(self.stats(*flags, "-", "null", input=video), frames=7)
            piped = pipe(*flags, "-", "-", input=video).stdout
            self.assertEqual(
                ffmpeg(f"-f {demuxer} -video_size 322x182 -i - -c copy", input=piped), video
            )

    def test_a_partial_frame_exits_2_after_the_whole_ones(self):
        done = pipe("--frame-size=1000", "-", "-", input=b"x" * 2345)
        self.assertEqual((done.returncode, done.stdout), (2, b"x" * 2000))
        self.assertRegex(done.stderr.decode(), "345 bytes.*1000 bytes")

    def test_a_full_disk_leaves_whole_frames(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))

        file = self.scratch() / "frames"
        done = pipe("--frame-size=1000", "pattern", f"file:{file}", preexec_fn=limit)
        self.assertEqual((done.returncode, file.stat().st_size), (3, 2000))
        stats = self.stats("--frame-size=1000", "pattern", "file:/dev/full", status=3)
        self.assertIn("No space left", stats["stderr"])

    def test_wrong_usage_loses_nothing(self):
        file = self.scratch() / "frames"
        file.write_bytes(b"precious")
        for cause, *arguments in (
            ("both the source and the sink", f"file:{file}"),
            ("the frames and --stats", f"--stats={file}", "--frames=1", "pattern"),
            ("No such file", f"file:{file}.missing"),
            ("Is a directory", f"file:{file.parent}"),
            ("valid: pattern", "verify"),
            ("not a source", "file:"),
            ("sim:nowhere", "--memory=sim:nowhere", "pattern"),
            ("--rate", "--rate=1/0", "pattern"),
            ("--frames", "--frames=0", "pattern"),
            ("--depth needs device:ID", "--depth=2", "pattern"),
            ("SOURCE and a SINK",),
        ):
            done = pipe(*arguments, f"file:{file}", encoding="utf-8")
            self.assertEqual((done.returncode, file.read_bytes()), (2, b"precious"), arguments)
            self.assertIn(cause, done.stderr)

    def test_a_closed_stdin_is_not_an_empty_one(self):
        file = self.scratch() / "frames"
        file.write_bytes(b"precious")
        done = pipe("-", f"file:{file}", preexec_fn=lambda: os.close(0))
        self.assertEqual((done.returncode, file.read_bytes()), (2, b"precious"))
        self.assertIn(b"cannot read stdin", done.stderr)
        self.assert_has(self.stats("-", "null", input=b""), frames=0)

    def test_stats_never_go_among_the_frames(self):
        for stats in ("-", "/dev/stdout"):
            done = pipe("--frame-size=9", "--frames=1", f"--stats={stats}", "pattern", "-")
            self.assertEqual((done.returncode, done.stdout), (2, b""))


class Ending(Case):
    def start(self, *arguments, **options):
        self.file = self.scratch() / "stats.json"
        command = [PIPE, *SIM, "--frame-size=70001", f"--stats={self.file}", *arguments]
        process = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        self.assertEqual(process.wait(programs.DEADLINE_SECONDS), 0)
        return json.loads(self.file.read_text())

    def test_a_closed_pipe(self):
        process = self.start("device:sim:honest", "-")
        process.stdout.read(200000)
        process.stdout.close()
        self.assertGreaterEqual(self.finish(process)["frames"], 2)

    def test_sigint_while_the_reader_is_stuck(self):
        process = self.start("device:sim:honest", "-")
        process.stdout.read(1)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        self.finish(process)

    def test_sigint_while_the_writer_is_silent(self):
        process = self.start("-", "-", stdin=subprocess.PIPE)
        process.stdin.write(bytes(70001 + 5))
        process.stdin.flush()
        process.stdout.read(70001)
        process.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(process)["frames"], 1)

    def test_sigint_while_a_probe_hangs(self):
        file = self.scratch() / "frames"
        file.write_bytes(b"precious")
        flags = ("--memory=sim:gpu", "--timeout=3600")
        for ends in (("device:sim:hang", f"file:{file}"), ("pattern", "device:sim:hang")):
            process = self.start(*flags, *ends)
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            # In the build tree it starts as libtool's script, which has children of its own.
            program = Path(f"/proc/{process.pid}/exe")
            while "interop-pipe" not in program.readlink().name or not (
                worker := children.read_text().strip()
            ):
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            self.assertEqual(self.finish(process)["frames"], 0)
            self.assertFalse(Path(f"/proc/{worker}").exists())
        self.assertEqual(file.read_bytes(), b"precious")

    def test_the_rate_holds_frames_back(self):
        stats = self.stats("--frame-size=8", "--frames=11", "--rate=100/2", "pattern", "null")
        self.assertGreaterEqual(stats["seconds"], 0.2)

    def test_a_terminal_shows_rung_rate_and_drops(self):
        child, terminal = pty.fork()
        if child == 0:
            arguments = ["--frame-size=9", "--rate=50", "--frames=25", "device:sim:honest", "null"]
            os.execve(PIPE, [PIPE, *SIM, *arguments], programs.environment(TERM="xterm"))
        shown = b""
        with open(terminal, "rb", buffering=0) as screen:
            while b"25 frames" not in shown or not shown.endswith(b"\n"):
                shown += screen.read(4096)
            os.waitpid(child, 0)
        self.assertRegex(shown.decode(), r"(?s)(: \d+ frames?, [\d.]+ fps, .*?0 dropped.*){2}")


if __name__ == "__main__":
    unittest.main()
