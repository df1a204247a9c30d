"""`log`: the history of one file, or of a folder."""

from collections.abc import Iterator

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError, NotFoundError, UsageError
from spk_snap.core.repo import describe, diffs, refs
from spk_snap.core.repo.scope import PathArg, relative, spellings
from spk_snap.core.results import FileDiff, Version
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.trees import Difference
from spk_snap.core.text.lines import decode
from spk_snap.core.transaction.access import reading, rereads
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.preview import Preview
from spk_snap.merge.conflicts.file_names import is_conflict_file


@rereads
def log(handle: Handle, path: PathArg, *, patch: bool, search: str | None) -> list[Version]:
    if search == "":
        raise UsageError("there is no text to search for", 'For example: spk-snap log -S "test first"')
    with reading(handle) as workspace:
        objects, read = workspace.store.objects, diffs.stored(workspace.store.objects)
        history, versions = list(_history(workspace, path, whole=patch or bool(search), raw=not search)), []
        if not history:
            name = relative(workspace.root, path) or "any file"
            raise NotFoundError(f"no snapshot holds {name}", "To see what is protected: spk-snap status")
        for version, steps in reversed(history):
            try:
                if search:
                    gains = [_gain(objects, step, search) for step in steps]
                    steps = [step for step, gain in zip(steps, gains, strict=True) if gain]
                    if not sum(gains):  # A text that only moved to another file neither came nor went.
                        continue
                    version = replace(version, text="added" if sum(gains) > 0 else "removed")
                versions.append(
                    _with_files(version, diffs.of_steps(workspace, steps, read, read, patch=patch).files)
                )
            except DamagedError:
                workspace.reporter.notice(f"{version.ref} cannot be read. To see why: spk-snap verify")
                versions += [] if search else [version]
        return versions


def _with_files(version: Version, files: list[FileDiff]) -> Version:
    counted = [file for file in files if file.added is not None]
    added = sum(file.added or 0 for file in counted) if counted else None
    removed = sum(file.removed or 0 for file in counted) if counted else None
    return replace(version, added=added, removed=removed, files=files)


def _history(
    workspace: Workspace, path: PathArg, *, whole: bool, raw: bool
) -> Iterator[tuple[Version, list[Difference]]]:
    """Oldest first, each with what changed. A folder's files are compared only for the `whole` story.

    Without `raw`, what a command wrote before its merge or rollback is passed over.
    """
    name, names = relative(workspace.root, path), spellings(workspace.root, path)
    reversals, objects = workspace.store.catalog.reversals(), Preview(workspace.store.objects)
    previous: Node | None = None
    for record in reversed(list(refs.records(workspace))):
        cover = workspace.cover(record.scope)
        if not any(cover.is_under_root(each) or each in cover.on_the_way for each in names):
            continue
        for label, state in record.states():
            if label == "raw" and not raw:
                continue
            try:
                node = refs.node_at(workspace, record, state, path)
                steps = [Difference(name, previous, node)]
                if whole and any(each and each.is_folder for each in (previous, node)):
                    refs.check_size(workspace, record)
                    node, steps = _inside(objects, cover, cover.behind_links(names[-1]), previous, node)
            except DamagedError:
                workspace.reporter.notice(
                    f"snapshot {short(record.id)} cannot be read. To see why: spk-snap verify"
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
        edits = {step.path.removeprefix(top and top + "/"): step.new for step in seen}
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
