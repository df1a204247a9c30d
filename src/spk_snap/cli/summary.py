"""What a transaction did: first what needs the owner, then what is different, and the way back last."""

from collections.abc import Sequence
from itertools import zip_longest

from spk_snap.api.roots import enclosing_project
from spk_snap.api.upgrade import briefing
from spk_snap.api.upgrade.briefing import NEEDS, SETTLED, Item
from spk_snap.cli.context import Context
from spk_snap.cli.terminal import Style, err
from spk_snap.cli.words import Say, clipped, tally, title
from spk_snap.core.reporter import count, quote, some
from spk_snap.core.results import Change, Finding, Note, Remark, Report
from spk_snap.merge.conflicts.file_names import is_conflict_file

Groups = dict[str, list[Item]]

_STYLES: dict[str, Style] = {
    "no effect": "red",
    "left out": "red",
    "unregistered": "red",
    "conflict": "red",
}
#: What needs nothing is folded, so that a summary with nothing to decide has at most this many lines.
_MOST_LINES = 12
#: The same for one with no heading in it.
_MOST_PLAIN_LINES = 10
_MEMORY = ".specify/memory/"


def summarize(
    report: Report,
    say: Say = err,
    warnings: Sequence[str] = (),
    root: str | None = None,
    *,
    heading: str = "",
    commit: str | None = None,
) -> None:
    """`root` is the project, if the hints must name it. The caller prints `commit` afterwards."""
    snapshot, say = report.snapshot, in_project(say, root)
    what = clipped(title(snapshot, with_message=False), 100)
    if snapshot.outcome != "committed":
        say("spk-snap: ", ("rolled back", "red"), " ", (snapshot.short_id, "bold"), "  ", what)
        _rolled_back(say, report)
        return
    saved = (" (snapshot ", (snapshot.short_id, "bold"), ")")
    say((heading, "green"), *saved) if heading else say("spk-snap: ", ("done", "green"), *saved, "  ", what)
    groups = briefing.items(report.notes, report.findings, report.kit)
    remarks = briefing.remarks(report.differences, report.findings, has_commit=bool(commit))
    needed = _needs(say, groups, snapshot.short_id)
    _differences(say, remarks)
    used = (
        3 + len(warnings) + bool(commit) + len(remarks) + bool(remarks) + needed * ("conflict" not in groups)
    )
    room = (_MOST_LINES if remarks or needed else _MOST_PLAIN_LINES) - used
    if totals := _totals(report) or ("" if report.notes else "no protected file changed"):
        is_heading = remarks or groups.keys() & NEEDS
        say(totals[0].upper() + totals[1:] + ".") if is_heading else say("  ", totals)
    _settled(say, groups, snapshot.short_id, report.kit, room)
    for warning in warnings:
        say(("Note: ", "yellow"), warning)
    if report.changes:
        say("To review: spk-snap show --patch    To go back: spk-snap undo")


def root_for_hints(context: Context, root: str) -> str | None:
    """None where a plain `spk-snap` finds the project, from the folder that the user typed in."""
    here = context.typed_in
    return None if here == root or (here and enclosing_project(here) == root) else root


def in_project(say: Say, root: str | None) -> Say:
    """So that each `spk-snap` in a hint works from a folder outside the project."""
    if not root:
        return say

    def aimed(text: str) -> str:
        return text.replace(": spk-snap ", f": spk-snap -C {quote(root)} ")

    return lambda *parts: say(*(aimed(p) if isinstance(p, str) else (aimed(p[0]), p[1]) for p in parts))


def _rolled_back(say: Say, report: Report) -> None:
    for line in report.reason.split("\n"):
        say("  ", line)
    groups = briefing.items(report.notes, report.findings, report.kit)
    for item in (*groups.get("no effect", ()), *groups.get("conflict", ())):
        say("  ", (f"{item.case:<10}", "red"), item.path)
    but = f", but for {some(list(report.skipped))}" if report.skipped else ""
    if not report.changes:
        nothing = "no file here was protected, so nothing was restored"
        had_files = report.snapshot.files or but
        say("  ", f"the protected files are as they were before{but}" if had_files else nothing)
        return
    undone = tally(report.changes, {"modified": "restored", "removed": "brought back", "added": "removed"})
    say(f"  {undone}: the protected files are as they were before{but}")
    say(f"What it had done: spk-snap show {report.snapshot.short_id} --patch")


def list_notes(
    say: Say,
    notes: Sequence[Note],
    ref: str | None,
    *,
    kit: str = "",
    findings: Sequence[Finding] = (),
    differences: Sequence[Remark] = (),
) -> None:
    """All of them. `ref` is the transaction that the ways back go through; a rehearsal has none."""
    groups = briefing.items(notes, findings, kit)
    for case, chosen in groups.items():
        _list(say, chosen, _hint(case, chosen, ref, kit) if ref else "")
    _differences(say, briefing.remarks(differences, findings))


