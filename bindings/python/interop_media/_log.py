# SPDX-License-Identifier: MIT
"""Hands the library's messages to `logging`, on a thread that has called it."""

import logging

from ._native import next_message

logger = logging.getLogger("interop_media")

_LEVELS = {1: logging.WARNING, 2: logging.INFO}
_NOTICES = dict(
    enumerate(
        (
            "other",
            "demoted",
            "promoted",
            "signal-lost",
            "signal-back",
            "mode-changed",
            "peer-lost",
            "peer-back",
            "stalled",
        )
    )
)


def flush() -> None:
    while entry := next_message():
        level, notice, message, lost = entry
        extra = {"notice": _NOTICES.get(notice)}
        logger.log(_LEVELS.get(level, logging.DEBUG), "%s", message, extra=extra)
        if lost:
            logger.warning("%d more warnings came too fast to keep", lost, extra={"notice": None})
