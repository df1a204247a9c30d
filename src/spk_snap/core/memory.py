"""The memory guard: noticing that a memory or instruction file has lost most of its text.

It follows the history, and holds on to the copy that a file had before it began to shrink. Once the file is
under half that size, and most of that copy's text is nowhere in the project, the text is lost. If the text
has moved to files that are not guarded, it looks again whenever one of those shrinks. How far it has read is
noted among the store's caches. Without that note it reads the history again.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from msgspec import Struct

from spk_snap.core import describe, phrases
from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import LostText
from spk_snap.core.store import codec, nodes, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record
from spk_snap.core.store.trees import Difference
from spk_snap.core.system import fs
from spk_snap.core.system.places import folder_identity
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import lines_of
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import CONFIG_NAME

#: A smaller file is a line or two, and any edit may halve it.
_SMALLEST = 200
#: A text is wholly somewhere if at most this share of its phrases is missing.
_SLACK = 0.1
_PHRASES_KEPT = 20
#: How many moves out of one file are followed. Each keeps a snapshot from expiring.
_MOVES_KEPT = 5


class Copy(Struct, eq=False):
    """A version of a file from before it shrank."""

    path: str
    #: The newest snapshot that holds it, and how to name that state of it.
    snapshot: str
    state: str
    node: Node
    #: Whether the file has since been cut to under half, and nobody has looked for the text yet.
    due: bool = False
    #: Once the text is lost: a few of the phrases that were found nowhere, and when that was.
    missing: list[bytes] = []
    looked_at: float = 0
    lines: int = 0
    told: bool = False
    #: The unguarded files that the text has moved to, each with its size at that time.
    moved_to: dict[str, int] = {}

    @property
    def is_only_shrinking(self) -> bool:
        return not (self.due or self.missing or self.moved_to)


class _Note(Struct):
    #: One that came with a clone or a copy of the store may say anything, so it names its folder.
    home: str
    read_up_to: str = ""
    copies: list[Copy] = []


class Guard:
    """Making one reads the note. Only `save` writes, and it needs the lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._objects = workspace, workspace.store.objects
        self._place = os.path.join(workspace.store.layout.derived, "memory")
        entries = list(workspace.history.entries())[::-1]
        self._history = [each.id for each in entries if not each.partial] or [each.id for each in entries]
        self._read_up_to, self._copies = self._load({each.id for each in entries})
        self._changed: list[str] = []

    def _load(self, snapshots: set[str]) -> tuple[str, list[Copy]]:
        with suppress(OSError, ValueError):
            note = codec.decode(codec.unseal(read_file(self._place, codec.MAX_SEALED), copies=1), _Note)
            if note.home == folder_identity(self._workspace.store_path):
                # To delete the snapshot that holds a copy is how the user gives it up.
                return note.read_up_to, [copy for copy in note.copies if copy.snapshot in snapshots]
        return "", []

    def save(self) -> None:
        with suppress(OSError, RefusedError):
            note = _Note(folder_identity(self._workspace.store_path), self._read_up_to, self._copies)
            data = codec.seal(codec.encode(note), copies=1)
            fs.write_file(self._place, data, self._workspace.store.layout.runtime, durable=False)

    def catch_up(self, since_last: Iterable[Difference] = ()) -> "Guard":
        """Read the new snapshots; then `since_last`, which leads from the newest to the live files."""
        unread = [ulid for ulid in self._history if ulid > self._read_up_to]
        read = self._history[: len(self._history) - len(unread)]
        last = next(self._records(reversed(read)), None)
        for record in self._records(unread):
            with suppress(DamagedError):
                self._follow_record(last, record)
            last, self._read_up_to = record, record.id
        if last:
            cover = self._workspace.cover(last.scope)
            if last.id == self._history[-1] and not self._workspace.journal:
                self._follow(cover, since_last, last, ":after" if last.after else "")
            self._look_for_text(cover)
        return self

    def _records(self, ulids: Iterable[str]) -> Iterator[Record]:
        for ulid in ulids:
            with suppress(DamagedError, RefusedError, FileNotFoundError):
                record = self._workspace.store.record(ulid)
                self._workspace.history.check_size(record)
                if not record.imported:
                    yield record

    def _follow_record(self, last: Record | None, record: Record) -> None:
        cover = self._workspace.cover(record.scope)
        if last:
            steps = trees.compare(self._objects, last.latest.tree, record.before.tree)
            seen = describe.in_both(steps, self._workspace.cover(last.scope), cover)
            self._follow(cover, seen, last, ":after" if last.after else "")
        steps = trees.compare(self._objects, record.before.tree, record.latest.tree)
        if _kept_as_written(record):
            self._follow(cover, steps, record, "")
        else:
            # A restore or a merge of ours says what it does, and its snapshot keeps what it replaced.
            paths = {step.path for step in steps}
            places = {cover.place(path) for path in paths if self._copies and cover.covers(path)}
            self._copies = [
                copy
                for copy in self._copies
                if places.isdisjoint(copy.moved_to) and not (copy.is_only_shrinking and copy.path in paths)
            ]
            self._changed += paths

    def _follow(self, cover: Coverage, steps: Iterable[Difference], holder: Record, state: str) -> None:
        """`holder` has the old side of the steps."""
        watched = {copy.path: copy for copy in self._copies if copy.is_only_shrinking}
        regrown = set[Copy]()
        for step in steps:
            self._changed.append(step.path)
            old, size = step.old_file, step.new_file.size if step.new_file else 0
            if earlier := watched.get(step.path):
                earlier.due = 2 * size < earlier.node.size
                if size >= earlier.node.size:
                    regrown.add(earlier)
            if old and size < old.size and _SMALLEST <= old.size <= phrases.MAX_TEXT:
                is_cut = 2 * size < old.size
                if (is_cut or not earlier) and _is_guarded(self._workspace, cover, step.path):
                    self._copies.append(Copy(step.path, holder.id, state, old, due=is_cut))
        self._copies = [copy for copy in self._copies if copy not in regrown]

    def _look_for_text(self, cover: Coverage) -> None:
        for copy in self._copies:
            copy.due |= any(phrases.size(place) < size for place, size in copy.moved_to.items())
        if not any(copy.due or copy.missing for copy in self._copies):
            return
        changed = [cover.place(path) for path in set(self._changed) if cover.covers(path)]
        if lost := [copy for copy in self._copies if copy.missing]:
            newer = phrases.prose_files(cover, min(copy.looked_at for copy in lost))
            wanted = (phrase for copy in lost for phrase in copy.missing)
            found = phrases.find(chain(changed, newer), wanted)
            for copy in lost:
                copy.due |= not found.keys().isdisjoint(copy.missing)
        if due := [copy for copy in self._copies if copy.due]:
            own = [cover.place(copy.path) for copy in due if cover.covers(copy.path)]
            moved_to = (place for copy in due for place in copy.moved_to)
            self._judge(cover, due, chain(own, moved_to, changed, phrases.prose_files(cover)))

    def _judge(self, cover: Coverage, due: list[Copy], places: Iterable[str]) -> None:
        samples, now, by_path = {}, time.time(), defaultdict(list)
        for copy in due:
            samples[copy], copy.lines = phrases.sample(text := self._text(copy)), len(lines_of(text))
        found = phrases.find(places, chain(*samples.values()))
        unguarded = {
            each for each in set(found.values()) if not _is_guarded_place(self._workspace, cover, each)
        }
        for copy in self._copies:
            if (sample := samples.get(copy)) is not None:
                gone = [phrase for phrase in sample if phrase not in found]
                moved = [found[phrase] for phrase in sample if found.get(phrase) in unguarded]
                is_lost, slack = 2 * len(gone) > len(sample), _SLACK * len(sample)
                moved = moved if len(moved) > slack and not is_lost else []
                if len(gone) <= slack and not moved:
                    continue
                copy.due, copy.looked_at, copy.told = False, now, copy.told and is_lost
                copy.missing = phrases.spread(gone, _PHRASES_KEPT) if is_lost else []
                copy.moved_to = {place: phrases.size(place) for place in set(moved)}
            by_path[copy.path].append(copy)
        self._copies = [copy for copies in by_path.values() for copy in self._worth_keeping(copies)]

    def _worth_keeping(self, copies: list[Copy]) -> list[Copy]:
        """A lost copy goes if another holds nearly all of its text. Of two that are alike, the older goes."""
        lost = [copy for copy in copies if copy.missing]
        for copy in list(lost):
            if other := next((each for each in lost if each is not copy and self._holds(each, copy)), None):
                other.told |= copy.told
                lost.remove(copy)
        watched = sorted((copy for copy in copies if copy.is_only_shrinking), key=lambda copy: copy.node.size)
        return lost + [copy for copy in copies if copy.moved_to][-_MOVES_KEPT:] + watched[-1:]

    def _holds(self, copy: Copy, other: Copy) -> bool:
        sample = phrases.sample(self._text(other))
        return len(phrases.missing_from(self._text(copy), sample)) <= _SLACK * len(sample)

    def _text(self, copy: Copy) -> bytes:
        try:
            return nodes.read(self._objects, copy.node)
        except DamagedError:
            return b""

    def holders(self, *, lost_only: bool = False) -> set[str]:
        """The snapshots that retention must spare. A file that is still shrinking may yet need its copy."""
        return {copy.snapshot for copy in self._copies if copy.missing or not lost_only}

    def moved_to(self) -> set[str]:
        return {place for copy in self._copies for place in copy.moved_to}

    def lost(self) -> list[LostText]:
        return [self._described(copy) for copy in self._copies if copy.missing]

    def take_untold(self) -> list[LostText]:
        untold = [copy for copy in self._copies if copy.missing and not copy.told]
        for copy in untold:
            copy.told = True
        return list(map(self._described, untold))

    def _described(self, copy: Copy) -> LostText:
        path = shown(copy.path)
        now = phrases.read(os.path.join(self._workspace.root, path))
        ref = short(copy.snapshot) + copy.state
        return LostText(path, ref, copy.lines, len(lines_of(now)))


def _kept_as_written(record: Record) -> bool:
    """As with `wrap --accept`, where the command may be an agent."""
    is_whole = record.raw is not None and record.raw.tree == record.latest.tree
    return record.kind == "transaction" and is_whole and not (record.notes or record.unedited)


def _is_guarded(workspace: Workspace, cover: Coverage, path: str) -> bool:
    name = shown(path)
    if cover.policy(path) == "keep":
        return name != CONFIG_NAME and not workspace.is_bookkeeping(name)
    return workspace.is_instructions(name)


def _is_guarded_place(workspace: Workspace, cover: Coverage, place: str) -> bool:
    path = cover.tree_path(place)
    return path is not None and cover.covers(path) and _is_guarded(workspace, cover, path)


def in_words(lost: LostText) -> tuple[str, str]:
    """What happened, and what to do about it."""
    return (
        f"{lost.path} lost most of its text: it had {count(lost.lines, 'line')}, and has {lost.lines_now:,}",
        Hint("To bring it back: ", ["restore", lost.ref, lost.path]),
    )
