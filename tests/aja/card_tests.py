# SPDX-License-Identifier: MIT
"""What the aja plugin does on the software card of software_card.h, through the programs."""

import contextlib
import json
import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import programs

SD = "720 576 25 1 1"
HD = "1280 720 50 1 0"
HD_FORMAT = "--format=720p50:uyvy"
HD_SIZE = 1280 * 720 * 2
SD_SIZE = 1920 * 576  # as v210
REGISTERS_SIZE = 16384 * 4


class CardTests(programs.TestCase):
    module: Path

    def setUp(self):
        self.card = self.scratch()
        self.plugin = shutil.copy(self.module, self.card / "aja.so")
        self.env = programs.environment(AJA_CARD=str(self.card))
        self.flags = [f"--plugin-dir={self.plugin}", *programs.only_plugins("sim")]
        self.flags.append("--simulate=honest")

    def send(self, signal):
        """On connector 1. It is renamed into place, since the card may be looking."""
        (self.card / "next").write_text(signal)
        (self.card / "next").replace(self.card / "signal.1")

    def log(self):
        return (self.card / "log").read_text() if (self.card / "log").exists() else ""

    def shown(self):
        lines = re.findall(r"^shown \d (.*)", self.log(), re.MULTILINE)
        return [dict(pair.split("=") for pair in line.split()) for line in lines]

    def registers(self):
        with (self.card / "state").open("rb") as state:
            return state.read(REGISTERS_SIZE)

    def survey(self, *arguments):
        return programs.report(*self.flags, HD_FORMAT, *arguments, env=self.env)

    def rung(self, report, direction, name):
        path = programs.find(report["paths"], direction=direction)
        return programs.find(path["rungs"], rung=name)

    @contextlib.contextmanager
    def running(self, *arguments):
        """interop-pipe, which is stopped at the end of the block."""
        command = [programs.program("interop-pipe"), *self.flags, *self.outputs(), *arguments]
        with (self.card / "stderr").open("w") as stderr:
            process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=stderr)
        try:
            yield process
        finally:
            process.terminate()
            process.communicate(timeout=programs.DEADLINE_SECONDS)

    def outputs(self):
        return f"--stats={self.card}/stats", f"--frame-log={self.card}/frames"

    def pipe(self, *arguments):
        done = programs.run("interop-pipe", *self.flags, *self.outputs(), *arguments, env=self.env)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads((self.card / "stats").read_text())

    def frames(self):
        path = self.card / "frames"
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def wait_for(self, process, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertIsNone(process.poll(), (self.card / "stderr").read_text())
            self.assertLess(time.monotonic(), deadline, (self.card / "stderr").read_text())
            time.sleep(0.02)

    def test_both_rungs_are_exact_with_no_signal_and_no_setting_changed(self):
        report = self.survey("--device=aja:0.1", "--memory=sim:gpu")
        for direction in "playout", "capture":
            for name in "rdma-peer", "pinned-host":
                rung = self.rung(report, direction, name)
                self.assertEqual((rung["result"], rung["evidence"]), ("delivered", "exact"), rung)
        devices = self.survey("--passive")["devices"]
        ours = [(it["id"], it["on_air"]) for it in devices if it["id"].startswith("aja:")]
        self.assertEqual(ours, [(f"aja:0.{n}", False) for n in (1, 2, 3, 4)])
        self.assertEqual((self.log(), self.registers()), ("", bytes(REGISTERS_SIZE)))

    def test_peer_dma_that_is_dropped_in_silence_is_found(self):
        (self.card / "drop").touch()
        report = self.survey("--device=aja:0.2", "--memory=sim:gpu")
        for path in report["paths"]:
            self.assertEqual(path["selected"], "pinned-host")
            rung = self.rung(report, path["direction"], "rdma-peer")
            self.assertEqual(rung["result"], "content_mismatch")

    def test_a_card_that_another_program_owns_is_left_alone(self):
        (self.card / "owner").write_text(str(os.getpid()))
        report = self.survey("--device=aja:0.1", "--memory=host")
        rung = self.rung(report, "capture", "pinned-host")
        self.assertEqual(rung["result"], "unavailable")
        self.assertIn(f"process {os.getpid()}", rung["reason"])

    def test_it_conforms(self):
        self.send(HD)
        flags = (self.plugin, HD_FORMAT, "--device=aja:0.1", "--memory=sim:gpu", *self.flags[1:])
        done = programs.probe("check-plugin", *flags, env=self.env)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(
            done.stdout, "playout rdma-peer: .* flow .* read-frame .* schedule standby"
        )
        self.assertRegex(done.stdout, "capture rdma-peer: .* flow .* counters .*side-data standby")
        self.assertEqual(self.registers(), bytes(REGISTERS_SIZE))

    def test_an_input_gives_its_signal_with_all_that_is_embedded(self):
        self.send(SD)
        stats = self.pipe("--frames=8", "device:aja:0.1", f"file:{self.card}/video")
        video = {key: stats["video"][key] for key in ("height", "rate", "scan")}
        self.assertEqual(video, {"height": 576, "rate": "25/1", "scan": "tff"})
        captured = (self.card / "video").read_bytes()
        for index, frame in enumerate(self.frames()):
            (number,) = struct.unpack_from("I", captured, index * SD_SIZE)
            self.assertEqual(frame["sequence"], number)
            self.assertEqual(frame["timecode"], f"10:00:00:0{number % 10}")
            self.assertEqual((frame["audio_samples"], frame["ancillary_packets"]), (1920, 1))
        self.assertEqual(len(captured), 8 * SD_SIZE)
        self.assertEqual(self.registers(), bytes(REGISTERS_SIZE))

    def test_the_frames_that_the_card_drops_are_counted_where_they_were_lost(self):
        self.send(HD)
        with self.running(HD_FORMAT, "--frames=24", "device:aja:0.1", "-") as process:
            frames = [process.stdout.read(HD_SIZE)]
            time.sleep(0.6)
            frames += [process.stdout.read(HD_SIZE) for _ in range(23)]
            self.assertEqual(process.wait(programs.DEADLINE_SECONDS), 0)
        numbers = [struct.unpack_from("I", frame)[0] for frame in frames]
        self.assertEqual([frame["sequence"] for frame in self.frames()], numbers)
        self.assertGreater(numbers[-1], 30)

    def test_an_output_shows_black_and_then_each_frame_in_order(self):
        clip = b"".join(struct.pack("I", number) * (HD_SIZE // 4) for number in range(12))
        (self.card / "clip").write_bytes(clip)
        stats = self.pipe(HD_FORMAT, "--memory=sim:gpu", f"file:{self.card}/clip", "device:aja:0.2")
        self.assertEqual(stats["rung"], "rdma-peer")
        self.assertIn("ring 2 output 1280x720p50/1\n", self.log())
        words = list(dict.fromkeys(frame["word"] for frame in self.shown()))
        self.assertEqual(words, ["10801080", *(f"{number:08x}" for number in range(12))])
        self.assertEqual({frame["samples"] for frame in self.shown()}, {"960"})
        self.assertEqual(self.registers(), bytes(REGISTERS_SIZE))

    def test_a_feed_crosses_from_one_connector_to_another_with_no_copy(self):
        self.send(HD)
        stats = self.pipe(
            HD_FORMAT, "--memory=sim:gpu", "--frames=20", "device:aja:0.1", "device:aja:0.2"
        )
        self.assertEqual((stats["copies"], stats["demotions"]), (0, 0))
        programme = [frame for frame in self.shown() if frame["packets"]]
        self.assertGreater(len(programme), 1)
        for frame in programme:
            number = int(frame["word"], 16)
            self.assertEqual(frame["sample"], str(1 << 24))
            self.assertEqual(frame["timecode"], f"01000000{number % 10:08x}")
            self.assertEqual(frame["packets"][:14], f"ffa009500101{number % 256:02x}")

    def test_a_feed_outlasts_a_lost_signal_and_a_new_mode(self):
        def has_last(height, count=1):
            return lambda: len(self.frames()) >= count and self.frames()[-1]["height"] == height

        with self.running(HD_FORMAT, "device:aja:0.1", "null") as process:
            stderr = (self.card / "stderr").read_text
            self.wait_for(process, lambda: "signal is lost" in stderr())
            busy = self.survey("--device=aja:0.1", "--memory=host")
            self.assertEqual(self.rung(busy, "capture", "pinned-host")["result"], "unavailable")
            self.send(HD)
            self.wait_for(process, has_last(720))
            (self.card / "signal.1").unlink()
            self.wait_for(process, lambda: stderr().count("signal is lost") > 1)
            self.send(HD)
            self.wait_for(process, has_last(720, len(self.frames()) + 3))
            self.send(SD)
            self.wait_for(process, has_last(576))
        self.assertEqual(json.loads((self.card / "stats").read_text())["demotions"], 0)
        self.assertEqual(self.registers(), bytes(REGISTERS_SIZE))

    def test_an_output_whose_peer_dma_dies_is_demoted(self):
        arguments = (HD_FORMAT, "--memory=sim:gpu", "testcard", "device:aja:0.2")
        with self.running(*arguments) as process:
            self.wait_for(process, lambda: len(self.shown()) > 8)
            (self.card / "drop").touch()
            self.wait_for(process, lambda: self.log().count("ring 2") > 1)
        stats = json.loads((self.card / "stats").read_text())
        self.assertEqual((stats["rung"], stats["demotions"]), ("pinned-host", 1))

    def test_a_connector_whose_process_was_killed_can_be_used_again(self):
        self.send(HD)
        with self.running(HD_FORMAT, "device:aja:0.1", "null") as process:
            self.wait_for(process, lambda: "ring 1" in self.log())
            process.kill()
        self.assertEqual(self.pipe(HD_FORMAT, "--frames=2", "device:aja:0.1", "null")["frames"], 2)
