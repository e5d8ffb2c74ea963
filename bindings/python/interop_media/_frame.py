# SPDX-License-Identifier: MIT
"""A frame: its pixels, and what it says of itself."""

import re
from typing import Any, NamedTuple, Self

from . import _convert, _native, _side_data
from ._array import FAULTS, READ_ONLY, WRITABLE, Array, Buffer, dlpack_device, torch_importer
from ._elements import Elements, rgb_dtype
from ._errors import ClosedError, ExportError, RequestError
from ._runtime import Runtime
from ._side_data import Ancillary, Audio
from ._streams import begin_use, stream_for
from ._video import Video, layout_of
from ._waits import DEFAULT_SECONDS, wait

_UNSET = 2**64 - 1
_BLANK, _FROZEN, _VOLATILE = 0x4, 0x8, 0x10
_TIMECODE = re.compile(r"([01]\d|2[0-3]):([0-5]\d):([0-5]\d)([:;])(\d\d|1\d\d)", re.ASCII)
_TIMECODE_FLAGS = {":": 0x1, ";": 0x3}


class _Facts(NamedTuple):
    video: bytes
    memory: str
    sequence: int | None
    timestamp_ns: int
    presentation_ns: int | None
    timecode: str | None
    evidence: str
    crc: int | None
    flags: int


