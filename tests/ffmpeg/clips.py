# SPDX-License-Identifier: MIT
"""Runs interop-pipe with the ffmpeg plugin, and the real ffmpeg and ffprobe beside it."""

import json
import shutil
import subprocess

import programs

if not (programs.plugin_dir() / "ffmpeg.so").exists():
    programs.skip("the ffmpeg plugin was not built")
if not shutil.which("ffmpeg") or not shutil.which("ffprobe"):
    programs.skip("needs ffmpeg and ffprobe")

PIPE = [programs.program("interop-pipe"), *programs.only_plugins("ffmpeg", "sim")]
PLANAR = ["yuv420p", "yuv422p", "yuv422p10le", "gray", "gray16le"]
PACKED = ["uyvy422", "yuyv422", "rgb24", "bgr24", "rgba", "bgra"]
LOG = ["--frame-log=log.json", "--stats=stats.json"]


def picture(frames=5, size="64x48", rate="25"):
    """ffmpeg's flags for an input whose every frame differs."""
    return f"-f lavfi -i testsrc=s={size}:r={rate},trim=end_frame={frames}"


def tone(seconds=1):
    return f"-f lavfi -i sine=r=48000:d={seconds}"


class TestCase(programs.TestCase):
    def setUp(self):
        self.folder = self.scratch()

    def execute(self, command, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(
            command,
            capture_output=True,
            cwd=self.folder,
            timeout=programs.DEADLINE_SECONDS,
            check=False,
            **options,
        )

    def tool(self, name, words, **options):
        done = self.execute([name, "-v", "error", *words.split()], **options)
        self.assertEqual((done.returncode, done.stderr), (0, b""), words)
        return done.stdout

    def ffmpeg(self, words, **options):
        return self.tool("ffmpeg", "-y " + words, **options)

    def ffprobe(self, name):
        return json.loads(self.tool("ffprobe", f"-of json -show_streams -show_packets {name}"))

    def decoded(self, name, pixels=None):
        flag = f"-pix_fmt {pixels}" if pixels else ""
        return self.ffmpeg(f"-i {name} -fps_mode passthrough {flag} -f rawvideo -")

    def write_two_sizes(self, name):
        """Three frames of 64x48, and then three of 32x32."""
        sizes = ("64x48", "32x32")
        parts = (self.ffmpeg(f"{picture(3, size)} -pix_fmt yuv420p -f h264 -") for size in sizes)
        (self.folder / name).write_bytes(b"".join(parts))

    def pipe(self, *arguments, status=0, says=None, **options):
        """Gives stdout. All that it says must be its own words, and it is silent unless `says`."""
        done = self.execute([*PIPE, *LOG, *arguments], **options)
        said = done.stderr.decode()
        self.assertEqual(done.returncode, status, said)
        if says is None:
            self.assertEqual(said, "")
        else:
            self.assertRegex(said, says)
            for line in said.splitlines():
                self.assertRegex(line, "^interop-pipe: ")
        return done.stdout

    def stats(self):
        return json.loads((self.folder / "stats.json").read_text())

    def logged(self, member):
        lines = (self.folder / "log.json").read_text().splitlines()
        return [json.loads(line)[member] for line in lines]

    def assert_same(self, got, expected):
        self.assertEqual(len(got), len(expected))
        self.assertTrue(expected and got == expected, "the bytes differ")
