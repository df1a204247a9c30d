"""Reading the whole store, and tracing damage to the snapshots and paths that it touches."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter, tracked
from spk_snap.core.results import Damage, Verification
from spk_snap.core.store import codec, deletions, ledger, nodes, trees
from spk_snap.core.store.layout import FIXED_FILES, FOLDERS, SHELVES, Layout, Shelf
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.objects import Objects, PackSet
from spk_snap.core.store.records import Record
from spk_snap.core.store.store import read_record
from spk_snap.core.system.reading import lstat_if_there, names_in, read_file, read_if_there

_MOST_NAMED = 10_000
BASES = "(its copies of the shipped files, which merges need)"
_MORE = "(and more)"


def examine(
    layout: Layout,
    spare: Layout | None,
    reporter: Reporter,
    check_record: Callable[[Record], None],
    unfinished: Record | None = None,
) -> Verification:
    """Read all of a store.

    `check_record` may refuse a record, which is a notice. `unfinished` is that of an open journal.
    """
    ulids = layout.ids("records")
    with closing(Objects(layout)) as objects:
        objects.pulse = reporter.pulse
        broken = [layout.file("packs", ulid) for ulid in damaged_packs(objects.stored)]
        broken += [layout.file("records", ulid) for ulid in ulids if not is_record_whole(layout, ulid)]
        problems = [f"{path} is damaged" for path in broken]
        if spare:
            problems += _spare_problems(layout, spare, objects.stored)
        tracer = Tracer(objects)
        damage, snapshots = _trace_records(layout, ulids, tracer, reporter, check_record)
        if unfinished and (found := tracer.damage(unfinished)):
            damage.append(found)
        return Verification(
            ok=not problems and not damage,
            snapshots=snapshots,
            packs=len(objects.stored.packs),
            problems=problems,
            damage=damage,
            foreign=_foreign_files(layout),
        )


def _trace_records(
    layout: Layout,
    ulids: list[str],
    tracer: "Tracer",
    reporter: Reporter,
    check_record: Callable[[Record], None],
) -> tuple[list[Damage], int]:
    """The damage, and the number of snapshots."""
    damage, snapshots = [], 0
    for ulid in tracked(reporter, "Verifying", ulids):
        found = None
        try:
            record = read_record(layout, ulid)
            if record.kind != "ledger":
                snapshots += 1
            found = tracer.damage(record)
            check_record(record)
        except RefusedError as error:
            reporter.notice(Hint(error.message, "\n", error.hint))
        except FileNotFoundError:
            continue
        except DamagedError as error:
            found = Damage(ulid, [], error.message)
        # A record that was deleted meanwhile may have had its objects freed.
        if found and os.path.lexists(layout.file("records", ulid)):
            damage.append(found)
    return damage, snapshots


def only_in_spare(layout: Layout, spare: Layout) -> list[str]:
    """The files that the store has lost, by the places that they should have in it."""
    return [
        layout.file(shelf, ulid)
        for shelf, ulids in deletions.lost(layout, spare).items()
        for ulid in ulids
        # A writer removes from the spare first, so the spare is looked at last.
        if not os.path.exists(layout.file(shelf, ulid)) and os.path.exists(spare.file(shelf, ulid))
    ]


def _spare_problems(layout: Layout, spare: Layout, checked: PackSet) -> list[str]:
    missing = [f"{path} is missing; the spare copy has it" for path in only_in_spare(layout, spare)]
    with closing(PackSet(spare)) as packs:
        broken = [spare.file("packs", ulid) for ulid in damaged_packs(packs, checked)]
    broken += [
        spare.file("records", ulid)
        for ulid in spare.ids("records")
        if not is_record_whole(spare, ulid) and is_record_whole(layout, ulid)
    ]
    return missing + [f"{path} is damaged" for path in broken]


def _foreign_files(layout: Layout) -> list[str]:
    found = [name for name in names_in(layout.path) if name not in (*FIXED_FILES, *FOLDERS, "project")]
    for shelf in SHELVES:
        ours = {os.path.basename(layout.file(shelf, ulid)) for ulid in layout.ids(shelf)}
        names = names_in(layout.shelf(shelf))
        # Listed again, so that a file that a writer has just added is not taken for a stranger's.
        ours |= {os.path.basename(layout.file(shelf, ulid)) for ulid in layout.ids(shelf)}
        found += [
            f"{shelf}/{name}"
            for name in names
            if name not in ours and os.path.lexists(os.path.join(layout.shelf(shelf), name))
        ]
    found += [f"packs/{os.path.basename(path)}" for path in non_files(layout, "packs")]
    return sorted(found)


def is_hidden_from_git(layout: Layout) -> bool:
    """A missing ignore file belongs to a half-made store, and the next write adds it."""
    try:
        text = read_if_there(os.path.join(layout.path, ".gitignore"), 1 << 16)
    except OSError:
        return False
    return text is None or b"*" in text.split()


def non_files(layout: Layout, shelf: Shelf) -> list[str]:
    """The links, pipes and folders that bear the name of one of our files."""
    paths = (layout.file(shelf, ulid) for ulid in layout.ids(shelf))
    return [path for path in paths if (info := lstat_if_there(path)) and not stat.S_ISREG(info.st_mode)]


def is_record_whole(layout: Layout, ulid: str) -> bool:
    """Whether both copies in the file are whole. A record that has just been deleted counts as whole."""
    try:
        data = read_file(layout.file("records", ulid), codec.MAX_SEALED)
        return codec.seal(codec.unseal(data)) == data
    except FileNotFoundError:
        return True
    except (OSError, ValueError):
        return False


def damaged_packs(packs: PackSet, checked: PackSet | None = None) -> list[str]:
    """`checked` are packs that were looked at already: a hard link to one is not read again."""
    seen = {os.fstat(pack.fd)[1:3] for pack in checked.packs} if checked else set()
    return [pack.id for pack in packs.packs if os.fstat(pack.fd)[1:3] not in seen and not pack.is_whole()]


#: Why a node is lost, or else its damaged entries: empty if it is whole.
_Loss = str | dict[bytes, "_Loss"]


def _named(loss: _Loss, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(loss, str):
        yield path or ".", loss
        return
    for name, below in loss.items():
        yield from _named(below, trees.join(path, name))


class Tracer:
    """Reads every object that a record needs, each once."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._found: dict[Node, _Loss] = {}
        self._ledgers: dict[bytes, str] = {}

    def damage(self, record: Record) -> Damage | None:
        causes: dict[str, str] = {}
        for _, state in record.states():
            named = _named(self._loss(state.tree, ""), "")
            causes.update(islice(named, _MOST_NAMED))
            if rest := next(named, None):
                causes[_MORE] = rest[1]
            if cause := self.ledger_damage(state.ledger):
                causes[BASES] = cause
        if not causes:
            return None
        return Damage(record.id, [*map(trees.shown, causes)], next(iter(causes.values())), record.name)

    def is_whole(self, node: Node) -> bool:
        return not self._loss(node, "")

    def ledger_damage(self, ledger_id: bytes) -> str:
        if ledger_id not in self._ledgers:
            try:
                losses = (self._loss(node, "") for _, node in ledger.load(self._objects, ledger_id).nodes())
                self._ledgers[ledger_id] = next((str(loss) for loss in losses if loss), "")
            except DamagedError as error:
                self._ledgers[ledger_id] = _cause(error)
        return self._ledgers[ledger_id]

    def _loss(self, node: Node, path: str) -> _Loss:
        if node not in self._found:
            loss: _Loss = ""
            try:
                if node.is_folder:
                    loss = {}
                    for name, entry in trees.load(self._objects, node, path).items():
                        if below := self._loss(entry, trees.join(path, name)):
                            loss[name] = below
                elif node.is_file:
                    self._read(node)
            except DamagedError as error:
                loss = _cause(error)
            self._found[node] = loss
        return self._found[node]

    def _read(self, node: Node) -> None:
        distinct = set(nodes.parts(self._objects, node))
        if node.size <= 4 * sum(size for _, size in distinct):
            nodes.check_readable(self._objects, node)
            return
        # One chunk, repeated, can stand for terabytes. Reading it once proves every repeat.
        for object_id, size in distinct:
            nodes.read_part(self._objects, object_id, size)


def _cause(error: DamagedError) -> str:
    return error.message.partition(" (object")[0]
