"""The bytes of a conflict file: the clashes for people, then JSON for us. docs/format.md has the format.

Only the JSON is read back. Its strings hold each line ending and blank, so it does not matter what git or an
editor does to those of the file itself.
"""

import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated

import msgspec
from xxhash import xxh3_64_hexdigest

from spk_snap.core.hints import Hint
from spk_snap.core.results import Conflict
from spk_snap.core.store import codec, nodes
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.text.diff import diff, folded
from spk_snap.core.text.lines import bare_lines, decode, split_lines

FORMAT = 1
_FIRST_LINE = re.compile(r"spk-snap conflict, format (\d{1,9})\s")
_DIVIDER = "---- The rest is for spk-snap. Do not edit it. ----"
_MOST_LINES = 60
#: A file from a clone may make nothing writable by others.
_MODE_BITS = 0o755


class NewerFormat(ValueError):
    """A later release wrote the file."""


class _Version(msgspec.Struct, frozen=True):
    mode: Annotated[str, msgspec.Meta(pattern="^[0-7]{3}$")]
    xxh3: str
    #: A string is a line. N takes the next N lines of `ours`, and -N passes over as many.
    lines: list[str | int]


class _Data(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str
    reason: str
    code: str
    transaction: str
    ours: _Version
    theirs: _Version
    base: _Version | None
    live: _Version
    source: str = ""


def render(objects: ObjectStore, conflict: OpenConflict, view: Conflict) -> bytes:
    ours = _split(nodes.read(objects, conflict.ours))

    def version(node: Node, model: Sequence[str] = ours) -> _Version:
        data = nodes.read(objects, node)
        mode = f"{node.permissions & _MODE_BITS:03o}"
        return _Version(mode, xxh3_64_hexdigest(data), list(_as_changes(model, _split(data))))

    data = _Data(
        path=view.path,
        reason=view.reason,
        code=view.code,
        transaction=view.transaction,
        ours=version(conflict.ours, ()),
        theirs=version(conflict.theirs),
        base=version(conflict.base) if conflict.base else None,
        live=version(conflict.live),
        source=conflict.source,
    )
    body = json.dumps(msgspec.to_builtins(data), indent=1, ensure_ascii=False).split("\n")
    return "".join(_visible(line).rstrip(" ") + "\n" for line in (*_for_people(view), *body)).encode()


def _for_people(view: Conflict) -> Iterator[str]:
    yield f"spk-snap conflict, format {FORMAT}"
    yield ""
    yield f"File:    {view.path}"
    yield f"Now:     {view.in_force}"
    yield f"Cause:   {view.reason}"
    yield Hint("Decide:  ", ["resolve", view.path])
    yield "Signs:   + that side wrote this line, - you changed or removed it"
    for number, hunk in enumerate(view.hunks, 1):
        yield ""
        key = f": {hunk.key}" if hunk.key else ""
        yield f"Hunk {number} of {len(view.hunks)}, at line {hunk.line}{key}"
        yield from _side("yours", hunk.ours, hunk.base, "+")
        yield from _side(f"{view.source or 'upstream'}'s", hunk.theirs, hunk.base, "+")
        if view.base is not None:
            yield from _side("before", hunk.base, hunk.ours, "-")
    yield ""
    yield _DIVIDER


def _side(label: str, text: str, other: str, sign: str) -> Iterator[str]:
    """The lines that `other` lacks get the sign, and stay in view however long the hunk is."""
    lines, known = bare_lines(split_lines(text)), set(bare_lines(other.split("\n")))
    differs = [line not in known for line in lines]
    rows = []
    for at in folded(differs):
        if isinstance(at, range):
            rows.append(f"({len(at)} lines)")
        else:
            rows.append(f"{sign if differs[at] else '|'} {lines[at].expandtabs(4)}")
    yield f"  {label}:" if rows else f"  {label}: nothing"
    yield from (f"    {row}" for row in rows[:_MOST_LINES])
    if len(rows) > _MOST_LINES:
        yield "    (and more, which spk-snap conflicts shows when given the path)"


def _visible(line: str) -> str:
    """With JSON's escape for each character that an editor may drop, or a reader not see."""
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in line)


def _split(data: bytes) -> list[str]:
    return [line.decode("utf-8", "surrogateescape") for line in io.BytesIO(data)]


def _as_changes(model: Sequence[str], lines: Sequence[str]) -> Iterator[str | int]:
    at = 0
    for start, end, new_start, new_end in diff(model, lines):
        yield from filter(None, (start - at, start - end))
        yield from lines[new_start:new_end]
        at = end
    if at < len(model):
        yield len(model) - at


def parse(objects: ObjectStore, content: bytes) -> tuple[str, OpenConflict]:
    """The path that it names, unchecked, and the conflict. Raises ValueError, which says what is wrong."""
    text = decode(content)
    if re.search(r"^(<{7}|>{7})", text, re.MULTILINE):
        raise ValueError("it holds the markers of an unfinished git merge")
    if not (first := _FIRST_LINE.match(text)):
        raise ValueError("its first line is not that of a conflict file")
    if int(first[1]) > FORMAT:
        raise NewerFormat(f"it has format {first[1]}, and this release reads only format {FORMAT}")
    _, divider, body = text.partition("\n" + _DIVIDER)
    if not divider:
        raise ValueError("the part that holds the versions is missing")
    try:
        data = codec.decode(body.encode(), _Data)
    except UnicodeError:
        raise ValueError("it is no longer UTF-8") from None
    ours = [line for line in data.ours.lines if isinstance(line, str)]

    def node(name: str, version: _Version) -> Node:
        whole = "".join(_rebuilt(ours, version.lines)).encode("utf-8", "surrogateescape")
        if xxh3_64_hexdigest(whole) != version.xxh3:
            raise ValueError(f'its version "{name}" was changed, and no longer matches its checksum')
        return nodes.store_bytes(objects, whole, int(version.mode, 8) & _MODE_BITS)

    return data.path, OpenConflict(
        ours=node("ours", data.ours),
        theirs=node("theirs", data.theirs),
        base=node("base", data.base) if data.base else None,
        live=node("live", data.live),
        reason=data.reason,
        transaction=data.transaction,
        code=data.code,
        source=data.source,
    )


def _rebuilt(model: Sequence[str], changes: Sequence[str | int]) -> Iterator[str]:
    """It goes through `model` once, so no file can stand for a text that is larger than itself."""
    rest = iter(model)
    for change in changes:
        if isinstance(change, str):
            yield change
        else:
            lines = list(islice(rest, min(abs(change), len(model))))
            if change > 0:
                yield from lines
