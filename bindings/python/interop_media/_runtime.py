# SPDX-License-Identifier: MIT
"""One runtime for each set of plugin options, so that frames pass in place within it."""

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Union

from . import _native
from ._errors import RequestError

Options = Mapping[str, object]
Text = Union[str, "os.PathLike[str]"]

_PACKAGE = Path(__file__).resolve().parent
_SPARE_POOLS = 16


def encode(text: Text) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise RequestError(f"{text!r} has a null character")
    return encoded


def encode_all(texts: Text | Iterable[Text]) -> tuple[bytes, ...]:
    return tuple(map(encode, [texts] if isinstance(texts, str | os.PathLike) else texts))


def _option_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def configuration(
    options: Options | None, plugins: Text | Iterable[Text]
) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
    if options is not None and not isinstance(options, Mapping):
        raise RequestError(f'options is a dict, such as {{"sim.cards": "sdi"}}, not {options!r}')
    pairs = sorted(f"{key}={_option_text(value)}" for key, value in (options or {}).items())
    paths = encode_all(plugins)
    return encode_all(pairs), paths and (*paths, encode(_PACKAGE / "lib/interop/plugins"))


class Runtime:
    def __init__(
        self, options: tuple[bytes, ...], paths: tuple[bytes, ...], timeout_ms: int = 0
    ) -> None:
        self.handle = _native.runtime_create(encode(_PACKAGE), options, paths, timeout_ms)
        self._memories: dict[str, _native.Handle] = {}
        self._pools: list[tuple[tuple[str, bytes], _native.Handle]] = []

    def memory(self, name: str) -> _native.Handle:
        return self._memories.get(name) or self._memories.setdefault(
            name, _native.memory_open(self.handle, name)
        )

    def spare_frame(self, memory: str, video: bytes) -> _native.Handle:
        """An empty frame for a result. Allocation is slow, so the latest few are used again."""
        key = (memory, video)
        for each, pool in self._pools:
            if each == key and (frame := _native.pool_take(pool)):
                return frame
        pool = _native.pool_create(self.handle, memory, video)
        frame = _native.pool_take(pool)
        assert frame
        self._pools = [(key, pool), *self._pools[: _SPARE_POOLS - 1]]
        return frame


_runtimes: "weakref.WeakValueDictionary[object, Runtime]" = weakref.WeakValueDictionary()
_lock = threading.RLock()


def shared_runtime(options: Options | None, plugins: Text | Iterable[Text]) -> Runtime:
    key = configuration(options, plugins)
    with _lock:
        return _runtimes.get(key) or _runtimes.setdefault(key, Runtime(*key))


def _forget_runtimes() -> None:
    global _lock  # noqa: PLW0603 - a thread that is gone may hold the old one
    _lock = threading.RLock()
    _runtimes.clear()


os.register_at_fork(after_in_child=_forget_runtimes)
