# SPDX-License-Identifier: MIT
"""A bad plugin is reported with its reason, and the good ones on both sides of it are probed."""

import json
import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import programs
from programs import SMALL_FRAME, find

BUILT = programs.BUILD_DIR / "tests/plugin/.libs"
ROGUE = (BUILT / "rogue.so").read_bytes()
NOBODY = 65534


def rogues():
    lines = Path(__file__).with_name("rogues.txt").read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def install(path, content=ROGUE):
    path.parent.mkdir(mode=0o755, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o644)
    return path


def host_rungs(report, plugin):
    return [
        find(path["rungs"], rung="pinned-host")
        for path in report["paths"]
        if path["device"].startswith(f"{plugin}:")
    ]


class PluginTest(programs.TestCase):
    def flags_between_good_plugins(self, directory):
        good = self.scratch()
        places = [install(good / "before.so"), directory, install(good / "later.so")]
        return [SMALL_FRAME, *(f"--plugin-dir={place}" for place in places)]

    def survey(self, directory, *flags):
        report = programs.report(*self.flags_between_good_plugins(directory), *flags)
        for name in ("before", "later"):
            plugin = find(report["plugins"], name=name)
            self.assertEqual((plugin["status"], plugin["reason"]), ("loaded", None))
            self.assertEqual([rung["result"] for rung in host_rungs(report, name)], ["delivered"])
        return report

    def assert_text(self, value):
        if isinstance(value, str):
            self.assertTrue(value.isprintable(), ascii(value))
        elif isinstance(value, (dict, list)):
            for item in value.values() if isinstance(value, dict) else value:
                self.assert_text(item)

    def assert_refused(self, directory, *words):
        report = self.survey(directory)
        plugin = find(report["plugins"], name="bad")
        self.assertEqual(plugin["status"], "refused", plugin)
        for word in words:
            self.assertIn(word, plugin["reason"])
        self.assertEqual(host_rungs(report, "bad"), [])


class Behaviour(PluginTest):
    def survey_rogue(self, row):
        name, status, result, _ = row
        flags = ["--timeout=3"] if "timed_out" in (status, result) else []
        return self.survey(install(self.scratch() / f"{name}.so").parent, *flags)

    def assert_row(self, report, row):
        name, status, result, word = row
        plugin = find(report["plugins"], name=name)
        rungs = host_rungs(report, name)
        reasons = " ".join(item["reason"] or "" for item in [plugin, *rungs])
        self.assertEqual(plugin["status"], status, reasons)
        self.assertEqual([rung["result"] for rung in rungs] or ["-"], [result], reasons)
        if word != "-":
            self.assertIn(word, reasons)
        if result not in ("delivered", "unverified"):
            self.assertTrue(reasons.strip())
            self.assertFalse(any(rung["enabled"] for rung in rungs))
        self.assert_text(report)
        self.assertLess(len(json.dumps(report)), 100_000)

    def test_each_rogue(self):
        with ThreadPoolExecutor(max_workers=3) as pool:
            surveys = [(row, pool.submit(self.survey_rogue, row)) for row in rogues()]
        self.assertTrue(surveys)
        for row, survey in surveys:
            with self.subTest(row[0]):
                self.assert_row(survey.result(), row)

    def test_a_plugin_is_not_blamed_for_what_an_earlier_one_left_behind(self):
        for stage in ("constructor", "start", "list", "transfer"):
            with self.subTest(stage):
                directory = self.scratch()
                for name in ("trap-start", f"tread-{stage}"):
                    install(directory / f"{name}.so")
                row = (f"tread-{stage}", "loaded", "delivered", "had run before, trap-start")
                report = programs.report(*self.flags_between_good_plugins(directory))
                self.assert_row(report, row)

    def test_a_plugin_that_crashes_only_sometimes_does_not_pass_at_a_second_try(self):
        for stage, status, result in (("list", "crashed", "-"), ("transfer", "loaded", "crashed")):
            with self.subTest(stage):
                directory = install(self.scratch() / f"once-{stage}.so").parent
                marked = programs.environment(ROGUE_MARK=str(self.scratch() / "mark"))
                report = programs.report(*self.flags_between_good_plugins(directory), env=marked)
                self.assert_row(report, (f"once-{stage}", status, result, "only sometimes"))

    def test_a_missing_device_comes_with_its_plugins_failure_in_either_case(self):
        plugin = install(self.scratch() / "crash-start.so")
        done = programs.probe(f"--plugin-dir={plugin}", "--device=CRASH-START:card0")
        self.assertEqual(done.returncode, 2)
        self.assertIn("died of signal", done.stderr)

    def test_relative_paths_survive_a_change_of_directory(self):
        root = self.scratch()
        for name in ("chdir-constructor", "later"):
            install(root / f"plugins/{name}.so")
        report = programs.report(SMALL_FRAME, "--plugin-dir=plugins", cwd=root)
        self.assertEqual([rung["result"] for rung in host_rungs(report, "later")], ["delivered"])

    def test_hostile_strings_stay_text_in_the_table(self):
        directory = self.scratch()
        for name in ("hostile-strings", "fail-start", "fail-pin", "print-start", "evil\x1b[2J\n"):
            install(directory / f"{name}.so")
        done = programs.probe(*self.flags_between_good_plugins(directory), encoding=None)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(b"evil", done.stdout)
        self.assert_text((done.stdout + done.stderr).decode("utf-8").split("\n"))


