# SPDX-License-Identifier: MIT
"""--output, and a stdout that cannot be written."""

import json
import os
import resource
import stat
import unittest

import programs
from programs import probe, simulated

PASSIVE = [*simulated(), "--passive"]


class Output(programs.TestCase):
    def setUp(self):
        self.directory = self.scratch()
        self.file = self.directory / "report"

    def write(self, path, **options):
        done = probe(*PASSIVE, "--json", f"--output={path}", **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def assert_report(self, text):
        self.assertEqual(json.loads(text)["schema"], "interop.report/1")

    def assert_fails(self, done, status, cause):
        self.assertEqual(done.returncode, status)
        self.assertRegex(done.stderr, f"cannot write to .*: {cause}")

    def test_a_new_file_follows_the_umask(self):
        self.assertEqual(self.write("report", cwd=self.directory, umask=0o027), "")
        self.assert_report(self.file.read_text())
        self.assertEqual(stat.S_IMODE(self.file.stat().st_mode), 0o640)

    def test_holds_the_table_without_json(self):
        probe(*PASSIVE, "--output", self.file)
        self.assertEqual(self.file.read_text(), probe(*PASSIVE).stdout)

    def test_replaces_and_keeps_the_mode(self):
        self.file.write_text("old")
        self.file.chmod(0o604)
        with self.file.open() as reader:
            self.write(self.file)
            self.assertEqual(reader.read(), "old")
        self.assert_report(self.file.read_text())
        self.assertEqual(stat.S_IMODE(self.file.stat().st_mode), 0o604)
        self.assertEqual(os.listdir(self.directory), ["report"])

    def test_follows_links_whether_or_not_the_file_exists(self):
        (self.directory / "first").symlink_to(self.directory / "second")
        (self.directory / "second").symlink_to("report")
        for _ in range(2):
            self.write(self.directory / "first")
            self.assert_report(self.file.read_text())
            self.assertTrue((self.directory / "first").is_symlink())
            self.file.write_text("old")

    def test_a_name_of_the_greatest_length(self):
        file = self.directory / ("x" * 255)
        self.write(file)
        self.assert_report(file.read_text())

    def test_names_for_stdout(self):
        (self.directory / "stdout").symlink_to("/proc/self/fd/1")
        for name in ["-", self.directory / "stdout"]:
            self.assert_report(self.write(name))
            self.file.write_text("earlier\n")
            with self.file.open("a") as log:
                self.write(name, stdout=log)
            self.assertTrue(self.file.read_text().startswith("earlier\n{"))

    def test_fifo(self):
        os.mkfifo(self.file)
        with open(os.open(self.file, os.O_RDONLY | os.O_NONBLOCK)) as reader:
            self.write(self.file)
            self.assert_report(reader.read())
        self.assertTrue(self.file.is_fifo())

    def test_is_checked_before_probing(self):
        (self.directory / "loop").symlink_to("loop")
        for path, cause in [
            (self.directory / "missing/report", "No such file"),
            (self.directory, "Is a directory"),
            (self.directory / "loop", "Too many levels"),
            ("x" * 5000, "File name too long"),
        ]:
            done = probe(*simulated("hang"), "--timeout=3600", f"--output={path}")
            self.assert_fails(done, 2, cause)

    def test_failures_leave_the_old_file_and_nothing_else(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.file.write_text("old")
        self.assertEqual(probe(*PASSIVE, "--device=no", "--output", self.file).returncode, 2)
        flags = [f"--plugin-dir={self.scratch()}", "--json", f"--output={self.file}"]
        self.assert_fails(probe(*flags, preexec_fn=limit_file_size), 3, "File too large")
        self.assertEqual(self.file.read_text(), "old")
        self.assertEqual(os.listdir(self.directory), ["report"])

    def test_is_written_when_a_requirement_fails(self):
        done = probe(*PASSIVE, "--json", "--require=staged", "--output", self.file)
        self.assertEqual(done.returncode, 1)
        self.assert_report(self.file.read_text())

    def test_full_stdout(self):
        for flags in [PASSIVE, [*PASSIVE, "--json"], ["--help"], ["--version"]]:
            with open("/dev/full", "w") as full:
                self.assert_fails(probe(*flags, stdout=full), 3, "No space left")

    def test_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "w") as pipe:
            self.assert_fails(probe(*PASSIVE, stdout=pipe), 3, "Broken pipe")

    def test_closed_stdout(self):
        self.assert_fails(probe(*PASSIVE, preexec_fn=lambda: os.close(1)), 3, "Bad file")


if __name__ == "__main__":
    unittest.main()
