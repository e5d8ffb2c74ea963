# SPDX-License-Identifier: MIT
"""One source joined to one sink by interop-pipe, with what feeds the one and records the other."""

import json
import subprocess
import time

import programs

FRAMES = 6
MODE = "96x54i25:uyvy"
FRAME_BYTES = 96 * 54 * 2
VIDEO = {"width": 96, "height": 54, "pixels": "uyvy", "rate": "25/1", "scan": "tff"}
DESCRIBED = [f"--format={MODE}", "--colorimetry=bt709"]
ROCE = "roce:127.0.0.1:0"
IN_HOST_MEMORY = {"file", "-", "media"}
FROM_HOST_MEMORY = {*IN_HOST_MEMORY, "roce"}


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def split(raw):
    return [raw[at : at + FRAME_BYTES] for at in range(0, len(raw), FRAME_BYTES)]


def run(*arguments):
    done = programs.run("interop-pipe", *map(str, arguments), encoding=None)
    assert done.returncode == 0, (arguments, done.stderr)
    return done.stdout


def has_media():
    return "media:PATH" in programs.run("interop-pipe", "--help").stdout


class Pair:
    """Its methods named after a kind each give the flags and the name of that end."""

    def __init__(self, test, memory):
        self.test = test
        self.directory = test.scratch()
        self.common = ["--simulate=sdi,queued", f"--memory={memory}", "--timeout=100"]
        self.is_on_host = memory == "host"
        self.peers = []
        self.when_listening = None
        self.clip = self.directory / "clip"
        self.output = self.directory / "output"
        self.far_log = self.directory / "far.log"
        self.clip.write_bytes(run(*DESCRIBED, f"--frames={FRAMES}", "pattern", "-"))

    def start(self, *arguments, **options):
        command = [programs.program("interop-pipe"), *self.common, *map(str, arguments)]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
        self.test.addCleanup(process.stderr.close)
        self.test.addCleanup(process.wait)
        self.test.addCleanup(process.kill)
        self.peers.append(process)
        return process

    def source(self, kind):
        card = [*DESCRIBED, f"--option=sim.source={self.clip}", "device:sim:sdi"]
        if kind == "testcard":
            self.clip.write_bytes(run(*DESCRIBED, f"--frames={FRAMES}", "testcard", "-"))
        if kind == "device":
            return [f"--frames={FRAMES}", *card]
        if kind == "share":
            self.start(f"--frames={FRAMES}", "--subscribers=1", *card, f"share:{self.directory}/in")
            return [f"share:{self.directory}/in"]
        if kind == "roce":
            endpoint = f"--endpoint-file={self.directory}/in.json"
            self.when_listening = [*DESCRIBED, endpoint, "--rate=200", f"file:{self.clip}", ROCE]
            return [*DESCRIBED, endpoint, "--pages=16", f"--frames={FRAMES}", ROCE]
        if kind == "media":
            run(*DESCRIBED, f"file:{self.clip}", f"media:{self.clip}.nut")
            return [f"media:{self.clip}.nut"]
        name = f"file:{self.clip}" if kind == "file" else kind
        return [*DESCRIBED, f"--frames={FRAMES}", name]

    def sink(self, kind):
        recorder = [f"--frame-log={self.far_log}", f"--stats={self.directory}/far.json"]
        if kind == "device":
            options = [f"sink={self.output}", f"sink-log={self.far_log}"]
            return [*(f"--option=sim.{option}" for option in options), "device:sim:queued"]
        if kind == "share":
            self.start(*recorder, f"share:{self.directory}/out", f"file:{self.output}")
            return ["--subscribers=1", f"share:{self.directory}/out"]
        if kind == "roce":
            endpoint = self.directory / "out.json"
            flags = [f"--endpoint-file={endpoint}", "--pages=16", f"--frames={FRAMES}"]
            self.start(*DESCRIBED, *recorder, *flags, ROCE, f"file:{self.output}")
            self.await_file(endpoint)
            return [flags[0], ROCE]
        return [
            {"file": f"file:{self.output}", "media": f"media:{self.output}.nut"}.get(kind, kind)
        ]

    def await_file(self, path):
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while not path.exists() and self.peers[-1].poll() is None:
            self.test.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)

    def join(self, source, sink):
        logs = [f"--stats={self.directory}/stats.json", f"--frame-log={self.directory}/log"]
        ends = [*self.source(source), *self.sink(sink)]
        stdout = self.output if sink == "-" else self.directory / "stdout"
        with self.clip.open("rb") as stdin, stdout.open("wb") as out:
            self.start(*logs, *ends, stdin=stdin, stdout=out)
        if self.when_listening:
            self.await_file(self.directory / "in.json")
            self.start(*self.when_listening)
        for process in reversed(self.peers):
            messages = process.communicate(timeout=programs.DEADLINE_SECONDS)[1]
            self.test.assertEqual(process.returncode, 0, (process.args, messages))
        if sink == "media":
            recorder = [f"--frame-log={self.far_log}", f"--stats={self.directory}/far.json"]
            run(*recorder, f"media:{self.output}.nut", f"file:{self.output}")

    def check(self, source, sink):
        test = self.test
        self.join(source, sink)
        stats = json.loads((self.directory / "stats.json").read_text())
        log = read_lines(self.directory / "log")
        numbers = [line["sequence"] for line in log]
        test.assertEqual((stats["frames"], len(log)), (FRAMES, FRAMES))
        test.assertEqual(stats["video"], {**VIDEO, "colorimetry": "bt709"})
        # A card drops frames when the machine is busy, and then that must add up.
        test.assertGreaterEqual(stats["dropped"], numbers[-1] - numbers[0] + 1 - FRAMES)
        crossings = (source in IN_HOST_MEMORY) + (sink in FROM_HOST_MEMORY)
        crossings *= not self.is_on_host
        test.assertEqual(stats["copies"], crossings * FRAMES, stats["copy_reason"])
        test.assertEqual(stats["copy_reason"] is None, crossings == 0)
        has_side_data = source in ("device", "share")
        for line in log:
            test.assertEqual(line["audio_samples"], 1920 if has_side_data else 0)
            test.assertEqual(line["ancillary_packets"], int(has_side_data))
        if sink != "null":
            clip = split(self.clip.read_bytes())
            test.assertTrue(split(self.output.read_bytes()) == [clip[n % FRAMES] for n in numbers])
        self.check_far_end(sink, stats, log)

    def check_far_end(self, sink, stats, log):
        kept = {
            "share": list(log[0]),
            "device": ["sequence", "audio_samples", "ancillary_packets"],
            "media": ["width", "height"],
            "roce": ["width", "height"],
        }.get(sink)
        if kept:
            near, far = (
                [[line[key] for key in kept] for line in it]
                for it in (log, read_lines(self.far_log))
            )
            self.test.assertEqual(far, near)
        if sink in ("share", "media"):
            far_stats = json.loads((self.directory / "far.json").read_text())
            self.test.assertEqual(far_stats["video"], stats["video"])


