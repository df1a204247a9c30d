"""Recording bases in a ledger, and carrying them across a command. They go by the user's paths."""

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
    bases, layout = dict(bases), evidence.layout
    for path, data in (dict.fromkeys(layout.listed_paths()) | evidence.replays.unlisted).items():
        version, have, node = layout.origin(path).version, bases.get(path), layout.file(path)
        if node is None or not wanted(path) or (have and have.version == version):
            continue
        shipped = evidence.listed_form(path, node) if data is None else evidence.stored(data)
        if shipped:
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


def shipped_paths(evidence: Evidence) -> set[str]:
    """The paths that are known to have been shipped, whether or not they are there now."""
    layout = evidence.layout
    recorded = {path for path, base in evidence.bases.items() if base.version == layout.origin(path).version}
    return layout.listed_paths() | evidence.replays.unlisted.keys() | recorded


def succeeding(old: Base | None, new: Evidence, path: str, node: Node, source: str, *, watched: bool) -> Base:
    """The base that a command has just written. `watched`: it is known to be an installer's text."""
    earlier = (
        [ref for ref in (*old.earlier, old.node.ref) if ref != node.ref]
        if old and source != "entries"
        else []
    )
    confirmed = watched or new.listed_form(path, node) is not None
    return Base(node, confirmed, new.layout.origin(path).version, source, tuple(earlier[-_MOST_EARLIER:]))
