# SPDX-License-Identifier: MIT
"""interop-pipe's own flags, and raw files as people have them."""

import json
import shutil
import subprocess
import time
import unittest

import programs


def pipe(*arguments, **options):
    return programs.run("interop-pipe", *arguments, **options)


class RawFiles(programs.TestCase):
    def test_a_loop_starts_again_and_keeps_counting(self):
        clip = self.scratch() / "clip"
        clip.write_text("abcdefgh")
        log = clip.with_name("log")
        flags = ["--format=2x2p25:gray8", "--loop", "--frames=5", f"--frame-log={log}"]
        self.assertEqual(pipe(*flags, f"file:{clip}", "-").stdout, "abcdefghabcdefghabcd")
        lines = [json.loads(line) for line in log.read_text().splitlines()]
        self.assertEqual([line["sequence"] for line in lines], [0, 1, 2, 3, 4])
        self.assertEqual(lines[4]["presentation_ns"], 160_000_000)
        expected = {"width": 2, "evidence": "none", "timecode": None, "audio_samples": 0}
        self.assertLessEqual(expected.items(), lines[0].items())

    def test_an_empty_loop_ends_and_a_pipe_cannot_loop(self):
        empty = self.scratch() / "empty"
        empty.touch()
        self.assertEqual(pipe("--loop", f"file:{empty}", "null").returncode, 0)
        done = pipe("--loop", "--frame-size=1", "-", "null", input="ab")
        self.assertEqual(done.returncode, 2)
        self.assertIn("--loop needs a file", done.stderr)

    def test_padded_rows_are_read_and_left_out(self):
        stats = self.scratch() / "stats"
        flags = ["--format=2x2:gray8", "--stride=3", f"--stats={stats}"]
        self.assertEqual(pipe(*flags, "-", "-", input="ab.cd.").stdout, "abcd")
        counts = json.loads(stats.read_text())
        self.assertEqual(counts["copies"], 1)
        self.assertIn("padding", counts["copy_reason"])

    def test_a_header_is_not_taken_for_pixels(self):
        clip = self.scratch() / "clip.y4m"
        clip.write_text("YUV4MPEG2 W4 H2 F25:1 Cmono\nFRAME\n12345678")
        kept = clip.with_name("kept")
        kept.write_text("precious")
        for source, text in ((f"file:{clip}", None), ("-", clip.read_text())):
            done = pipe("--format=4x4:gray8", source, "-", input=text)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn("y4m header", done.stderr)
        pipe("--format=4x4:gray8", f"file:{clip}", f"file:{kept}")
        self.assertEqual(kept.read_text(), "precious")
        self.assertEqual(pipe("--frame-size=1", f"file:{clip}", "-").stdout, clip.read_text())


class Ends(programs.TestCase):
    def test_verify_fails_when_it_has_checked_nothing(self):
        done = pipe("--frames=100", "-", "verify")
        self.assertEqual(done.returncode, 1)
        self.assertIn("after 0 of 100 frames", done.stderr)
        self.assertIn("checked nothing", done.stderr)

    def test_a_failed_open_leaves_no_old_stats_or_log(self):
        stats = self.scratch() / "stats"
        stats.write_text('{"frames": 9}')
        log = stats.with_name("log")
        log.write_text("{}")
        done = pipe(f"--stats={stats}", f"--frame-log={log}", "file:/nowhere", "null")
        self.assertEqual((done.returncode, stats.exists(), log.exists()), (2, False, False))

    def test_a_misplaced_flag_names_every_end_that_takes_it(self):
        done = pipe("--reconnect", "testcard", "null")
        self.assertEqual(done.returncode, 2)
        self.assertIn("device:ID as the source or the sink", done.stderr)
        self.assertIn("share:NAME as the source", done.stderr)

    def test_a_duration_ends_even_a_silent_source(self):
        command = [programs.program("interop-pipe"), "--duration=0.1", "-", "null"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            self.assertEqual(process.wait(programs.DEADLINE_SECONDS), 0)

    def test_no_log_goes_among_the_frames(self):
        file = self.scratch() / "frames"
        for flags in (
            ["--frame-log=-", "pattern", "-"],
            [f"--frame-log={file}", "pattern", f"file:{file}"],
        ):
            done = pipe("--frames=1", *flags)
            self.assertEqual(done.returncode, 2)
            self.assertIn("the frames and --frame-log", done.stderr)


class Stats(programs.TestCase):
    def test_they_describe_the_video(self):
        flags = ["--format=1080i59.94:v210", "--colorimetry=bt709", "--frames=2", "--stats=-"]
        stats = json.loads(pipe(*flags, "pattern", "verify").stdout)
        video = {"width": 1920, "height": 1080, "pixels": "v210", "rate": "30000/1001"}
        self.assertEqual(stats["video"], {**video, "scan": "tff", "colorimetry": "bt709"})
        self.assertEqual((stats["frames"], stats["copies"], stats["promotions"]), (2, 0, 0))
        self.assertLessEqual(stats["latency_p50_ns"], stats["latency_p99_ns"])
        stats = json.loads(
            pipe("--frame-size=8", "--frames=1", "--stats=-", "pattern", "null").stdout
        )
        self.assertEqual(set(stats["video"].values()), {None})

    def test_they_describe_a_file_whose_source_has_moved_on_to_another_mode(self):
        file = self.scratch() / "frames"
        flags = ["--simulate=mode-change", "--format=48x32p240:uyvy", "--stats=-"]
        done = pipe(*flags, "device:sim:mode-change", f"file:{file}")
        stats = json.loads(done.stdout)
        self.assertEqual((done.returncode, stats["video"]["width"]), (3, 48))
        self.assertEqual(stats["frames"] * stats["frame_bytes"], file.stat().st_size)

    def test_a_running_feed_rewrites_them_for_prometheus(self):
        if not shutil.which("promtool"):
            self.skipTest("needs promtool")
        stats = self.scratch() / "feed.prom"
        odd = stats.with_name('a"b\\c\nd')
        flags = ["--format=8x8p100:gray8", f"--stats={stats}", "--stats-interval=0.02"]
        command = [programs.program("interop-pipe"), *flags, "testcard", f"file:{odd}"]
        seen = set()
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        with subprocess.Popen(command) as process:
            while len(seen) < 3 and time.monotonic() < deadline and process.poll() is None:
                time.sleep(0.01)
                text = stats.read_text() if stats.exists() else ""
                seen |= {
                    line for line in text.split("\n") if line.startswith("interop_feed_frames")
                }
            process.terminate()
        self.assertEqual((len(seen), process.returncode), (3, 0))
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)


if __name__ == "__main__":
    unittest.main()
