"""Rewrites, translations and overrides stay whole, so they fall behind. What they lack, and catching up."""

from collections.abc import Iterator

from msgspec import Struct

from spk_snap.core import diffs
from spk_snap.core.errors import RefusedError
from spk_snap.core.results import UpstreamChange
from spk_snap.core.store import ledger, nodes
from spk_snap.core.store.nodes import ObjectStore
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system import git
from spk_snap.core.text.diff import diff
from spk_snap.core.text.lines import decode, lines_of, restyle
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.launchers import is_offline
from spk_snap.kits.line import NO_GIST, all_known, hashes_of, read_lines
from spk_snap.kits.manifests import version_key
from spk_snap.kits.replay import Replayer
from spk_snap.kits.speckit.layouts import OVERRIDES, TEMPLATES
from spk_snap.kits.text import front_matter
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.lock import Entry
from spk_snap.merge.conflicts.resolution import TRY_AGAIN, check_text
from spk_snap.merge.content import Side

#: The package index has no earlier release of Spec Kit.
_FIRST_TO_FETCH = (0, 9, 4)


class Behind(Struct, frozen=True):
    name: str
    #: Upstream's file when the user's was last brought up to date, and now. Either may hold stand-ins.
    then: Entry
    now: bytes
    changed_lines: int

    @property
    def is_override(self) -> bool:
        return self.name.startswith(OVERRIDES)

    @property
    def shipped_at(self) -> str:
        return shipped_at(self.name)


def shipped_at(name: str) -> str:
    return name.replace(OVERRIDES, TEMPLATES)


def all_behind(evidence: Evidence) -> list[Behind]:
    names = {entry.path for entry in evidence.lock if entry.kind == "rewrite"} | set(_overrides(evidence))
    return [found for name in sorted(names) if (found := _behind(evidence, name))]


def _overrides(evidence: Evidence) -> list[str]:
    return [OVERRIDES + name for name in evidence.layout.names(OVERRIDES.rstrip("/"))]


def _behind(evidence: Evidence, name: str) -> Behind | None:
    mine, now = _read(evidence, name), _base(evidence, shipped_at(name))
    recorded = evidence.lock.rewrite(name)
    if mine is None or now is None or not (then := recorded or _copied_from(evidence, name)):
        return None
    since = (changes(each.text(), now) for each in _forms(evidence, name, then))
    added, removed = min(since, key=lambda each: len(each[0]) + each[1])
    has = {hashes_of(line).gist for line in lines_of(mine)}
    is_lacking = not has.issuperset(added.values()) or (recorded and removed and not added)
    return Behind(name, then, now, len(added) or removed) if is_lacking else None


def changes(then: bytes, now: bytes) -> tuple[dict[int, bytes], int]:
    """The gist of each new line by its number, and how many lines went. Formatting is no change."""
    old, new = (
        [
            (at, gist)
            for at, line in enumerate(read_lines(data), 1)
            if (gist := hashes_of(line).gist) != NO_GIST
        ]
        for data in (then, now)
    )
    found = diff([gist for _, gist in old], [gist for _, gist in new])
    added = dict(line for _, _, start, end in found for line in new[start:end])
    return added, sum(end - start for start, end, _, _ in found)


def _read(evidence: Evidence, name: str) -> bytes | None:
    return evidence.layout.read(evidence.layout.path_of(name))


def _base(evidence: Evidence, name: str) -> bytes | None:
    """The file as the project's release ships it. A rewrite's own base may be of an earlier one."""
    node = evidence.layout.file(path := evidence.layout.path_of(name))
    base = authorship(evidence, path, node, search=False).base if node else None
    origin, matcher = evidence.layout.origin(path), evidence.matcher
    if not (base and origin.digest and base.release not in ("", origin.release)):
        return base.data if base else None
    if (recorded := evidence.recorded(path)) and (listed := evidence.listed_form(path, recorded.node)):
        return evidence.text(listed)
    found = matcher.matches(origin.name, base.data, matcher.window(origin), False)
    current = min((each for each in found if each.is_likely), key=lambda each: each.rank, default=None)
    return matcher.rebuilt(current.shipped, [base.data]) if current else base.data


def _copied_from(evidence: Evidence, name: str) -> Entry | None:
    """The release's template that an override began as, if it still shows that."""
    origin, matcher = evidence.layout.origin(shipped_at(name)), evidence.matcher
    match = matcher.nearest(origin, _read(evidence, name)) if name.startswith(OVERRIDES) else None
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
            release = before.layout.origin(shipped_at(name)).release
            after.lock.put(_copied_from(before, name) or Entry.of("rewrite", name, release, then))


def upstream_change(workspace: Workspace, evidence: Evidence, behind: Behind) -> UpstreamChange:
    new = _new_text(evidence, behind)
    old, patch = _old_text(workspace, evidence, behind, new), None
    added, removed = changes(old, new)
    if _is_whole(old):
        sides = (nodes.store_bytes(evidence.objects, data, 0o644) for data in (restyle(old, new), new))
        patch = diffs.file_diff(workspace, evidence.objects, Difference(behind.name, *sides))
    return UpstreamChange(
        path=behind.name,
        from_version=behind.then.label or None,
        to_version=evidence.layout.origin(behind.shipped_at).release or None,
        text=decode(new),
        new_lines=list(added),
        removed=removed,
        diff=patch,
    )


def _is_whole(data: bytes) -> bool:
    return all_known(read_lines(data))


