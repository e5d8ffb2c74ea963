# SPDX-License-Identifier: MIT
"""Arrays over frames: the buffer protocol and DLPack."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from . import _native
from ._elements import (
    BUFFER_FORMATS,
    DType,
    Elements,
    Shape,
    byte_count,
    compact_strides,
    dtype_name,
)
from ._errors import ExportError
from ._runtime import Runtime
from ._streams import (
    DEFAULT,
    LEGACY,
    Stream,
    begin_use,
    cuda_index,
    given_stream,
    stream_for,
    torch_stream_getter,
)

DLPACK_CPU, DLPACK_CUDA, DLPACK_CUDA_HOST, DLPACK_CUDA_MANAGED = 1, 2, 3, 13
DLPACK_READ_ONLY, DLPACK_IS_COPIED = 1, 2
NO_ORDER = -1
ALL_PLANES = 0xFFFFFFFF

# What a write to an array does. A consumer of DLPack may write whatever the flags say.
WRITABLE, READ_ONLY, FAULTS = range(3)

Buffer = tuple["Array", Elements, str, bool]


@functools.cache
def dlpack_device(memory: str) -> tuple[int, int]:
    if memory == "host":
        return DLPACK_CPU, 0
    index = cuda_index(memory)
    if index is None:
        raise ExportError(f'DLPack has no device for {memory}: copy("host") gives an array')
    return DLPACK_CUDA, index


class Array(_native.Exporter):
    """A frame's pixels, one of its planes, or the result of a conversion.

    `numpy.asarray()`, `memoryview()` and any `from_dlpack()` take it in place. It keeps its frame
    alive, and so does each array that is made from it.
    """

    __slots__ = ("_access", "_elements", "_frame", "_memory", "_runtime")

    def __init__(
        self, runtime: Runtime, frame: _native.Handle, memory: str, elements: Elements, access: int
    ) -> None:
        self._runtime = runtime
        self._frame = frame
        self._memory = memory
        self._elements = elements
        self._access = access

    @property
    def shape(self) -> tuple[int, ...]:
        """Its size in each dimension."""
        return self._elements[2]

    @property
    def strides(self) -> tuple[int, ...]:
        """From one element to the next in each dimension, in bytes."""
        return self._elements[3]

    @property
    def dtype(self) -> str:
        """The type of an element, as NumPy names it."""
        return dtype_name(self._elements[1])

    @property
    def memory(self) -> str:
        """Where it lies, such as "host" or "cuda:0"."""
        return self._memory

    @property
    def readonly(self) -> bool:
        """Whether it shows a frame that was read, or that has been written to a sink."""
        return self._access != WRITABLE

    def copy(self, memory: str | None = None, *, stream: object = None) -> "Array":
        """A compact, writable copy that holds no source's frame, in this memory or another."""
        return self._copy(memory or self._memory, stream_for(self._memory, stream))

    def _copy(self, memory: str, stream: Stream | None) -> "Array":
        copy = empty_array(self._runtime, memory, *self._elements[1:3])
        begin_use(self._frame, stream)
        origin = self._runtime.memory(self._memory)
        _native.write_array(copy._frame, origin, self._elements, stream and stream[0], ALL_PLANES)
        return copy

    def to_torch(self, *, copy: bool | None = None) -> Any:
        """What `torch.from_dlpack(array, copy=copy)` gives, in less time and with any PyTorch."""
        if copy or (copy is None and self._access == FAULTS):
            return self.copy().to_torch()
        return torch_importer(self._memory)(self._frame, self._elements)

    def __dlpack_device__(self) -> tuple[int, int]:
        """DLPack's type and number of its device."""
        return dlpack_device(self._memory)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule. On a GPU, `stream` waits for whatever writes the frame.

        A subscriber's mapping of GPU memory is copied unless `copy` is False, since PyTorch and
        CuPy ignore the read-only flag, and a write there would end the process's use of the GPU.
        """
        device = dlpack_device(self._memory)
        order = None
        if device[0] == DLPACK_CUDA:
            order = DEFAULT if stream is None or stream == NO_ORDER else given_stream(stream)
        moves = dl_device is not None and tuple(dl_device) != device
        if moves and (copy is False or dl_device != (DLPACK_CPU, 0)):
            raise ExportError(f"expected the DLPack device {device}, but it is {dl_device}")
        array, flags = self, 0 if self._access == WRITABLE else DLPACK_READ_ONLY
        if moves or copy or (copy is None and self._access == FAULTS):
            array, flags = self._copy("host" if moves else self._memory, order), DLPACK_IS_COPIED
        if moves:
            device, order = (DLPACK_CPU, 0), None
        # A consumer that asks for no order could not know of our work, so the host waits for it.
        begin_use(array._frame, None if stream == NO_ORDER else order)
        is_versioned = max_version is not None and max_version[0] >= 1
        return _native.dlpack_export(array._frame, array._elements, device, is_versioned, flags)

    def _buffer(self, _is_for_memoryview: bool) -> Buffer:
        if self._memory != "host":
            raise ExportError(
                f"expected an array in host memory, but it is in {self._memory}: "
                'use from_dlpack(), or copy("host")'
            )
        begin_use(self._frame, None)
        return self, self._elements, BUFFER_FORMATS[self._elements[1]], self.readonly

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        # NumPy hides why a buffer was refused, and then calls this.
        view = memoryview(self)  # type: ignore[arg-type]
        numpy = sys.modules["numpy"]
        return numpy.array(view, dtype) if copy else numpy.asarray(view, dtype)

    def __repr__(self) -> str:
        return f"<interop_media.Array {self.shape} of {self.dtype} in {self._memory}>"


def empty_array(runtime: Runtime, memory: str, dtype: DType, shape: Shape) -> Array:
    frame = runtime.spare_frame(memory, _native.video_of_size(byte_count(dtype, shape)))
    elements = (_native.frame_locate(frame)[1], dtype, shape, compact_strides(dtype, shape))
    return Array(runtime, frame, memory, elements, WRITABLE)


@functools.cache
def torch_importer(memory: str) -> Callable[[_native.Handle, Elements], Any]:
    """What makes a tensor in this memory.

    It runs when a reader has just woken, with cold caches, where each call costs a microsecond. So
    all is looked up beforehand, and begin_use() is spelled out.
    """
    torch = importlib.import_module("torch")
    device = kind, index = dlpack_device(memory)
    # torch.from_dlpack() calls this, after checks that a capsule does not need.
    from_capsule, export, use = torch._C._from_dlpack, _native.dlpack_export, _native.frame_use
    current_stream = torch_stream_getter(torch) if kind == DLPACK_CUDA else None

    def make(frame: _native.Handle, elements: Elements) -> Any:
        if current_stream:
            use(frame, current_stream(index) or LEGACY, None)
        else:
            begin_use(frame, None)
        return from_capsule(export(frame, elements, device, False, 0))

    return make
