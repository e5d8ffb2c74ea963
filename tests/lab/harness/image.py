# SPDX-License-Identifier: MIT
"""The initramfs: busybox, the modules that reach the host's files, and the installed build."""

import shlex
import shutil
from pathlib import Path

from common import BUILD_DIR, LAB_DIR, SOURCE_DIR, tool

BOOT_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p")


def make(*arguments):
    return tool("make", "-s", "--no-print-directory", "-C", BUILD_DIR, *arguments)


def install(prefix, scratch):
    """Installs the build, and moves it to `prefix`."""
    make("install", f"DESTDIR={scratch}")
    (scratch / make("print-prefix").strip().lstrip("/")).rename(prefix)


def build_image(kernel, scratch):
    tree = scratch / "tree"
    for name in ("bin", "modules", "lab"):
        (tree / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", tree / "bin")
    shutil.copy(LAB_DIR / "guest/init.sh", tree / "init")
    (tree / "init").chmod(0o755)
    for index, file in enumerate(kernel.module_files(*BOOT_MODULES)):
        shutil.copy(file, tree / f"modules/{index:02}-{Path(file).name}")
    install(tree / "lab/prefix", scratch / "stage")
    paths = {"source_dir": SOURCE_DIR, "build_dir": BUILD_DIR, "kernel_dir": kernel.root}
    settings = "".join(f"{name}={shlex.quote(str(path))}\n" for name, path in paths.items())
    (tree / "settings").write_text(settings)

    # Root owns it all, as the plugin loader demands, whoever runs the lab.
    image = scratch / "initramfs"
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    tool("cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", image, input=names, cwd=tree)
    return image
