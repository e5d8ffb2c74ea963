# SPDX-License-Identifier: MIT
"""generate.py DIR: writes the reference to DIR/html. Warnings and missing descriptions fail."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from docstrings import Page

ROOT = Path(__file__).resolve().parents[2]


def undescribed_functions(directory: Path) -> list[str]:
    """Of those that the library exports, and of the headers' own that have its prefix."""
    is_described = {
        member.findtext("name", ""): member.find("briefdescription/para") is not None
        for file in directory.glob("*_8h.xml")
        for member in ElementTree.parse(file).iterfind(".//memberdef[@kind='function']")
    }
    public = set(re.findall(r"(interop_\w+);", (ROOT / "core/libinterop.map").read_text()))
    public.update(name for name in is_described if name.startswith("interop_"))
    return sorted(name for name in public if not is_described.get(name))


def main(directory: Path) -> None:
    for old in ("html", "xml"):
        shutil.rmtree(directory / old, ignore_errors=True)
    directory.mkdir(parents=True, exist_ok=True)
    page = Page(ROOT / "bindings/python/interop_media")
    (directory / "python.md").write_text(page.text(), encoding="utf-8")
    variables = {"REFERENCE_DIR": str(directory), "REFERENCE_PYTHON": sys.executable}
    command = ["doxygen", "scripts/reference/Doxyfile"]
    if subprocess.run(command, cwd=ROOT, env={**os.environ, **variables}, check=False).returncode:
        sys.exit("Doxygen gave warnings")
    missing = undescribed_functions(directory / "xml") + page.undocumented
    if missing:
        sys.exit(f"These have no description: {', '.join(missing)}")
    print(directory / "html/index.html")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