def _new_text(evidence: Evidence, behind: Behind) -> bytes:
    """In a fresh clone, a rewrite has taken the place of the only copy. The kit can make another."""
    path = evidence.layout.path_of(behind.shipped_at)
    origin = evidence.layout.origin(path)
    if _is_whole(behind.now):
        return behind.now
    listed = (evidence.listed_form(path, node) for node in evidence.versions(path))
    node = next(filter(None, listed), None)
    if (new := evidence.text(node) if node else evidence.replays.find(origin)) is None:
        release = f"{origin.installation.kit.title} {origin.release}".strip()
        hint = f"Put {release} on the PATH, or install uv so that it can be fetched."
        raise RefusedError(f"this checkout has no copy of upstream's {origin.name}", hint)
    return new


def _forms(evidence: Evidence, name: str, then: Entry) -> list[Entry]:
    """A rewrite does not show for which kind of script its release was installed, so each may be meant."""
    matcher, name = evidence.matcher, evidence.layout.origin(shipped_at(name)).name
    window = matcher.table.window(then.label) or ()
    return [then] + [
        Entry.of("rewrite", name, "", matcher.rebuilt(each, ()))
        for each in matcher.table.of_path(name)
        if any(at in each.releases for at in window) and len(each.lines) == then.hashes.count(",")
    ]


def _old_text(workspace: Workspace, evidence: Evidence, behind: Behind, new: bytes) -> bytes:
    forms = _forms(evidence, behind.name, behind.then)
    seen: list[bytes | None] = []
    for texts in _texts(workspace, evidence, behind, new):
        seen += texts
        if whole := next(filter(_is_whole, (entry.text(seen) for entry in forms)), None):
            return whole
    return behind.then.text(seen)


def _texts(
    workspace: Workspace, evidence: Evidence, behind: Behind, new: bytes
) -> Iterator[list[bytes | None]]:
    """Where the lines of upstream's earlier file may be, the cheapest first."""
    origin, release = evidence.layout.origin(behind.shipped_at), behind.then.label
    names = dict.fromkeys([behind.shipped_at, behind.name, *evidence.matcher.table.alike(origin.name)])
    stored = (node for name in names for node in evidence.versions(evidence.layout.path_of(name)))
    yield [new, *map(evidence.text, stored)]
    yield [
        data
        for name in git.ever_tracked(workspace.root, list(names))
        for data in git.versions(workspace.root, name)
    ]
    kit = origin.installation.kit
    can_fetch = (
        kit.replay and not is_offline() and (not kit.fingerprints or version_key(release) >= _FIRST_TO_FETCH)
    )
    if can_fetch and ".dev" not in release and (recipe := origin.installation.recipe(release)):
        replay = Replayer(workspace.reporter).get(kit, recipe)
        yield [data for name, data in replay.files.items() if name in names] if replay else []


class CatchingUp:
    """Brings one rewrite up to date, by a side or by a new text. `seen` is the project as it is."""

    def __init__(
        self, workspace: Workspace, seen: Evidence, behind: Behind, decision: Side | bytes, strict: bool
    ) -> None:
        if behind.is_override and decision != "theirs" and not seen.lock.is_writable:
            hint = f"Turn the lock on in {CONFIG_NAME}, or edit the override by hand."
            raise RefusedError("only the lock can record that an override is up to date", hint)
        self._workspace, self._seen, self._behind = workspace, seen, behind
        self._path = seen.layout.resolved(seen.layout.path_of(behind.name))
        self.remark = ""
        mine = _read(seen, behind.name) or b""
        #: None removes an override. The template then counts again, and goes on getting upstream's changes.
        self._text: bytes | None = mine
        if isinstance(decision, bytes):
            self._check(decision, mine, strict)
            self._text = restyle(decision, mine)
        elif decision == "theirs":
            new = _new_text(seen, behind)
            self._text = None if behind.is_override else restyle(new, mine)

    def _check(self, answer: bytes, mine: bytes, strict: bool) -> None:
        name = self._path
        if not decode(answer).strip():
            raise RefusedError(f"the new text for {name} is empty, or is not text", TRY_AGAIN)
        check_text(name, "new text", answer, mine)
        if other := _names(answer) - _names(mine) - _names(self._behind.now):
            self.remark = f"the new text for {name} has the name of another command, {min(other)}"
            if strict:
                raise RefusedError(self.remark, TRY_AGAIN)

    def choose(self, objects: ObjectStore, cover: Coverage, current: State) -> State:
        now = Evidence(self._workspace, TreeView(objects, current.tree), cover, ledger.Ledger())
        behind, text, node = self._behind, self._text, now.layout.file(self._path)
        if node is None or current.tree != self._seen.view.root:
            raise RefusedError("the project changed meanwhile, so nothing was done", "Try again.")
        now.lock.drop(*now.lock.find("rewrite", behind.name))
        if behind.is_override and text is not None:
            release = now.layout.origin(behind.shipped_at).release
            now.lock.put(Entry.of("rewrite", behind.name, release, behind.now))
        live = None if text is None else nodes.store_bytes(objects, text, node.permissions)
        return State(now.lock.into(now.layout.changed({self._path: live}).view), current.ledger)


def _names(data: bytes) -> set[str]:
    """The `name` in the front matter, by which an agent knows a command."""
    head, _ = front_matter.split(lines_of(data))
    return {line.removeprefix("name:").strip(" \"'") for line in head if line.startswith("name:")}
