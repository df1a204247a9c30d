"""`show`: what one snapshot did, or holds."""

from collections.abc import Iterator, Sequence

from spk_snap.errors import NotFoundError, UsageError
from spk_snap.repo import describe, refs
from spk_snap.repo.diffs import of_record, since_previous
from spk_snap.repo.repo import Handle
from spk_snap.repo.scope import PathArg, relative
from spk_snap.results import Diff, Report
from spk_snap.store import nodes
from spk_snap.transaction.access import reading


def report(handle: Handle, ref: str) -> Report:
    with reading(handle) as repo:
        record = refs.find(repo, ref)
        refs.state_of(record, ref)
        return describe.report(repo.store, record, repo.store.catalog.reversals().get(record.id))


def markdown(handle: Handle, ref: str) -> str:
    from spk_snap.upgrade.pull_request import markdown, open_after  # Slow to load.

    with reading(handle) as repo:
        record = refs.find(repo, ref)
        return markdown(describe.report(repo.store, record), open_after(repo, record))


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
