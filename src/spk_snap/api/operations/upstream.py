"""`edits --upstream`, and `resolve` for a rewrite: what a file that is kept whole lacks, and catching up."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from spk_snap.api.doctor.rewrites import Behind, all_behind, changes
from spk_snap.core.errors import NotFoundError, RefusedError
from spk_snap.core.repo import diffs
from spk_snap.core.repo.scope import PathArg, current_cover, relative, selector, spellings
from spk_snap.core.results import Plan, UpstreamChange
from spk_snap.core.store import ledger, nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system import git
from spk_snap.core.text.lines import decode, lines_of, restyle
from spk_snap.core.transaction.access import reading, writing
from spk_snap.core.transaction.move import Goal, Move
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.launchers import is_offline
from spk_snap.kits.manifests import version_key
from spk_snap.kits.replay import Replayer
from spk_snap.kits.text import front_matter
from spk_snap.kits.text.hashed import is_stand_in
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.live import as_it_is
from spk_snap.merge.bases.lock import Entry
from spk_snap.merge.conflicts.open import OpenConflicts
from spk_snap.merge.conflicts.resolution import check_no_placeholder
from spk_snap.merge.content import has_markers
from spk_snap.merge.stored import FileMerger

#: The package index has no earlier release of Spec Kit.
_FIRST_TO_FETCH = (0, 9, 4)


def upstream(handle: Handle, paths: Sequence[PathArg]) -> list[UpstreamChange]:
    with reading(handle) as workspace:
        evidence = as_it_is(workspace)
        found = all_behind(evidence)
        for path in paths:
            if (name := relative(workspace.root, path)) and not evidence.view.get(
                evidence.installed.tree_path(name)
            ):
                hint = "To see what is protected: spk-snap status"
                raise NotFoundError(f"there is no protected file at {name}", hint)
        selected = selector(workspace.root, paths)
        return [_change(workspace, evidence, each) for each in found if selected(each.name)]


def _change(workspace: Workspace, evidence: Evidence, behind: Behind) -> UpstreamChange:
    new = _new_text(evidence, behind)
    old, patch = _old_text(workspace, evidence, behind, new), None
    added, removed = changes(old, new)
    if _is_whole(old):
        sides = (nodes.store_bytes(evidence.objects, data, 0o644) for data in (restyle(old, new), new))
        read = diffs.stored(evidence.objects)
        patch = diffs.file_diff(workspace, Difference(behind.name, *sides), read, read)
    return UpstreamChange(
        path=behind.name,
        from_version=behind.then.label or None,
        to_version=evidence.installed.origin(behind.shipped_at).release or None,
        text=decode(new),
        new_lines=list(added),
        removed=removed,
        diff=patch,
    )


def _is_whole(data: bytes) -> bool:
    return not any(map(is_stand_in, lines_of(data)))


def _new_text(evidence: Evidence, behind: Behind) -> bytes:
    """In a fresh clone, a rewrite has taken the place of the only copy. The kit can make another."""
    path = evidence.installed.tree_path(behind.shipped_at)
    origin = evidence.installed.origin(path)
    if _is_whole(behind.now):
        return behind.now
    listed = (evidence.listed_form(path, node) for node in evidence.history.versions(path))
    node = next(filter(None, listed), None)
    if (new := evidence.text(node) if node else evidence.replays.find(origin)) is None:
        release = f"{origin.installation.kit.title} {origin.release}".strip()
        hint = f"Put {release} on the PATH, or install uv so that it can be fetched."
        raise RefusedError(f"this checkout has no copy of upstream's {origin.name}", hint)
    return new


def _old_text(workspace: Workspace, evidence: Evidence, behind: Behind, new: bytes) -> bytes:
    """A translation does not show for which kind of script its release was installed, so each is tried."""
    matcher, name = evidence.matcher, evidence.installed.origin(behind.shipped_at).name
    window = matcher.table.window(behind.then.label) or ()
    kinds = [
        Entry.of("rewrite", name, "", matcher.rebuilt(each, ()))
        for each in matcher.table.of_path(name)
        if any(at in each.releases for at in window) and len(each.lines) == behind.then.hashes.count(",")
    ]
    seen: list[bytes | None] = []
    for texts in _texts(workspace, evidence, behind, new):
        seen += texts
        if whole := next(filter(_is_whole, (entry.text(seen) for entry in (behind.then, *kinds))), None):
            return whole
    return behind.then.text(seen)


def _texts(
    workspace: Workspace, evidence: Evidence, behind: Behind, new: bytes
) -> Iterator[list[bytes | None]]:
    """Where the lines of upstream's earlier file may be, the cheapest first."""
    origin, release = evidence.installed.origin(behind.shipped_at), behind.then.label
    names = dict.fromkeys([behind.shipped_at, behind.name, *evidence.matcher.table.alike(origin.name)])
    stored = (
        node for name in names for node in evidence.history.versions(evidence.installed.tree_path(name))
    )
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


