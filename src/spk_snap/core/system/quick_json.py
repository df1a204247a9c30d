"""Reading JSON in the hook. To import `json` also imports `re`, which is a sixth of an idle hook's time."""

from _json import make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    """What the scanner of the standard library asks of its decoder."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def loads(data: bytes) -> "Any":
    """As `json.loads`, which is left to deal with all but valid UTF-8 JSON."""
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = make_scanner(_Defaults)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except (ValueError, StopIteration, SystemError):  # Python 3.11 gives the last while `json` is not loaded.
        pass
    import json

    return json.loads(data)
