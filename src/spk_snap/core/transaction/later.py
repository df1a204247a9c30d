"""Work done while a transaction stood still, after a crash or a Ctrl-Z. It is never reverted unasked."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from spk_snap.core.errors import DecisionNeededError
from spk_snap.core.repo.heartbeat import Heartbeat
from spk_snap.core.repo.journal import Journal
from spk_snap.core.reporter import command_line, some
from spk_snap.core.store.ids import short
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.trees import Difference, parents
from spk_snap.core.system import signals
from spk_snap.core.system.reading import changed_at, lstat_if_there
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.survey import survey

# How long after our last sign of life a change may still be the command's.
_AFTER_CTRL_Z = 100_000_000
_AFTER_A_BEAT = 2_500_000_000


def undecided(journal: Journal, why: str, *, vouched: bool = True) -> DecisionNeededError:
    record = journal.record
    what = command_line(record.command) or record.kind
    accept = "To keep the files as they are now"
    if journal.phase == "applying" and vouched:
        accept = "To finish it, but for the files that changed since"
    return DecisionNeededError(
        f"{short(record.id)} ({what}) was interrupted, and is not recovered because {why}",
        "To go back to before it (the files as they are now get saved first): spk-snap recover --rollback\n"
        f"{accept}: spk-snap recover --accept",
    )


def changed_between(cover: Coverage, present: list[str], start: int, end: float = float("inf")) -> set[str]:
    """The protected files and folders that last changed then. `present` are the topmost that existed."""
    late = {path for path, info in survey(cover) if start < changed_at(info) <= end}
    for path in present:
        # A removal shows only in the folder that is left.
        if cover.is_under_root(path) and not os.path.lexists(place := cover.place(path)):
            while (info := lstat_if_there(place)) is None:
                place = os.path.dirname(place)
            if start < changed_at(info) <= end:
                late.add(path)
    return late


def named(paths: set[str]) -> str:
    folders = {parent for path in paths for parent in parents(path)}
    return some(sorted(shown(path) for path in paths - folders))


def suspension_mark(layout: Layout, ulid: str) -> Heartbeat:
    """Beats only for work during a suspension, so that recovery knows of it after a later crash."""
    return Heartbeat(layout, f"{ulid}-suspended")


class Watch(Heartbeat):
    """A heartbeat that also notes what changes while we are stopped, from `start` to `release`."""

    def __init__(self, layout: Layout, cover: Coverage, journal: Journal) -> None:
        super().__init__(layout, journal.record.id)
        self._mark = suspension_mark(layout, journal.record.id)
        self._cover, self._journal = cover, journal
        self._late: set[str] = set()
        self._at_stake: set[str] = set()
        self._end_watching: Callable[[], None] = lambda: None

    def start(self) -> int:
        since = super().start()
        self._end_watching = signals.watch(self._resumed)
        return since

    def release(self) -> None:
        self._end_watching()
        super().release()

    def _resumed(self, stopped_at: int | None) -> None:
        with suppress(OSError):  # This runs in a signal handler.
            self.note_work_since(stopped_at + _AFTER_CTRL_Z if stopped_at else self.last() + _AFTER_A_BEAT)

    def note_work_since(self, start: int) -> None:
        """From `start` until now, neither we nor the command wrote."""
        now = time.time_ns()
        if start < now and (late := changed_between(self._cover, self._journal.present, start, now)):
            self._late |= late
            self._mark.beat()

    def ask_before(self, plan: Iterable[Difference]) -> None:
        """Leave it to recovery, if the plan or an earlier one would revert such work."""
        late = self._late
        for step in plan if late else ():
            if step.path in late or (step.old is None and not late.isdisjoint(parents(step.path))):
                self._at_stake.add(step.path)
        if self._at_stake:
            raise undecided(self._journal, f"files changed while it was suspended: {named(self._at_stake)}")
