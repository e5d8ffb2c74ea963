# SPDX-License-Identifier: MIT
"""The caller's arrays and tensors, as the library takes them."""

import functools
from typing import Any, NamedTuple

from . import _native
from ._array import (
    DLPACK_CPU,
    DLPACK_CUDA,
    DLPACK_CUDA_HOST,
    DLPACK_CUDA_MANAGED,
    DLPACK_READ_ONLY,
    NO_ORDER,
    Array,
)
from ._elements import Elements, compact_strides, dtype_of_buffer
from ._errors import ArrayError, Error
from ._runtime import Runtime
from ._streams import DEFAULT, begin_use, current_stream, given_stream, stream_for

# What a producer raises for an array that it will not show.
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


class Operand(NamedTuple):
    owner: object
    memory: str
    handle: _native.Handle
    elements: Elements
    is_read_only: bool
    # The work on it is queued there.
    stream: int | None = None
    # Its owner knows nothing of that stream, and may free it as soon as the call returns.
    needs_host_wait: bool = False


def _type_name(array: object) -> str:
    return f"{type(array).__module__}.{type(array).__qualname__}".removeprefix("builtins.")


@functools.lru_cache(maxsize=64)
def _library_of(kind: type) -> str:
    """The package of the class that it derives from, for a subclass of a tensor."""
    packages = (each.__module__.partition(".")[0] for each in kind.__mro__)
    return next((name for name in packages if name in ("torch", "cupy")), "")


def _of_our_own(array: Array, stream: object) -> Operand:
    order = stream_for(array._memory, stream)
    begin_use(array._frame, order)
    handle = array._runtime.memory(array._memory)
    number = order[0] if order else None
    return Operand(array, array._memory, handle, array._elements, array.readonly, number)


def _of_buffer(view: memoryview, runtime: Runtime) -> Operand:
    address = _native.buffer_address(view)
    elements = (address, dtype_of_buffer(view), view.shape or (), view.strides or ())
    return Operand(view, "host", runtime.memory("host"), elements, view.readonly)


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__(stream=stream)


def _of_dlpack(array: Any, runtime: Runtime, index: int | None, stream: object) -> Operand:
    memory = "host" if index is None else f"cuda:{index}"
    handle = runtime.memory(memory)
    number, asked, needs_host_wait = None, None, False
    if index is not None and stream is not None:
        number = asked = given_stream(stream)[0]
    elif index is not None:
        # On its library's own stream, our work comes after its writers and before its reuse.
        own = current_stream(_library_of(array.__class__), index)
        number, asked = (own[0], NO_ORDER) if own else (DEFAULT[0], DEFAULT[0])
        needs_host_wait = not own
    capsule = _capsule(array, asked)
    address, dtype, shape, strides, flags = _native.dlpack_describe(capsule)
    elements = (address, dtype, shape, strides or compact_strides(dtype, shape))
    is_read_only = bool(flags & DLPACK_READ_ONLY)
    return Operand(capsule, memory, handle, elements, is_read_only, number, needs_host_wait)


def _of_foreign(array: Any, runtime: Runtime, stream: object) -> Operand:
    has_dlpack = hasattr(array, "__dlpack_device__")
    kind, index = array.__dlpack_device__() if has_dlpack else (DLPACK_CPU, 0)
    if kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED):
        return _of_dlpack(array, runtime, index, stream)
    if kind not in (DLPACK_CPU, DLPACK_CUDA_HOST):
        raise BufferError(f"its DLPack device is ({int(kind)}, {index})")
    try:
        view = memoryview(array)
    except _REFUSALS:
        if not has_dlpack:
            raise
        return _of_dlpack(array, runtime, None, None)
    return _of_buffer(view, runtime)


def take(array: object, runtime: Runtime, memory: str, stream: object) -> Operand:
    """`memory` is the frame's, for a message."""
    if isinstance(array, Array):
        return _of_our_own(array, stream)
    try:
        return _of_foreign(array, runtime, stream)
    except ArrayError:
        raise
    except (*_REFUSALS, Error) as error:
        raise ArrayError(
            f"expected an array with a buffer or DLPack, in {memory} or a memory that can be "
            f"copied there, but it is a {_type_name(array)}: {error}"
        ) from error