def behind_at(handle: Handle, paths: Sequence[PathArg]) -> list[str]:
    with reading(handle) as workspace:
        return list(
            filter(selector(workspace.root, paths), (each.name for each in all_behind(as_it_is(workspace))))
        )


def catch_up(
    handle: Handle, path: PathArg, side: str | None, answer: bytes | None, strict: bool
) -> Plan | None:
    """Bring one rewrite up to date, by a side or by `answer`. None if `path` is none, or has a conflict."""
    with writing(handle, "spk-snap resolve") as workspace:
        names, seen = spellings(workspace.root, path), as_it_is(workspace)
        behind = next((each for each in all_behind(seen) if each.name in names), None)
        if behind is None or behind.name in OpenConflicts.now(workspace).waiting():
            return None
        if behind.is_override and side != "theirs" and not seen.lock.is_writable:
            hint = f"Turn the lock on in {CONFIG_NAME}, or edit the override by hand."
            raise RefusedError("only the lock can record that an override is up to date", hint)
        place = seen.installed.files.resolved(seen.installed.tree_path(behind.name))
        remark = "" if answer is None else _check(seen, place, answer, behind.now, strict)
        text = _new_text(seen, behind) if side == "theirs" else answer
        workspace.open_for_writing("spk-snap resolve")
        move, cover = Move(workspace, "resolve"), current_cover(workspace)

        def choose(current: State) -> Goal:
            if current.tree != seen.view.root:
                raise RefusedError("the project changed meanwhile, so nothing was done", "Try again.")
            now = Evidence(workspace, TreeView(move.objects, current.tree), cover, ledger.Ledger())
            node = _caught_up(now, behind, place, text, side)
            tree = trees.edit(move.objects, current.tree, {place: node}, current.tree)
            return Goal(State(now.lock.into(TreeView(move.objects, tree)), current.ledger))

        plan = move.run(cover, choose, None, message=f"{behind.name} --{side or 'file'}")
        return replace(plan, resolved=[behind.name], message=remark or plan.message)


def _check(evidence: Evidence, path: str, answer: bytes, new: bytes, strict: bool) -> str:
    """Refuses a text that cannot be right, and returns what is to be said about one that may not be."""
    node, files, name = evidence.view.file(path), FileMerger(evidence.objects), shown(path)
    assert node
    mine, again = files.read(node), "Mend it and try again. The project is unchanged."
    if not decode(answer).strip():
        raise RefusedError(f"the new text for {name} is empty, or is not text", again)
    if has_markers(answer, mine):
        raise RefusedError(f"the new text for {name} has conflict markers", again)
    if (error := files.syntax_error(name, node, answer)) and not files.syntax_error(name, node, mine):
        raise RefusedError(f"the new text for {name} does not parse: {error}", again)
    check_no_placeholder(name, answer, mine)
    if not (other := _names(answer) - _names(mine) - _names(new)):
        return ""
    remark = f"the new text for {name} has the name of another command, {min(other)}"
    if strict:
        raise RefusedError(remark, again)
    return remark


def _names(data: bytes) -> set[str]:
    """The `name` in the front matter, by which an agent knows a command."""
    head, _ = front_matter.split(lines_of(data))
    return {line.removeprefix("name:").strip(" \"'") for line in head if line.startswith("name:")}


def _caught_up(now: Evidence, behind: Behind, path: str, text: bytes | None, side: str | None) -> Node | None:
    """What the file becomes. It also changes the lock of `now`."""
    node = now.view.file(path)
    assert node
    now.lock.drop(*now.lock.find("rewrite", behind.name))
    if behind.is_override and side == "theirs":
        return None  # The template then counts again, and goes on getting upstream's changes.
    if behind.is_override:
        release = now.installed.origin(behind.shipped_at).release
        now.lock.put(Entry.of("rewrite", behind.name, release, behind.now))
    if text is None:
        return node
    return nodes.store_bytes(now.objects, restyle(text, now.text(node) or text), node.permissions)
