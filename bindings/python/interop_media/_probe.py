# SPDX-License-Identifier: MIT
"""What this machine has: its routes, and its shares."""

import json
from collections.abc import Iterable
from typing import Any

from . import _log, _native
from ._errors import RequestError
from ._runtime import Options, Runtime, Text, configuration, encode_all
from ._waits import milliseconds

# In the order of their enums.
_DIRECTIONS = (None, "playout", "capture")
_RUNGS = (None, "rdma-dmabuf", "rdma-peer", "pinned-host", "staged")


def _choice(keyword: str, value: str | None, choices: tuple[str | None, ...]) -> int:
    if value not in choices:
        valid = ", ".join(filter(None, choices))
        raise RequestError(f"{keyword}: {value!r} is not valid; expected one of: {valid}")
    return choices.index(value)


def probe(
    *,
    options: Options | None = None,
    plugins: Text | Iterable[Text] = (),
    device: str | Iterable[str] = (),
    memory: str | Iterable[str] = (),
    direction: str | None = None,
    format: str | None = None,
    frame_size: int | None = None,
    quick: bool = False,
    passive: bool = False,
    require: str | None = None,
    require_verified: bool = False,
    drive_outputs: bool = False,
    timeout: float | None = None,
) -> dict[str, Any]:
    """Tests every route by content, and gives the report as `interop-probe --json` prints it.

    The keywords are that program's flags. `timeout` is for each step, in seconds. If a path does
    not enable the rung `require` or a better one, it raises `RouteError`.
    """
    if frame_size is not None and (format is not None or not 0 < frame_size < 2**64):
        raise RequestError("give either format or a positive frame_size")
    video = _native.video_of_size(frame_size) if frame_size else _native.video_parse(format, None)
    runtime = Runtime(*configuration(options, plugins), milliseconds(timeout or 0))
    filters = (encode_all(device), encode_all(memory))
    choices = (_choice("direction", direction, _DIRECTIONS), _choice("require", require, _RUNGS))
    switches = (quick, passive, require_verified, drive_outputs)
    try:
        report: dict[str, Any] = json.loads(
            _native.survey(runtime.handle, *filters, video, *choices, *switches)
        )
    finally:
        _log.flush()
    return report


def shares() -> list[dict[str, Any]]:
    """The live shares of this user, as `interop-pipe --list --json` lists them."""
    found: list[dict[str, Any]] = json.loads(_native.shares())["shares"]
    return found
