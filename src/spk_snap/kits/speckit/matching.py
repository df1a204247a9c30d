"""Matching a project's files against Spec Kit's fingerprints."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property

from msgspec import Struct

from spk_snap.core.text.lines import lines_of
from spk_snap.kits import thresholds
from spk_snap.kits.fingerprints import Shipped, fingerprints
from spk_snap.kits.installation import Installation, Origin
from spk_snap.kits.line import Hashes, Line, read_lines, short_hash, stored_lines, with_text_from
from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit import layouts
from spk_snap.kits.text.likeness import gists_in, is_version_of, numbered

#: Gives the normal form of a line.
Normal = Callable[[str], str]


class Match(Struct, frozen=True):
    shipped: Shipped
    #: How many lines with words only the project's file has, and how many only the shipped file has.
    added: int
    missing: int
    #: Whether it is of the release that the project's other files point to.
    is_likely: bool

    @property
    def cost(self) -> int:
        """How many lines it leaves unexplained, with a penalty for an unlikely release."""
        return self.added + (0 if self.is_likely else thresholds.OTHER_RELEASE_LINES)

    @property
    def rank(self) -> tuple[int, bool, int]:
        """The lower, the better."""
        return self.cost, not self.is_likely, self.missing

    @property
    def is_akin(self) -> bool:
        return is_version_of(self.missing, len(self.shipped.gists))


class Matcher:
    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.table = fingerprints(installation.kit)
        # The vote on the project's release asks about every file, and each is then asked about again.
        self.exact, self.candidates = cache(self._exact), cache(self._candidates)
        self.matches = cache(self._matches)

    def _hash(self, line: Line) -> bytes:
        """The line's hash, after putting the usual value in place of one that the kit fills in."""
        if isinstance(line, Hashes):
            return line.line
        if (hashed := short_hash(line)) not in self.table.hashes:
            for pattern, usual in self.installation.kit.variables.items():
                if self.table.has_line(plain := re.sub(pattern, usual, line)):
                    return short_hash(plain)
        return hashed

    def _candidates(self, name: str) -> list[Shipped]:
        """What was ever shipped at this path, or else at the file's usual one."""
        return self.table.of_path(name) or self.table.of_path(layouts.usual_path(name))

    def _exact(self, name: str, data: bytes | None) -> list[Shipped]:
        lines = read_lines(data)
        alike = [each for each in self.candidates(name) if len(each.lines) == len(lines)]
        hashes = list(map(self._hash, lines)) if alike else []
        return [each for each in alike if [line.line for line in each.lines] == hashes]

    def _matches(self, name: str, data: bytes | None, window: range | None, any_agent: bool) -> list[Match]:
        candidates = self.candidates(name)
        if any_agent:
            kind = name.rpartition(".")[2]
            paths = [path for path in self.table.alike(candidates[0].path) if path.endswith(kind)]
            candidates = [each for path in paths for each in self.table.of_path(path)]
        shipped = set[bytes]().union(*(each.gists for each in candidates))
        mine = set(numbered(gists_in(lines_of(data), shipped)))
        found = []
        for each in candidates:
            both = len(mine.intersection(each.gists))
            is_likely = window is None or _overlap(each.releases, window)
            found.append(Match(each, len(mine) - both, len(each.gists) - both, is_likely))
        return found

    def _best(
        self, matches: list[Match], data: bytes | None, normal: Normal | None, successor: bytes | None
    ) -> Match:
        """Missing lines decide only ties, or a deletion would pass for an old file."""
        least = min(match.rank for match in matches)
        tied = [match for match in matches if match.rank == least]
        if len(tied) == 1:
            return tied[0]
        lines = lines_of(data)
        exact = set(map(self._hash, lines))

        # Two texts with the same gists may differ in a sign, which a formatter leaves alone.
        forms = (
            {short_hash(normal(line)) for line in lines if not self.table.has_line(line)} if normal else set()
        )

        # Where the user replaced the only line that tells two forms apart, the next version may have it.
        later = set(map(self._hash, lines_of(successor)))

        def distance(match: Match) -> tuple[int, ...]:
            old = match.shipped.lines
            unlike = sum(line.line not in exact and line.form[:4] not in forms for line in old)
            hashes = {line.line for line in old}
            return unlike, len(exact ^ hashes), len(hashes - exact - later), -match.shipped.releases[-1]

        return min(tied, key=distance)

    def nearest(
        self,
        origin: Origin,
        data: bytes | None,
        normal: Normal | None = None,
        successor: bytes | None = None,
        *,
        any_agent: bool = False,
    ) -> Match | None:
        """With `any_agent`, also among the other agents' forms, since people copy commands between agents."""
        if not self.candidates(origin.name) or not self.is_recognised:
            return None
        window = self.window(origin)
        matches = self.matches(origin.name, data, window, any_agent)
        # Without a manifest, nothing says that the file has changed since it came.
        whole = [each for each in matches if not (each.added or each.missing or origin.digest)]
        best = self._best(whole or matches, data, normal, successor)
        if window is None and not best.is_akin:
            # Nothing tells its release. With the oldest, no change of upstream's counts as already there.
            first = min(each.shipped.releases[0] for each in matches)
            oldest = [each for each in matches if each.shipped.releases[0] == first]
            best = self._best(oldest, data, normal, successor)
        # A text that shares next to nothing may be a rewrite. But the user's own `plan.md` is not the one
        # that the first releases shipped, nor their own `.gitignore` the one that a later release does.
        may_be_rewrite = origin.ships and origin.name.endswith((".md", ".toml"))
        return best if may_be_rewrite or best.is_akin or (window and best.is_likely) else None

    @cached_property
    def present(self) -> list[str]:
        """The project's files that some release shipped."""
        return list(filter(self.installation.files.get, self.table.paths))

    @cached_property
    def _votes(self) -> dict[str, Counter[int]]:
        """For each part of the project, and "" for all: how many files each release could have made."""
        votes: dict[str, Counter[int]] = defaultdict(Counter)
        files = self.installation.files
        for name in self.present:
            data = files.read(name)
            found = self.exact(name, data)
            if not found and data:
                matches = self.matches(name, data, None, False)
                least = min(each.added + each.missing for each in matches)
                found = [m.shipped for m in matches if m.added + m.missing == least and m.is_akin]
            for part in (self._part(name), "") if found else ():
                votes[part].update(set().union(*(each.releases for each in found)))
        return votes

    def _part(self, name: str) -> str:
        """Each agent's files and each add-on's may have been upgraded on their own."""
        addon = self.installation.addon(name)
        return addon.folder if addon else top_folder(name)

    @cached_property
    def is_recognised(self) -> bool:
        """Whether the kit is in use: a file has its text, or several files have its names."""
        files, listed = self.installation.files, self.installation.listed
        named = [name for name in self.present if layouts.owners(name) and name not in listed]
        return (
            len(named) >= thresholds.FILES_OF_A_KIT
            or any(self.exact(name, files.read(name)) for name in self.present)
            or bool(self._votes)
        )

    def covers(self, origin: Origin) -> bool:
        """Whether the fingerprints have all that a replay could tell of this file."""
        return self.is_recognised and not self.is_newer(origin)

    def is_newer(self, origin: Origin) -> bool:
        return bool(origin.release) and self.table.window(origin.release) is None

    def window(self, origin: Origin) -> range | None:
        """The releases that most likely wrote this file."""
        if self.is_newer(origin) and not origin.addon:
            return range(len(self.table.releases) - 1, len(self.table.releases))
        is_listed = origin.name in self.installation.listed and origin.release
        if is_listed or not (votes := self._votes.get(self._part(origin.name)) or self._votes.get("")):
            return self.table.window(origin.release)
        most = max(votes.values())
        best = [at for at, count in votes.items() if count == most]
        return range(min(best), max(best) + 1)

    def was_deleted(self, name: str) -> bool:
        """Whether the release that wrote the files beside it had this one too, in any of its layouts."""
        kit, table = self.installation, self.table
        agents = set(layouts.owners(name))
        paths = [
            path for path in table.alike(name) if path == name or agents.intersection(layouts.owners(path))
        ]
        if any(map(kit.files.get, paths)):
            return False
        for path in (path for path in paths if self._kind(path) in self._kinds_present):
            shipped = {at for each in table.of_path(path) for at in each.releases}
            if (window := self.window(Origin(kit, path))) and shipped.issuperset(window):
                return True
        return False

    def _kind(self, name: str) -> tuple[str, str, str]:
        """The core ships scripts of one sort to a project. An extension's folder has them all."""
        suffix = "" if name.startswith(".specify/extensions/") else name.rpartition(".")[2]
        return self._part(name), top_folder(name), suffix

    @cached_property
    def _kinds_present(self) -> set[tuple[str, str, str]]:
        return set(map(self._kind, self.present))

    def release(self, origin: Origin, found: list[Shipped]) -> str:
        """One release that shipped such a file, the project's own if it can be."""
        indexes = sorted({at for each in found for at in each.releases})
        named = self.table.window(origin.release)
        if named and any(at in named for at in indexes):
            return origin.release
        window = self.window(origin) or ()
        chosen = [self.table.releases[at] for at in [at for at in indexes if at in window] or indexes]
        return next((each for each in reversed(chosen) if ".dev" not in each), chosen[-1].partition("+")[0])

    def rebuilt(self, shipped: Shipped, texts: Iterable[bytes | None]) -> bytes:
        """The shipped file, with each line's text from the first of `texts` to have it, or a stand-in."""
        return stored_lines(with_text_from(shipped.lines, texts, self._hash))


def _overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop
