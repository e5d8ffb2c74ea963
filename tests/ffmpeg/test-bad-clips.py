# SPDX-License-Identifier: MIT
"""What media:PATH refuses, and that nothing is lost by it."""

import os
import socket
import unittest

import clips
import programs
from clips import picture

FRAME_SIZE = 64 * 48 * 3 // 2


class Sources(clips.TestCase):
    def test_what_is_no_clip(self):
        (self.folder / "empty.mkv").touch()
        (self.folder / "words.mov").write_text("no clip at all\n" * 100)
        self.ffmpeg(f"{clips.tone()} a.wav")
        for name, says in (
            ("missing.mkv", "cannot open it: No such file"),
            (".", "it is a directory"),
            ("empty.mkv", "not a clip that can be read"),
            ("words.mov", "not a clip that can be read"),
            ("a.wav", "it has no video"),
            ("-", "not a clip that can be read"),
        ):
            with self.subTest(name):
                self.pipe(f"media:{name}", "null", status=2, says=f"media:{name}: .*{says}")

    def test_a_cut_clip_gives_its_whole_frames_and_then_an_error(self):
        for name, flags in (
            ("a.nut", "-c:v rawvideo"),
            ("a.mkv", "-c:v ffv1"),
            ("a.avi", "-c:v ffv1"),
            ("a.y4m", ""),
            ("a.mp4", "-g 1 -movflags faststart"),
        ):
            with self.subTest(name):
                self.ffmpeg(f"{picture(8)} -pix_fmt yuv420p {flags} {name}")
                expected = self.decoded(name)[: 5 * FRAME_SIZE]
                sixth = self.ffprobe(name)["packets"][5]
                os.truncate(self.folder / name, int(sixth["pos"]) + int(sixth["size"]) // 2)
                says = "damaged or cut short after 5 whole frames"
                self.assert_same(self.pipe(f"media:{name}", "-", status=2, says=says), expected)

    def test_a_transport_stream_may_be_joined_late_but_not_cut(self):
        for name in ("a.ts", "a.m2ts"):
            with self.subTest(name):
                self.ffmpeg(f"{picture(12)} -pix_fmt yuv420p -c:v libx264 -g 6 -bf 0 {name}")
                second_half = self.decoded(name)[6 * FRAME_SIZE :]
                start = int(self.ffprobe(name)["packets"][2]["pos"])
                rest = (self.folder / name).read_bytes()[start:]
                self.assert_same(self.pipe("media:-", "-", input=rest), second_half)
                self.pipe("media:-", "null", input=rest[:-50], status=2, says="cut short")

    def test_a_damaged_frame_is_not_handed_on_unless_the_user_says_so(self):
        for name, flags in (("a.mkv", "-c:v ffv1 -level 3 -g 1"), ("a.mp4", "-g 1")):
            with self.subTest(name):
                self.ffmpeg(f"{picture(8)} -pix_fmt yuv420p {flags} {name}")
                whole = self.decoded(name)
                sixth = self.ffprobe(name)["packets"][5]
                with open(self.folder / name, "r+b") as clip:
                    clip.seek(int(sixth["pos"]) + int(sixth["size"]) // 3)
                    clip.write(b"\xff" * 64)
                got = self.pipe(f"media:{name}", "-", status=2, says="damaged or cut short")
                self.assertTrue(whole.startswith(got) and len(got) <= 5 * FRAME_SIZE)
                says = "is damaged, so frames may be wrong"
                got = self.pipe("--set=keep-going", f"media:{name}", "-", says=says)
                self.assert_same(got[-2 * FRAME_SIZE :], whole[-2 * FRAME_SIZE :])

    def test_nothing_but_local_files_is_opened(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
            self.ffmpeg(f"{picture()} -pix_fmt yuv420p a.ts")
            head = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n"
            for name, entries in (("a.m3u8", [url]), ("b.m3u8", ["a.ts", url])):
                body = "".join(f"#EXTINF:0.2,\n{entry}\n" for entry in entries)
                (self.folder / name).write_text(f"{head}{body}#EXT-X-ENDLIST\n")
            (self.folder / "list").write_text(f"ffconcat version 1.0\nfile {url}\n")
            for arguments, says in (
                ([f"media:{url}", "null"], "only local files and pipes"),
                (["media:a.ts", f"media:{url}.nut"], "only local files and pipes"),
                (["media:a.m3u8", "null"], "'http' not on whitelist"),
                (["media:b.m3u8", "null"], "'http' not on whitelist"),
                (["media:list", "null"], "Unsafe file name"),
            ):
                with self.subTest(arguments):
                    self.pipe("--timeout=20", *arguments, status=2, says=says)
            server.setblocking(False)
            self.assertRaises(BlockingIOError, server.accept)

    def test_another_format_than_the_clips(self):
        self.ffmpeg(f"{picture()} -pix_fmt yuv420p a.y4m")
        self.pipe("--format=64x48:nv12", "media:a.y4m", "null", status=2, says="carries 64x48p25")

    def test_a_pipe_cannot_loop(self):
        self.pipe("--loop", "media:-", "null", input=b"x", status=2, says="loop needs a file")

    def test_a_silent_pipe_meets_the_timeout(self):
        os.mkfifo(self.folder / "a.nut")
        self.pipe("--timeout=2", "media:a.nut", "null", status=3, says="has not opened[^\n]*\n$")


class Sinks(clips.TestCase):
    def test_what_cannot_be_held_is_refused_and_an_older_file_stays(self):
        for flag, name, says in (
            ("--format=64x48:p010", "a.nut", "cannot hold p010le.*these can: .mkv"),
            ("--format=64x48:p010", "-", "cannot hold p010le"),
            ("--format=64x48:p010", "a.mkv", "low six bits"),
            ("--format=64x48p25:uyvy", "a.y4m", "cannot hold uyvy422"),
            ("--format=35x19p25:rgb24", "a.mov", "odd width"),
            ("--format=64x48:yuv420p", "a.y4m", "needs a rate"),
            ("--format=64x48:yuv420p", "a.mp4", "no container that is written losslessly"),
            ("--format=64x48:yuv420p", "a", "no container"),
            ("--format=64x48:raw10", "a.nut", "no Bayer pixels that are packed"),
            ("--frame-size=4096", "a.nut", "plain bytes"),
        ):
            with self.subTest(flag=flag, name=name):
                (self.folder / name).write_text("older")
                self.pipe(flag, "--frames=1", "pattern", f"media:{name}", status=2, says=says)
                self.assertEqual((self.folder / name).read_text(), "older")

    def test_the_same_file_as_source_and_sink(self):
        self.ffmpeg(f"{picture()} -pix_fmt gray -c:v rawvideo a.nut")
        before = (self.folder / "a.nut").read_bytes()
        os.link(self.folder / "a.nut", self.folder / "link.nut")
        for names in (("media:a.nut", "media:link.nut"), ("media:a.nut", "file:a.nut")):
            self.pipe(*names, status=2, says="a.nut|link.nut: it is the same file")
        with open(self.folder / "a.nut", "rb") as clip:
            self.pipe("media:-", "media:a.nut", stdin=clip, status=2, says="the same file")
        self.assertEqual((self.folder / "a.nut").read_bytes(), before)

    def test_a_change_of_size_ends_a_recording_that_still_plays(self):
        self.write_two_sizes("a.h264")
        self.pipe("media:a.h264", "media:a.mkv", status=3, says="a clip has one size")
        self.assertEqual(len(self.decoded("a.mkv")), 3 * FRAME_SIZE)


class Survey(clips.TestCase):
    def test_only_opening_a_clip_loads_ffmpeg(self):
        for major in range(57, 80):
            (self.folder / f"libavutil.so.{major}").touch()
        broken = programs.environment(LD_LIBRARY_PATH=str(self.folder))
        report = programs.report(*programs.only_plugins("ffmpeg"), env=broken)
        plugin = programs.find(report["plugins"], name="ffmpeg")
        self.assertEqual(plugin["status"], "loaded")
        self.assertFalse(plugin["reason"])
        self.pipe("media:-", "null", env=broken, status=3, says="cannot load FFmpeg: .*libavutil")


if __name__ == "__main__":
    unittest.main()
