# SPDX-License-Identifier: MIT
"""Where frames go."""

import contextlib
import math
import sys
import weakref
from collections.abc import Iterable
from typing import Self

from . import _log, _native
from ._end import End
from ._errors import ClosedError, Error, RequestError
from ._frame import Frame
from ._runtime import Options, Text, shared_runtime
from ._source import Source
from ._waits import DEFAULT_SECONDS, wait, wait_async

# A program that is failing or is interrupted should not be kept long.
_HURRIED_SECONDS = 1.0

# A sink, and the frame for it.
_Offer = tuple[_native.Handle, _native.Handle]


def _cause_of(exception: BaseException | None) -> str | None:
    """Ctrl-C and sys.exit() are clean ends."""
    if not isinstance(exception, Exception):
        return None
    text = f"{type(exception).__name__}: {exception}".replace("\0", " ")
    return text.encode(errors="replace").decode()


def _finish_abandoned(handle: _native.Handle) -> None:
    """For a sink that nobody closed, as a file is flushed."""
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    try:
        wait(_native.sink_finish, (handle, _cause_of(uncaught)), None, DEFAULT_SECONDS)
    except ClosedError:
        pass
    except Error as error:
        _log.logger.warning("a sink that was left open did not finish: %s", error)
    finally:
        handle.close()


class Sink(End):
    """Takes frames, arrays and tensors. `sink()` opens one, and `with` closes it.

    An exception that leaves the `with` block reaches everyone downstream as a failure.
    """

    def acquire(self, timeout: float | None = None) -> Frame:
        """Lends an empty frame, whose arrays are writable. `write()` takes it with no copy."""
        handle = wait(_native.sink_acquire, (self._handle,), timeout, self._timeout)
        return Frame(self._runtime, handle, self.memory, True)

    async def acquire_async(self, timeout: float | None = None) -> Frame:
        """`acquire()` for asyncio."""
        ends = (self._handle,)
        handle = await wait_async(_native.sink_acquire, ends, timeout, self._timeout, self.fileno)
        return Frame(self._runtime, handle, self.memory, True)

    def _offer(self, frame: Frame) -> _Offer:
        handle = frame._handle or frame._held()
        if frame._is_empty:
            _native.frame_record_streams(handle)
            frame._is_empty = False
        return self._handle, handle

    def _offer_like(self, frame: Frame, like: Frame | None) -> _Offer:
        if like:
            frame.copy_timing(like)
        return self._offer(frame)

    def write(
        self,
        data: object,
        timeout: float | None = None,
        *,
        like: Frame | None = None,
        layout: str | None = None,
        colorimetry: str | None = None,
        stream: object = None,
    ) -> None:
        """Sends a frame, in place where it can, or a copy of an array in any memory.

        An array has the shape and dtype of `Frame.array`, with any strides. It may also be a list
        of planes, or `bytes` with no row padding. A YUV sink converts an RGB array, by its own
        colorimetry or by `colorimetry`. With a `layout` of "hwc" or "chw", any sink does. `like`
        is the frame that the array was computed from, whose timing and side data it takes.

        On a GPU the copy is queued on the tensor's current stream, or on `stream`.
        """
        if isinstance(data, Frame) and like is None:
            wait(_native.sink_write, self._offer(data), timeout, self._timeout)
            return
        with self.acquire(timeout) as frame:
            frame.fill(data, layout=layout, colorimetry=colorimetry, stream=stream)
            wait(_native.sink_write, self._offer_like(frame, like), timeout, self._timeout)

    async def write_async(
        self,
        data: object,
        timeout: float | None = None,
        *,
        like: Frame | None = None,
        layout: str | None = None,
        colorimetry: str | None = None,
        stream: object = None,
    ) -> None:
        """`write()` for asyncio."""
        if isinstance(data, Frame) and like is None:
            offer = self._offer(data)
            await wait_async(_native.sink_write, offer, timeout, self._timeout, self.fileno)
            return
        with await self.acquire_async(timeout) as frame:
            frame.fill(data, layout=layout, colorimetry=colorimetry, stream=stream)
            offer = self._offer_like(frame, like)
            await wait_async(_native.sink_write, offer, timeout, self._timeout, self.fileno)

    def set_format(self, format: str, colorimetry: str | None = None) -> None:
        """Changes the video of the arrays that it takes and the frames that it lends."""
        video = _native.video_parse(format, colorimetry)
        wait(_native.sink_set_video, (self._handle, video), None, self._timeout)

    def _finishing_seconds(self) -> float:
        return DEFAULT_SECONDS if math.isinf(self._timeout) else self._timeout

    def close(self, cause: BaseException | None = None, timeout: float | None = None) -> None:
        """Waits until the frames have arrived, and closes it even if that fails.

        An exception as the `cause` reaches everyone downstream as a failure.
        """
        try:
            with contextlib.suppress(ClosedError):
                ending = (self._handle, _cause_of(cause))
                wait(_native.sink_finish, ending, timeout, self._finishing_seconds())
        finally:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, exception: BaseException | None, _trace: object) -> None:
        if exception is None:
            self.close()
            return
        with contextlib.suppress(Error):
            self.close(exception, _HURRIED_SECONDS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, exception: BaseException | None, trace: object) -> None:
        if exception is not None:
            self.__exit__(kind, exception, trace)
            return
        try:
            with contextlib.suppress(ClosedError):
                ending, seconds = (self._handle, None), self._finishing_seconds()
                await wait_async(_native.sink_finish, ending, None, seconds, self.fileno)
        finally:
            self._close()


def sink(
    name: Text,
    *,
    source: Source | None = None,
    options: Options | None = None,
    plugins: Text | Iterable[Text] = (),
    timeout: float | None = None,
    **settings: object,
) -> Sink:
    """Opens a sink, such as "share:out", "device:aja:0.1" or "media:clip.mkv".

    It takes the video, the memory and the options of `source` unless they are given, and proves
    that source's buffers now, so that it can use its frames in place. The other keywords are as
    for `source()`.
    """
    if source is not None and not isinstance(source, Source):
        raise RequestError(f"expected a Source as source, but it is {source!r}")
    follows = source and options is None and not plugins
    runtime = source._runtime if source and follows else shared_runtime(options, plugins)
    opened = Sink(runtime, name, settings, timeout, is_sink=True, upstream=source)
    weakref.finalize(opened, _finish_abandoned, opened._handle)
    return opened
