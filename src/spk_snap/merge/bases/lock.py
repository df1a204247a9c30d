"""`.spk-snap.lock`: fingerprints that travel with git. docs/format.md has the format.

It comes from a clone, so it may be stale, damaged or anyone's. Its paths are only ever looked up.
"""

import re
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.audit.normal.form import NormalForm
from spk_snap.core.reporter import some
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits.line import (
    Hashes,
    Line,
    all_known,
    hashes_of,
    read_lines,
    short_hash,
    stored_lines,
    with_text_from,
)
from spk_snap.kits.manifests import version_key

Kind = Literal["shipped", "rewrite", "carried", "carried-base", "carried-onto", "shared"]
#: The kinds whose label is the source of a carry.
_CARRIED = ("carried", "carried-base", "carried-onto", "shared")
_KINDS = ("shipped", "rewrite", *_CARRIED)
_VERSION = 1
_HEADER = f"""\
# Written by spk-snap: hashes by which any clone can tell your edits from a kit's text. Commit this file.
# After a conflict in git, keep both sides.
spk-snap-lock {_VERSION}
"""
_VERSION_LINE = re.compile(r"(?m)^[ \t]*spk-snap-lock[ \t]+(\d{1,9})")
_PASSED_OVER = re.compile(r"#|spk-snap-lock\s|<{7}|={7}|>{7}|\|{7}|$")
_HASHES = re.compile(r"(?:[A-Za-z0-9+/]{11,}+)?(?:,(?:[A-Za-z0-9+/]{11,}+)?)*+")
_MAX_SIZE = 64 << 20
#: A longer file gets no entry.
_MOST_LINES = 1 << 20
#: Stand for an empty field, and for the lines of the first entry with the same digest.
_NONE, _SAME = "-", "="


class Entry(Struct, frozen=True, order=True):
    """The fingerprint of one text."""

    path: str
    kind: str
    #: A version for "shipped", a release for "rewrite", and otherwise the source of a carry.
    label: str
    #: The SHA-256 of the bytes. Empty if some of their lines were themselves known only by hashes.
    digest: str
    #: As in the file: each line's hashes, and a comma. Empty for a binary or empty file.
    hashes: str

    @classmethod
    def of(cls, kind: Kind, path: str, label: str, data: bytes, normal: NormalForm | None = None) -> "Entry":
        """`data` may hold stand-ins. `path` is the one that the user sees.

        Without the file's `normal` form, the entry cannot prove that a line was only reformatted.
        """

        def encoded(line: Line) -> str:
            hashes = normal.fingerprint(line) if normal and isinstance(line, str) else hashes_of(line)
            return b64encode(b"".join(hashes)).decode().rstrip("=") if line else ""

        lines = read_lines(data)
        digest = sha256(data).hexdigest() if all_known(lines) else ""
        return cls(path, kind, label, digest, "".join(encoded(line) + "," for line in lines))

    def text(self, texts: Iterable[bytes | None] = ()) -> bytes:
        """The text, with each line from the first of `texts` to have it, or else a stand-in."""
        lines: list[Line] = [_decoded(each) if each else "" for each in self.hashes.split(",")[:-1]]
        return stored_lines(with_text_from(lines, texts))


def release_digest(release: str) -> str:
    """How a "carried-onto" entry names the release that the project had."""
    return sha256(release.encode(errors="surrogateescape")).hexdigest()


def _decoded(word: str) -> Hashes:
    raw = b64decode(word[: len(word) - (len(word) % 4 == 1)] + "==")
    return Hashes(raw[:4], raw[4:8], raw[8:])


