# SPDX-License-Identifier: MIT
"""summary.py BUILD_DIR TEST...: totals the cases of a `make check` and names skips and failures."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

CHECK_TOTALS = re.compile(r"^\d+%: Checks: (\d+), Failures: (\d+), Errors: (\d+)$", re.MULTILINE)
UNITTEST_TOTALS = re.compile(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)$", re.MULTILINE)
UNITTEST_SKIP = re.compile(r"^(.*?)(?: \(.*\))? \.\.\. skipped (.*)$", re.MULTILINE)
LOG_LINES_SHOWN = 60


@dataclass
class Totals:
    passed: int = 0
    failed: int = 0
    skips: list[str] = field(default_factory=list)


def read(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def count_cases(log: str) -> tuple[int, int]:
    """Returns how many cases ran and how many of them failed; a plain program is one case."""
    if check := CHECK_TOTALS.findall(log):
        run, failures, errors = map(int, check[-1])
        return run, failures + errors
    if unittest := UNITTEST_TOTALS.findall(log):
        counts = {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", unittest[-1][1])}
        failed = counts.get("failures", 0) + counts.get("errors", 0)
        return int(unittest[-1][0]) - counts.get("skipped", 0), failed
    return 1, 0


def add_test(totals: Totals, build: Path, test: str) -> None:
    stem = re.sub(r"\.(py|sh)$", "", test)
    log = read(build / f"{stem}.log")
    result = re.search(r"^:global-test-result: (\w+)", read(build / f"{stem}.trs"), re.MULTILINE)
    verdict = result[1] if result else "NOT RUN"
    if verdict == "SKIP":
        said = log.replace("SKIP: ", "").strip().splitlines()[:-1]  # the last line is automake's
        totals.skips.append(f"{test}: {said[-1] if said else 'it gave no reason'}")
        return
    run, failed = count_cases(log)
    skips = [f"{test}: {case}: {why}" for case, why in UNITTEST_SKIP.findall(log)]
    if verdict != "PASS" or (run <= 0 and not skips):
        failed = max(failed, 1)
        print(*log.splitlines()[-LOG_LINES_SHOWN:], sep="\n")
        print(f"Failed: {test} (see {build / stem}.log)\n")
    totals.skips += skips
    totals.passed += max(run - failed, 0)
    totals.failed += failed


def main() -> int:
    totals = Totals()
    for test in sys.argv[2:]:
        add_test(totals, Path(sys.argv[1]), test)
    for skip in totals.skips:
        print(f"Skipped: {skip}")
    print(f"{totals.passed} passed, {totals.failed} failed, {len(totals.skips)} skipped")
    return 1 if totals.failed or not (totals.passed or totals.skips) else 0


if __name__ == "__main__":
    sys.exit(main())
