# SPDX-License-Identifier: MIT
"""media:PATH writes what ffmpeg, and we, read back unchanged."""

import random
import resource
import signal
import subprocess
import time
import unittest

import clips
import programs
from clips import PLANAR, picture, tone

PACKED = [*clips.PACKED, "v210"]
HELD = {
    "nut": [*PLANAR, *PACKED, "nv12", "bayer_grbg8", "bayer_bggr16le"],
    "mkv": [*PLANAR, *PACKED, "nv12", "p010le"],
    "mov": PACKED,
    "avi": [*PLANAR, "v210", "bgra"],
    "y4m": PLANAR,
}
USED_BITS = {"yuv422p10le": 0x03FF, "p010le": 0xFFC0}
WITH_AUDIO = ["nut", "mkv", "mov", "avi"]


class Lossless(clips.TestCase):
    def noise(self, flag, pixels):
        size = len(self.pipe(flag, "--frames=2", "pattern", "-"))
        mask = USED_BITS.get(pixels, 0xFFFF).to_bytes(2, "little")
        return bytes(b & mask[i % 2] for i, b in enumerate(random.Random(1).randbytes(size)))

    def test_every_pair_of_format_and_container(self):
        for pixels in sorted({name for names in HELD.values() for name in names}):
            flag = f"--format=64x32p25:{pixels}"
            frames = self.noise(flag, pixels)
            names = [f"a.{extension}" for extension, held in HELD.items() if pixels in held]
            for name in names:
                with self.subTest(pixels=pixels, name=name):
                    self.pipe(flag, "-", f"media:{name}", input=frames)
                    self.assertEqual(self.stats()["copies"], 0)
                    self.assert_same(self.pipe(flag, f"media:{name}", "-"), frames)
            coding = "-c copy" if pixels == "v210" else f"-pix_fmt {pixels}"
            inputs = (f"-i {name}" for name in names)
            outputs = (f"-map {i} {coding} -f rawvideo {n}.raw" for i, n in enumerate(names))
            self.ffmpeg(" ".join([*inputs, *outputs]))
            for name in names:
                with self.subTest(pixels=pixels, name=name, reader="ffmpeg"):
                    self.assert_same((self.folder / f"{name}.raw").read_bytes(), frames)

    def test_odd_sizes(self):
        for pixels, name in (
            ("yuv420p", "a.y4m"),
            ("nv12", "a.mkv"),
            ("nv12", "a.nut"),
            ("p010le", "a.mkv"),
            ("bgr24", "a.mkv"),
            ("rgb24", "a.nut"),
            ("uyvy422", "a.mov"),
        ):
            with self.subTest(pixels=pixels, name=name):
                flag = f"--format=35x19p25:{pixels}"
                frames = self.noise(flag, pixels)
                self.pipe(flag, "-", f"media:{name}", input=frames)
                self.assert_same(self.pipe(flag, f"media:{name}", "-"), frames)

    def test_padding_is_left_out(self):
        flag = "--format=30x20p25:gray"
        frames = random.Random(2).randbytes(32 * 20)
        self.pipe(flag, "--stride=32", "-", "media:a.nut", input=frames)
        rows = b"".join(frames[start : start + 30] for start in range(0, len(frames), 32))
        self.assert_same(self.decoded("a.nut"), rows)


