# SPDX-License-Identifier: MIT
"""Waits in slices, so that signal handlers run and messages are logged meanwhile."""

import errno
import gc
import math
import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from . import _log
from ._errors import Error, RequestError, from_code

T = TypeVar("T")

SLICE_MS = 50
FOREVER_MS = 0xFFFFFFFF
# For what should take no time at all, such as a GPU's work on one frame.
DEFAULT_SECONDS = 10.0
# Another thread or task has this long to release a frame.
HELD_SECONDS = 2.0


def milliseconds(seconds: float) -> int:
    if not seconds >= 0:
        raise RequestError(f"timeout must be 0 or more seconds, not {seconds}")
    return math.ceil(min(seconds * 1000, FOREVER_MS))


class _Deadline:
    """Decides whether a call that has had to wait is made again."""

    def __init__(self, timeout: float | None, default: float, waited: float) -> None:
        self._limit = default if timeout is None else timeout
        self._held_limit = HELD_SECONDS if timeout is None else timeout
        self._start = self._free_at = time.monotonic() - waited
        self._has_collected = False

    def next_slice_ms(self, error: Error) -> int:
        if error.code not in (errno.ETIMEDOUT, errno.ENOBUFS):
            raise error
        now = time.monotonic()
        if error.code == errno.ETIMEDOUT:
            self._free_at = now
        elif not self._has_collected and now - self._free_at > HELD_SECONDS / 2:
            # The frames may be garbage in a cycle.
            self._has_collected = True
            gc.collect()
        left = min(self._start + self._limit, self._free_at + self._held_limit) - now
        if left > 0:
            return min(SLICE_MS, milliseconds(left))
        if error.code == errno.ENOBUFS:
            message = f"{error}. Arrays and tensors hold their frames too; frame.copy() holds none"
        else:
            message = re.sub(r"after \d+ ms$", f"after {self._limit:g} s", str(error))
        raise from_code(error.code, message) from None


def wait(
    call: Callable[..., T], arguments: tuple[Any, ...], timeout: float | None, default: float
) -> T:
    """The call's last parameter is a timeout in milliseconds."""
    limit = default if timeout is None else timeout
    slice_ms = SLICE_MS if limit > 1 else min(SLICE_MS, milliseconds(limit))
    deadline = None
    while True:
        try:
            return call(*arguments, slice_ms)
        except Error as error:
            deadline = deadline or _Deadline(timeout, default, slice_ms / 1000)
            slice_ms = deadline.next_slice_ms(error)
        finally:
            _log.flush()


async def wait_async(
    call: Callable[..., T],
    arguments: tuple[Any, ...],
    timeout: float | None,
    default: float,
    fileno: Callable[[], int],
) -> T:
    # Most programs have no use for it, and it is slow to import.
    import asyncio

    milliseconds(default if timeout is None else timeout)
    loop = asyncio.get_running_loop()
    deadline = _Deadline(timeout, default, 0)
    # A source that is always ready must not starve the other tasks.
    await asyncio.sleep(0)
    while True:
        try:
            return call(*arguments, 0)
        except Error as error:
            slice_ms = deadline.next_slice_ms(error)
        finally:
            _log.flush()
        # A descriptor of its own stays valid if another task closes the source.
        descriptor = os.dup(fileno())
        woken = asyncio.Event()
        timer = loop.call_later(slice_ms / 1000, woken.set)
        try:
            loop.add_reader(descriptor, woken.set)
            await woken.wait()
        finally:
            timer.cancel()
            loop.remove_reader(descriptor)
            os.close(descriptor)
