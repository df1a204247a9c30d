"""Our own changes to a JSON settings file. They are merged into it, so its layout and comments stay."""

from collections.abc import Collection

from spk_snap.core.text.lines import Text, read, with_endings
from spk_snap.kits.text import jsonc

from .formats import JSONC
from .regions import settle
from .strategies import by_keys


def add_to_settings(current: bytes | None, addition: bytes) -> bytes:
    """`current` with the keys and set elements of `addition` that it lacks.

    Raises ValueError, naming the line, if either does not parse.
    """
    ours, theirs = _text(current or b""), _text(addition)
    regions = by_keys(JSONC, None, ours.lines, with_endings(theirs.lines, ours.newline))
    return ours.rewrite(settle(regions), ours.final)


def remove_from_settings(current: bytes, items: Collection[jsonc.Item]) -> bytes:
    """`current` without these members and elements, which come from parsing it."""
    ours = _text(current)
    document = jsonc.parse(ours.source)

    def written(node: jsonc.Node, gone: set[int]) -> str:
        text = document.source[node.start : node.end]
        if node.shape == "scalar":
            return text
        kept = [item for item in node.items if item.start not in gone]
        keys = ("" if item.key is None else document.source[item.start : item.key_end] + ":" for item in kept)
        inner = (key + written(item.value, gone) for key, item in zip(keys, kept, strict=True))
        return text[0] + ",".join(inner) + text[-1]

    if not (items and document.root):
        return current
    base, theirs = (
        [written(document.root, gone) + ours.newline] for gone in (set(), {x.start for x in items})
    )
    return ours.rewrite(settle(by_keys(JSONC, base, ours.lines, theirs)), ours.final)


def _text(data: bytes) -> Text:
    if (text := read(data)) is None:
        raise ValueError("line 1: expected JSON, found binary data")
    if (root := jsonc.parse(text.source).root) and root.shape != "object":
        line = text.source.count("\n", 0, root.start) + 1
        raise ValueError(f"line {line}: expected an object")
    return text
