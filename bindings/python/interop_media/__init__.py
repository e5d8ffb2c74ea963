# SPDX-License-Identifier: MIT
"""Live video as arrays and tensors, with no copy.

    import interop_media as im

    with im.source("share:cam") as cam:
        for frame in cam:
            pixels = numpy.asarray(frame)
            batch = torch.from_dlpack(frame.to_rgb(dtype="float16", layout="chw"))

The library's messages go to the logger `interop_media`.
"""

from . import _native
from ._array import Array
from ._errors import (
    ArrayError,
    CheckError,
    ClosedError,
    Ended,
    Error,
    ExportError,
    FramesHeldError,
    PeerError,
    RequestError,
    RouteError,
    Timeout,
)
from ._frame import Frame
from ._probe import probe, shares
from ._side_data import Ancillary, Audio
from ._sink import Sink, sink
from ._source import Source, source
from ._video import Plane, Video

__version__: str = _native.VERSION
__all__ = [
    "Ancillary",
    "Array",
    "ArrayError",
    "Audio",
    "CheckError",
    "ClosedError",
    "Ended",
    "Error",
    "ExportError",
    "Frame",
    "FramesHeldError",
    "PeerError",
    "Plane",
    "RequestError",
    "RouteError",
    "Sink",
    "Source",
    "Timeout",
    "Video",
    "probe",
    "shares",
    "sink",
    "source",
]
