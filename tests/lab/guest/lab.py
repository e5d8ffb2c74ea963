# SPDX-License-Identifier: MIT
"""What scenarios share. They run as root in the guest, and leave it as they found it."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import programs

if "INTEROP_LAB_MACHINE" not in os.environ:
    raise SystemExit("Scenarios reconfigure the kernel, so they run only under `./dev lab`.")
MACHINE = os.environ["INTEROP_LAB_MACHINE"]

# The devices of harness/machines.py.
NVME = "0000:03:00.0"
IVSHMEM = "0000:04:00.0"  # on the same switch as the NVMe device
EDU = "0000:05:00.0"  # on a root port of its own
FAR_EDU = "0000:81:00.0"  # under the second host bridge


def shell(script, **options):
    """Runs bash commands, all of which must succeed, and returns their stdout."""
    command = ["bash", "-euo", "pipefail", "-c", script]
    options = {"timeout": programs.DEADLINE_SECONDS, "input": "", **options}
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode != 0:
        raise AssertionError(f"`{script}` exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def pci(address):
    """The device's directory in sysfs."""
    return Path("/sys/bus/pci/devices") / address


def built_plugin(path):
    """Copies a .so from the build tree to where the loader trusts it, whoever built it."""
    directory = Path("/lab/plugins")
    directory.mkdir(exist_ok=True)
    copy = directory / Path(path).name
    if not copy.exists():
        shutil.copyfile(programs.BUILD_DIR / path, copy)
    return copy


class TestCase(programs.TestCase):
    @classmethod
    def load_module(cls, name, *parameters):
        """Loads a kernel module until the class's last test has ended. For setUpClass()."""
        shell(f"modprobe --first-time {name} {' '.join(parameters)}")
        cls.addClassCleanup(shell, f"rmmod {name}")

    def run_built(self, path, *arguments, **variables):
        """Runs a test program of the build tree on the installed plugins. A skip is a failure."""
        installed = {
            "INTEROP_PLUGIN_PATH": str(programs.plugin_dir()),
            "INTEROP_WORKER": str(programs.plugin_dir().parent / "interop-worker"),
            "CK_TIMEOUT_MULTIPLIER": "10",
        }
        command = shlex.join([str(programs.BUILD_DIR / path), *arguments])
        return shell(command, env=programs.environment(**{**installed, **variables}))
