"""`show`: what one snapshot did, or holds."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from spk_snap.errors import NotFoundError, UsageError
from spk_snap.repo import describe, refs
from spk_snap.repo.diffs import of_record, since_previous
from spk_snap.repo.repo import Handle
from spk_snap.repo.scope import PathArg, relative
from spk_snap.results import Diff, Report
from spk_snap.store import nodes, trees
from spk_snap.transaction.access import reading


def report(handle: Handle, ref: str) -> Report:
    with reading(handle) as repo:
        record = refs.find(repo, ref)
        refs.state_of(record, ref)
        return describe.report(repo.store, record, repo.store.catalog.reversals().get(record.id))


def markdown(handle: Handle, ref: str) -> str:
    """An empty `ref` means the last snapshot, or the transaction that the last fixes and resolves follow."""
    from spk_snap.upgrade.pull_request import markdown, open_after  # Slow to load.

    with reading(handle) as repo:
        record = last = refs.find(repo, ref or "last")
        main = next((e for e in refs.visible(repo) if e.kind not in ("hook", "fix", "resolve")), None)
        if not ref and main and main.kind == "transaction" and not main.aborted:
            record = refs.load(repo, main.id)
        told, conflicts = describe.report(repo.store, record), open_after(repo, last)
        since = describe.changes(trees.compare(repo.store.objects, record.latest.tree, last.latest.tree))
    if record.id != last.id:
        told = _without_what_is_settled(handle, told, {each.path for each in since})
    return markdown(told, conflicts)


def _without_what_is_settled(handle: Handle, told: Report, changed: set[str]) -> Report:
    """Conflicts that are still open are listed apart, and `doctor` knows what is left in a `changed` file."""
    from spk_snap.operations.doctor import doctor

    stale = {(each.code, each.path) for each in told.findings if each.path in changed}
    findings = [each for each in told.findings if each.path not in changed]
    findings += [each for each in doctor(handle, []) if (each.code, each.path) in stale] if stale else []
    return replace(told, findings=findings, notes=[note for note in told.notes if note.action != "conflict"])


def stream(handle: Handle, ref: str, path: PathArg) -> Iterator[bytes]:
    with reading(handle) as repo:
        record = refs.find(repo, ref)
        node, name = refs.node_at(repo, record, refs.state_of(record, ref), path), relative(repo.root, path)
        if node is None:
            raise NotFoundError(
                f"{ref} does not hold {name}", f"To see which snapshots do: spk-snap log {name}"
            )
        if node.is_folder:
            raise UsageError(
                f"{name or '.'} is a folder",
                f"Name a file, or compare the folder: spk-snap diff {ref} --path {name or '.'}",
            )
        yield from nodes.stream(repo.store.objects, node)


def patch(handle: Handle, ref: str, paths: Sequence[PathArg]) -> Diff:
    with reading(handle) as repo:
        record = refs.find(repo, ref)
        return (of_record if record.after else since_previous)(repo, record, paths)
