# SPDX-License-Identifier: MIT
"""Wrong usage exits 2, writes nothing to stdout, and names the cause."""

import re
import unittest

from programs import SOURCE_DIR, only_plugins, probe

BAD_USAGE = [
    (["--bogus"], ["--bogus", "--help"]),
    (["-x"], ["-x"]),
    (["bogus"], ["bogus"]),
    (["--json=yes"], ["--json takes no value"]),
    (["--device"], ["--device needs a value"]),
    (["--output="], ["--output needs a value"]),
    (["--simulate="], ["--simulate needs a value"]),
    (["--simulate", "drop"], ["--simulate=drop"]),
    (["--simulate=bogus"], ["bogus", "honest", "late-drop"]),
    (["--direction=up"], ["--direction", "'up'", "playout or capture"]),
    (["--require=fast"], ["'fast'", "rdma-dmabuf, rdma-peer, pinned-host or staged"]),
    (["--format=1920x1080:jpeg"], ["--format", "jpeg", "v210"]),
    (["--format=0x0:v210"], ["--format"]),
    (["--format=1080p"], ["--format", "1080p"]),
    (["--format=32768x16384:bgra"], ["--format", "1 GiB"]),
    (["--format=64x64:bgra", "--frame-size=1"], ["not both"]),
    (["--option=cards"], ["--option", "cards"]),
    (["--option=bogus.key=1"], ["bogus"]),
    (["--option=sim.bogus=1"], ["bogus", "cards"]),
    (["--plugin-dir=/nonexistent/plugins"], ["--plugin-dir", "/nonexistent/plugins"]),
    (["--simulate", "--device=sim:bogus"], ["sim:bogus", "sim:honest"]),
    (["--simulate", "--memory=bogus"], ["bogus", "host"]),
    *[
        ([f"--frame-size={size}"], ["--frame-size", f"'{size}'", "1 GiB"])
        for size in ["0", "-1", "1.5", "12x", " 1", "0x10", 2**30 + 1, 2**64 + 1]
    ],
    *[
        ([f"--timeout={seconds}"], ["--timeout", f"'{seconds}'", "86400"])
        for seconds in ["0", "-1", "nan", "inf", ".", "1.2.3", "5s", "86401"]
    ],
]


def flags_in(text):
    return set(re.findall(r"--[a-z-]+", text))


class Usage(unittest.TestCase):
    def test_bad_usage(self):
        for arguments, parts in BAD_USAGE:
            with self.subTest(arguments):
                done = probe(*only_plugins("sim"), *arguments)
                self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
                self.assertRegex(done.stderr, r"\Ainterop-probe: .*\n\Z")
                for part in parts:
                    self.assertIn(part, done.stderr)

    def test_echoed_text_stays_text(self):
        for flag in [b"", b"--", b"--direction=", b"--format=", b"--device=", b"--output=/no/"]:
            with self.subTest(flag):
                done = probe(*only_plugins("sim"), flag + b"\x1b[2J\n\xff" + "\u202e映%n".encode())
                self.assertEqual(done.returncode, 2)
                self.assertIn(r"\x1b[2J\x0a\xff\xe2\x80\xae映%n", done.stderr)

    def test_help_fits_and_the_manual_has_its_flags(self):
        done = probe("--help")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(probe("-h").stdout, done.stdout)
        self.assertLessEqual(max(map(len, done.stdout.splitlines())), 100)
        manual = SOURCE_DIR / "docs/cli.md"
        if not manual.exists():
            self.skipTest("needs the source tree")
        self.assertLessEqual(flags_in(done.stdout), flags_in(manual.read_text(encoding="utf-8")))

    def test_version(self):
        done = probe("--version")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"\Ainterop-probe \d+\.\d+\.\d+\n\Z")


if __name__ == "__main__":
    unittest.main()
