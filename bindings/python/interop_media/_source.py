# SPDX-License-Identifier: MIT
"""Where frames come from."""

import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from . import _log, _native
from ._end import End
from ._errors import Ended
from ._frame import Frame
from ._runtime import Options, Text, shared_runtime
from ._waits import wait, wait_async

if TYPE_CHECKING:
    from ._sink import Sink


class Source(End):
    """Gives frames, to `for` and to `async for`. `source()` opens one, and `with` closes it."""

    @property
    def live(self) -> bool:
        """Whether a signal, a clock or another process decides when frames come."""
        return self._is_live

    def read(self, timeout: float | None = None, *, sink: "Sink | None" = None) -> Frame:
        """The next frame. Raises `Ended` after the last, and `Timeout` after `timeout` seconds.

        If the frame will go to `sink`, a source with no buffers of its own, such as a file, writes
        it straight into one of the sink's.
        """
        ends = (self._handle, sink._handle if sink else None)
        handle = wait(_native.source_read, ends, timeout, self._timeout)
        memory = _native.frame_describe(handle)[1] if sink else self.memory
        return Frame(self._runtime, handle, memory, False)

    async def read_async(self, timeout: float | None = None) -> Frame:
        """`read()` for asyncio. It uses no thread, and loses no frame if it is cancelled."""
        ends = (self._handle, None)
        handle = await wait_async(_native.source_read, ends, timeout, self._timeout, self.fileno)
        return Frame(self._runtime, handle, self.memory, False)

    def poll(self) -> Frame | None:
        """The next frame if it has come, and otherwise None. It never waits."""
        handle = _native.source_read(self._handle, None, -1)
        _log.flush()
        return Frame(self._runtime, handle, self.memory, False) if handle else None

    def close(self) -> None:
        """Frames that are held stay valid. A read in another thread raises `ClosedError`."""
        self._close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        try:
            return self.read()
        except Ended:
            raise StopIteration from None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Frame:
        try:
            return await self.read_async()
        except Ended:
            raise StopAsyncIteration from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def source(
    name: Text,
    *,
    options: Options | None = None,
    plugins: Text | Iterable[Text] = (),
    timeout: float | None = None,
    paused: bool = False,
    **settings: object,
) -> Source:
    """Opens a source, such as "testcard", "device:v4l2:video0" or "share:cam".

    `settings` are the flags of `interop-pipe`: `format="1080p60:v210"`, `memory="cuda:0"`,
    `newest_only=True`. `options` are the plugins', such as `{"sim.cards": "sdi"}`, and `plugins`
    are more directories to find them in. `timeout` limits opening and each read, in seconds;
    without it, opening waits for 10 seconds and a read for as long as it takes. A source that is
    `paused` takes no frame before its first read.
    """
    runtime = shared_runtime(options, plugins)
    opened = Source(runtime, name, settings, timeout, is_sink=False, is_paused=paused)
    # At exit, this stops the device before its driver goes.
    weakref.finalize(opened, opened._handle.close)
    return opened
