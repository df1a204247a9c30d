"""What a page shows: the rows of `list`, each with the versions that `log` gives for it."""

from collections import defaultdict
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from spk_snap.api.browse.texts import Comparison, Text, Texts
from spk_snap.api.log import changes_over_time, not_held
from spk_snap.core import describe, losses
from spk_snap.core.errors import DamagedError
from spk_snap.core.hints import Hint
from spk_snap.core.results import Note, Snapshot, Version
from spk_snap.core.selection import NamedPath
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.records import Loss, Record
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system.places import home_folder
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.keys import often_holds_tokens
from spk_snap.merge.conflicts.open import StateConflicts

_MOST_SNAPSHOTS = 3000
_MOST_FILES_IN_A_ROW = 2000
#: In bytes. The row that uses it up is the last.
_BUDGET = 7_000_000
_BYTES_OF_A_ROW, _BYTES_OF_A_VERSION = 450, 220


class FileVersion(Struct, omit_defaults=True):
    path: str
    ref: str
    time: str
    action: Literal["added", "modified", "removed"]
    by: Literal["command", "edit"]
    size: int
    #: From the version before it.
    change: Comparison
    #: The command that brings it back. A removal has none.
    command: str = ""
    is_loss: bool = False


class Merge(Struct):
    """A file that both the user and an installer had a hand in."""

    note: Note
    #: Each is from the base. Where that was not stored, `yours` is from upstream's file to the result.
    yours: Comparison
    upstream: Comparison | None
    result: Comparison


class Lost(Struct):
    path: str
    is_deleted: bool
    #: The command that brings it back. It is empty once the text is back.
    command: str


class Row(Struct, omit_defaults=True):
    snapshot: Snapshot
    versions: list[FileVersion]
    #: What it did in all, where the versions are steps: for a long turn, and a command that was rolled back.
    overall: list[FileVersion] | None = None
    files_left_out: int = 0
    merges: list[Merge] = []
    lost: list[Lost] = []
    kit: str = ""
    reason: str = ""
    remarks: list[str] = []
    #: The command that takes it back.
    command: str = ""


class Timeline(Struct):
    #: Newest first.
    rows: list[Row]
    texts: list[Text]
    #: Whether there are older rows, for which the page has no room.
    is_cut: bool


def timeline(workspace: Workspace, path: NamedPath, since: float) -> Timeline:
    """With a path, it has only the rows that changed something there."""
    records, is_cut = _records(workspace, path, since)
    # A turn is one row, and its newest step stands for it.
    row_of = {record.id: record.turn.id if record.turn else record.id for record in records}
    newest = {row_of[record.id]: record for record in records if record.time >= since}
    found: dict[str, list[tuple[Version, list[Difference]]]] = defaultdict(list)
    for version, steps in changes_over_time(workspace, path, records, whole=True, raw=_was_rolled_back):
        found[row_of[version.snapshot.id]].append((version, steps))
    if path.name and not found and not since:
        raise not_held(path)
    if is_cut:
        newest.pop(row_of[records[0].id], None)  # It is there only to compare the next one with.
    builder, rows = _Builder(workspace, path), []
    for key, record in sorted(newest.items(), key=lambda item: item[1].id, reverse=True):
        if builder.texts.room < 0:
            is_cut = True
            break
        if found[key] or not (path.name or record.kind == "hook"):
            rows.append(builder.row(record, found[key]))
    return Timeline(rows, builder.texts.texts, is_cut)


def _records(workspace: Workspace, path: NamedPath, since: float) -> tuple[list[Record], bool]:
    """Oldest first, from the last whole one before those that are shown; and whether any lacked room."""
    records: list[Record] = []
    for record in workspace.history.records():
        with suppress(DamagedError):  # Whatever reads its files will say so.
            record = workspace.history.without_withheld(workspace.objects, record)
        records.append(record)
        is_full = len(records) > _MOST_SNAPSHOTS and not path.name
        if (is_full or record.time < since) and not (record.paths or record.imported):
            return records[::-1], record.time >= since
    return records[::-1], False


def _was_rolled_back(record: Record) -> bool:
    return record.aborted


