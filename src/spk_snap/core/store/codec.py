"""JSON that survives odd file names, and the checksummed framing of small files."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from xxhash import xxh3_128_hexdigest

from spk_snap.core.errors import RefusedError

T = TypeVar("T")

_SUM = 32
MAX_SEALED = 64 << 20


def encode(value: object, spell: Callable[[str], str] = str.__str__) -> bytes:
    """`spell` gives the plain text of a hint, which msgspec does not take for a string."""
    try:
        return msgspec.json.encode(value, enc_hook=spell)
    except UnicodeEncodeError:
        # A name that is not UTF-8 holds lone surrogates, which only the standard library escapes.
        import json

        return json.dumps(msgspec.to_builtins(value, enc_hook=spell), separators=(",", ":")).encode()


def decode(data: bytes, shape: type[T]) -> T:
    """Raises ValueError for anything that is not a `shape`."""
    try:
        if b"\\ud" not in data:
            return msgspec.json.decode(data, type=shape)
        import json

        return msgspec.convert(json.loads(data), shape)
    except (msgspec.MsgspecError, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from error


def seal(body: bytes, *, copies: int = 2) -> bytes:
    """`checksum SP body LF`, twice, so that damage to one half costs nothing."""
    if (_SUM + len(body) + 2) * copies > MAX_SEALED:  # It could never be read again.
        raise RefusedError("this snapshot's message, metadata and notes are too long", "Give shorter ones.")
    return b"%s %s\n" % (xxh3_128_hexdigest(body).encode(), body) * copies


def unseal(data: bytes, *, copies: int = 2) -> bytes:
    """The first copy that is whole. Raises ValueError when there is none."""
    half = len(data) // copies
    for line in (data[:half], data[half:], data[: data.find(b"\n") + 1]):
        body = line[_SUM + 1 : -1]
        if line[:_SUM] == xxh3_128_hexdigest(body).encode():
            return body
    raise ValueError("its checksum does not match")
