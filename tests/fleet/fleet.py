# SPDX-License-Identifier: MIT
"""Reports that stand in for real machines, and what `export` makes of them."""

import json
import re
import shutil
import socket
import subprocess
import time
import unittest
from pathlib import Path

import programs

DEPLOY = programs.SOURCE_DIR / "share/deploy"
FIXTURE = Path(__file__).with_name("report-1.json")
PREFIX = "interop.feature.node.kubernetes.io/"
RUNGS = ("rdma-dmabuf", "rdma-peer", "pinned-host", "staged")
VALID_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def as_real(report):
    """A simulated survey, with its flags edited as someone without the hardware would."""
    return json.loads(json.dumps(report).replace('"simulated": true', '"simulated": false'))


def surveyed(cards, *flags):
    return as_real(programs.report(*programs.simulated(cards), *flags))


def path(device, memory="cuda:0", direction="capture", rdma="delivered"):
    """A path with the fields of the outside contract alone. Its host rungs deliver."""
    results = dict(zip(RUNGS, (rdma, rdma, "delivered", "delivered"), strict=True))
    enabled = [rung for rung in RUNGS if results[rung] in ("delivered", "unverified")]
    blank = {"evidence": None, "reason": None, "fault": None, "findings": []}
    return {
        "device": device,
        "memory": memory,
        "direction": direction,
        "selected": enabled[0],
        "rungs": [
            {"rung": rung, "result": result, "enabled": rung in enabled, **blank}
            for rung, result in results.items()
        ],
    }


def minimal(*paths):
    kinds = {"cuda": "gpu", "verbs": "nic"}
    return {
        "schema": "interop.report/1",
        "probed_at": "2021-03-01T12:00:00Z",
        "plugins": [],
        "devices": [
            {"id": id_, "kind": kinds.get(id_.split(":")[0], "capture_card"), "simulated": False}
            for id_ in dict.fromkeys(each["device"] for each in paths)
        ],
        "paths": list(paths),
    }


def export(target, report, *flags):
    done = programs.probe("export", target, "--from=-", *flags, input=json.dumps(report))
    if done.returncode != 0:
        raise AssertionError(f"export exited {done.returncode}: {done.stderr}")
    return done.stdout


def parse_labels(text):
    """The labels without their prefix. Raises unless Node Feature Discovery would take them all."""
    expiry, *lines = text.splitlines()
    time.strptime(expiry, "# +expiry-time=%Y-%m-%dT%H:%M:%SZ")
    found = dict(line.removeprefix(PREFIX).split("=") for line in lines if line.startswith(PREFIX))
    invalid = [word for word in [*found, *found.values()] if not VALID_NAME.fullmatch(word)]
    if invalid or len(found) != len(lines) or len(text.encode()) > 65536:
        raise AssertionError(f"invalid ({invalid}), repeated or too many labels: {text[:2000]}")
    return found


def labels(report):
    return parse_labels(export("nfd", report))


def tool(name):
    found = shutil.which(name)
    if not found:
        raise unittest.SkipTest(f"needs {name}")
    return found


def run_tool(*command, **options):
    """Returns the status, and stdout with stderr."""
    done = subprocess.run(
        [tool(command[0]), *command[1:]],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=programs.DEADLINE_SECONDS,
        check=False,
        **options,
    )
    return done.returncode, done.stdout


def start_server(add_cleanup, log, *command):
    with log.open("w") as output:
        server = subprocess.Popen([tool(command[0]), *command[1:]], stdout=output, stderr=output)
    add_cleanup(server.wait)
    add_cleanup(server.kill)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(what, attempt):
    """Returns the first true result of attempt()."""
    deadline = time.monotonic() + programs.DEADLINE_SECONDS
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.2)
    return result
