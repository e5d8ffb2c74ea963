# SPDX-License-Identifier: MIT
"""The build backend behind `pip install .`. It runs `./dev wheel`, and installs no packages."""

import io
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pack_wheel


def _dev(command: str) -> Path:
    """Each of these commands prints what it made."""
    environment = {
        **os.environ,
        "DEV_NO_INSTALL": "1",
        "WHEEL_PYTHON": sys.executable,
        "WHEEL_PYTHON_INCLUDE": sysconfig.get_path("include"),
    }
    arguments = ["bash", str(pack_wheel.ROOT / "dev"), command]
    done = subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit("The build failed. `./dev wheel` installs the Debian packages that it needs.")
    return Path(os.fsdecode(done.stdout.strip()))


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return Path(shutil.copy(_dev("wheel"), wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The release tarball, under the package's name and with its metadata."""
    base = f"{pack_wheel.PACKAGE}-{pack_wheel.version()}"
    name = f"{base}.tar.gz"
    with (
        tarfile.open(_dev("dist")) as release,
        tarfile.open(Path(sdist_directory, name), "w:gz") as sdist,
    ):
        for member in release:
            content = release.extractfile(member) if member.isfile() else None
            member.name = "/".join([base, *member.name.split("/")[1:]])
            sdist.addfile(member, content)
        metadata = pack_wheel.metadata().encode()
        info = tarfile.TarInfo(f"{base}/PKG-INFO")
        info.size = len(metadata)
        sdist.addfile(info, io.BytesIO(metadata))
    return name
