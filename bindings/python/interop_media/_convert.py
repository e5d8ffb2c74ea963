# SPDX-License-Identifier: MIT
"""Between frames and arrays. Each function checks the array before anything is written."""

from collections.abc import Callable
from typing import NamedTuple

from . import _native
from ._array import ALL_PLANES, Array, empty_array
from ._elements import (
    RGB_TYPES,
    UINT8,
    UINT16,
    DType,
    Elements,
    Shape,
    byte_count,
    channels_last,
    compact_strides,
    describe,
    rgb_shape,
)
from ._errors import ArrayError, RequestError
from ._operand import Operand, take
from ._runtime import Runtime
from ._streams import begin_use
from ._video import Layout

MOST_DIMENSIONS = 3
RGB_TYPE_NAMES = "uint8, uint16, float16 or float32"


class Subject(NamedTuple):
    """The frame that is converted or filled."""

    runtime: Runtime
    frame: _native.Handle
    memory: str
    layout: Layout

    def take(self, array: object, stream: object) -> Operand:
        return take(array, self.runtime, self.memory, stream)

    def picture_size(self) -> tuple[int, int]:
        video = self.layout.video
        if not video.height or not video.width:
            raise RequestError(f"a frame of {video} has no pixels: give a format")
        return video.height, video.width

    def finish(self, operand: Operand) -> None:
        if operand.needs_host_wait:
            begin_use(self.frame, None)

    def refuse(self, expected: str, operand: Operand) -> ArrayError:
        actual = describe(*operand.elements[1:3])
        return ArrayError(f"expected {expected} for {self.layout.video}, but it is {actual}")


def _convert_into(
    subject: Subject,
    out: object,
    dtype: DType | None,
    shape: Shape,
    stream: object,
    convert: Callable[[Operand], None],
) -> object:
    if out is None:
        out = empty_array(subject.runtime, subject.memory, dtype or UINT8, shape)
    operand = subject.take(out, stream)
    if operand.elements[2] != shape or operand.elements[1] != (dtype or operand.elements[1]):
        raise subject.refuse(f"out to be {describe(dtype, shape) if dtype else shape}", operand)
    if operand.memory != subject.memory:
        raise ArrayError(f"expected out in {subject.memory}, but it is in {operand.memory}")
    if operand.is_read_only:
        raise ArrayError("expected out to be writable, but it is read-only")
    convert(operand)
    if isinstance(out, Array):
        _native.frame_record_streams(out._frame)
    subject.finish(operand)
    return out


def to_rgb(
    subject: Subject,
    dtype: DType | None,
    layout: str,
    colorimetry: str | None,
    out: object,
    stream: object,
) -> object:
    def convert(to: Operand) -> None:
        if to.elements[1] not in RGB_TYPES.values():
            raise subject.refuse(f"out to be of {RGB_TYPE_NAMES}", to)
        elements = channels_last(to.elements, layout)
        _native.convert_rgb(subject.frame, to.handle, elements, to.stream, colorimetry, False)

    shape = rgb_shape(layout, *subject.picture_size())
    return _convert_into(subject, out, dtype, shape, stream, convert)


def unpack(subject: Subject, out: object, stream: object) -> object:
    def convert(to: Operand) -> None:
        _native.unpack(subject.frame, to.handle, to.elements, to.stream)

    return _convert_into(subject, out, UINT16, subject.picture_size(), stream, convert)


def _write(subject: Subject, operand: Operand, elements: Elements, plane: int) -> None:
    _native.write_array(subject.frame, operand.handle, elements, operand.stream, plane)
    subject.finish(operand)


def _fill_planes(
    subject: Subject, arrays: list[object] | tuple[object, ...], stream: object
) -> None:
    planes = subject.layout.planes
    if len(arrays) != len(planes):
        expected = ", ".join(describe(*plane[1:3]) for plane in planes)
        raise ArrayError(
            f"expected an array for each plane of {subject.layout.video}: {expected}; "
            f"but it is a {type(arrays).__name__} of {len(arrays)}"
        )
    operands = [subject.take(array, stream) for array in arrays]
    for index, (operand, plane) in enumerate(zip(operands, planes, strict=True)):
        if operand.elements[1:3] != plane[1:3]:
            raise subject.refuse(f"plane {index} to be {describe(*plane[1:3])}", operand)
    for index, operand in enumerate(operands):
        _write(subject, operand, operand.elements, index)


def _fill_bytes(subject: Subject, operand: Operand) -> None:
    address, dtype, shape, strides = elements = operand.elements
    size = sum(byte_count(*plane[1:3]) for plane in subject.layout.planes)
    if byte_count(dtype, shape) != size:
        raise subject.refuse(f"{size} bytes", operand)
    if strides == compact_strides(dtype, shape):
        elements = (address, UINT8, (size,), (1,))
    elif len(shape) > MOST_DIMENSIONS:
        raise subject.refuse(f"a compact array, or one of {MOST_DIMENSIONS} dimensions", operand)
    _write(subject, operand, elements, ALL_PLANES)


def _fill_rgb(
    subject: Subject, operand: Operand, layout: str, colorimetry: str | None, stream: object
) -> None:
    _, dtype, shape, _ = operand.elements
    expected = rgb_shape(layout, *subject.picture_size())
    if shape != expected or dtype not in RGB_TYPES.values():
        raise subject.refuse(f"RGB as {expected} of {RGB_TYPE_NAMES}", operand)
    if operand.memory != subject.memory:
        moved = empty_array(subject.runtime, subject.memory, dtype, shape)
        _native.write_array(
            moved._frame, operand.handle, operand.elements, operand.stream, ALL_PLANES
        )
        operand = subject.take(moved, stream)
    elements = channels_last(operand.elements, layout)
    _native.convert_rgb(subject.frame, operand.handle, elements, operand.stream, colorimetry, True)
    subject.finish(operand)


def _expectation(subject: Subject) -> str:
    layout = subject.layout
    choices = [f"an array {describe(layout.planes[0][1], layout.shape)}"] if layout.shape else []
    if layout.planes[1:]:
        choices.append(f"a list of {len(layout.planes)} planes")
    if layout.is_yuv:
        size = subject.picture_size()
        choices.append(f"RGB as {rgb_shape('hwc', *size)} or {rgb_shape('chw', *size)}")
    return ", or ".join(choices)


def fill(
    subject: Subject, data: object, layout: str | None, colorimetry: str | None, stream: object
) -> None:
    if isinstance(data, list | tuple):
        return _fill_planes(subject, data, stream)
    operand = subject.take(data, stream)
    own = subject.layout
    _, dtype, shape, _ = operand.elements
    if layout is None:
        if (dtype, shape) == (own.planes[0][1], own.shape):
            return _write(subject, operand, operand.elements, ALL_PLANES)
        if not own.video.pixels or isinstance(data, bytes | bytearray):
            return _fill_bytes(subject, operand)
        size = subject.picture_size()
        layout = {rgb_shape(name, *size): name for name in ("chw", "hwc")}.get(shape)
        if layout is None or not own.is_yuv:
            raise subject.refuse(_expectation(subject), operand)
    return _fill_rgb(subject, operand, layout, colorimetry, stream)
