"""`log`: the history of one file or folder."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from spk_snap.core import describe, diffs
from spk_snap.core.errors import DamagedError, NotFoundError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.results import FileDiff, Version
from spk_snap.core.selection import NamedPath
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.records import Record
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.text.lines import decode
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.merge.conflicts.file_names import is_conflict_file


def not_held(path: NamedPath) -> NotFoundError:
    hint = Hint("To see what is protected: ", ["status"])
    return NotFoundError(f"no snapshot holds {path.name or 'any file'}", hint)


def log(
    workspace: Workspace, path: NamedPath, since: float, *, patch: bool, search: str | None
) -> list[Version]:
    if search == "":
        raise UsageError(
            "there is no text to search for", Hint("For example: ", ["log", "-S"], ' "test first"')
        )
    objects = workspace.objects

    def counts_raw(record: Record) -> bool:
        return search is None or _only_raw_has(workspace, record, path, search)

    records = list(workspace.history.records())[::-1]
    history = list(changes_over_time(workspace, path, records, whole=patch or bool(search), raw=counts_raw))
    if not history:
        raise not_held(path)
    recent, versions = {record.id for record in records if record.time >= since}, []
    for version, steps in reversed(history):
        if version.snapshot.id not in recent:
            continue
        try:
            if search:
                gains = [_gain(objects, step, search) for step in steps]
                steps = [step for step, gain in zip(steps, gains, strict=True) if gain]
                if not sum(gains):  # A text that only moved to another file neither came nor went.
                    continue
                version = replace(version, text="added" if sum(gains) > 0 else "removed")
            versions.append(_with_files(version, diffs.of_steps(workspace, steps, patch=patch).files))
        except DamagedError:
            workspace.reporter.notice(Hint(f"{version.ref} cannot be read. To see why: ", ["verify"]))
            versions += [] if search else [version]
    return versions


def _with_files(version: Version, files: list[FileDiff]) -> Version:
    counted = [file for file in files if file.added is not None]
    added = sum(file.added or 0 for file in counted) if counted else None
    removed = sum(file.removed or 0 for file in counted) if counted else None
    return replace(version, added=added, removed=removed, files=files)


def _only_raw_has(workspace: Workspace, record: Record, path: NamedPath, text: str) -> bool:
    """Whether the text was written during a transaction, and its rollback or merge then took it away."""
    assert record.raw
    objects = workspace.objects
    workspace.history.check_size(record)
    for state in (record.latest, record.before):
        steps = trees.compare(objects, state.tree, record.raw.tree)
        if sum(_gain(objects, step, text) for step in steps if path.matches(step.path)) <= 0:
            return False
    return True


def changes_over_time(
    workspace: Workspace,
    path: NamedPath,
    records: list[Record],
    *,
    whole: bool,
    raw: Callable[[Record], bool],
) -> Iterator[tuple[Version, list[Difference]]]:
    """Oldest first, each with what changed. A folder's files are compared only for the `whole` story.

    `raw` says whether to count what a record's command wrote before its merge or rollback.
    """
    reversals, objects = workspace.history.reversals(), workspace.objects
    previous: Node | None = None
    cover = None
    for record in records:
        if cover is None or cover.scope != record.scope:
            cover = workspace.cover(record.scope)
        if not path.is_looked_at(cover):
            continue
        for label, state in record.states():
            if label == "before" and record.turn:
                continue  # A turn's `before` is the project without the turn, which it may never have been.
            try:
                if label == "raw" and not raw(record):
                    continue
                node = path.node_in(
                    TreeView(objects, cover.withheld.removed_from(objects, state.tree)), cover
                )
                steps = [Difference(path.name, previous, node)]
                if whole and any(each and each.is_folder for each in (previous, node)):
                    workspace.history.check_size(record)
                    node, steps = _inside(
                        objects, cover, cover.behind_links(path.spellings[-1]), previous, node
                    )
            except DamagedError:
                workspace.reporter.notice(
                    Hint(f"snapshot {short(record.id)} cannot be read. To see why: ", ["verify"])
                )
                break
            if not same(node, previous):
                version = Version(
                    ref=short(record.id) + (f":{label}" if record.after else ""),
                    snapshot=describe.snapshot(record, reversals.get(record.id)),
                    action=describe.action(previous, node),
                    size=node.size if node else None,
                    by="edit" if label == "before" else "command",
                )
                yield version, steps
            previous = node


def _inside(
    objects: ObjectStore, cover: Coverage, top: str, old: Node | None, new: Node | None
) -> tuple[Node | None, list[Difference]]:
    """The folder as it is now known, and what changed in it. What a snapshot did not look at has not gone."""
    before, after = (each if each and each.is_folder else None for each in (old, new))
    steps = list(trees.compare(objects, before, after, top))
    seen = [step for step in steps if step.new or cover.covers(step.path)]
    if before and len(seen) < len(steps):
        edits = {step.path.removeprefix(top + "/"): step.new for step in seen}
        new = trees.edit(objects, before, edits, after or before)
    return new, seen


def _gain(objects: ObjectStore, step: Difference, text: str) -> int:
    """How much more often the text occurs than before. A conflict file only quotes the text."""
    if is_conflict_file(shown(step.path)):
        return 0

    def occurrences(node: Node | None) -> int:
        data = nodes.read(objects, node) if node and node.size <= diffs.MAX_PATCHED else b""
        return decode(data).replace("\r\n", "\n").count(text)

    return occurrences(step.new_file) - occurrences(step.old_file)
