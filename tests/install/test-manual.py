# SPDX-License-Identifier: MIT
"""The README, the pages, the man pages and the completion agree with the programs."""

import re
import shlex
import subprocess
import unittest
from pathlib import Path

import programs

ROOT = programs.SOURCE_DIR
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def commands_of(program):
    usage = programs.run(program, "--help").stdout
    return re.findall(rf"^ +{program} ([a-z][a-z-]+)", usage, re.MULTILINE)


def flags_of(program):
    helps = [["--help"], *([command, "--help"] for command in commands_of(program))]
    return {flag for words in helps for flag in FLAG.findall(programs.run(program, *words).stdout)}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Pages(programs.TestCase):
    def test_the_readme_lists_every_page(self):
        listed = set(re.findall(r"^\| \[.*\]\((docs/.*?)\)", PAGES[0].read_text(), re.MULTILINE))
        self.assertEqual(listed, {f"docs/{page.name}" for page in PAGES[1:]})

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(page=page.name, file=file, anchor=anchor):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_readme_commands_run(self):
        """Those of ./dev aside, which build the tree and run this very test."""
        blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[0].read_text(), re.MULTILINE | re.DOTALL)
        lines = [line for block in blocks for line in block.replace("\\\n", "").splitlines()]
        commands = [line for line in lines if line.startswith("interop-") and "share:" not in line]
        self.assertTrue(commands)
        for command in commands:
            with self.subTest(command=command):
                done = programs.run(*shlex.split(command, comments=True), cwd=self.scratch())
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_readme_shows_a_picture(self):
        """ffmpeg stands in for ffplay, and the share gets a name that nobody else has."""
        if "media:PATH" not in programs.run("interop-pipe", "--help").stdout:
            self.skipTest("needs the ffmpeg plugin")
        block = re.search(
            r"^interop-pipe testcard.*?^```", PAGES[0].read_text(), re.MULTILINE | re.DOTALL
        )[0]
        script = block.strip("`").replace("share:cam", f"share:{self.scratch()}/cam")
        script = script.replace("interop-pipe", programs.program("interop-pipe"))
        script = script.replace("ffplay -", "ffmpeg -v error -i - -frames 1 -f image2 -c png -")
        done = subprocess.run(
            ["bash", "-c", f"trap 'kill $!' EXIT; set -o pipefail\n{script}"],
            capture_output=True,
            timeout=programs.DEADLINE_SECONDS,
            check=True,
        )
        self.assertEqual(done.stdout[16:24], (1920).to_bytes(4) + (1080).to_bytes(4))


class ManPages(unittest.TestCase):
    def test_they_have_each_command_and_flag_and_no_other(self):
        for program in ("interop-probe", "interop-pipe"):
            with self.subTest(program=program):
                text = (ROOT / f"share/man/{program}.1").read_text().replace("\\-", "-")
                self.assertEqual(set(FLAG.findall(re.sub(r"\\f.", " ", text))), flags_of(program))
                for command in commands_of(program):
                    self.assertIn(f"{program} {command}", text)

    def test_each_command_has_its_own_flags(self):
        text = (ROOT / "share/man/interop-probe.1").read_text().replace("\\-", "-")
        for command in commands_of("interop-probe"):
            with self.subTest(command=command):
                section = re.split(r"\n\.S[SH] ", text.split(f"\n.SS {command}\n")[1])[0]
                usage = programs.probe(command, "--help").stdout
                own = set(re.findall(r"^  (--[a-z-]+)", usage, re.MULTILINE))
                self.assertLessEqual(own, set(FLAG.findall(re.sub(r"\\f.", " ", section))))

    def test_they_are_well_formed(self):
        pages = sorted(ROOT.glob("share/man/*.1"))
        done = subprocess.run(
            ["mandoc", "-Tlint", "-Wwarning", *pages], capture_output=True, text=True, check=False
        )
        findings = [line for line in done.stdout.splitlines() if "date in the future" not in line]
        self.assertEqual((len(pages), findings, done.stderr), (2, [], ""))


def complete(line):
    script = f"""
        . {BASH_COMPLETION}; . {ROOT}/share/completion/interop-probe
        COMP_LINE=$1 COMP_POINT=${{#1}}
        read -ra COMP_WORDS <<<"$1"
        [[ $1 != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _interop; echo "${{COMPREPLY[@]}}"
    """
    line = str(Path(programs.program()).parent / line.rstrip()) + " " * line.endswith(" ")
    done = subprocess.run(["bash", "-c", script, "bash", line], capture_output=True, check=True)
    return sorted(done.stdout.decode().split())


class Completion(unittest.TestCase):
    def test_it_offers_what_fits(self):
        for line, expected in {
            "interop-probe top": ["topology"],
            "interop-probe --req": ["--require", "--require-verified"],
            "interop-probe --require rdma": ["rdma-dmabuf", "rdma-peer"],
            "interop-probe topology --bet": ["--between"],
            "interop-probe --timeout ": [],
            "interop-probe --require=pin": ["pinned-host"],
            "interop-probe --simulate=top": [],
            "interop-probe export --from x n": ["nfd"],
            "interop-probe export nfd --qu": ["--quick"],
            "interop-probe export nfd --js": [],
            "interop-pipe --nic-p": ["--nic-port"],
            "interop-pipe --nic-port ": [],
            "interop-pipe --page-bits ": ["12", "8"],
            "interop-pipe --zero-copy r": ["required"],
            "interop-pipe pattern ver": ["verify"],
            "interop-pipe --frames 3 dev": ["device:"],
        }.items():
            with self.subTest(line=line):
                self.assertEqual(complete(line), expected)


if __name__ == "__main__":
    unittest.main()