def _list(say: Say, items: list[Item], hint: str) -> None:
    for item, following in zip_longest(items, items[1:]):
        place = f"{item.path}:{item.line}" if item.line else item.path
        say("  ", _label(item.case), place, (f"   {item.text}" if item.text else "", "dim"))
        if item.case == "broken" and not (following and following.hint == item.hint):
            say(" " * 12, item.hint)
    if hint:
        say(" " * 12, hint)


def _label(case: str) -> tuple[str, Style]:
    return f"{case:<9} ", _STYLES.get(case, "yellow" if case in NEEDS else "green")


def _hint(case: str, items: list[Item], ref: str, kit: str) -> str:
    paths = [item.path for item in items]
    one = quote(paths[0]) if len(paths) == 1 else "PATH"
    target = _MEMORY.rstrip("/") if paths[1:] and all(path.startswith(_MEMORY) for path in paths) else one
    theirs = f"{kit}'s version" if kit else "the new version"
    return {
        "no effect": f"To see your edit: spk-snap edits {one}",
        "replaced": f"To get yours back: spk-snap restore {ref} {target}",
        "removed": f"To get yours back: spk-snap restore {ref} {target}",
        "conflict": "To decide: spk-snap resolve",
        "old name": "To mend them all: spk-snap doctor --fix",
        "behind": "To see what changed, and catch up: spk-snap edits --upstream",
        "put back": f"To take {theirs}: spk-snap restore {ref}:raw {target}",
    }.get(case, "")


def _needs(say: Say, groups: Groups, ref: str) -> int:
    """Nothing here is ever folded away. Returns about how many lines it took."""
    cases = [case for case in groups if case in NEEDS]
    if cases:
        say(("These need you:", "bold"))
    for case in cases:
        _list(say, groups[case], _hint(case, groups[case], ref, ""))
    return bool(cases) + sum(len(groups[case]) + 1 for case in cases)


def _differences(say: Say, remarks: list[Remark]) -> None:
    if remarks:
        say(("What is different now:", "bold"))
    for remark in remarks:
        say("  ", remark.message, (f" {remark.hint}" if remark.hint else "", "dim"))


def _settled(say: Say, groups: Groups, ref: str, kit: str, room: int) -> None:
    """To fit into `room` lines, the last groups shrink first, to one line each and then to one for all."""
    groups = {case: chosen for case, chosen in groups.items() if case in SETTLED}
    hints = {case: _hint(case, chosen, ref, kit) for case, chosen in groups.items()}
    lines = {case: len(chosen) + bool(hints[case]) for case, chosen in groups.items()}
    whole = dict(lines)
    for case in reversed(groups):
        lines[case] = max(1, min(lines[case], room - sum(lines.values()) + lines[case]))
    together = list(groups)[max(room, 1) - 1 :] if len(groups) > max(room, 1) else []
    for case, chosen in groups.items():
        if case in together:
            continue
        if lines[case] == whole[case] or lines[case] == len(chosen):
            _list(say, chosen, hints[case] * (lines[case] == whole[case]))
            continue
        _list(say, shown := chosen[: lines[case] - 1], "")
        rest = [item.path for item in chosen[len(shown) :]]
        listed = f"and {len(rest):,} more" if shown else some(rest, 2)
        say("  ", " " * 10 if shown else _label(case), f"{listed}: spk-snap show {ref}")
    if together:
        numbers = ", ".join(f"{len(groups[case]):,} {case}" for case in together)
        say("  ", f"{numbers}: spk-snap show {ref}")


def quiet_changes(changes: list[Change], notes: list[Note]) -> list[Change]:
    """The changes that no note speaks of."""
    noted = {note.path for note in notes if note.action not in ("unregistered", "reset")}
    return [change for change in changes if change.path not in noted and not is_conflict_file(change.path)]


def _totals(report: Report) -> str:
    quiet = quiet_changes(report.changes, report.notes)
    modified, added, removed = (
        sum(c.action == action for c in quiet) for action in ("modified", "added", "removed")
    )
    unedited = min(report.unedited, modified)
    parts = [f"updated {count(unedited, 'file')} you had not edited"] if unedited else []
    if other := modified - unedited:
        parts.append(f"changed {count(other, 'other file' if unedited or report.notes else 'file')}")
    for verb, number in (("added", added), ("removed", removed)):
        parts += [f"{verb} {f'{number:,}' if parts else count(number, 'file')}"] if number else []
    return ", ".join(parts)
