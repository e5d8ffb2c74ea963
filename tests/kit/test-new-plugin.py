# SPDX-License-Identifier: MIT
"""new-plugin: what it writes builds, conforms and is marked as simulated."""

import subprocess
import unittest

import programs


class NewPlugin(programs.TestCase):
    def make(self, directory, *variables):
        """Builds against the source's headers. tests/install tries the installed .pc file."""
        (directory / "interop-plugin.pc").write_text(
            "Name: interop-plugin\nDescription: -\nVersion: 0\n"
            f"Cflags: -I{programs.SOURCE_DIR}/core/include\n"
        )
        clean = dict.fromkeys(("MAKEFLAGS", "CC", "CPPFLAGS", "LDFLAGS"))
        env = programs.environment(
            **clean, PKG_CONFIG_PATH=str(directory), CFLAGS="-Wall -Wextra -Werror"
        )
        command = ["make", "-sB", "-C", directory / "acme", *variables]
        subprocess.run(command, env=env, umask=0, check=True)

    def test_from_nothing_to_conforming_under_any_umask(self):
        directory = self.scratch()
        done = programs.probe("new-plugin", "acme", cwd=directory, umask=0)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("make -C acme", done.stdout)
        self.make(directory)
        done = programs.probe("check-plugin", "acme/acme.so", cwd=directory)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("acme conforms:", done.stdout)
        report = programs.report("--plugin-dir=acme", programs.SMALL_FRAME, cwd=directory)
        self.assertTrue(programs.find(report["devices"], id="acme:card0.1")["simulated"])
        self.assertEqual([path["selected"] for path in report["paths"]], ["pinned-host"] * 2)

    def test_it_is_cxx_too_and_has_a_mode(self):
        directory = self.scratch()
        programs.probe("new-plugin", "acme", cwd=directory)
        self.make(directory, "CC=c++ -std=c++11 -pedantic -x c++")
        report = programs.report("--plugin-dir=acme", "--format=2048x16:uyvy", cwd=directory)
        rungs = [programs.find(path["rungs"], rung="pinned-host") for path in report["paths"]]
        self.assertEqual(
            [(rung["result"], rung["format"]["height"]) for rung in rungs],
            [("delivered", 1080)] * 2,
        )

    def test_a_bad_name_writes_nothing(self):
        directory = self.scratch()
        for name in ("", "../up", "a/b", "a b", "a.so", "a:b", "-a", "é", "a" * 32):
            with self.subTest(name):
                done = programs.probe("new-plugin", "--", name, cwd=directory)
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertIn("cannot name a plugin", done.stderr)
                self.assertEqual(list(directory.iterdir()), [])

    def test_an_existing_directory_is_left_alone(self):
        directory = self.scratch()
        (directory / "acme").mkdir()
        done = programs.probe("new-plugin", "acme", cwd=directory)
        self.assertEqual(done.returncode, 2)
        self.assertIn("exists already", done.stderr)
        self.assertEqual(list((directory / "acme").iterdir()), [])


if __name__ == "__main__":
    unittest.main()
