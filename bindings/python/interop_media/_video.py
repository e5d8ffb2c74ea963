# SPDX-License-Identifier: MIT
"""What a frame shows, and the arrays that its pixel format makes."""

import functools
import itertools
import json
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from . import _native
from ._elements import UINT8, UINT16, UINT32, DType, Elements, Shape

# For each format: the type of a sample, and the samples of a pixel in each plane. Any other format
# is rows of bytes.
_SAMPLES: dict[str | None, tuple[DType, Shape]] = {
    "uyvy": (UINT8, (2,)),
    "yuyv": (UINT8, (2,)),
    "v210": (UINT32, (1,)),
    "nv12": (UINT8, (1, 2)),
    "p010": (UINT16, (1, 2)),
    "yuv422p10le": (UINT16, (1, 1, 1)),
    "rgb24": (UINT8, (3,)),
    "bgr24": (UINT8, (3,)),
    "rgba": (UINT8, (4,)),
    "bgra": (UINT8, (4,)),
    "gray16": (UINT16, (1,)),
    "bayer16": (UINT16, (1,)),
}
_YUV = {"uyvy", "yuyv", "v210", "nv12", "p010", "yuv420p", "yuv422p", "yuv422p10le"}


class Plane(NamedTuple):
    """Where one plane lies in a frame, in bytes."""

    offset: int
    """Of its first row."""
    stride: int
    """From one row to the next."""
    row_bytes: int
    """The payload of a row. The rest of the stride is padding."""
    rows: int
    """How many it has."""


@dataclass(frozen=True)
class Video:
    """What stays the same from frame to frame. What nobody has stated is None.

    `str(video)` is the format as `source()` and `sink()` take it: "1920x1080p59.94:v210".
    """

    width: int | None
    """In pixels. None for plain bytes."""
    height: int | None
    """In pixels. None for plain bytes."""
    pixels: str | None
    """The pixel format, such as "v210". None for plain bytes."""
    rate: Fraction | None
    """Frames a second, never fields."""
    scan: str | None
    """One of "progressive", "tff" and "bff"."""
    colorimetry: str | None
    """The standard of its colours, such as "bt709"."""
    range: str | None
    """Either "limited" or "full"."""
    size: int
    """Of a frame, in bytes, with its padding."""
    planes: tuple[Plane, ...] = field(repr=False)
    """Its layout. Plain bytes have no planes."""
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


class Layout(NamedTuple):
    video: Video
    planes: tuple[Elements, ...]
    # The frame as one array, or None if padding lies in the way.
    whole: Elements | None
    # The shape of that array, whatever the padding; or None.
    shape: Shape | None
    is_yuv: bool


def _plane_elements(plane: Plane, dtype: DType, channels: int) -> Elements:
    sample = dtype[1] // 8
    columns = plane.row_bytes // (sample * channels)
    if channels == 1:
        return plane.offset, dtype, (plane.rows, columns), (plane.stride, sample)
    strides = (plane.stride, sample * channels, sample)
    return plane.offset, dtype, (plane.rows, columns, channels), strides


def _stacked(planes: tuple[Plane, ...], first: Elements) -> tuple[Elements | None, Shape | None]:
    """Planes below one another in rows as wide as the first's, as OpenCV has them."""
    top = planes[0]
    rows, rest = divmod(sum(plane.rows * plane.row_bytes for plane in planes), top.row_bytes)
    if rest:
        return None, None
    shape = (rows, first[2][1])
    adjoin = all(
        below.offset == above.offset + above.rows * above.stride
        for above, below in itertools.pairwise(planes)
    )
    are_even = all(plane.stride == plane.row_bytes for plane in planes) or all(
        (plane.stride, plane.row_bytes) == (top.stride, top.row_bytes) for plane in planes
    )
    return (first[0], first[1], shape, first[3]) if adjoin and are_even else None, shape


@functools.lru_cache(maxsize=64)
def layout_of(raw: bytes) -> Layout:
    text, document, pixel_format, size, numbers, colour_range = _native.video_describe(raw)
    members = json.loads(document)
    video = Video(
        members["width"],
        members["height"],
        members["pixels"],
        members["rate"] and Fraction(members["rate"]),
        members["scan"],
        members["colorimetry"],
        (None, "limited", "full")[colour_range],
        size,
        tuple(Plane(*each) for each in numbers),
        text,
    )
    dtype, channels = _SAMPLES.get(pixel_format, (UINT8, (1, 1, 1, 1)))
    planes = tuple(
        _plane_elements(plane, dtype, count)
        for plane, count in zip(video.planes, channels, strict=False)
    ) or ((0, UINT8, (size,), (1,)),)
    whole, shape = _stacked(video.planes, planes[0]) if planes[1:] else (planes[0], planes[0][2])
    return Layout(video, planes, whole, shape, pixel_format in _YUV)
