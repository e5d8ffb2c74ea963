# SPDX-License-Identifier: MIT
"""What a source and a sink have in common."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from . import _log, _native
from ._errors import ClosedError
from ._runtime import Runtime, Text, encode
from ._video import Video, layout_of
from ._waits import DEFAULT_SECONDS, milliseconds


def _setting_texts(settings: Mapping[str, object]) -> Iterable[bytes]:
    for key, given in settings.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                yield encode(key if value is True else f"{key}={value}")


class End:
    """What a source and a sink both have."""

    name: str
    """What it was opened by."""
    memory: str
    """Where its frames lie, such as "host" or "cuda:0"."""

    def __init__(
        self,
        runtime: Runtime,
        name: Text,
        settings: Mapping[str, object],
        timeout: float | None,
        *,
        is_sink: bool,
        is_paused: bool = False,
        upstream: "End | None" = None,
    ) -> None:
        # The library takes 0 for its default.
        peer_ms = 0 if timeout is None else max(milliseconds(timeout), 1)
        request = (is_sink, encode(name), tuple(_setting_texts(settings)), is_paused)
        timeouts = (peer_ms, max(peer_ms, milliseconds(DEFAULT_SECONDS)))
        try:
            self._handle: _native.Handle = _native.io_open(
                runtime.handle, *request, upstream._handle if upstream else None, *timeouts
            )
        finally:
            _log.flush()
        self._runtime = runtime
        self._timeout = math.inf if timeout is None else timeout
        self._ends = (None, self._handle) if is_sink else (self._handle, None)
        self._last: tuple[bytes, str] | None = None
        self.name = str(name)
        self.memory, self._is_live = _native.io_describe(*self._ends)

    @property
    def video(self) -> Video:
        """What it gives or takes now. Each frame says its own, since a signal can change."""
        return layout_of(self._last[0] if self._last else _native.io_video(*self._ends)).video

    @property
    def closed(self) -> bool:
        """Whether it has been closed, or belongs to the process that forked this one."""
        return not self._handle.is_open()

    def stats(self) -> dict[str, Any]:
        """Its counts, as `interop-pipe --stats` has them. After `close()`, the last ones."""
        counts: dict[str, Any] = json.loads(
            self._last[1] if self._last else _native.io_stats(*self._ends)
        )
        return counts

    def fileno(self) -> int:
        """For `select`. After a call with no wait has failed, it is readable when one may not."""
        return _native.io_fd(*self._ends)

    def _close(self) -> None:
        try:
            self._last = (_native.io_video(*self._ends), _native.io_stats(*self._ends))
        except ClosedError:
            pass
        finally:
            self._handle.close()
            _log.flush()

    def __repr__(self) -> str:
        state = "closed" if self.closed else f"{self.video} in {self.memory}"
        return f"<interop_media.{type(self).__name__} {self.name}: {state}>"
