"""The public API for many projects."""

import os
import signal
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from spk_snap.api.fleet import runs
from spk_snap.api.fleet.discovery import discover
from spk_snap.api.fleet.results import FleetEntry, FleetResult
from spk_snap.api.fleet.tasks import Task, interrupted
from spk_snap.api.fleet.workers import run_all
from spk_snap.core.errors import UsageError, explain
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter
from spk_snap.core.selection import Paths
from spk_snap.core.store.ids import new_id
from spk_snap.core.system.signals import HeldSignals
from spk_snap.kits.manifests import is_plain_version

DEFAULT_JOBS = 4
Confirm = Callable[[FleetResult], bool]


class Fleet:
    """The projects below some folders. Get one from `Fleet.find`.

    One project's failure is never raised: it is in that project's entry, and stops no other.
    """

    def __init__(self, found: dict[str, str | None], jobs: int, reporter: Reporter, deliver: bool) -> None:
        self._found = found
        self._roots = [root for root, why in found.items() if why is None]
        self._jobs = jobs
        self._reporter = reporter
        self._deliver = deliver

    @classmethod
    def find(
        cls,
        folders: Paths,
        *,
        include: str | Sequence[str] = (),
        jobs: int = DEFAULT_JOBS,
        reporter: Reporter | None = None,
        deliver_signal: bool = True,
    ) -> "Fleet":
        """The projects at or below `folders` whose name or path matches a pattern in `include`, if any.

        `jobs` are worked on at a time. A signal that arrives meanwhile takes its effect once every project
        is whole; with `deliver_signal` off, it is only named in the result.
        """
        if jobs < 1:
            raise UsageError("jobs must be 1 or more", f"For example: --jobs {DEFAULT_JOBS}")
        tops = [folders] if isinstance(folders, str | os.PathLike) else folders
        try:
            found = discover(tops, [include] if isinstance(include, str) else include)
        except OSError as error:
            raise explain(error) from error
        shared_store = os.path.isabs(os.path.expanduser(os.environ.get("SPK_SNAP_STORE", "")))
        if shared_store and sum(why is None for why in found.values()) > 1:
            raise UsageError(
                "SPK_SNAP_STORE names one store, and each project needs its own", "Unset it for a fleet."
            )
        return cls(found, jobs, reporter or Reporter(), deliver_signal)

    @property
    def roots(self) -> list[Path]:
        """The projects that were found, locked ones included."""
        return [Path(root) for root in self._roots]

    def audit(self) -> FleetResult:
        """Each project's version, agents, edits, conflicts and store health."""
        return self._survey("Auditing", Task(action="audit"))

    def upgrade(
        self,
        to: str | None = None,
        *,
        extensions: bool = False,
        require_clean: bool = False,
        strict: bool = False,
        dry_run: bool = False,
        confirm: Confirm | None = None,
    ) -> FleetResult:
        """`Project.upgrade` in each project. If `confirm` declines the plan, return it."""
        if to not in (None, "latest") and not is_plain_version(str(to).removeprefix("v")):
            raise UsageError(f'"{to}" is not a version', "Give a plain version number, such as: --to 1.2.3")
        task = Task(
            action="upgrade", to=to, extensions=extensions, require_clean=require_clean, strict=strict
        )
        if dry_run:
            return self._survey("Rehearsing", replace(task, rehearse=True))
        plan = self._survey("Planning", task)
        return self._run(plan, task, "Upgrading") if _is_agreed(plan, confirm) else plan

    def carry(self, source: str, *, dry_run: bool = False, confirm: Confirm | None = None) -> FleetResult:
        """`Project.carry` in each project but the source. If `confirm` declines the plan, return it.

        The path of a "dir:" source starts at the current folder.
        """
        if source.startswith("dir:") and source != "dir:":
            source = "dir:" + os.path.realpath(os.path.expanduser(source.removeprefix("dir:")))
        task = Task(action="carry", source=source)
        plan = self._survey("Planning", task)
        return self._run(plan, task, "Carrying") if not dry_run and _is_agreed(plan, confirm) else plan

    def _run(self, plan: FleetResult, task: Task, label: str) -> FleetResult:
        """Carry out a plan as one run, which a rollback can find."""
        run = new_id(runs.last_noted(self._roots))
        try:
            runs.note(run, self._roots, {each.root for each in _planned(plan)})
        except OSError as error:
            self._reporter.notice(
                f"this run cannot be noted in the state folder ({explain(error).message}), "
                "so check the plan of a fleet rollback with care"
            )
        return self._carry_out(replace(plan, run=run), label, replace(task, run=run))

    def rollback(self, *, dry_run: bool = False, confirm: Confirm | None = None) -> FleetResult:
        """Reverse what the last fleet upgrade or carry of these projects did, and never an earlier one.

        A project in which that would overwrite a later change is skipped.
        """
        task = Task(action="rollback")
        survey = self._survey("Planning", task)
        run = max([runs.last_noted(self._roots), *map(_run_of, survey.entries)])
        entries = [_limited_to(run, entry) for entry in survey.entries]
        plan = _with_entries(replace(survey, run=run or None), entries)
        if dry_run or not _is_agreed(plan, confirm):
            return plan
        return self._carry_out(plan, "Rolling back", task)

    def _survey(self, label: str, task: Task) -> FleetResult:
        skipped = [
            FleetEntry(root=root, outcome="skipped", reason=why) for root, why in self._found.items() if why
        ]
        tasks = [replace(task, root=root) for root in self._roots]
        return self._work(FleetResult(action=task.action, entries=skipped), label, tasks)

    def _carry_out(self, plan: FleetResult, label: str, task: Task) -> FleetResult:
        tasks = [replace(task, root=each.root, agreed=each) for each in _planned(plan)]
        return self._work(replace(plan, applied=True), label, tasks)

    def _work(self, so_far: FleetResult, label: str, tasks: list[Task]) -> FleetResult:
        with HeldSignals() as signals:
            done = run_all(tasks, self._jobs, signals, partial(self._reporter.progress, label))
        if signals.first and self._deliver:
            signal.raise_signal(signals.first)
        entries = {entry.root: entry for entry in so_far.entries}
        for entry in done:
            earlier = entries[entry.root].notices if entry.root in entries else []
            cut_short = signals.first and entry.outcome == "planned"
            notices = list(dict.fromkeys(earlier + entry.notices))
            entries[entry.root] = replace(interrupted(entry.root) if cut_short else entry, notices=notices)
        return _with_entries(replace(so_far, signal=signals.first), [entries[r] for r in sorted(entries)])


