# SPDX-License-Identifier: MIT
"""pack_wheel.py BUILD_DIR PLUGIN.la...: packs a build into BUILD_DIR/wheels, and prints its path.

The package's lib/ has the installed layout, in which the library finds the worker and the plugins.
"""

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[3]
PACKAGE = "interop_media"

# These must be the machine's own: the C library, and those that load the machine's drivers.
SYSTEM_LIBRARIES = re.compile(
    r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|cuda|ibverbs|mlx5|vulkan))\.so.*"
)


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def version() -> str:
    configure = (ROOT / "configure.ac").read_text()
    return str(re.findall(r"AC_INIT\(\[interop\], \[(.*?)\]", configure)[0])


def metadata() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    fields = {
        "Metadata-Version": "2.1",
        "Name": project["name"],
        "Version": version(),
        "Summary": project["description"],
        "License": project["license"]["text"],
        "Requires-Python": project["requires-python"],
        "Description-Content-Type": "text/markdown",
    }
    head = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"{head}\n{(ROOT / project['readme']).read_text(encoding='utf-8')}"


def copyright_of(library: Path) -> Path | None:
    """The terms that Debian ships with a library, which must go where the library goes."""
    if not shutil.which("dpkg-query"):
        return None
    query = ["dpkg-query", "--search", f"*/{library.name}"]
    owner = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split(":")[0]
    terms = Path("/usr/share/doc", owner, "copyright")
    return terms if terms.is_file() else None


class Tree:
    """The wheel's files, before they are zipped."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.package = directory / PACKAGE
        self.information = directory / f"{PACKAGE}-{version()}.dist-info"
        self.glibc = (2, 17)
        shutil.copytree(
            ROOT / "bindings/python" / PACKAGE,
            self.package,
            ignore=shutil.ignore_patterns("__pycache__", "*~"),
            copy_function=shutil.copyfile,
        )
        self.package.chmod(0o755)
        (self.information / "licenses").mkdir(parents=True)
        shutil.copyfile(ROOT / "LICENSE", self.information / "licenses/LICENSE")

    def add_library(self, library: Path) -> str:
        """Under a name of its own, so that no other copy in the process is taken for it."""
        stem, _, suffix = library.name.partition(".")
        name = f"{stem}-{hashlib.sha256(library.read_bytes()).hexdigest()[:8]}.{suffix}"
        if not (self.package / "lib" / name).exists():
            run("patchelf", "--set-soname", name, self.add_program(library, f"lib/{name}"))
            if stem != "libinterop" and (terms := copyright_of(library)):
                shutil.copyfile(terms, self.information / "licenses" / stem)
        return name

    def add_program(self, origin: Path, place: str) -> Path:
        """Adds an ELF file, with the libraries that it needs."""
        file = self.package / place
        file.parent.mkdir(parents=True, exist_ok=True)
        run("strip", "--strip-unneeded", "-o", file, origin)
        file.chmod(0o755)
        needs = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", run("readelf", "--version-info", file))
        self.glibc = max([self.glibc, *((int(major), int(minor)) for major, minor in needs)])
        found = dict(re.findall(r"(\S+) => (/.*) \(0x", run("ldd", origin)))
        for needed in run("patchelf", "--print-needed", file).split():
            if not SYSTEM_LIBRARIES.fullmatch(needed):
                name = self.add_library(Path(found[needed]))
                run("patchelf", "--replace-needed", needed, name, file)
        libraries = os.path.relpath(self.package / "lib", file.parent)
        run("patchelf", "--set-rpath", f"$ORIGIN/{libraries}", file)
        return file

    def pack(self, wheels: Path) -> Path:
        tag = f"cp311-abi3-manylinux_{self.glibc[0]}_{self.glibc[1]}_{platform.machine()}"
        (self.information / "METADATA").write_text(metadata(), encoding="utf-8")
        (self.information / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: interop\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        wheel = wheels / f"{PACKAGE}-{version()}-{tag}.whl"
        record = f"{self.information.name}/RECORD"
        lines = []
        with zipfile.ZipFile(wheel, "w") as archive:
            for file in sorted(path for path in self.directory.rglob("*") if path.is_file()):
                name, content = str(file.relative_to(self.directory)), file.read_bytes()
                add_member(archive, name, content, bool(file.stat().st_mode & 0o100))
                digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
                lines.append(f"{name},sha256={digest.decode()},{len(content)}\n")
            add_member(archive, record, "".join([*lines, f"{record},,\n"]).encode(), False)
        return wheel


def add_member(archive: zipfile.ZipFile, name: str, content: bytes, is_program: bool) -> None:
    member = zipfile.ZipInfo(name)
    member.external_attr = (0o100755 if is_program else 0o100644) << 16
    archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def main(build: Path, plugins: list[Path]) -> None:
    if not shutil.which("patchelf"):
        sys.exit("The wheel needs patchelf, from the distribution or from conda-forge.")
    # Another libinterop on that path would be packed in place of the build's.
    os.environ["LD_LIBRARY_PATH"] = ":".join(
        filter(None, [str(build / ".libs"), os.environ.get("LD_LIBRARY_PATH")])
    )
    with tempfile.TemporaryDirectory() as directory:
        tree = Tree(Path(directory))
        tree.add_program(build / "bindings/python/.libs/_native.so", "_native.abi3.so")
        tree.add_program(build / "probes/interop-worker", "lib/interop/interop-worker")
        for plugin in plugins:
            name = f"{plugin.stem}.so"
            tree.add_program(build / plugin.parent / ".libs" / name, f"lib/interop/plugins/{name}")
        shutil.rmtree(build / "wheels", ignore_errors=True)
        (build / "wheels").mkdir()
        print(tree.pack(build / "wheels"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), [Path(name) for name in sys.argv[2:]])
