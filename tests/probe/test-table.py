# SPDX-License-Identifier: MIT
"""What people see, through a pipe and on a terminal."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import unittest

import programs
from programs import environment, only_plugins, probe, program, simulated

STYLE = r"\x1b\[\d+m"
ERASE_LINE = "\r\x1b[K"


def on_terminal(stream, *arguments, columns=80, **variables):
    """Runs a survey with `stream` on a terminal. Returns what that showed, and the other stream."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: slave}
    env = environment(**{"TERM": "xterm", "NO_COLOR": None, **variables})
    shown = b""
    with subprocess.Popen([program(), *simulated("drop"), *arguments], env=env, **streams) as child:
        os.close(slave)
        with open(master, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(65536):
                shown += chunk
        other = b"".join(filter(None, child.communicate(timeout=programs.DEADLINE_SECONDS)))
    return shown.decode().replace("\r\n", "\n"), other.decode()


class Table(programs.TestCase):
    def table(self, *arguments):
        done = probe(*arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        for line in done.stdout.splitlines():
            self.assertLessEqual(len(line), 100, line)
            self.assertEqual(line, line.rstrip())
            self.assertTrue(line.isprintable(), line)
        return done.stdout

    def test_rows_line_up_under_the_headings(self):
        text = self.table(*simulated("honest,transfer-fails,drop,no-readback"), "--memory=sim:gpu")
        heading = re.search(r"^DEVICE .*", text, re.MULTILINE)[0]
        rows = re.findall(r"^sim:[a-z-]+  .*", text, re.MULTILINE)
        self.assertEqual(len(rows), 4 * 2 * 4)
        for row in rows:
            for title in ["MEMORY", "DIRECTION", "RUNG", "RESULT", "60 FPS", "NOTE"]:
                self.assertRegex(row[heading.index(title) - 1 :], r"^ \S", title)
            self.assertTrue(row.endswith("simulated"))
        self.assertEqual(sum("*" in row for row in rows), 4 * 2)

    def test_marks_and_rates(self):
        text = self.table(*simulated("drop,no-readback"))
        self.assertRegex(text, r"sim:drop +sim:gpu +playout +rdma-peer +content_mismatch +- +- ")
        self.assertRegex(text, r"playout +\* pinned-host +delivered +[\d.]+ .?B/s +(yes|no) ")
        self.assertRegex(text, r"sim:no-readback +sim:gpu +playout +\* rdma-dmabuf +unverified \?")
        self.assertIn("unproved", text)

    def test_identical_failures_are_said_once(self):
        text = self.table(*simulated("pin-fails"))
        self.assertEqual(text.count("sim:pin-fails: pin_failed\n"), 1)

    def test_a_mismatch_says_what_to_do(self):
        self.assertIn("What to do: ", self.table(*simulated("drop")))

    def test_passive_is_not_a_list_of_failures(self):
        text = self.table(*simulated(), "--passive")
        self.assertIn("no data was moved", text)
        self.assertNotIn("sim:honest: not_run", text)

    def test_no_devices(self):
        directory = self.scratch()
        (directory / "junk.so").write_text("not a library")
        text = self.table(f"--plugin-dir={directory}", *only_plugins("sim"))
        for part in ["No devices", f"  {directory}\n", "junk: refused", "  sim: ", "--simulate"]:
            self.assertIn(part, text)


class Terminal(programs.TestCase):
    def test_colour(self):
        shown, stderr = on_terminal("stdout")
        self.assertIn("\x1b[31mcontent_mismatch\x1b[0m", shown)
        self.assertIn("\x1b[32mdelivered\x1b[0m", shown)
        self.assertEqual(stderr, "")

    def test_colour_changes_nothing_else(self):
        shown, _ = on_terminal("stdout", "--passive")
        self.assertEqual(re.sub(STYLE, "", shown), probe(*simulated("drop"), "--passive").stdout)

    def test_no_colour(self):
        for arguments, variables in [
            ([], {"NO_COLOR": "1"}),
            ([], {"TERM": "dumb"}),
            (["--json"], {}),
        ]:
            with self.subTest(arguments=arguments, **variables):
                shown, _ = on_terminal("stdout", *arguments, **variables)
                self.assertIn("delivered", shown)
                self.assertNotIn("\x1b", shown)

    def test_a_file_gets_no_colour(self):
        file = self.scratch() / "table"
        self.assertEqual(on_terminal("stdout", f"--output={file}"), ("", ""))
        self.assertNotIn("\x1b", file.read_text())

    def test_progress_fits_one_line_and_is_erased(self):
        shown, stdout = on_terminal("stderr", columns=30)
        steps = shown.split(ERASE_LINE)
        self.assertRegex(steps[1], "^Probing 1 of 16: ")
        self.assertEqual(max(map(len, steps)), 29)
        self.assertEqual(steps[-1], "")
        self.assertNotIn("\x1b", stdout)


if __name__ == "__main__":
    unittest.main()
