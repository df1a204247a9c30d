"""`show`: what one snapshot did, or holds."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from spk_snap.core.errors import NotFoundError, UsageError
from spk_snap.core.repo import describe, refs
from spk_snap.core.repo.diffs import of_record, since_previous
from spk_snap.core.repo.scope import PathArg, relative
from spk_snap.core.results import Diff, Report
from spk_snap.core.store import nodes, trees
from spk_snap.core.transaction.access import reading
from spk_snap.core.workspace import Handle


def report(handle: Handle, ref: str) -> Report:
    with reading(handle) as workspace:
        record = refs.find(workspace, ref)
        refs.state_of(record, ref)
        return describe.report(workspace.store, record, workspace.store.catalog.reversals().get(record.id))


def markdown(handle: Handle, ref: str) -> str:
    """An empty `ref` means the last snapshot, or the transaction that the last fixes and resolves follow."""
    from spk_snap.api.upgrade.pull_request import (
        markdown,  # Slow to load.
        open_after,
    )

    with reading(handle) as workspace:
        record = last = refs.find(workspace, ref or "last")
        main = next((e for e in refs.visible(workspace) if e.kind not in ("hook", "fix", "resolve")), None)
        if not ref and main and main.kind == "transaction" and not main.aborted:
            record = refs.load(workspace, main.id)
        told, conflicts = describe.report(workspace.store, record), open_after(workspace, last)
        since = describe.changes(trees.compare(workspace.store.objects, record.latest.tree, last.latest.tree))
    if record.id != last.id:
        told = _without_what_is_settled(handle, told, {each.path for each in since})
    return markdown(told, conflicts)


def _without_what_is_settled(handle: Handle, told: Report, changed: set[str]) -> Report:
    """Conflicts that are still open are listed apart, and `doctor` knows what is left in a `changed` file."""
    from spk_snap.api.operations.doctor import doctor

    stale = {(each.code, each.path) for each in told.findings if each.path in changed}
    findings = [each for each in told.findings if each.path not in changed]
    findings += [each for each in doctor(handle, []) if (each.code, each.path) in stale] if stale else []
    return replace(told, findings=findings, notes=[note for note in told.notes if note.action != "conflict"])


def stream(handle: Handle, ref: str, path: PathArg) -> Iterator[bytes]:
    with reading(handle) as workspace:
        record = refs.find(workspace, ref)
        node, name = (
            refs.node_at(workspace, record, refs.state_of(record, ref), path),
            relative(workspace.root, path),
        )
        if node is None:
            raise NotFoundError(
                f"{ref} does not hold {name}", f"To see which snapshots do: spk-snap log {name}"
            )
        if node.is_folder:
            raise UsageError(
                f"{name or '.'} is a folder",
                f"Name a file, or compare the folder: spk-snap diff {ref} --path {name or '.'}",
            )
        yield from nodes.stream(workspace.store.objects, node)


def patch(handle: Handle, ref: str, paths: Sequence[PathArg]) -> Diff:
    with reading(handle) as workspace:
        record = refs.find(workspace, ref)
        return (of_record if record.after else since_previous)(workspace, record, paths)
