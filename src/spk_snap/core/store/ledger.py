"""The ledger: the bases and open conflicts that belong to a state."""

from collections.abc import Callable, Iterator

import msgspec

from spk_snap.core.errors import DamagedError
from spk_snap.core.store import codec
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import OUTSIDE


class Base(msgspec.Struct, frozen=True, omit_defaults=True):
    """What an installer last shipped at a path, before any merge."""

    node: Node
    #: Whether a manifest or a replay bears it out.
    confirmed: bool = False
    #: The installer's version, as its bookkeeping named it.
    version: str = ""
    #: "installer" if we saw one write it. "entries" if it is only what commands added to a settings file.
    source: str = ""
    #: The hashes of the bases that this path had before, newest last.
    earlier: tuple[bytes, ...] = ()


class OpenConflict(msgspec.Struct, frozen=True, omit_defaults=True):
    base: Node | None
    ours: Node
    theirs: Node
    #: What was left in the project, so that later edits can be told from it.
    live: Node
    reason: str
    transaction: str
    code: str = ""
    #: For a conflict from `carry`: where `theirs` came from. Empty where that is an installer.
    source: str = ""


class Ledger(msgspec.Struct):
    bases: dict[str, Base] = {}
    conflicts: dict[str, OpenConflict] = {}

    def copy(self) -> "Ledger":
        return Ledger(dict(self.bases), dict(self.conflicts))

    def taking(self, other: "Ledger", chosen: Callable[[str], bool]) -> "Ledger":
        """This ledger, with what `other` says about the chosen paths."""
        return Ledger(
            {p: b for p, b in self.bases.items() if not chosen(p)}
            | {p: b for p, b in other.bases.items() if chosen(p)},
            {p: c for p, c in self.conflicts.items() if not chosen(p)}
            | {p: c for p, c in other.conflicts.items() if chosen(p)},
        )

    def nodes(self) -> Iterator[tuple[str, Node]]:
        for path, base in self.bases.items():
            yield path, base.node
        for path, conflict in self.conflicts.items():
            for node in (conflict.base, conflict.ours, conflict.theirs, conflict.live):
                if node:
                    yield path, node


def load(objects: ObjectStore, ledger_id: bytes) -> Ledger:
    if not ledger_id:
        return Ledger()
    try:
        ledger = codec.decode(objects.get(ledger_id), Ledger)
    except ValueError as error:
        raise DamagedError(f"the stored bases cannot be read: {error}") from error
    if not all(node.is_valid() and not node.is_folder for _, node in ledger.nodes()):
        raise DamagedError("the stored bases hold an entry that is not allowed")
    # Each distinct name is checked once. What lies behind a followed link goes by that link's path.
    paths = (path.removeprefix(OUTSIDE).replace(OUTSIDE, "/") for path in (*ledger.bases, *ledger.conflicts))
    if not all(map(is_safe_path, {name for path in paths for name in path.split("/")})):
        raise DamagedError("the stored bases name a path that is not allowed")
    return ledger


def store(objects: ObjectStore, ledger: Ledger) -> bytes:
    if not ledger.bases and not ledger.conflicts:
        return b""
    ordered = Ledger(dict(sorted(ledger.bases.items())), dict(sorted(ledger.conflicts.items())))
    return objects.put(codec.encode(ordered), structure=True)
