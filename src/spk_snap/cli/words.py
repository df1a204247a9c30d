"""How snapshots, times and changes are put into words."""

import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import get_args

from spk_snap.cli.terminal import Style
from spk_snap.core.reporter import command_line, count, some
from spk_snap.core.results import Change, Plan, Policy, Snapshot

#: `terminal.out` or `terminal.err`.
Say = Callable[..., None]

CONSTITUTION = "memory/constitution.md"
STEP_STYLES: dict[str, Style] = {
    "created": "green",
    "updated": "green",
    "present": "dim",
    "removed": "red",
    "kept": "yellow",
    "skipped": "yellow",
}
_CHANGE_STYLES: dict[str, Style] = {"added": "green", "modified": "yellow", "removed": "red"}


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def title(snapshot: Snapshot, *, with_message: bool = True) -> str:
    """Its name, or else what it did."""
    what = snapshot.name or command_line(snapshot.command)
    if snapshot.kind in ("rollback", "undo") and snapshot.target:
        return f"{snapshot.kind} of {snapshot.target[-8:]}"
    if snapshot.kind in ("restore", "resolve"):
        return f"{snapshot.kind} {snapshot.message}"
    if snapshot.kind == "turn":
        session = f", session {snapshot.session[:8]}" if snapshot.session else ""
        return f"turn of {snapshot.agent or 'an agent'}{session}"
    if snapshot.kind == "fix":
        return "doctor --fix"
    if what and snapshot.message and with_message:
        return f"{what}: {snapshot.message}" if snapshot.name else f"{snapshot.message}: {what}"
    return what or snapshot.message or f"({snapshot.kind})"


def outcome(snapshot: Snapshot) -> tuple[str, Style | None]:
    if snapshot.reversed_by:
        return "rolled back" if snapshot.outcome == "committed" else "undone", "dim"
    if snapshot.outcome == "rolled-back":
        return "failed" if snapshot.exit_code else "rolled back", "red"
    if snapshot.outcome == "committed":  # People would take that word for git's.
        return "done", None
    return snapshot.outcome, "yellow" if snapshot.outcome == "recovered" else None


def local_time(iso: str) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(datetime.fromisoformat(iso).timestamp()))


def shown_path(change: Change) -> str:
    return change.path + "/" if change.type == "folder" else change.path


def tally(changes: Iterable[Change], verbs: dict[str, str]) -> str:
    """Such as "3 files reverted, 1 removed"."""
    changes = list(changes)
    noun = "path" if any(change.type == "folder" for change in changes) else "file"
    numbers = [(sum(change.action == action for change in changes), verb) for action, verb in verbs.items()]
    present = [(number, verb) for number, verb in numbers if number]
    return ", ".join(f"{f'{n:,}' if at else count(n, noun)} {verb}" for at, (n, verb) in enumerate(present))


def list_changes(say: Say, changes: list[Change], most: int | None = None, more: str = "") -> None:
    for change in changes[:most]:
        say("  ", (f"{change.action:<10}", _CHANGE_STYLES[change.action]), shown_path(change))
    if most is not None and len(changes) > most:
        say(f"  and {len(changes) - most:,} more", more)


def list_snapshots(say: Say, snapshots: list[Snapshot]) -> None:
    for each in snapshots:
        say("  ", (each.short_id, "bold"), f"  {local_time(each.time)}  {clipped(title(each), 70)}")


def list_protected(say: Say, protected: Mapping[str, Policy]) -> None:
    for policy in get_args(Policy):
        if paths := [path for path, its in protected.items() if its == policy]:
            say(f"  {policy:<9}", ", ".join(paths))


def left_out(plan: Plan) -> list[tuple[str, str]]:
    """The paths for each cause. `--json` has them all."""
    causes: dict[str, list[str]] = {}
    for path, why in plan.skipped.items():
        causes.setdefault(why, []).append(path)
    return [(some(paths, 10), why) for why, paths in causes.items()]
