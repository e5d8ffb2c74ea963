# SPDX-License-Identifier: MIT
"""./dev and its scripts, with stand-ins for the package manager."""

import shutil
import subprocess
import sys
import unittest

import programs

SCRIPTS = programs.SOURCE_DIR / "scripts"
CHECK_PASS = "100%: Checks: 5, Failures: 0, Errors: 0\n"
CHECK_FAIL = "60%: Checks: 5, Failures: 1, Errors: 1\n"
UNITTEST_SKIP = "test_a (T.test_a) ... skipped 'no NIC'\n\nRan 3 tests in 1s\n\nOK (skipped=1)\n"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


class Summary(programs.TestCase):
    def summarise(self, verdict, log):
        build = self.scratch()
        if verdict:
            (build / "t.trs").write_text(f":global-test-result: {verdict}\n")
            (build / "t.log").write_text(f"{log}{verdict} t (exit status: ...)\n")
        done = run(sys.executable, SCRIPTS / "summary.py", build, "t")
        return done.returncode, done.stdout.splitlines()

    def test_counts_cases_and_hides_no_failure(self):
        for verdict, log, status, last_line in [
            ("PASS", CHECK_PASS, 0, "5 passed, 0 failed, 0 skipped"),
            ("PASS", UNITTEST_SKIP, 0, "2 passed, 0 failed, 1 skipped"),
            ("FAIL", CHECK_FAIL, 1, "3 passed, 2 failed, 0 skipped"),
            ("FAIL", CHECK_PASS, 1, "4 passed, 1 failed, 0 skipped"),
            ("PASS", "Ran 0 tests in 0s\n\nOK\n", 1, "0 passed, 1 failed, 0 skipped"),
            (None, "", 1, "0 passed, 1 failed, 0 skipped"),
        ]:
            got, lines = self.summarise(verdict, log)
            self.assertEqual((got, lines[-1]), (status, last_line), log)

    def test_names_each_skip(self):
        self.assertIn("Skipped: t: no GPU", self.summarise("SKIP", "no GPU\n")[1])
        self.assertIn("Skipped: t: test_a: 'no NIC'", self.summarise("PASS", UNITTEST_SKIP)[1])


class Packages(programs.TestCase):
    def install(self, group, uid=0, tools=("apt-get", "sudo"), installed="gcc"):
        root = self.scratch()
        for name, text in {
            ".": "# comment\ngcc\n",
            "vendors/a": "sdk\r\n",
            "tests/a": "check",
            "tests/lab": "qemu\n",
        }.items():
            (root / name).mkdir(parents=True, exist_ok=True)
            (root / name / "packages.txt").write_text(text)
        stand_ins = {
            "id": f"echo {uid}",
            "dpkg-query": f"echo 'installed {installed}'; echo 'config-files sdk'",
            "apt-get": 'echo "apt-get $*"',
            "sudo": 'echo sudo; exec "$@"',
        }
        for name in ("id", "dpkg-query", *tools):
            (root / name).write_text(f"#!/bin/sh\n{stand_ins[name]}\n")
            (root / name).chmod(0o755)
        for name in ("awk", "comm", "env", "grep", "sort"):
            (root / name).symlink_to(shutil.which(name))
        script = f'set -euo pipefail; . "{SCRIPTS}/packages.sh"; install_packages {group}'
        done = run(shutil.which("bash"), "-c", script, env={"PATH": root, "root": root})
        self.assertEqual(done.stdout, "")
        return done.returncode, done.stderr

    def test_installs_only_what_the_group_lacks(self):
        self.assertRegex(self.install("build")[1], r"apt-get .* install .*recommends sdk\n")
        self.assertIn("installing check sdk\n", self.install("build test")[1])
        self.assertIn("installing qemu\n", self.install("lab")[1])

    def test_does_nothing_when_all_is_installed_or_provided(self):
        self.assertEqual(self.install("build", installed="gcc other, sdk (= 1)"), (0, ""))

    def test_uses_sudo_only_if_not_root(self):
        self.assertNotIn("sudo", self.install("build")[1])
        self.assertIn("sudo\napt-get", self.install("build", uid=1000)[1])

    def test_says_what_to_do_without_sudo_or_apt(self):
        status, said = self.install("build", uid=1000, tools=["apt-get"])
        self.assertEqual(status, 3)
        self.assertRegex(said, "no sudo.*apt-get install sdk")
        self.assertRegex(self.install("build", tools=[])[1], "no apt.*sdk")


class Usage(unittest.TestCase):
    def test_an_unknown_command_is_named(self):
        done = run(programs.SOURCE_DIR / "dev", "tset", cwd="/")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("'tset'", done.stderr)


if __name__ == "__main__":
    unittest.main()
