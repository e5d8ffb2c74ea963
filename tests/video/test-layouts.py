# SPDX-License-Identifier: MIT
"""ffmpeg reads the test card in every format that it has, at odd sizes too, as colour bars."""

import shutil
import subprocess
import unittest

import programs

YUV = ["uyvy422", "yuyv422", "nv12", "p010le", "yuv420p", "yuv422p", "yuv422p10le"]
RGB = ["rgb24", "bgr24", "rgba", "bgra"]
BAYER = ["bayer_rggb8", "bayer_bggr8", "bayer_grbg16le", "bayer_gbrg16le"]
BARS = ["111", "110", "011", "010", "101", "100", "001", "000"]
LEVEL = 191


def card(width, height, pixels, *flags):
    done = programs.run(
        "interop-pipe",
        *[f"--format={width}x{height}p1000:{pixels}", "--frames=2", *flags, "testcard", "-"],
        encoding=None,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_rgb(raw, width, height, pixels):
    kind = ["-f", "v210"] if pixels == "v210" else ["-f", "rawvideo", "-pix_fmt", pixels]
    command = ["ffmpeg", "-v", "error", "-xerror", *kind, "-s", f"{width}x{height}", "-i", "-"]
    command += ["-vf", "scale=in_color_matrix=bt709:flags=accurate_rnd+full_chroma_int"]
    command += ["-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    return subprocess.run(command, input=raw, capture_output=True, check=True, timeout=60).stdout


class Layouts(unittest.TestCase):
    def check(self, pixels, width, height, expected):
        rgb = as_rgb(card(width, height, pixels), width, height, pixels)
        self.assertEqual(len(rgb), 2 * width * height * 3)
        second = rgb[width * height * 3 :]
        self.assertNotEqual(rgb[: len(second)], second)
        for bar, colour in enumerate(expected):
            at = (height // 3 * width + (2 * bar + 1) * width // 16) * 3
            for seen, wanted in zip(second[at : at + 3], colour, strict=True):
                self.assertAlmostEqual(seen, wanted, delta=3, msg=f"{pixels}, bar {bar}")

    def test_bars_have_their_colours(self):
        colours = [[LEVEL * int(bit) for bit in bar] for bar in BARS]
        for pixels in YUV + RGB:
            self.check(pixels, 131, 37, colours)
        for pixels in ["v210", *BAYER]:
            self.check(pixels, 130, 36, colours)

    def test_grey_bars_have_their_luma(self):
        weights = (0.2126, 0.7152, 0.0722)
        lumas = [sum(w * int(b) for w, b in zip(weights, bar, strict=True)) for bar in BARS]
        for pixels in ("gray", "gray16le"):
            self.check(pixels, 131, 37, [[LEVEL * luma] * 3 for luma in lumas])

    def test_a_file_has_no_padding(self):
        for pixels in ("yuv420p", "nv12", "bgr24"):
            self.assertEqual(card(131, 37, pixels, "--stride=512"), card(131, 37, pixels))


if __name__ == "__main__":
    if not shutil.which("ffmpeg"):
        programs.skip("needs ffmpeg")
    unittest.main()
