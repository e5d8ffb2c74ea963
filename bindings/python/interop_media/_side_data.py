# SPDX-License-Identifier: MIT
"""A frame's audio, ancillary packets and named bytes."""

import itertools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _native
from ._elements import FLOAT, INT, describe, dtype_of_buffer
from ._errors import ArrayError, RequestError

NAMED, AUDIO, ANCILLARY = 1, 2, 3

# struct interop_audio and struct interop_ancillary.
_AUDIO = struct.Struct("=IIII")
_ANCILLARY = struct.Struct("=HHBBB?")
_SAMPLE_FORMATS = {(INT, 16): 1, (INT, 32): 2, (FLOAT, 32): 3}
_SAMPLE_LETTERS: dict[int, Any] = {1: "h", 2: "i", 3: "f"}


class Audio(NamedTuple):
    """The sound that starts with a frame."""

    samples: Any
    """An array (samples, channels) of int16, int32 or float32. A frame gives a memoryview."""
    sample_rate: int = 48000
    """In hertz."""


class Ancillary(NamedTuple):
    """One SMPTE 291 packet."""

    did: int
    """Its data identifier."""
    sdid: int
    """Its secondary data identifier."""
    words: bytes
    """The low 8 bits of each user data word."""
    line: int = 0
    """The line that it is on, or 0 for any."""
    horizontal_offset: int = 0
    """Its place on that line."""
    is_chroma: bool = False
    """Whether it lies in the chroma stream."""


def items(frame: _native.Handle, wanted: int) -> Iterator[tuple[str, bytes]]:
    for index in itertools.count():
        item = _native.frame_side_item(frame, index)
        if item is None:
            return
        if item[0] == wanted:
            yield item[1].decode(errors="replace"), item[2]


def unpack_audio(data: bytes) -> Audio:
    sample_format, rate, channels, count = _AUDIO.unpack_from(data)
    view, letter = memoryview(data)[_AUDIO.size :], _SAMPLE_LETTERS[sample_format]
    # A memoryview cannot have a shape with a zero in it.
    return Audio(view.cast(letter, (count, channels)) if count else view.cast(letter), rate)


def pack_audio(audio: Audio) -> bytes:
    view = memoryview(audio.samples)
    dtype, shape = dtype_of_buffer(view), view.shape or ()
    if dtype not in _SAMPLE_FORMATS or len(shape) not in (1, 2):
        raise ArrayError(
            "expected audio as (samples, channels) of int16, int32 or float32, "
            f"but it is {describe(dtype, shape)}"
        )
    count, channels = (*shape, 1)[:2]
    head = _pack(_AUDIO, _SAMPLE_FORMATS[dtype], audio.sample_rate, channels, count)
    return head + view.tobytes()


def unpack_ancillary(data: bytes) -> Ancillary:
    line, offset, did, sdid, _, is_chroma = _ANCILLARY.unpack_from(data)
    return Ancillary(did, sdid, data[_ANCILLARY.size :], line, offset, is_chroma)


def pack_ancillary(packet: Ancillary) -> bytes:
    did, sdid, words, line, offset, is_chroma = packet
    return _pack(_ANCILLARY, line, offset, did, sdid, len(words), is_chroma) + bytes(words)


def _pack(layout: struct.Struct, *values: int) -> bytes:
    try:
        return layout.pack(*values)
    except struct.error as error:
        raise RequestError(f"a number in the side data is out of range: {error}") from None