def add_tests(case, memories, sources, sinks):
    """Gives a TestCase one test for each pair. A pipe has only one RoCE end."""
    for memory in memories:
        for source in sources:
            for sink in sinks:
                if source == sink == "roce":
                    continue

                def test(self, memory=memory, ends=(source, sink)):
                    Pair(self, memory).check(*ends)

                setattr(case, f"test_{source}_to_{sink}_in_{memory}", test)


def check_a_clip_on_air(test, memory, clip):
    """1080p59.94 v210 from a capture card, through two processes, to a playout card."""
    pair = Pair(test, memory)
    size, count = 5529600, clip.stat().st_size // 5529600
    share, stats = f"share:{pair.directory}/cam", [pair.directory / name for name in "ab"]
    pair.start(
        *["--format=1080p59.94:v210", "--colorimetry=bt709", f"--option=sim.source={clip}"],
        *["--subscribers=1", f"--frames={count}", f"--stats={stats[0]}", "device:sim:sdi", share],
    )
    pair.start(
        *[f"--option=sim.sink={pair.output}", f"--option=sim.sink-log={pair.far_log}"],
        *[f"--stats={stats[1]}", share, "device:sim:sdi"],
    )
    for process in pair.peers:
        messages = process.communicate(timeout=programs.DEADLINE_SECONDS)[1]
        test.assertEqual(process.returncode, 0, messages)
    video = {"width": 1920, "height": 1080, "pixels": "v210", "rate": "60000/1001"}
    for counts in (json.loads(path.read_text()) for path in stats):
        test.assertEqual((counts["frames"], counts["copies"]), (count, 0), counts["copy_reason"])
        test.assertEqual(counts["video"], {**video, "scan": "progressive", "colorimetry": "bt709"})
    numbers = [line["sequence"] for line in read_lines(pair.far_log)]
    source, shown = clip.read_bytes(), pair.output.read_bytes()
    frames = [shown[at : at + size] for at in range(0, len(shown), size)]
    # A frame that is held on air may be written again.
    distinct = [it for at, it in enumerate(frames) if at == 0 or it != frames[at - 1]]
    places = [n % count for n in sorted(set(numbers))]
    places = [it for at, it in enumerate(places) if at == 0 or it != places[at - 1]]
    test.assertTrue(distinct == [source[at * size : (at + 1) * size] for at in places])
    return len(set(numbers))