class Frame(_native.Exporter):
    """One frame, from `Source.read()` or `Sink.acquire()`.

    It is an array itself: `numpy.asarray(frame)` and `torch.from_dlpack(frame)` take
    `frame.array`. Its buffer is used again once the frame and every array over it are gone. It
    stays valid after its source is closed. As a context manager, it is released at the end.
    """

    __slots__ = ("__weakref__", "_handle", "_is_empty", "_kept", "_known", "_memory", "_runtime")

    def __init__(
        self, runtime: Runtime, handle: _native.Handle, memory: str, is_empty: bool
    ) -> None:
        self._runtime = runtime
        self._handle: _native.Handle | None = handle
        self._memory = memory
        self._is_empty = is_empty
        self._known: _Facts | None = None

    def _held(self) -> _native.Handle:
        handle = self._handle
        if handle is None:
            raise ClosedError("the frame has been released")
        return handle

    def _empty(self) -> _native.Handle:
        if not self._is_empty:
            raise RequestError("only a frame from acquire() can be changed, until it is written")
        return self._held()

    def _facts(self) -> _Facts:
        facts = self._known or _Facts(*_native.frame_describe(self._held()))
        if not self._is_empty:
            self._known = facts
        return facts

    def _subject(self, handle: _native.Handle) -> _convert.Subject:
        layout = layout_of(_native.frame_video(handle))
        return _convert.Subject(self._runtime, handle, self._memory, layout)

    def release(self) -> None:
        """Gives the frame back now, or with the last array over it. Its timing stays readable."""
        if self._handle is not None:
            try:
                self._known = self._facts()
            except ClosedError:
                pass  # A child of a fork has nothing to give back.
            finally:
                self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<interop_media.Frame {self.sequence}: {self.video} in {self._memory}>"

    # ---- What it says of itself ----

    @property
    def video(self) -> Video:
        """Its size, pixel format, rate and colours."""
        return layout_of(self._facts().video).video

    @property
    def memory(self) -> str:
        """Where its pixels lie, such as "host" or "cuda:0"."""
        return self._memory

    @property
    def sequence(self) -> int | None:
        """Counts from 0, and a gap is a frame that was lost. None until an empty one is written."""
        return self._facts().sequence

    @property
    def timestamp_ns(self) -> int:
        """When it was captured or made, on the clock of `time.monotonic_ns()`."""
        return self._facts().timestamp_ns

    @property
    def presentation_ns(self) -> int | None:
        """When it is to be shown, on its source's own time line."""
        return self._facts().presentation_ns

    @property
    def timecode(self) -> str | None:
        """Such as "10:00:00:00", with ";" last for drop-frame."""
        return self._facts().timecode

    @property
    def evidence(self) -> str:
        """How well it was checked: "checksum", "readback", "overwritten", "sampled" or "none"."""
        return self._facts().evidence

    @property
    def crc(self) -> int | None:
        """The CRC-32 that it came with."""
        return self._facts().crc

    @property
    def blank(self) -> bool:
        """Whether a source that was asked to look found it blank."""
        return bool(self._facts().flags & _BLANK)

    @property
    def frozen(self) -> bool:
        """Whether a source that was asked to look found it the same as the one before."""
        return bool(self._facts().flags & _FROZEN)

    @property
    def volatile(self) -> bool:
        """Whether a NIC may overwrite it while it is held. Call `check()` after reading it."""
        return bool(self._facts().flags & _VOLATILE)

    @property
    def audio(self) -> Audio | None:
        """A copy of its sound."""
        items = _side_data.items(self._held(), _side_data.AUDIO)
        return next((_side_data.unpack_audio(data) for _, data in items), None)

    @property
    def ancillary(self) -> list[Ancillary]:
        """A copy of its SMPTE 291 packets."""
        items = _side_data.items(self._held(), _side_data.ANCILLARY)
        return [_side_data.unpack_ancillary(data) for _, data in items]

    @property
    def side_data(self) -> dict[str, bytes]:
        """A copy of the bytes that applications have added, by name."""
        return dict(_side_data.items(self._held(), _side_data.NAMED))

    def check(self) -> None:
        """Raises unless what has been read of it so far was whole."""
        _native.frame_check(self._held())

    def crc32(self) -> int:
        """Computes zlib's CRC-32 of its payload, without row padding, where it lies."""
        return _native.frame_crc32(self._held())

    def wait(self, timeout: float | None = None) -> None:
        """Waits until the GPU has written it. Arrays and conversions need no such call."""
        wait(_native.frame_wait, (self._held(),), timeout, DEFAULT_SECONDS)

    def use_on(self, stream: object) -> None:
        """Says that its tensors are also used on this stream, not only where they were made."""
        begin_use(self._held(), stream_for(self._memory, stream))

    # ---- Its pixels ----

    def _over(self, handle: _native.Handle, elements: Elements, at: int, faults: bool) -> Array:
        offset, dtype, shape, strides = elements
        access = WRITABLE if self._is_empty else FAULTS if faults else READ_ONLY
        placed = (at + offset, dtype, shape, strides)
        return Array(self._runtime, handle, self._memory, placed, access)

    @property
    def array(self) -> Array:
        """Its pixels in place, shaped by the pixel format. Planes lie below one another."""
        handle = self._held()
        video, address, faults = _native.frame_locate(handle)
        layout = layout_of(video)
        if layout.whole is None:
            raise ExportError(f"the planes of this {layout.video} make no one array: use planes")
        return self._over(handle, layout.whole, address, faults)

    @property
    def planes(self) -> tuple[Array, ...]:
        """Each of its planes in place."""
        handle = self._held()
        video, address, faults = _native.frame_locate(handle)
        return tuple(self._over(handle, each, address, faults) for each in layout_of(video).planes)

    def _buffer(self, is_for_memoryview: bool) -> Buffer:
        array = self.array
        if not is_for_memoryview:
            # numpy.ndarray(buffer=frame) lets the buffer go, and keeps only this object.
            self._kept = array
        return array._buffer(is_for_memoryview)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        return self.array.__array__(dtype, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack_device(self._memory)

    def __dlpack__(self, **request: Any) -> Any:
        return self.array.__dlpack__(**request)

    def to_torch(self, *, copy: bool | None = None) -> Any:
        """What `torch.from_dlpack(frame, copy=copy)` gives, in less time and with any PyTorch."""
        handle = self._handle or self._held()
        video, address, faults = _native.frame_locate(handle)
        whole = layout_of(video).whole
        if whole is None or copy or (copy is None and faults):
            return self.array.to_torch(copy=copy)
        offset, dtype, shape, strides = whole
        return torch_importer(self._memory)(handle, (address + offset, dtype, shape, strides))

    def copy(self, memory: str | None = None) -> "Frame":
        """The same frame, in this memory or another. Its source does not wait for it."""
        handle, memory = self._held(), memory or self._memory
        copy = self._runtime.spare_frame(memory, self._facts().video)
        _native.frame_record_streams(handle)
        _native.frame_copy(copy, handle, True)
        return Frame(self._runtime, copy, memory, False)

    def to_rgb(
        self,
        dtype: object = None,
        layout: str = "hwc",
        *,
        colorimetry: str | None = None,
        out: object = None,
        stream: object = None,
    ) -> Array | Any:
        """Converts it to RGB where it lies, into a new array or into `out`.

        `dtype` is uint8 (the default), uint16, float16 or float32, and white is 255, 65535 or 1.
        `layout` is "hwc" for (height, width, 3) or "chw" for (3, height, width). `colorimetry`
        is needed for a YUV frame that states none. On a GPU the work is queued on `stream`, which
        is PyTorch's or CuPy's current one unless it is given.
        """
        wanted = None if dtype is None else rgb_dtype(dtype)
        subject = self._subject(self._held())
        return _convert.to_rgb(subject, wanted, layout, colorimetry, out, stream)

    def unpack(self, *, out: object = None, stream: object = None) -> Array | Any:
        """Unpacks a raw, Bayer or gray frame to (height, width) of uint16, as `to_rgb()` works."""
        return _convert.unpack(self._subject(self._held()), out, stream)

    # ---- Filling one from Sink.acquire() ----

    def fill(
        self,
        data: object,
        *,
        layout: str | None = None,
        colorimetry: str | None = None,
        stream: object = None,
    ) -> None:
        """Copies or converts pixels into an empty frame. They are as `Sink.write()` takes them."""
        pixels = list(data.planes) if isinstance(data, Frame) else data
        _convert.fill(self._subject(self._empty()), pixels, layout, colorimetry, stream)

    def copy_timing(self, other: "Frame") -> None:
        """Gives an empty frame the sequence, times, timecode and side data of another."""
        _native.frame_copy(self._empty(), other._held(), False)

    def set_timing(
        self,
        *,
        sequence: int | None = None,
        timestamp_ns: int | None = None,
        presentation_ns: int | None = None,
        timecode: str | None = None,
    ) -> None:
        """Sets these of an empty frame. Otherwise it is numbered and timed when it is written."""
        handle, facts = self._empty(), self._facts()
        numbers = []
        for name, number in (
            ("sequence", sequence),
            ("timestamp_ns", timestamp_ns),
            ("presentation_ns", presentation_ns),
        ):
            if number is not None and not 0 <= number < _UNSET:
                raise RequestError(f"{name} must be from 0 to {_UNSET - 1}, not {number}")
            known = getattr(facts, name) if number is None else number
            numbers.append(_UNSET if known is None else known)
        if timecode is not None:
            found = _TIMECODE.fullmatch(timecode)
            if not found:
                raise RequestError(f"expected a timecode such as 10:00:00:00, not {timecode!r}")
            fields = map(int, found.group(1, 2, 3, 5))
            _native.frame_set_timecode(handle, *fields, _TIMECODE_FLAGS[found[4]])
        _native.frame_set_timing(handle, *numbers)

    def add_audio(self, audio: Audio) -> None:
        """Gives an empty frame its sound."""
        data = _side_data.pack_audio(audio)
        _native.frame_add_side_item(self._empty(), _side_data.AUDIO, None, data)

    def add_ancillary(self, packet: Ancillary) -> None:
        """Adds a SMPTE 291 packet to an empty frame."""
        data = _side_data.pack_ancillary(packet)
        _native.frame_add_side_item(self._empty(), _side_data.ANCILLARY, None, data)

    def add_side_data(self, name: str, data: bytes) -> None:
        """Adds bytes of the application's own to an empty frame."""
        copy = memoryview(data).tobytes()
        _native.frame_add_side_item(self._empty(), _side_data.NAMED, name, copy)
