# SPDX-License-Identifier: MIT
"""The exceptions, and which of the library's codes each stands for."""

import errno


class Error(Exception):
    """Every failure of this package."""

    code: int = 0
    """The errno that the library gave, or 0."""
    native_code: int = 0
    """The SDK's or the kernel's own code, or 0."""


class RequestError(Error, ValueError):
    """A wrong name, setting or argument, or input that cannot be read."""


class ArrayError(RequestError, TypeError):
    """An array has the wrong shape, dtype or device. Nothing was written."""


class ExportError(Error, BufferError):
    """A frame cannot be shown as the array that was asked for."""


class Timeout(Error, TimeoutError):
    """A wait has reached its deadline. Try again, unless a peer or a device stood still."""


class FramesHeldError(Error):
    """The program holds every frame that there is. It can go on once it has released one."""


class Ended(Error, EOFError):
    """A source has given its last frame, or a sink takes no more."""


class ClosedError(Error, ValueError):
    """The object is closed or released, or belongs to the process that forked this one."""


class RouteError(Error):
    """No route between the device and the memory meets the request."""


class CheckError(Error):
    """A check by content has failed, or a device overwrote the frame."""


class PeerError(Error):
    """The other process has failed or died."""


_CLASSES: dict[int, type[Error]] = {
    errno.EINVAL: RequestError,
    errno.EFBIG: RequestError,
    errno.EMSGSIZE: RequestError,
    errno.ENODATA: RequestError,
    errno.ENODEV: RequestError,
    errno.EREMCHG: RequestError,
    errno.ETIMEDOUT: Timeout,
    errno.ETIME: Timeout,
    errno.ENOBUFS: FramesHeldError,
    errno.ESHUTDOWN: Ended,
    errno.EBADF: ClosedError,
    # Only close() interrupts a call.
    errno.EINTR: ClosedError,
    errno.ENOLINK: RouteError,
    errno.EBADMSG: CheckError,
    errno.ESTALE: CheckError,
    errno.EREMOTEIO: PeerError,
    errno.EOWNERDEAD: PeerError,
}


def from_code(code: int, message: str, native_code: int = 0) -> Error:
    error = _CLASSES.get(code, Error)(message)
    error.code, error.native_code = code, native_code
    return error
