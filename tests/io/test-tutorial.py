# SPDX-License-Identifier: MIT
"""The tutorial shows the example programs whole, and they do what it says."""

import re
import subprocess
import unittest

import programs

NAMES = ["first-frames", "draw", "relay"]
OPTIONS = {"capture_output": True, "text": True, "timeout": programs.DEADLINE_SECONDS}


def example(name):
    return programs.BUILD_DIR / "share/examples" / name


class Tutorial(programs.TestCase):
    def test_it_shows_the_examples_and_the_first_is_short(self):
        page = (programs.SOURCE_DIR / "docs/tutorial.md").read_text()
        shown = re.findall(r"^```c\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        files = [(programs.SOURCE_DIR / f"share/examples/{name}.c").read_text() for name in NAMES]
        self.assertEqual(shown, [text.split("\n", 1)[1] for text in files])
        self.assertLess(files[0].count("\n"), 25)

    def test_the_first_reads_the_test_card(self):
        done = subprocess.run([example("first-frames")], check=True, **OPTIONS)
        self.assertEqual(done.stdout.splitlines(), [f"frame {i} is 1920x1080" for i in range(5)])

    def test_a_fade_is_drawn_shared_and_recorded(self):
        directory = self.scratch()
        share, file = f"share:{directory}/fade", directory / "fade.rgb"
        with subprocess.Popen([example("draw"), share, "subscribers=1"]) as draw:
            done = subprocess.run([example("relay"), share, f"file:{file}"], check=False, **OPTIONS)
        self.assertEqual((done.stdout, draw.returncode), ("18 frames, 0 copies\n", 0), done.stderr)
        fade = b"".join(bytes([level]) * (320 * 180 * 3) for level in range(0, 256, 15))
        self.assertTrue(file.read_bytes() == fade)


if __name__ == "__main__":
    unittest.main()
