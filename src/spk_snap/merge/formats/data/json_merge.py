"""The JSON merge: by key, into the user's own text."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import repeat
from typing import NamedTuple

from spk_snap.kits.kit import all_kits
from spk_snap.text.hashed import readable
from spk_snap.text.jsonc import Document, Item, Node, parse
from spk_snap.text.lines import Text, displayed, encode, read

from ..model import Hunk, Pick, Replacement
from .json_edit import Editor

KeyPath = tuple[str, ...]


def merge_json(
    base: Text | None, ours: Text, theirs: Text, picks: Iterable[Pick]
) -> tuple[bytes, list[Hunk]]:
    """Raises ValueError if a version, or what is picked, does not parse."""
    mine, my_root = _load(ours)
    new, new_root = _load(theirs)
    old, old_root = _load(base) if base else (None, None)
    walk = _Walk(old, mine, new, picks, Editor(mine, ours.newline))
    walk.root(old_root, my_root, new_root)
    merged = walk.editor.result()
    return encode(ours.source if merged is None else merged, ours.bom), walk.hunks


def add_to_settings(current: bytes | None, addition: bytes) -> bytes:
    """`current` with the keys and set elements of `addition` that it lacks.

    Raises ValueError, naming the line, if either does not parse.
    """
    ours, theirs = read(current or b""), read(addition)
    if ours is None or theirs is None:
        raise ValueError("line 1: expected JSON, found binary data")
    document, root = _load(ours)
    if root.shape != "object":
        raise ValueError(f"line {_line(document, root.start)}: expected an object")
    return merge_json(None, ours, theirs, repeat("ours"))[0]


def _load(text: Text) -> tuple[Document, Node]:
    """A file with no value in it stands for an empty object, as it does in editors."""
    document = parse(text.source)
    if document.root is None:
        document = parse("".join(text.lines) + "{}" + text.newline)
    assert document.root is not None
    return document, document.root


def _is_set(path: KeyPath) -> bool:
    return any(each in (path, (*path[:-1], "*")) for kit in all_kits() for each in kit.set_lists)


def _line(document: Document, at: int) -> int:
    return document.source.count("\n", 0, at) + 1


def _meaning(node: Node | None) -> Hashable:
    return node.meaning if node else None


def _repeats_a_key(node: Node) -> bool:
    if node.shape == "object" and len(node.members()) < len(node.items):
        return True
    return any(_repeats_a_key(item.value) for item in node.items)


class _Value(NamedTuple):
    node: Node
    source: str

    @property
    def text(self) -> str:
        return self.source[self.node.start : self.node.end]


def _written(text: str) -> _Value | None:
    document = parse(text)
    return _value(document.root, document)


def _value(node: Node | None, document: Document) -> _Value | None:
    return _Value(node, document.source) if node else None


def _united(ours: _Value | None, theirs: _Value | None) -> _Value | None:
    """Two lists or objects as one."""
    if not ours or not theirs:
        return ours or theirs
    if ours.node.shape != theirs.node.shape or ours.node.shape == "scalar":
        raise ValueError("a key has only one value")
    document = parse(ours.text)
    assert document.root is not None
    held = {item.key or item.value.meaning for item in ours.node.items}
    editor = Editor(document, "\n")
    added = [item for item in theirs.node.items if (item.key or item.value.meaning) not in held]
    editor.update(document.root, [], [(item, theirs.source) for item in added])
    return _written(editor.result() or ours.text)


class _Walk:
    def __init__(
        self, base: Document | None, ours: Document, theirs: Document, picks: Iterable[Pick], editor: Editor
    ) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        self.picks = iter(picks)
        self.editor = editor
        self.hunks: list[Hunk] = []
        self.breaks = [found.start() for found in re.finditer("\n", ours.source)]

    def root(self, base: Node | None, ours: Node, theirs: Node) -> None:
        if not self.merges_within((), base, ours, theirs):
            winner = self.winner((), base, ours, theirs, ours.start)
            if winner and winner.node is not ours:
                self.editor.replace(ours, *winner)

    def merges_within(self, path: KeyPath, base: Node | None, ours: Node, theirs: Node) -> bool:
        """Merge a value that both sides have. False if only one of the two can stand."""
        if theirs.meaning in (ours.meaning, _meaning(base)):
            return True
        if ours.shape == theirs.shape == "object":
            self.members(path, base.members() if base else {}, ours, theirs)
            return True
        if ours.shape == theirs.shape == "list" and _is_set(path):
            self.union(base.items if base and base.shape == "list" else [], ours, theirs)
            return True
        return False

    def members(self, path: KeyPath, base: dict[str, Item], ours: Node, theirs: Node) -> None:
        mine, new = ours.members(), theirs.members()
        copies = Counter(item.key for item in ours.items)
        removed: set[str] = set()
        add: list[tuple[Item, str]] = []
        for key, item in mine.items():
            old, other = (side[key].value if key in side else None for side in (base, new))
            if other and self.merges_within((*path, key), old, item.value, other):
                continue
            if old or other:
                winner = self.winner(
                    (*path, key), old, item.value, other, item.start, copies[key] > 1 and not other
                )
                if winner is None:
                    removed.add(key)
                elif winner.node is not item.value:
                    self.editor.replace(item.value, *winner)
        for key, item in new.items():
            if key in mine:
                continue
            if key not in base:
                add.append((item, self.theirs.source))
            elif item.value.meaning != base[key].value.meaning and (
                winner := self.winner((*path, key), base[key].value, None, item.value, ours.start)
            ):
                source = f"{{{self.theirs.source[item.start : item.key_end]}: {winner.text}}}"
                add += [(member, source) for member in (parse(source).root or theirs).items]
        self.editor.update(ours, [item for item in ours.items if item.key in removed], add)

    def union(self, base: list[Item], ours: Node, theirs: Node) -> None:
        old, mine = ({item.value.meaning for item in items} for items in (base, ours.items))
        new = {item.value.meaning: item for item in theirs.items}
        retired, known = old - new.keys(), old | mine
        self.editor.update(
            ours,
            [item for item in ours.items if item.value.meaning in retired],
            [(item, self.theirs.source) for meaning, item in new.items() if meaning not in known],
        )

    def winner(
        self,
        path: KeyPath,
        base: Node | None,
        ours: Node | None,
        theirs: Node | None,
        at: int,
        repeated: bool = False,
    ) -> _Value | None:
        """The value that stands where upstream changed one; notes a conflict if the user changed it too."""
        mine, new = _value(ours, self.ours), _value(theirs, self.theirs)
        if self.base is None:
            return mine
        # A repeated key hides text of the user's that the meaning does not show.
        if ours and ours.meaning == _meaning(base) and not repeated and not _repeats_a_key(ours):
            return new
        old = _value(base, self.base)
        was, yours, upstream = (displayed(value.text) if value else "" for value in (old, mine, new))
        key = ".".join(path).encode("utf-8", "backslashreplace").decode()
        self.hunks.append(Hunk(bisect_left(self.breaks, at) + 1, readable(was), yours, upstream, key or None))
        pick = next(self.picks)
        if isinstance(pick, Replacement):
            return _written(pick.text)
        if pick == "both":
            return _united(mine, new)
        return new if pick == "theirs" else old if pick == "base" else mine
