# SPDX-License-Identifier: MIT
"""The wheel as it is installed."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import interop_media as im
import pytest
from conftest import output_of, start

PACKAGE = Path(im.__file__).parent
RUNTIMES = {"libc", "libm", "libgcc_s", "libstdc++"}
USE_THE_PLUGINS = """
    options = {"sim.cards": "honest"}
    report = im.probe(options=options, device="sim:honest", memory="host", frame_size=65536)
    frame = im.source("device:sim:honest", options=options, frame_size=65536).read()
    print(report["paths"][0]["selected"] is not None, frame.sequence)
"""


def test_it_is_one_typed_abi3_wheel():
    distribution = importlib.metadata.distribution("interop-media")
    assert distribution.version == im.__version__
    assert not distribution.requires
    assert "Tag: cp311-abi3-manylinux_" in distribution.read_text("WHEEL")
    assert (PACKAGE / "py.typed").exists()


def test_it_takes_only_the_c_library_and_drivers_from_the_machine():
    files = [*PACKAGE.rglob("*.so*"), PACKAGE / "lib/interop/interop-worker"]
    assert {"sim.so", "udp.so", "_native.abi3.so"} <= {file.name for file in files}
    for file in files:
        needed = re.findall(r"NEEDED.*\[(.*)\]", subprocess.getoutput(f"readelf -d {file}"))
        outside = {name.split(".")[0] for name in needed if not (PACKAGE / "lib" / name).exists()}
        drivers = {"libibverbs", "libmlx5"} if file.name == "verbs.so" else set()
        assert needed
        assert {name for name in outside if not name.startswith("ld-")} <= RUNTIMES | drivers


@pytest.fixture
def open_copy():
    """The package where anyone can write it."""
    with tempfile.TemporaryDirectory(suffix=" two words") as directory:
        shutil.copytree(PACKAGE, Path(directory, PACKAGE.name))
        subprocess.run(["chmod", "-R", "a+rwX", directory], check=True)
        yield directory


def test_it_works_where_others_can_write_it(open_copy):
    assert output_of(start(USE_THE_PLUGINS, env={"PYTHONPATH": open_copy})) == "True 0"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two other users")
@pytest.mark.skipif(not sys.executable.startswith("/usr/"), reason="this Python may be private")
def test_it_works_for_a_user_who_does_not_own_it(open_copy):
    subprocess.run(["chown", "-R", "54321", open_copy], check=True)
    process = start(USE_THE_PLUGINS, env={"PYTHONPATH": open_copy}, user=65534, cwd="/")
    assert output_of(process) == "True 0"


def test_plugins_elsewhere_are_still_checked(open_copy):
    plugins = Path(open_copy, PACKAGE.name, "lib/interop/plugins")
    report = im.probe(plugins=plugins, passive=True, device=[], memory="host")
    outside = [each for each in report["plugins"] if each["file"].startswith(open_copy)]
    assert {each["status"] for each in outside} == {"refused"}
