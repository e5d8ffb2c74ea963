# SPDX-License-Identifier: MIT
"""Who may include what. Each rule says whether one #include breaks it."""

import graphlib
import os
import re
from dataclasses import dataclass

LAYERS = [
    "base",
    "verify",
    "video",
    "plugin",
    "memory",
    "frame",
    "topology",
    "survey",
    "conformance",
    "report",
    "channel",
    "ipc",
    "stream",
    "roce",
    "io",
]
# The folders of core/ipc, from the bottom. Those of one row do not see each other.
IPC_LAYERS = [["transport"], ["buffer"], ["protocol"], ["publisher", "subscriber", "list"]]
PUBLIC = "core/include/interop/"
PLUGIN_FACING = re.compile(PUBLIC + r"(plugin[\w-]*|pattern)\.h")
VENDOR_HEADER = re.compile(r"(^|/)(cuda|nvml|infiniband/|rdma/|videodev2|v4l2-|libv4l)")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)


@dataclass
class Include:
    source: str
    name: str
    target: str  # its path in the tree, or "" for a system or generated header
    source_rank: int
    target_rank: int


def rank(root, path):
    """A file's place in LAYERS, or -1. A public header's layer is the one that installs it."""
    if path == PUBLIC + "interop.h":
        return len(LAYERS)
    for place, layer in enumerate(LAYERS):
        listing = root / "core" / layer / "local.mk"
        if path.startswith(f"core/{layer}/"):
            return place
        if path.startswith(PUBLIC) and listing.exists() and path in listing.read_text():
            return -1 if PLUGIN_FACING.fullmatch(path) else place
    return -1


def resolve(root, source, name):
    for directory in (os.path.dirname(source), "core/include", "core", "vendors", "probes", "."):
        path = os.path.normpath(os.path.join(directory, name))
        if not path.startswith(("..", "/")) and path != "config.h" and (root / path).is_file():
            return path
    return ""


def includes(root):
    for top in ("core", "vendors", "probes", "bindings"):
        for path in sorted((root / top).rglob("*")):
            if path.suffix not in (".c", ".h", ".cu", ".cuh"):
                continue
            source = str(path.relative_to(root))
            for name in INCLUDE.findall(path.read_text(encoding="utf-8")):
                target = resolve(root, source, name)
                yield Include(source, name, target, rank(root, source), rank(root, target))


def points_up(it):
    if not it.source.startswith("core/") or not it.target:
        return False
    return not it.target.startswith("core/") or 0 <= it.source_rank < it.target_rank


def is_in_no_layer(it):
    return it.source.startswith("core/") and not it.source.startswith(PUBLIC) and it.source_rank < 0


def ipc_rank(path):
    folder = os.path.dirname(path).removeprefix("core/ipc/")
    return next((place for place, row in enumerate(IPC_LAYERS) if folder in row), -1)


def breaks_the_layers_of_ipc(it):
    if not it.source.startswith("core/ipc/"):
        return False
    if ipc_rank(it.source) < 0:
        return True
    is_own_folder = os.path.dirname(it.source) == os.path.dirname(it.target)
    return not is_own_folder and ipc_rank(it.target) >= ipc_rank(it.source)


def shows_internals(it):
    return it.source.startswith(PUBLIC) and it.target and not it.target.startswith(PUBLIC)


def names_a_vendor(it):
    return it.source.startswith("core/") and VENDOR_HEADER.search(it.name)


def leaves_the_plugin_api(it):
    if not it.source.startswith("vendors/") or not it.target:
        return False
    own = it.source.split("/")[:2] == it.target.split("/")[:2]
    return not own and not PLUGIN_FACING.fullmatch(it.target)


def leaves_the_public_api(it):
    if it.source.startswith("bindings/"):
        own = it.source.split("/")[:2] == it.target.split("/")[:2]
        return it.target and not own and not it.target.startswith(PUBLIC)
    if not it.source.startswith("probes/") or it.source.startswith("probes/worker"):
        return False
    return it.target and not it.target.startswith(("probes/", PUBLIC))


def uses_cjson_outside_report(it):
    return "cJSON" in it.name and not it.source.startswith("core/report/")


RULES = [
    points_up,
    is_in_no_layer,
    breaks_the_layers_of_ipc,
    shows_internals,
    names_a_vendor,
    leaves_the_plugin_api,
    leaves_the_public_api,
    uses_cjson_outside_report,
]


def circle(root, folder):
    """Modules of a folder that include each other in a circle, or []. x.c and x.h are one."""
    needs = {}
    for it in includes(root):
        source, target = (os.path.splitext(path)[0] for path in (it.source, it.target))
        if source != target and source.startswith(folder) and target.startswith(folder):
            needs.setdefault(source, set()).add(target)
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def violations(root):
    return [
        (it.source, it.name, rule.__name__) for it in includes(root) for rule in RULES if rule(it)
    ]