class Description(clips.TestCase):
    def test_all_that_the_video_says_survives_a_pipe(self):
        for flags in (
            ["--format=64x48ib29.97:v210", "--colorimetry=bt2100-hlg"],
            ["--format=64x48p120:rgb24", "--colorimetry=srgb"],
            ["--format=64x48:nv12"],
        ):
            with self.subTest(flags):
                clip = self.pipe(*flags, "--frames=3", "pattern", "media:-")
                video = self.stats()["video"]
                clip = self.pipe("media:-", "media:-", input=clip)
                self.pipe("media:-", "verify", input=clip)
                self.assertEqual((self.stats()["video"], self.stats()["frames"]), (video, 3))

    def test_our_description_is_not_believed_once_ffmpeg_has_changed_the_picture(self):
        flags = ["--format=64x48i25:uyvy", "--colorimetry=bt709", "--frames=3"]
        clip = self.pipe(*flags, "pattern", "media:-")
        clip = self.ffmpeg("-i - -r 50 -pix_fmt yuv422p -c:v rawvideo -f nut -", input=clip)
        self.pipe("media:-", "null", input=clip)
        video = self.stats()["video"]
        self.assertEqual((video["pixels"], video["rate"], video["scan"]), ("yuv422p", "50/1", None))

    def test_ffprobe_sees_the_description_times_and_audio(self):
        self.ffmpeg(
            f"{picture(5, rate='30000/1001')} {tone()} -vf setfield=tff "
            "-c:v v210 -c:a pcm_s16le -timecode 10:00:00:00 in.mov"
        )
        sound = self.ffmpeg("-i in.mov -f s16le -")[: 8008 * 2]
        for extension in WITH_AUDIO:
            with self.subTest(extension):
                name = f"a.{extension}"
                says = "(?s)no colorimetry.*no timecode" if extension == "avi" else None
                self.pipe("--colorimetry=bt709", "media:in.mov", f"media:{name}", says=says)
                probed = self.ffprobe(name)
                stream = probed["streams"][0]
                self.assertEqual(stream["r_frame_rate"], "30000/1001")
                times = [float(p["dts_time"]) for p in probed["packets"] if p["stream_index"] == 0]
                self.assertEqual([round(t * 30000 / 1001, 1) for t in times], [0, 1, 2, 3, 4])
                self.assert_same(self.ffmpeg(f"-i {name} -f s16le -"), sound)
                if extension in ("mkv", "mov"):
                    self.assertEqual(
                        (stream["field_order"], stream["color_space"]), ("tb", "bt709")
                    )
                if extension != "avi":
                    self.pipe(f"media:{name}", "null")
                    self.assertEqual(self.logged("timecode")[4], "10:00:00:04")

    def test_the_user_is_told_what_is_left_out(self):
        self.ffmpeg(f"{picture()} {tone()} -pix_fmt gray -c:v ffv1 -timecode 10:00:00:00 a.mkv")
        self.pipe("media:a.mkv", "media:a.y4m", says="(?s)no timecode.*no audio")


class Interrupted(clips.TestCase):
    FORMAT = "--format=64x48p25:bgra"
    FRAME_SIZE = 64 * 48 * 4

    def assert_plays(self, name, frames):
        expected = self.pipe(self.FORMAT, f"--frames={frames}", "pattern", "-")
        self.assert_same(self.ffmpeg(f"-v fatal -i {name} -f rawvideo -"), expected)
        self.assert_same(self.pipe(f"media:{name}", "-"), expected)

    def test_a_full_disk_keeps_every_whole_frame(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))

        for extension in WITH_AUDIO:
            with self.subTest(extension):
                arguments = [self.FORMAT, "pattern", f"media:a.{extension}"]
                says = "cannot write more than [1-9] frames: File too large"
                self.pipe(*arguments, status=3, says=says, preexec_fn=limit)
                self.assert_plays(f"a.{extension}", self.stats()["frames"])

    def test_a_killed_recording_keeps_every_whole_frame(self):
        frames = self.pipe(self.FORMAT, "--frames=4", "pattern", "-")
        for extension in WITH_AUDIO:
            with self.subTest(extension):
                (self.folder / "stats.json").unlink()
                flags = [*clips.LOG, "--stats-interval=0.05", self.FORMAT]
                command = [*clips.PIPE, *flags, "-", f"media:a.{extension}"]
                with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=self.folder) as writer:
                    writer.stdin.write(frames)
                    writer.stdin.flush()
                    self.await_frames(4)
                    writer.send_signal(signal.SIGKILL)
                self.assert_plays(f"a.{extension}", 4)

    def await_frames(self, count):
        deadline = time.monotonic() + programs.DEADLINE_SECONDS
        while not (self.folder / "stats.json").exists() or self.stats()["frames"] < count:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def test_a_reader_that_has_seen_enough_is_no_failure(self):
        command = [*clips.PIPE, self.FORMAT, "pattern", "media:-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as writer:
            writer.stdout.read(self.FRAME_SIZE)
            writer.stdout.close()
            self.assertEqual((writer.stderr.read(), writer.wait()), (b"", 0))

    def test_a_reader_that_stands_still_meets_the_timeout(self):
        command = [*clips.PIPE, self.FORMAT, "--timeout=3", "pattern", "media:-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as writer:
            said = writer.stderr.read()
            self.assertEqual(writer.wait(), 3)
        self.assertIn(b"media:- has no room for a frame", said)
        self.assertNotIn(b"stuck", said)


if __name__ == "__main__":
    unittest.main()
