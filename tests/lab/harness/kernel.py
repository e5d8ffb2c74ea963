# SPDX-License-Identifier: MIT
"""Debian's stock kernel, unpacked once into a cache that all checkouts share. Never installed."""

import fcntl
import os
import re
import shutil
import time
from pathlib import Path

from common import TOOL_DEADLINE_SECONDS, LabError, say, tool

OLDEST = (6, 12)
# Debian 12 has 6.12 beside its default kernel, and later releases have it or a newer one.
METAPACKAGES = ("linux-image-6.12-amd64", "linux-image-amd64")
# Most of the package, and nothing that QEMU emulates for us.
UNUSED_MODULES = (
    *("sound", "net/wireless", "net/mac80211", "net/bluetooth", "fs/bcachefs", "fs/xfs"),
    *("drivers/gpu", "drivers/net/ethernet", "drivers/net/wireless", "drivers/scsi"),
    *("drivers/media/dvb-frontends", "drivers/media/pci", "drivers/media/usb", "drivers/usb"),
    *("drivers/iio", "drivers/hid", "drivers/infiniband/hw", "drivers/staging", "drivers/comedi"),
)
NO_PACKAGE = """apt offers no Debian kernel of version 6.12 or later.
On Debian 12, enable the security suite and run `apt-get update`. On Ubuntu and elsewhere, download
Debian's linux-image-6.12.*-amd64 package, and set INTEROP_LAB_KERNEL to the path of that .deb."""


class Kernel:
    def __init__(self, root):
        self.root = root
        self.image = root / "vmlinuz"
        self.version = next((root / "lib/modules").iterdir()).name

    def module_files(self, *names):
        """The files of these modules and of all that they need, in the order to load them."""
        place = ("-C", "/dev/null", "-d", self.root, "-S", self.version)
        listing = tool("modprobe", *place, "--show-depends", "--all", *names)
        return list(dict.fromkeys(re.findall(r"^insmod (.*\.ko)\b", listing, re.MULTILINE)))


def offered_package():
    for metapackage in METAPACKAGES:
        try:
            depends = tool("apt-cache", "depends", metapackage, env={**os.environ, "LC_ALL": "C"})
        except LabError:
            continue
        found = re.search(r"Depends: (linux-image-(\d+)\.(\d+)\S*)", depends)
        if found and (int(found[2]), int(found[3])) >= OLDEST:
            return found[1]
    raise LabError(NO_PACKAGE)


def download(directory):
    package = offered_package()
    say(f"fetching {package}")
    try:
        tool("apt-get", "-qq", "-o", "Acquire::Retries=3", "download", package, cwd=directory)
    except LabError as error:
        raise LabError(f"{error}If the package lists are old, run `apt-get update`.") from error
    return next(directory.glob("*.deb"))


def unpack(package, scratch):
    """Returns a tree with vmlinuz and lib/modules. The guest would be slow to decompress those."""
    say(f"unpacking {package.name}")
    files, root = scratch / "files", scratch / "root"
    tool("dpkg-deb", "-x", package, files)
    image = next(files.glob("**/vmlinuz*"), None)
    modules = next(files.glob("**/lib/modules/*/kernel"), None)
    if not image or not modules:
        raise LabError(f"{package} does not hold both a kernel and its modules")
    (root / "lib/modules").mkdir(parents=True)
    shutil.copy(image, root / "vmlinuz")
    for name in UNUSED_MODULES:
        shutil.rmtree(modules / name, ignore_errors=True)
    compressed = "\0".join(map(str, modules.glob("**/*.ko.xz")))
    tool("xargs", "-0", "-r", "-n64", f"-P{os.cpu_count()}", "xz", "-d", input=compressed)
    modules.parent.rename(root / "lib/modules" / modules.parent.name)
    tool("depmod", "-b", root, modules.parent.name)
    return root


def lock(file):
    deadline = time.monotonic() + 2 * TOOL_DEADLINE_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.5)
    raise LabError(f"another run holds {file.name}, and does not let go")


def cached_kernel():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "interop/lab"
    given = os.environ.get("INTEROP_LAB_KERNEL")
    root = cache.resolve() / (f"kernel-{Path(given).stem}" if given else "kernel")
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as file:
        lock(file)
        if not root.exists():
            scratch = cache / "scratch"
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            unpack(Path(given) if given else download(scratch), scratch).rename(root)
            shutil.rmtree(scratch)
    return Kernel(root)
