"""Fingerprints: the hashes of every line that each release of a kit installed, and none of its text.

The file is one zstd frame of MessagePack. `benchmarks/fingerprints` writes it.
"""

import os
from bisect import bisect_left
from collections import Counter
from functools import cache, cached_property
from operator import attrgetter

import msgspec

from spk_snap.core.store.blocks import zstd
from spk_snap.kits.kit import DATA, Kit
from spk_snap.kits.line import NO_GIST, Hashes, short_hash
from spk_snap.kits.manifests import version_key
from spk_snap.kits.text.likeness import numbered


class Packed(msgspec.Struct, array_like=True):
    #: Oldest first.
    releases: list[str]
    #: Eight bytes for each line that was ever shipped: its hash, then its gist's.
    lines: bytes
    #: Each is a `Group`, decoded when it is asked for.
    groups: list[msgspec.Raw]
    group_of_path: dict[str, int]
    #: For each of those lines, its `Hashes.form`.
    forms: list[bytes]


class Group(msgspec.Struct, array_like=True):
    """The files of one role. They are much alike, so each content is a change to an earlier one."""

    #: How far back that one is (0 for none), then runs of: lines kept, dropped and added, and the added.
    contents: list[list[int]]
    #: For each path, runs of: content (less the one before), first release, and how many more had it.
    files: dict[str, list[int]]


class Shipped(msgspec.Struct, frozen=True, dict=True):
    """One content of one path."""

    path: str
    lines: tuple[Hashes, ...]
    #: The indexes of the releases that installed it.
    releases: range

    @cached_property
    def gists(self) -> list[bytes]:
        """One for each line with words."""
        counts = Counter(map(attrgetter("gist"), self.lines))
        del counts[NO_GIST]
        return numbered(counts)


def release_key(version: str) -> tuple[tuple[int, ...], bool]:
    """A development build comes before the release whose number it bears."""
    return version_key(version), ".dev" not in version


class Fingerprints:
    def __init__(self, data: bytes) -> None:
        self._packed = packed = msgspec.msgpack.decode(zstd.decompress(data), type=Packed)
        self.releases = packed.releases
        self.paths = packed.group_of_path.keys()
        self._groups: dict[int, Group] = {}
        self._contents: dict[tuple[int, int], tuple[Hashes, ...]] = {}
        self._lines: dict[int, Hashes] = {}
        self.of_path = cache(self._of_path)

    @cached_property
    def hashes(self) -> set[bytes]:
        """That of each line that was ever shipped."""
        lines = self._packed.lines
        return {lines[at : at + 4] for at in range(0, len(lines), 8)}

    def has_line(self, line: str) -> bool:
        return short_hash(line) in self.hashes

    def window(self, version: str) -> range | None:
        """The releases whose files this version may have. None for one that is newer than all of them."""
        if version in self.releases:
            return range(at := self.releases.index(version), at + 1)
        if not version_key(version) or release_key(version) > release_key(self.releases[-1]):
            return None
        first = bisect_left(self.releases, release_key(version), key=release_key)
        return range(
            max(first - 1, 0), bisect_left(self.releases, (version_key(version), True), key=release_key) + 1
        )

    def _of_path(self, path: str) -> list[Shipped]:
        if (number := self._packed.group_of_path.get(path)) is None:
            return []
        runs, found, content = self._group(number).files[path], [], 0
        for at in range(0, len(runs), 3):
            step, first, more = runs[at : at + 3]
            content += step
            found.append(Shipped(path, self._content(number, content), range(first, first + more + 1)))
        return found

    def alike(self, path: str) -> list[str]:
        """The paths at which any agent had the same role."""
        number = self._packed.group_of_path.get(path)
        return [] if number is None else list(self._group(number).files)

    def _group(self, number: int) -> Group:
        if number not in self._groups:
            self._groups[number] = msgspec.msgpack.decode(self._packed.groups[number], type=Group)
        return self._groups[number]

    def _content(self, number: int, index: int) -> tuple[Hashes, ...]:
        contents, chain = self._group(number).contents, [index]
        while (number, chain[-1]) not in self._contents and contents[chain[-1]][0]:
            chain.append(chain[-1] - contents[chain[-1]][0])
        lines: tuple[Hashes, ...] = ()
        for each in reversed(chain):
            if (number, each) not in self._contents:
                self._contents[number, each] = self._changed(lines, contents[each])
            lines = self._contents[number, each]
        return lines

    def _changed(self, old: tuple[Hashes, ...], runs: list[int]) -> tuple[Hashes, ...]:
        new: list[Hashes] = []
        at, done = 1, 0
        while at < len(runs):
            kept, dropped, added = runs[at : at + 3]
            new += old[done : done + kept]
            new += map(self._line, runs[at + 3 : at + 3 + added])
            at, done = at + 3 + added, done + kept + dropped
        return (*new, *old[done:])

    def _line(self, index: int) -> Hashes:
        if index not in self._lines:
            both = self._packed.lines[index * 8 : index * 8 + 8]
            self._lines[index] = Hashes(both[:4], both[4:], self._packed.forms[index])
        return self._lines[index]


def file_of(kit: Kit) -> str:
    return os.path.join(DATA, "fingerprints", kit.fingerprints)


@cache
def _load(path: str) -> Fingerprints:
    with open(path, "rb") as file:
        return Fingerprints(file.read())


def fingerprints(kit: Kit) -> Fingerprints:
    """For a kit that has them."""
    return _load(file_of(kit))
