# SPDX-License-Identifier: MIT
"""media:PATH reads what ffmpeg wrote, as ffmpeg reads it."""

import os
import subprocess
import unittest

import clips
from clips import picture, tone

NTSC = "60000/1001"


class Pictures(clips.TestCase):
    def test_each_of_our_formats_arrives_unchanged(self):
        names = [*clips.PLANAR, *clips.PACKED, "nv12"]
        outputs = (
            f"-pix_fmt {n} -c:v rawvideo {n}.nut -pix_fmt {n} -f rawvideo {n}" for n in names
        )
        self.ffmpeg(f"{picture(2, '67x35')} {' '.join(outputs)}")
        for name in names:
            with self.subTest(name):
                got = self.pipe(f"media:{name}.nut", "-")
                self.assert_same(got, (self.folder / name).read_bytes())

    def test_v210_stays_v210(self):
        self.ffmpeg(f"{picture(3, '100x20')} -c:v v210 a.mov")
        self.assert_same(
            self.pipe("media:a.mov", "-"), self.ffmpeg("-i a.mov -c copy -f rawvideo -")
        )
        self.assertEqual(self.stats()["video"]["pixels"], "v210")
        self.assertEqual(self.stats()["video"]["width"], 100)

    def test_reordered_frames_come_in_order(self):
        for name, codec in (("a.mp4", "libx264"), ("a.ts", "mpeg2video")):
            with self.subTest(name):
                self.ffmpeg(f"{picture(12)} -pix_fmt yuv420p -c:v {codec} -bf 2 {name}")
                self.assert_same(self.pipe(f"media:{name}", "-"), self.decoded(name))
                packets = self.ffprobe(name)["packets"]
                times = sorted(round(float(packet["pts_time"]) * 1e9) for packet in packets)
                self.assertEqual(self.logged("presentation_ns"), times)

    def test_other_formats_become_the_nearest_and_the_user_is_told(self):
        for size in ("64x48", "70x38"):
            for stored, nearest in (("yuv420p10le", "p010le"), ("bgr0", "rgb24")):
                with self.subTest(stored=stored, size=size):
                    self.ffmpeg(f"{picture(2, size)} -pix_fmt {stored} -c:v ffv1 a.mkv")
                    got = self.pipe("media:a.mkv", "-", says=f"{stored} is converted to {nearest}")
                    self.assert_same(got, self.decoded("a.mkv", nearest))

    def test_a_conversion_keeps_the_luma_and_its_range(self):
        self.ffmpeg(f"{picture(1, '70x38')} -pix_fmt yuvj444p a.jpg")
        got = self.pipe("media:a.jpg", "-", says="yuvj444p is converted to yuv422p, the nearest")
        self.assert_same(got[: 70 * 38], self.decoded("a.jpg")[: 70 * 38])

    def test_a_change_of_size_is_a_change_of_mode(self):
        self.write_two_sizes("a.h264")
        self.pipe("media:a.h264", "null", says="has changed to 32x32")
        self.assertEqual(self.logged("width"), [64] * 3 + [32] * 3)
        self.assertEqual(self.logged("presentation_ns"), [n * 40_000_000 for n in range(6)])

    def test_a_playlist_and_a_list_of_local_files(self):
        (self.folder / "in").mkdir()
        self.ffmpeg(f"{picture(10)} -pix_fmt yuv420p -g 5 -hls_time 0.2 in/a.m3u8")
        (self.folder / "in/list").write_text("ffconcat version 1.0\nfile a0.ts\nfile a1.ts\n")
        for name in ("in/a.m3u8", "in/list"):
            self.assert_same(self.pipe(f"media:{name}", "-"), self.decoded("in/a.m3u8"))

    def test_a_name_is_only_a_name(self):
        self.ffmpeg(f"{picture()} -pix_fmt gray -c:v ffv1 a.mkv")
        expected = self.decoded("a.mkv")
        os.rename(self.folder / "a.mkv", self.folder / "pipe:1 50%d é.MKV")
        self.assert_same(self.pipe("media:pipe:1 50%d é.MKV", "-"), expected)

    def test_it_writes_into_a_cards_own_frames(self):
        self.ffmpeg(f"{picture()} -pix_fmt uyvy422 -c:v rawvideo a.nut")
        self.pipe("--simulate=honest", "--option=sim.sink=out", "media:a.nut", "device:sim:honest")
        self.assert_same((self.folder / "out").read_bytes(), self.decoded("a.nut"))
        self.assertEqual(self.stats()["copies"], 0)


