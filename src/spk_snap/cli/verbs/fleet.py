"""`fleet`: audit, upgrade, carry and rollback."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from spk_snap.cli.context import Context, emit
from spk_snap.cli.fleet_table import show_fleet
from spk_snap.cli.parameters import DRY_RUN, JSON, STRICT, YES, argument, flag, option
from spk_snap.cli.prompts import confirm
from spk_snap.cli.terminal import TerminalReporter, err, out
from spk_snap.cli.verbs import Group
from spk_snap.cli.verbs.carry import SOURCE
from spk_snap.core.hints import Hint
from spk_snap.core.system.signals import die_of

if TYPE_CHECKING:
    from spk_snap.api.fleet import Fleet, FleetResult

_FOLDERS = argument("DIR", "Where to look for projects.", many=True, required=True)
_INCLUDE = option("--include", "PATTERN", "Only projects whose name, or path below DIR, matches.", many=True)
_JOBS = option("--jobs -j", "N", "How many projects at a time.", type=int, default=4)


class _Progress(TerminalReporter):
    """Where no bar can be drawn, as in a log, a line for each finished project."""

    _told: tuple[str, int] | None = None

    def progress(self, label: str, done: int, total: int) -> None:
        if self.wants_progress:
            # The bar waits out its first half second for as long as nothing is done.
            super().progress(label, done * 100 or 1, total * 100)
        elif done and self._told != (label, done):
            self._told = (label, done)
            err(f"{label}: {done} of {total}")


def _find(context: Context, folders: Sequence[str], include: Sequence[str], jobs: int) -> "Fleet":
    from spk_snap.api.fleet import Fleet

    context.enter()
    return Fleet.find(folders, include=include, jobs=jobs, reporter=_Progress(), deliver_signal=False)


class _Consent:
    """Shows a plan and asks, unless `yes` has answered."""

    def __init__(self, question: str, yes: bool, as_json: bool) -> None:
        self._question, self._yes, self._as_json = question, yes, as_json
        self.declined = False

    def __call__(self, plan: "FleetResult") -> bool:
        if not self._yes:
            what, show = f"a fleet {plan.action}", partial(show_fleet, plan)
            self.declined = not confirm(what, plan, show, self._question, self._as_json)
        return not self.declined


def _finish(result: "FleetResult", as_json: bool, *, dry_run: bool = False) -> int:
    emit(result, as_json, lambda each: show_fleet(each, out, every_path=dry_run))
    if dry_run:
        err("This was a dry run; nothing was changed.")
    if result.signal:
        err(("spk-snap: ", "red"), "interrupted")
        sys.stdout.flush()
        die_of(result.signal)
    return result.exit_code


def audit(
    context: Context,
    *,
    folders: Sequence[str] = _FOLDERS,
    include: Sequence[str] = _INCLUDE,
    jobs: int = _JOBS,
    as_json: bool = JSON,
) -> int:
    """Give each project's version, agents, edits, conflicts and store health."""
    return _finish(_find(context, folders, include, jobs).audit(), as_json)


def upgrade(
    context: Context,
    *,
    folders: Sequence[str] = _FOLDERS,
    include: Sequence[str] = _INCLUDE,
    to: str | None = option(
        "--to", "VERSION", "This release, or latest, through uvx, in place of the specify at hand."
    ),
    extensions: bool = flag("--extensions", "Update the installed extensions too."),
    require_clean: bool = flag("--require-clean", "Refuse a project with uncommitted or unpushed work."),
    strict: bool = STRICT,
    jobs: int = _JOBS,
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Upgrade Spec Kit in each project, in a transaction of its own. One failure stops no other."""
    consent = _Consent(Hint("Upgrade? ", ["fleet", "rollback"], " reverses it."), yes, as_json)
    result = _find(context, folders, include, jobs).upgrade(
        to,
        extensions=extensions,
        require_clean=require_clean,
        strict=strict,
        dry_run=dry_run,
        confirm=consent,
    )
    return 1 if consent.declined else _finish(result, as_json, dry_run=dry_run)


def carry(
    context: Context,
    *,
    folders: Sequence[str] = _FOLDERS,
    source: str = SOURCE,
    include: Sequence[str] = _INCLUDE,
    jobs: int = _JOBS,
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Carry the edits of one source into each project, in a transaction of its own."""
    consent = _Consent(Hint("Carry? ", ["fleet", "rollback"], " reverses it."), yes, as_json)
    result = _find(context, folders, include, jobs).carry(source, dry_run=dry_run, confirm=consent)
    return 1 if consent.declined else _finish(result, as_json, dry_run=dry_run)


def rollback(
    context: Context,
    *,
    folders: Sequence[str] = _FOLDERS,
    include: Sequence[str] = _INCLUDE,
    jobs: int = _JOBS,
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Undo what the last fleet upgrade or fleet carry did, and nothing else."""
    consent = _Consent("Roll back? What is there now gets saved first.", yes, as_json)
    result = _find(context, folders, include, jobs).rollback(dry_run=dry_run, confirm=consent)
    return 1 if consent.declined else _finish(result, as_json, dry_run=dry_run)


run = Group(
    "Audit, upgrade or carry into many projects at once.",
    audit=audit,
    upgrade=upgrade,
    carry=carry,
    rollback=rollback,
)