def _with_entries(result: FleetResult, entries: list[FleetEntry]) -> FleetResult:
    codes = {entry.exit_code for entry in entries}
    gravest = 1 if 1 in codes else max(codes, default=0)
    return replace(result, entries=entries, exit_code=128 + result.signal if result.signal else gravest)


def _planned(plan: FleetResult) -> list[FleetEntry]:
    return [entry for entry in plan.entries if entry.outcome == "planned"]


def _is_agreed(plan: FleetResult, confirm: Confirm | None) -> bool:
    return bool(_planned(plan)) and (confirm is None or confirm(plan))


def _run_of(entry: FleetEntry) -> str:
    return runs.run_of(entry.rollback.target) if entry.rollback else ""


def _limited_to(run: str, entry: FleetEntry) -> FleetEntry:
    """The entry, unless what it would reverse is not of this run."""
    if entry.rollback is None:
        # A project that cannot be read may hold something of the run, unless the run never entered it.
        is_unknown = entry.outcome == "failed" and not runs.passed_over(run, entry.root)
        if is_unknown or entry.outcome == "skipped":
            return entry
    elif _run_of(entry) == run:
        return entry
    hint = ""
    if entry.rollback and entry.rollback.target and entry.rollback.changes:
        earlier = entry.rollback.target.short_id
        hint = Hint("To reverse an earlier one: ", ["rollback", earlier]).outside(entry.root)
    reason = "it holds nothing of the last fleet run" if run else "no fleet upgrade has run here"
    return FleetEntry(root=entry.root, outcome="unchanged", reason=reason, hint=hint, notices=entry.notices)