class Description(clips.TestCase):
    def test_rate_scan_colours_times_and_timecode(self):
        self.ffmpeg(
            f"{picture(4, rate=NTSC)} -vf setfield=bff,setsar=16/15 -pix_fmt yuv422p -c:v ffv1 "
            "-color_primaries bt709 -color_trc bt709 -colorspace bt709 -color_range tv "
            "-timecode 10:00:59;58 a.mkv"
        )
        self.pipe("media:a.mkv", "media:b.nut")
        wanted = {"rate": NTSC, "scan": "bff", "colorimetry": "bt709", "pixels": "yuv422p"}
        self.assertLessEqual(wanted.items(), self.stats()["video"].items())
        self.assertEqual(
            self.logged("timecode"), ["10:00:59;58", "10:00:59;59", "10:01:00;04", "10:01:00;05"]
        )
        self.assertEqual(self.logged("presentation_ns"), [0, 16683333, 33366667, 50050000])
        self.assertEqual(self.ffprobe("b.nut")["streams"][0]["sample_aspect_ratio"], "16:15")

    def test_what_a_clip_does_not_say_stays_unknown(self):
        clip = self.ffmpeg(f"{picture()} -pix_fmt uyvy422 -c:v rawvideo -f nut -")
        self.pipe("media:-", "null", input=clip)
        video = self.stats()["video"]
        self.assertEqual((video["scan"], video["colorimetry"]), (None, None))
        self.assertEqual(self.logged("evidence"), ["none"] * 5)

    def test_a_loop_goes_on_in_time(self):
        self.ffmpeg(f"{picture(3)} {tone()} -pix_fmt gray -c:v ffv1 -c:a flac a.mkv")
        got = self.pipe("--loop", "--frames=9", "media:a.mkv", "-")
        self.assert_same(got, self.decoded("a.mkv") * 3)
        self.assertEqual(self.logged("presentation_ns"), [n * 40_000_000 for n in range(9)])
        self.assertEqual(self.logged("sequence"), list(range(9)))
        self.assertEqual(self.logged("audio_samples"), [1920] * 9)

    def test_realtime_is_never_faster_than_the_rate(self):
        self.ffmpeg(f"{picture(6)} -pix_fmt gray -c:v rawvideo a.nut")
        self.pipe("--set=realtime", "media:a.nut", "null")
        stamps = self.logged("timestamp_ns")
        self.assertGreater(stamps[-1] - stamps[0], 100_000_000)

    def test_a_frame_from_a_pipe_does_not_wait_for_the_next(self):
        self.ffmpeg(f"{picture(1)} {tone()} -pix_fmt gray -c:v ffv1 -c:a flac a.mkv")
        clip = self.pipe("media:a.mkv", "media:-")
        command = [*clips.PIPE, "--frames=1", "--timeout=60", "media:-", "null"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as reader:
            reader.stdin.write(clip)
            reader.stdin.flush()
            self.assertEqual(reader.wait(), 0)


class Audio(clips.TestCase):
    def samples(self, name, kind):
        return self.ffmpeg(f"-i {name} -f {kind} -")

    def test_it_is_cut_to_the_frames_and_no_sample_changes(self):
        for codec, kind, size in (
            ("flac", "s16le", 2),
            ("pcm_s24le", "s32le", 4),
            ("ac3", "f32le", 4),
        ):
            with self.subTest(codec):
                self.ffmpeg(
                    f"{picture(10, rate=NTSC)} {tone()} -pix_fmt gray -c:v ffv1 -ac 2 -c:a {codec} "
                    "-avoid_negative_ts disabled a.mkv"
                )
                self.pipe("media:a.mkv", "media:b.nut")
                self.assertEqual(set(self.logged("audio_samples")[1:]), {800, 801})
                got = self.samples("b.nut", kind)
                self.assertGreaterEqual(len(got), 8008 * 2 * size)
                self.assert_same(got, self.samples("a.mkv", kind)[: len(got)])

    def test_audio_that_starts_late_has_silence_before_it(self):
        self.ffmpeg(
            f"{picture()} -itsoffset 0.1 {tone()} -pix_fmt gray -c:v ffv1 -c:a pcm_s16le a.mkv"
        )
        self.pipe("media:a.mkv", "media:b.nut")
        expected = bytes(9600) + self.samples("a.mkv", "s16le")[:9600]
        self.assert_same(self.samples("b.nut", "s16le"), expected)

    def test_a_frame_has_the_audio_up_to_the_next(self):
        self.ffmpeg(
            f"{picture(6)} {tone()} -vf select=n-2 -fps_mode vfr -pix_fmt gray -c:v ffv1 "
            "-c:a pcm_s16le a.mkv"
        )
        self.pipe("media:a.mkv", "null")
        self.assertEqual(self.logged("audio_samples"), [1920, 3840, 1920, 1920, 1920])


if __name__ == "__main__":
    unittest.main()
