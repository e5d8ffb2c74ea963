# SPDX-License-Identifier: MIT
"""tidy.py BUILD_DIR FILE...: clang-tidy in parallel, each file with the flags that build it.

A clean result is remembered by a digest of everything that went into it.
"""

import hashlib
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "interop/tidy"
KEPT_FLAGS = ("-I", "-D", "-U", "-std=", "-m", "-pthread", "-W")
FLAGS_WITH_VALUE = ("-isystem", "-include")


def run(command: list[str], directory: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=directory, capture_output=True, text=True, errors="replace", check=False
    )


def kept_flags(words: list[str]) -> list[str]:
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith(KEPT_FLAGS + FLAGS_WITH_VALUE) or before in FLAGS_WITH_VALUE
    ]


def build_flags(build: Path) -> dict[Path, list[str]]:
    """Reads each source's flags off a dry run, during which no makefile may be remade."""
    make = ["make", "-nB", "-o", "Makefile", "-o", "config.h", "am__depfiles_remade=", "V=1"]
    dry_run = run([*make, "every-program"], build)
    if dry_run.returncode != 0:
        sys.exit(dry_run.stderr)
    flags: dict[Path, list[str]] = {}
    for line in dry_run.stdout.splitlines():
        if found := re.match(r"(.*) -c -o \S+ (?:`.*`)?(\S+\.c)\b", line):
            source = build / found[2] if (build / found[2]).exists() else ROOT / found[2]
            flags.setdefault(source.resolve(), kept_flags(shlex.split(found[1])))
    return flags


def digest(source: Path, inputs: list[str]) -> str:
    configs = [directory / ".clang-tidy" for directory in source.parents]
    texts = [path.read_text() for path in [source, *configs] if path.exists()]
    return hashlib.sha256("\0".join(inputs + texts).replace(str(ROOT), "").encode()).hexdigest()


def tidy(source: Path, build: Path, flags: list[str] | None, version: str) -> bool:
    is_built = flags is not None
    if flags is None:
        includes = [f"-I{ROOT / name}" for name in ("core/include", "core", "tests")]
        flags = ["-std=c11", "-D_GNU_SOURCE", "-I.", *includes]
    text = run(["clang", "-E", "-C", "-dD", *flags, str(source)], build)
    if not is_built and "file not found" in text.stderr:
        print(f"{source}: not checked, since this configuration does not build it")
        return True
    clean = CACHE / digest(source, [version, text.stdout, *flags])
    if clean.exists():
        return True
    result = run(["clang-tidy", "--quiet", str(source), "--", *flags], build)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    clean.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1])
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    flags = build_flags(build)
    version = run(["clang-tidy", "--version"], build).stdout
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda path: tidy(path, build, flags.get(path), version), sources))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