class Files(PluginTest):
    def test_contents(self):
        self.assertIn(b"libc.so.6\0", ROGUE)
        cases = {
            "text": (b"INPUT(-lvendor)\n", "ELF"),
            "empty": (b"", "ELF"),
            "cut in its header": (ROGUE[:40], "truncated"),
            "cut in its segments": (ROGUE[:5000], "truncated"),
            "missing dependency": (ROGUE.replace(b"libc.so.6\0", b"libq.so.6\0"), "libq.so.6"),
            "no entry": ((BUILT / "no-entry.so").read_bytes(), "interop_plugin_entry_v1"),
            "next entry": ((BUILT / "next-entry.so").read_bytes(), "major 2"),
        }
        for name, (content, word) in cases.items():
            with self.subTest(name):
                self.assert_refused(install(self.scratch() / "bad.so", content).parent, word)

    def test_things_that_are_not_files(self):
        cases = {
            "FIFO": (os.mkfifo, "regular file"),
            "directory": (Path.mkdir, "regular file"),
            "dangling link": (lambda path: path.symlink_to("gone"), "No such file"),
            "looping link": (lambda path: path.symlink_to(path), "symbolic links"),
        }
        for name, (make, word) in cases.items():
            with self.subTest(name):
                directory = self.scratch()
                make(directory / "bad.so")
                self.assert_refused(directory, word)


class Trust(PluginTest):
    def levels(self):
        """A plugin's file, its directory and an ancestor."""
        ancestor = self.scratch().resolve()
        file = install(ancestor / "plugins/bad.so")
        return file, file.parent, ancestor

    def assert_each_level_is_refused(self, spoil, word):
        for level in range(3):
            with self.subTest(level=level):
                levels = self.levels()
                spoil(levels[level])
                self.assert_refused(levels[1], f"{levels[level]} ", word)

    def test_writable_by_all(self):
        self.assert_each_level_is_refused(lambda path: path.chmod(0o757), "writable")

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_writable_by_another_group(self):
        def share(path):
            os.chown(path, -1, NOBODY)
            path.chmod(0o775)

        self.assert_each_level_is_refused(share, "writable")

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_owned_by_another_user(self):
        self.assert_each_level_is_refused(lambda path: os.chown(path, NOBODY, -1), "another user")

    def test_sticky_ancestor_is_fine(self):
        _, directory, ancestor = self.levels()
        ancestor.chmod(0o1777)
        self.assertEqual(host_rungs(self.survey(directory), "bad")[0]["result"], "delivered")

    def test_sticky_plugin_directory_is_not(self):
        _, directory, _ = self.levels()
        directory.chmod(0o1777)
        self.assert_refused(directory, "writable")

    def test_link_into_a_writable_directory(self):
        file, directory, _ = self.levels()
        directory.chmod(0o777)
        links = self.scratch()
        (links / "bad.so").symlink_to(file)
        self.assert_refused(links, "writable")

    def test_refused_code_never_runs(self):
        file = install(self.scratch() / "crash-constructor.so")
        file.chmod(0o666)
        plugin = find(self.survey(file.parent)["plugins"], name="crash-constructor")
        self.assertEqual(plugin["status"], "refused")


if __name__ == "__main__":
    unittest.main()