class _Builder:
    def __init__(self, workspace: Workspace, path: NamedPath) -> None:
        self._workspace, self._path = workspace, path
        self._reversals = workspace.history.reversals()
        self.texts = Texts(workspace.objects, _BUDGET)
        # Nobody works in their home folder, so its commands have to name it.
        self._aim = workspace.root if workspace.root == home_folder() else None

    def row(self, record: Record, found: list[tuple[Version, list[Difference]]]) -> Row:
        lost = [
            loss
            for loss in record.losses or ()
            if loss.kind in ("text", "deleted") and self._path.matches(loss.path)
        ]
        files = [(version, step) for version, steps in found for step in steps if _is_file(step)]
        row = Row(
            describe.snapshot(record, self._reversals.get(record.id)),
            [self._version(version, step, lost) for version, step in files[:_MOST_FILES_IN_A_ROW]],
            files_left_out=max(len(files) - _MOST_FILES_IN_A_ROW, 0),
            lost=list(map(self._lost, lost)),
            kit=record.kit,
            reason=record.reason,
            remarks=[remark.message for remark in record.differences],
        )
        self.texts.room -= _BYTES_OF_A_ROW + len(record.message)
        if record.kind in ("turn", "transaction") and not (record.aborted or row.snapshot.reversed_by):
            row.command = Hint(["rollback", short(record.id)]).outside(self._aim)
        with suppress(DamagedError):  # The walk through the versions has named the damage.
            if len(found) > 1 and (record.turn or record.aborted):
                row.overall = self._overall(record, found[-1][0], lost)
            if record.raw and not record.aborted:
                row.merges = self._merges(record)
        return row

    def _lost(self, loss: Loss) -> Lost:
        name, newest = shown(loss.path), self._workspace.history.newest_whole()
        stands = newest is None or losses.standing_in(self._workspace, [loss], newest)
        return Lost(name, not loss.has, self._restore(losses.ref_of(loss), name) if stands else "")

    def _version(self, version: Version, step: Difference, lost: list[Loss], ref: str = "") -> FileVersion:
        name, old, new, ref = shown(step.path), step.old_file, step.new_file, ref or version.ref
        self.texts.room -= _BYTES_OF_A_VERSION + 2 * len(name)
        return FileVersion(
            name,
            ref,
            version.snapshot.time,
            describe.action(old, new),
            version.by,
            new.size if new else 0,
            self.texts.compare(name, old, new),
            self._restore(ref, name) if new else "",
            any(
                trees.below(name, shown(loss.path)) and loss.has == (new.ref if new else b"") for loss in lost
            ),
        )

    def _restore(self, ref: str, path: str) -> str:
        return Hint(["restore", ref, f"./{path}" if path.startswith("-") else path]).outside(self._aim)

    def _overall(self, record: Record, last: Version, lost: list[Loss]) -> list[FileVersion]:
        state, name = (record.replaced, "raw") if record.aborted else (record.latest, "after")
        steps = trees.compare(self._workspace.objects, record.before.tree, state.tree)
        files = [step for step in steps if _is_file(step) and self._path.matches(step.path)]
        ref = f"{short(record.id)}:{name}"
        return [self._version(last, step, lost, ref) for step in files[:_MOST_FILES_IN_A_ROW]]

    def _merges(self, record: Record) -> list[Merge]:
        notes = [note for note in record.notes if self._path.matches(note.path)]
        if not notes:
            return []
        objects, cover = self._workspace.objects, self._workspace.cover(record.scope)
        before, raw, after = (TreeView(objects, state.tree) for _, state in record.states())
        bases = ledger.load(objects, record.before.ledger).bases
        conflicts = StateConflicts(self._workspace, objects, cover, record.latest).open
        merges = []
        for note in notes:
            path = cover.behind_links(note.path)
            # Where the edits came from another file, only the note's words say from which.
            named = (cover.behind_links(word.rstrip(";,")) for word in note.detail.split())
            source = path if before.file(path) else next(filter(before.file, named), path)
            if often_holds_tokens(shown(source)):
                source = path
            base = bases[source].node if source in bases else None
            ours, theirs = before.file(source), raw.file(path)
            if note.action == "conflict" and (conflict := conflicts.get(path)):
                base, ours, theirs = conflict.base, conflict.ours, conflict.theirs
            result = after.file(path)
            if base:
                yours = self.texts.compare_with_base(note.path, base, ours, theirs)
                upstream = self.texts.compare_with_base(note.path, base, theirs, ours)
            else:
                yours, upstream = self.texts.compare(note.path, theirs, result), None
            merges.append(Merge(note, yours, upstream, self.texts.compare(note.path, ours, result)))
        return merges


def _is_file(step: Difference) -> bool:
    return bool(step.old_file or step.new_file)
