"""A command may write the user's own file back, changed or garbled, where an installer ships a new one."""

import json
import re

from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.diff import only_adds
from spk_snap.core.text.lines import is_binary, read, same_text
from spk_snap.kits import thresholds
from spk_snap.kits.kit import listed_kind
from spk_snap.merge.apply import Edit, is_readable
from spk_snap.merge.edits import Command

_STRING, _LINE = re.compile(r'"(?:[^"\\\n]++|\\.)*+"'), re.compile(r"[^\r\n]+")
#: What a letter outside ASCII may have become.
_FOREIGN = re.compile(r"(?:[^\x00-\x7f]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\?)+")


def is_in_place(command: Command, path: str, edit: Edit, theirs: Node) -> bool:
    """Whether the command edited the user's file, where it might have shipped a new one."""
    is_shipped = not listed_kind(edit.name) and command.new.listed_form(path, theirs)
    return not is_shipped and holds_edits(command, edit, theirs)


def holds_edits(command: Command, edit: Edit, theirs: Node) -> bool:
    """Whether `theirs` was made from the user's file."""
    merger = command.merger
    base = edit.base if edit.base and edit.base.is_file else None
    if not is_readable(base, edit.ours, theirs):
        return edit.ours.ref == theirs.ref
    kind, new = listed_kind(edit.name), merger.read(theirs)
    own = _marks(kind, merger.read(edit.ours)) - _marks(kind, merger.read(base) if base else b"")
    shared = own & _marks(kind, new)
    if base and (shared or not own):
        result = merger.result(Edit(edit.name, base, theirs), edit.ours)
        if result and not result.reason and same_text(result.data, new):
            return True
    # A wrong yes leaves an older base; a wrong no would pass the user's text off as upstream's.
    has_long_line = any(len(line) >= thresholds.USERS_LINE_CHARACTERS for line in shared)
    return bool(shared) and (bool(kind) or len(shared) * 2 >= len(own) or has_long_line)


def _marks(kind: str | None, data: bytes) -> set[bytes]:
    """Pieces that would survive an installer's reformatting."""
    if kind == "settings":
        return set(re.findall(rb'"(?:[^"\\\n]++|\\.)*+"', data))
    lines = map(bytes.strip, data.splitlines())
    return {line for line in lines if len(line) > 3 or (line and kind == "ignore")}


def loses_no_line(command: Command, ours: Node, theirs: Node) -> bool:
    """Whether `theirs` only adds lines, and so loses nothing."""
    mine, new = command.old.text(ours), command.old.text(theirs)
    return bool(mine and new and not is_binary(mine) and only_adds(mine, new))


def ungarbled(command: Command, edit: Edit, theirs: Node) -> Node | None:
    """For the files that an installer reads and writes back. None if it did them no harm."""
    kind, merger = listed_kind(edit.name), command.merger
    if (
        not kind
        or not is_readable(edit.base, edit.ours, theirs)
        or (mine := merger.read(edit.ours)).isascii()
    ):
        return None
    base, new = merger.read(edit.base) if edit.base else b"", merger.read(theirs)
    data = _restored(base, mine, new, by_strings=kind == "settings", may_edit=not command.installer)
    return None if data == new else nodes.store_bytes(command.old.objects, data, theirs.permissions)


def _restored(base: bytes, ours: bytes, theirs: bytes, *, by_strings: bool, may_edit: bool) -> bytes:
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