class Lock:
    """The entries of one state's lock. Changing them changes no tree until `into` is called."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], set[Entry]] = defaultdict(set)
        #: Whole lines of kinds that a later release has added, by their paths.
        self._foreign: set[tuple[str, str]] = set()
        #: What the user should hear of the file.
        self.problem = ""
        self.is_writable = True
        self.has_changed = False

    @classmethod
    def read(cls, view: TreeView, *, enabled: bool = True) -> "Lock":
        lock, node = cls(), view.get(LOCK_NAME)
        lock.is_writable = enabled
        if node and enabled and node.is_file and node.size <= _MAX_SIZE:
            lock._parse(nodes.read(view.objects, node).decode("utf-8-sig", "replace"))
        elif node and enabled:
            lock._refuse("it is too large" if node.is_file else "it is not a regular file", "Delete it")
        return lock

    def __iter__(self) -> Iterator[Entry]:
        return iter(sorted(entry for entries in self._entries.values() for entry in entries))

    def find(self, kind: Kind, path: str) -> list[Entry]:
        """There are several for several sources, and after a merge in git that kept both sides."""
        return sorted(self._entries.get((kind, path), ()))

    def rewrite(self, path: str) -> Entry | None:
        """The base that a rewrite was last brought up to date with. Of two, the older hides no change."""
        return min(self.find("rewrite", path), key=lambda entry: version_key(entry.label), default=None)

    def from_source(self, kind: Kind, path: str, source: str) -> Entry | None:
        """What `carry` last took from this source, or that text's base. Two that disagree are as none."""
        found = [entry for entry in self.find(kind, path) if entry.label == source]
        return found[0] if len(found) == 1 else None

    def put(self, entry: Entry) -> None:
        """It replaces those of its kind and path; for `carry`, only those of its source."""
        if entry.hashes.count(",") > _MOST_LINES:
            return
        entries = self._entries[entry.kind, entry.path]
        has_sources = entry.kind in _CARRIED
        self._set(entry, {each for each in entries if has_sources and each.label != entry.label} | {entry})

    def drop(self, *entries: Entry) -> None:
        for entry in entries:
            self._set(entry, self._entries[entry.kind, entry.path] - {entry})

    def _set(self, like: Entry, entries: set[Entry]) -> None:
        self.has_changed |= self.is_writable and entries != self._entries[like.kind, like.path]
        self._entries[like.kind, like.path] = entries

    def into(self, view: TreeView) -> Node:
        """The tree of `view` with this lock. With nothing to say, there is no file."""
        if not self.has_changed:
            return view.root
        old, data = view.file(LOCK_NAME), self._rendered()
        node = nodes.store_bytes(view.objects, data, old.permissions if old else 0o644) if data else None
        return trees.edit(view.objects, view.root, {LOCK_NAME: node}, view.root)

    def _rendered(self) -> bytes:
        lines, first = list(self._foreign), dict[str, str]()
        for entry in self:
            is_repeat = entry.digest and entry.hashes and first.get(entry.digest) == entry.hashes
            first.setdefault(entry.digest, entry.hashes)
            path, label = (
                quote(each, safe="/:@+", errors="surrogateescape") for each in (entry.path, entry.label)
            )
            fields = [entry.kind, path, "%2D" if label == _NONE else label, entry.digest]
            fields = [each or _NONE for each in (*fields, _SAME if is_repeat else entry.hashes)]
            lines.append((entry.path, " ".join([*fields, _check(fields)])))
        # Git takes changes to neighbouring lines for a conflict, so a blank line parts the entries.
        return "\n".join([_HEADER, *(line + "\n" for _, line in sorted(lines))]).encode() if lines else b""

    def _parse(self, text: str) -> None:
        versions = list(map(int, _VERSION_LINE.findall(text)))
        if max(versions, default=0) > _VERSION:
            self._refuse("a later release of spk-snap wrote it", "Upgrade spk-snap")
            return
        entries, damaged = list[Entry](), list[str]()
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if _PASSED_OVER.match(line):
                self.has_changed |= line.startswith("<")  # The next write takes git's markers out.
            elif (fields := _checked(line)) and fields[0] not in _KINDS:
                self._foreign.add((_plain(fields[1]), " ".join(line.split())))
            elif entry := _entry(fields):
                entries.append(entry)
            else:
                damaged.append(str(number))
        for entry in _with_repeats_filled(entries):
            self._entries[entry.kind, entry.path].add(entry)
        if damaged:
            self.has_changed = True
            self.problem = (
                f"{LOCK_NAME} is damaged (line {some(damaged, 3)}), and that part is passed over. Take it "
                "from git again, or let the next upgrade write it anew"
            )

    def _refuse(self, cause: str, step: str) -> None:
        self.is_writable = False
        self.problem = f"{LOCK_NAME} is neither read nor written, because {cause}. {step}"


def _check(fields: list[str]) -> str:
    return short_hash(" ".join(fields)).hex()


def _checked(line: str) -> list[str]:
    """The fields before the checksum. There are none unless that is right."""
    *fields, check = line.split()
    return fields if len(fields) > 1 and line.isascii() and check == _check(fields) else []


def _with_repeats_filled(entries: list[Entry]) -> Iterator[Entry]:
    first = {each.digest: each.hashes for each in reversed(entries) if each.hashes != _SAME}
    for entry in entries:
        if entry.hashes != _SAME:
            yield entry
        elif entry.digest and entry.digest in first:
            yield replace(entry, hashes=first[entry.digest])


def _plain(field: str) -> str:
    return unquote(field, errors="surrogateescape")


def _entry(fields: list[str]) -> Entry | None:
    if len(fields) != 5 or fields[4].count(",") > _MOST_LINES:
        return None
    label, digest, hashes = ("" if each == _NONE else each for each in fields[2:])
    is_valid = re.fullmatch(r"([0-9a-f]{64})?", digest) and (hashes == _SAME or _HASHES.fullmatch(hashes))
    return Entry(_plain(fields[1]), fields[0], _plain(label), digest, hashes) if is_valid else None
