"""Moments as people type them: a date, a date with a time, or an age."""

import re
import time
from contextlib import suppress
from datetime import datetime

from spk_snap.core.errors import UsageError

#: A text such as "3d" or "2026-12-01", or a `datetime`. Without a zone it is local time.
When = str | datetime

_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def seconds_of(when: When) -> float:
    """Since 1970. A date means the start of that day."""
    if isinstance(when, datetime):
        return when.timestamp()
    text = when.removeprefix("@")
    if age := re.fullmatch(r"([0-9]{1,6})([mhdw])", text):
        return time.time() - int(age[1]) * _SECONDS[age[2]]
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text).timestamp()
    raise UsageError(
        f'"{when}" is not a time',
        "Give a date (2026-12-01), a date and time (2026-12-01T14:30), or an age (30m, 12h, 3d, 2w).",
    )


def earliest(since: When | None) -> float:
    return 0 if since is None else seconds_of(since)
