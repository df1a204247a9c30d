"""Rewrites, translations and overrides. They stay whole, so they fall behind the file that they stand for."""

from collections.abc import Iterator

from msgspec import Struct

from spk_snap.api.doctor.subject import Subject
from spk_snap.core.reporter import count, quote
from spk_snap.core.results import Finding
from spk_snap.core.text.diff import diff
from spk_snap.core.text.lines import lines_of
from spk_snap.kits.text.hashed import NO_GIST, hashes_of
from spk_snap.merge.authorship import authorship
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.lock import Entry

BEHIND = "behind-upstream"
_TEMPLATES, _OVERRIDES = ".specify/templates/", ".specify/templates/overrides/"


class Behind(Struct, frozen=True):
    name: str
    #: Upstream's file when the user's was last brought up to date, and now. Either may hold stand-ins.
    then: Entry
    now: bytes
    changed_lines: int

    @property
    def is_override(self) -> bool:
        return self.name.startswith(_OVERRIDES)

    @property
    def shipped_at(self) -> str:
        return shipped_at(self.name)


def shipped_at(name: str) -> str:
    return name.replace(_OVERRIDES, _TEMPLATES)


def check(subject: Subject) -> Iterator[Finding]:
    for each in all_behind(subject.evidence):
        since = f" since {each.then.label}" if each.then.label else ""
        changed = count(each.changed_lines, "line")
        kind = "override" if each.is_override else "rewrite"
        message = f"your {kind} lacks upstream's changes{since} ({changed})"
        yield Finding(
            BEHIND, each.name, None, message, f"To see them: spk-snap edits --upstream {quote(each.name)}"
        )


def all_behind(evidence: Evidence) -> list[Behind]:
    names = {entry.path for entry in evidence.lock if entry.kind == "rewrite"} | set(_overrides(evidence))
    return [found for name in sorted(names) if (found := _behind(evidence, name))]


def _overrides(evidence: Evidence) -> list[str]:
    return [_OVERRIDES + name for name in evidence.installed.files.names(_OVERRIDES.rstrip("/"))]


def _behind(evidence: Evidence, name: str) -> Behind | None:
    mine, now = _read(evidence, name), _base(evidence, shipped_at(name))
    recorded = evidence.lock.rewrite(name)
    if mine is None or now is None or not (then := recorded or _copied_from(evidence, name)):
        return None
    added, removed = changes(then.text(), now)
    has = {hashes_of(line).gist for line in lines_of(mine)}
    is_lacking = not has.issuperset(added.values()) or (recorded and removed and not added)
    return Behind(name, then, now, len(added) or removed) if is_lacking else None


def changes(then: bytes, now: bytes) -> tuple[dict[int, bytes], int]:
    """The gist of each new line by its number, and how many lines went. Formatting is no change."""
    old, new = (
        [(at, gist) for at, line in enumerate(lines_of(data), 1) if (gist := hashes_of(line).gist) != NO_GIST]
        for data in (then, now)
    )
    found = diff([gist for _, gist in old], [gist for _, gist in new])
    added = dict(line for _, _, start, end in found for line in new[start:end])
    return added, sum(end - start for start, end, _, _ in found)


def _read(evidence: Evidence, name: str) -> bytes | None:
    node = evidence.view.file(evidence.installed.tree_path(name))
    return evidence.text(node) if node else None


def _base(evidence: Evidence, name: str) -> bytes | None:
    node = evidence.view.file(path := evidence.installed.tree_path(name))
    base = authorship(evidence, path, node, search=False).base if node and node.is_file else None
    return evidence.text(base.node) if base else None


def _copied_from(evidence: Evidence, name: str) -> Entry | None:
    """The release's template that an override began as, if it still shows that."""
    origin, matcher, mine = (
        evidence.installed.origin(shipped_at(name)),
        evidence.matcher,
        _read(evidence, name),
    )
    match = matcher.nearest(origin, mine) if name.startswith(_OVERRIDES) else None
    if not (match and match.is_akin):
        return None
    return Entry.of(
        "rewrite", name, matcher.release(origin, [match.shipped]), matcher.rebuilt(match.shipped, ())
    )


def remember_overrides(before: Evidence, after: Evidence) -> None:
    """Note in the lock of `after` which template each override stood for, where that has just changed."""
    for name in _overrides(after):
        then, now = _base(before, shipped_at(name)), _base(after, shipped_at(name))
        if then is not None and then != now and _read(before, name) and not after.lock.rewrite(name):
            release = before.installed.origin(shipped_at(name)).release
            after.lock.put(_copied_from(before, name) or Entry.of("rewrite", name, release, then))
