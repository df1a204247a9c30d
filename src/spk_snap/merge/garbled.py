"""Undoing what an installer does to the user's text when it reads a file in the wrong encoding."""

import json
import re

from spk_snap.core.text.lines import read

_STRING, _LINE = re.compile(r'"(?:[^"\\\n]++|\\.)*+"'), re.compile(r"[^\r\n]+")
#: What a letter outside ASCII may have become.
_FOREIGN = re.compile(r"(?:[^\x00-\x7f]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\?)+")


def restored(base: bytes, ours: bytes, theirs: bytes, *, by_strings: bool, may_edit: bool) -> bytes:
    """`theirs`, with the user's own lines or strings in place of those that differ only outside ASCII.

    A command that `may_edit` the text can have changed such a letter on purpose. It has garbled one only if
    that became several, or a question mark.
    """
    mine, new, pattern = read(ours), read(theirs), _STRING if by_strings else _LINE
    if mine is None or new is None:
        return theirs
    own, written = (set(pattern.findall(text.source)) for text in (mine, new))
    shipped = set(pattern.findall(base.decode(errors="replace")))
    gone = {_FOREIGN.sub("\0", text): text for text in sorted(own - written - shipped) if not text.isascii()}

    def original(found: re.Match[str]) -> str:
        text = gone.get(_FOREIGN.sub("\0", found[0]), found[0])
        if found[0] in own or found[0] == _escaped(text):
            return found[0]  # An escape is the same letter, and no harm.
        is_harm = len(found[0]) > len(text) or any(
            found[0].count(sign) > text.count(sign) for sign in "?\ufffd"
        )
        return text if is_harm or not may_edit else found[0]

    return new.rewrite([pattern.sub(original, line) for line in new.lines], new.final) if gone else theirs


def _escaped(text: str) -> str:
    return "".join(letter if letter.isascii() else json.dumps(letter)[1:-1] for letter in text)
