"""Between our types and MCP's JSON: schemas, text that is not UTF-8, and bounds on size."""

import os
import re
from typing import Any

import msgspec

from spk_snap.core.reporter import count

MAX_ITEMS = 200
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")
_ENVELOPE = {
    "notices": {
        "type": "array",
        "items": {"type": "string"},
        "description": "What the user should be told, such as a recovery, or what was left out.",
    },
    "truncated": {"type": "boolean", "description": "Whether part of the result was left out for its size."},
}


def schema(shape: type) -> dict[str, Any]:
    """MCP wants the object itself at the top, where msgspec puts a reference."""
    definitions = msgspec.json.schema(shape)["$defs"]
    top: dict[str, Any] = definitions.pop(shape.__name__)
    return top | ({"$defs": definitions} if definitions else {})


def result_schema(shape: type) -> dict[str, Any]:
    top = schema(shape)
    return top | {"properties": _ENVELOPE | top["properties"], "required": [*_ENVELOPE, *top["required"]]}


def is_utf8(text: str) -> bool:
    return _SURROGATE.search(text) is None


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"


def escaped(value: Any) -> Any:
    """JSON's values, with `\\xNN` for each byte that is not UTF-8: the SDK cannot send a lone surrogate."""
    if isinstance(value, str):
        return _SURROGATE.sub(_escape, value)
    if isinstance(value, dict):
        return {escaped(key): escaped(each) for key, each in value.items()}
    return [escaped(each) for each in value] if isinstance(value, list | tuple) else value


def real_name(root: str, path: str) -> str:
    """The reverse of `escaped`, for a path that a client hands back."""
    if os.sep == "\\" or os.path.lexists(os.path.join(root, path)):
        return path
    return _ESCAPED_BYTE.sub(lambda found: chr(0xDC00 + int(found[1], 16)), path)


def envelope(result: object, notices: list[str], *, truncated: bool) -> dict[str, Any]:
    """A result as the client gets it. Notices come first, where a model is sure to read them."""
    fields, notices = msgspec.to_builtins(result, enc_hook=str), list(notices)
    for name, items in fields.items():
        if isinstance(items, list | dict) and len(items) > MAX_ITEMS:
            notices.append(f"{name} shows the first {MAX_ITEMS} of {count(len(items), 'item')}")
            fields[name] = (
                items[:MAX_ITEMS] if isinstance(items, list) else dict([*items.items()][:MAX_ITEMS])
            )
            truncated = True
    whole = {"notices": notices, "truncated": truncated, **fields}
    sent: dict[str, Any] = escaped(whole)
    if sent != whole:
        sent["notices"].append("bytes that are not UTF-8 are shown as \\xNN")
    return sent
