"""What a transaction did: first what needs the owner, then what is different, and the way back last."""

from collections.abc import Sequence
from itertools import zip_longest

from spk_snap.api.upgrade import briefing
from spk_snap.api.upgrade.briefing import NEEDS, SETTLED, Item
from spk_snap.cli.terminal import Style, aimed, err
from spk_snap.cli.words import Say, clipped, sentence, tally, title
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, some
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
    *,
    heading: str = "",
    commit: str | None = None,
) -> None:
    """The caller prints `commit` afterwards."""
    snapshot = report.snapshot
    what = clipped(title(snapshot, with_message=False), 100)
    if snapshot.outcome != "committed":
        say("spk-snap: ", ("rolled back", "red"), " ", (snapshot.short_id, "bold"), "  ", what)
        _rolled_back(say, report)
        return
    saved = (" (snapshot ", (snapshot.short_id, "bold"), ")")
    if heading:
        say((heading, "green"), *saved)
    else:
        say("spk-snap: ", ("done", "green"), *saved, "  ", what)
    groups = briefing.items(report.notes, report.findings, report.kit)
    remarks = briefing.remarks(report.differences, report.findings, has_commit=bool(commit))
    needed = _needs(say, groups, snapshot.short_id)
    _differences(say, remarks)
    used = 3 + len(warnings) + bool(commit) + len(remarks) + bool(remarks)
    if "conflict" not in groups:
        used += needed
    room = (_MOST_LINES if remarks or needed else _MOST_PLAIN_LINES) - used
    if totals := _totals(report) or ("" if report.notes else "no protected file changed"):
        if remarks or groups.keys() & NEEDS:
            say(sentence(totals))
        else:
            say("  ", totals)
    _settled(say, groups, snapshot.short_id, report.kit, room)
    for warning in warnings:
        say(("Note: ", "yellow"), aimed(warning))
    if report.changes:
        say(Hint("To review: ", ["show", "--patch"], "    To go back: ", ["undo"]))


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
    say(Hint("What it had done: ", ["show", report.snapshot.short_id, "--patch"]))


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
        say("  ", _label(item.case), place, (f"   {aimed(item.text)}" if item.text else "", "dim"))
        if item.case == "broken" and not (following and following.hint == item.hint):
            say(" " * 12, aimed(item.hint))
    if hint:
        say(" " * 12, hint)


def _label(case: str) -> tuple[str, Style]:
    return f"{case:<9} ", _STYLES.get(case, "yellow" if case in NEEDS else "green")


def _hint(case: str, items: list[Item], ref: str, kit: str) -> str:
    paths = [item.path for item in items]
    one = paths[0] if len(paths) == 1 else "PATH"
    target = _MEMORY.rstrip("/") if paths[1:] and all(path.startswith(_MEMORY) for path in paths) else one
    theirs = f"{kit}'s version" if kit else "the new version"
    return {
        "no effect": Hint("To see your edit: ", ["edits", one]),
        "replaced": Hint("To get yours back: ", ["restore", ref, target]),
        "removed": Hint("To get yours back: ", ["restore", ref, target]),
        "conflict": Hint("To decide: ", ["resolve"]),
        "old name": Hint("To mend them all: ", ["doctor", "--fix"]),
        "behind": Hint("To see what changed, and catch up: ", ["edits", "--upstream"]),
        "put back": Hint(f"To take {theirs}: ", ["restore", f"{ref}:raw", target]),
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
        say("  ", remark.message, (f" {aimed(remark.hint)}" if remark.hint else "", "dim"))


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
            _list(say, chosen, hints[case] if lines[case] == whole[case] else "")
            continue
        _list(say, shown := chosen[: lines[case] - 1], "")
        rest = [item.path for item in chosen[len(shown) :]]
        listed = f"and {len(rest):,} more" if shown else some(rest, 2)
        say("  ", " " * 10 if shown else _label(case), Hint(f"{listed}: ", ["show", ref]))
    if together:
        numbers = ", ".join(f"{len(groups[case]):,} {case}" for case in together)
        say("  ", Hint(f"{numbers}: ", ["show", ref]))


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
