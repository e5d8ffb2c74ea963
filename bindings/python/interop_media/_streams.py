# SPDX-License-Identifier: MIT
"""CUDA streams: the caller's, and their order with a frame's own work."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from . import _native
from ._errors import RequestError
from ._waits import DEFAULT_SECONDS, wait

# The driver's handle, and the object whose end would destroy it.
Stream = tuple[int, object]

# DLPack and the driver both have these numbers for the default streams.
LEGACY, PER_THREAD = 1, 2
DEFAULT: Stream = (LEGACY, None)


@functools.cache
def cuda_index(memory: str) -> int | None:
    return int(memory[5:]) if memory.startswith("cuda:") else None


def given_stream(stream: Any) -> Stream:
    if not isinstance(stream, int):
        number = getattr(stream, "cuda_stream", getattr(stream, "ptr", None))
        if not isinstance(number, int):
            raise RequestError(f"expected a stream of PyTorch or CuPy, or a number, not {stream!r}")
        return number or LEGACY, stream
    if stream < 0:
        raise RequestError(f"{stream} is no stream")
    if stream > PER_THREAD and (cupy := sys.modules.get("cupy")):
        # CuPy destroys a stream with its object, and a frame still needs it when it is released.
        current = cupy.cuda.get_current_stream()
        if current.ptr == stream:
            return stream, current
    return stream or LEGACY, None


def torch_stream_getter(torch: Any) -> Callable[[int], int]:
    # What Triton and PyTorch's own compiler call. The public way makes an object each time.
    getter: Callable[[int], int] = torch._C._cuda_getCurrentRawStream
    return getter


def current_stream(library: str, index: int) -> Stream | None:
    """The stream that PyTorch or CuPy queues its work on now, if the program uses that library."""
    module = sys.modules.get(library)
    if module and library == "torch" and module.cuda.is_initialized():
        return torch_stream_getter(module)(index) or LEGACY, None
    if module and library == "cupy":
        return given_stream(module.cuda.get_current_stream(index))
    return None


def stream_for(memory: str, stream: object) -> Stream | None:
    """For work in this memory. None makes a call return when it is done."""
    index = cuda_index(memory)
    if index is None:
        return None
    if stream is not None:
        return given_stream(stream)
    return current_stream("torch", index) or current_stream("cupy", index) or DEFAULT


def begin_use(frame: _native.Handle, stream: Stream | None) -> None:
    """Puts the stream, or else the caller, after the frame's writer, and its reuse after them."""
    if stream is None:
        wait(_native.frame_wait, (frame,), None, DEFAULT_SECONDS)
    else:
        _native.frame_use(frame, *stream)
