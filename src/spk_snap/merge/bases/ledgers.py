"""Recording bases in a ledger, and carrying them across a command."""

from collections.abc import Callable

from msgspec.structs import replace

from spk_snap.core.store.ledger import Base
from spk_snap.core.store.nodes import Node
from spk_snap.merge.bases.evidence import Evidence

_MOST_EARLIER = 32


def with_free_bases(
    evidence: Evidence, bases: dict[str, Base], wanted: Callable[[str], bool]
) -> dict[str, Base]:
    """`bases`, and one for each file that is still as shipped. Finding it after an edit may take a replay."""
    bases = dict(bases)
    listed = ((path, None) for path in evidence.layout.listed_paths())
    for name, data in (*listed, *evidence.replays.unlisted.items()):
        path = evidence.layout.tree_path(name)
        version, have, node = (
            evidence.layout.origin(path).version,
            bases.get(path),
            evidence.view.file(path),
        )
        if node is None or not wanted(path) or (have and have.version == version):
            continue
        if shipped := evidence.listed_form(path, node) if data is None else evidence.stored(data):
            bases[path] = evidence.nearer(path, node, Base(shipped, True, version))
    return bases


def carried_over(bases: dict[str, Base], old: Evidence, new: Evidence) -> dict[str, Base]:
    """Give the new version to the bases of files that the command did not rewrite."""
    return {
        path: replace(base, version=new.layout.origin(path).version)
        if base.version == old.layout.origin(path).version
        else base
        for path, base in bases.items()
    }


def shipped_paths(evidence: Evidence, bases: dict[str, Base]) -> set[str]:
    """The paths that are known to have been shipped, whether or not they are there now."""
    installed = evidence.layout
    recorded = {path for path, base in bases.items() if base.version == installed.origin(path).version}
    known = installed.listed_paths() | evidence.replays.unlisted.keys()
    return set(map(installed.tree_path, known)) | recorded


def succeeding(old: Base | None, new: Evidence, path: str, node: Node, source: str, *, watched: bool) -> Base:
    """The base that a command has just written. `watched`: it is known to be an installer's text."""
    earlier = (
        [ref for ref in (*old.earlier, old.node.ref) if ref != node.ref]
        if old and source != "entries"
        else []
    )
    confirmed = watched or new.listed_form(path, node) is not None
    return Base(node, confirmed, new.layout.origin(path).version, source, tuple(earlier[-_MOST_EARLIER:]))
