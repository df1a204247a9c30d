"""What a transaction did: first what needs the owner, then what is different, and the way back last."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from spk_snap.api.doctor.causes import IGNORED, by_cause
from spk_snap.api.upgrade import briefing
from spk_snap.api.upgrade.briefing import NEEDS, SETTLED, Item
from spk_snap.cli.terminal import Style, aimed, err
from spk_snap.cli.words import Say, clipped, sentence, tally, title
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Change, Finding, Note, Remark, Report
from spk_snap.merge.conflicts.file_names import is_conflict_file

Groups = dict[str, list[Item]]
Line = tuple[str | tuple[str, Style], ...]

_STYLES: dict[str, Style] = {
    "no effect": "red",
    "left out": "red",
    "unregistered": "red",
    "conflict": "red",
}
#: A case that needs nothing is folded into one line while the summary is longer than this, and one that
#: needs the owner while it is longer than that. Conflicts are never folded, and do not count.
_MOST_SETTLED_LINES, _MOST_LINES = 12, 25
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
    groups, folded = briefing.items(report.notes, report.findings, report.kit), set[str]()
    if commit:
        added = "The commit below takes care of that."
        findings = [replace(each, hint=added) if each.code == IGNORED else each for each in report.findings]
        report = replace(report, findings=findings)
    others = 1 + bool(commit) - len(groups.get("conflict", ()))
    for case in sorted(
        groups.keys() - {"conflict"}, key=lambda case: (case in NEEDS, -len(groups[case]), case)
    ):
        length = others + len(list(_lines(report, groups, folded, warnings)))
        if groups[case][1:] and length > (_MOST_LINES if case in NEEDS else _MOST_SETTLED_LINES):
            folded.add(case)
    for line in _lines(report, groups, folded, warnings):
        say(*line)


def _lines(report: Report, groups: Groups, folded: set[str], warnings: Sequence[str]) -> Iterator[Line]:
    ref = report.snapshot.short_id

    def listed(cases: dict[str, str]) -> Iterator[Line]:
        for case in (each for each in cases if each in groups):
            if case in folded:
                paths = some([item.path for item in groups[case]], 2)
                yield "  ", _label(case), Hint(f"{paths}: ", ["show", ref])
            else:
                yield from _case(case, groups[case], ref, report.kit)

    needs = [*listed(NEEDS), *_causes(report.findings)]
    if needs:
        yield (("These need you:", "bold"),)
    yield from (*needs, *_differences(report.differences))
    if totals := _totals(report) or ("" if groups else "no protected file changed"):
        yield (sentence(totals),) if needs or report.differences else ("  ", totals)
    yield from listed(SETTLED)
    yield from ((("Note: ", "yellow"), aimed(warning)) for warning in warnings)
    if report.changes:
        yield (Hint("To review: ", ["show", "--patch"], "    To go back: ", ["undo"]),)


def _rolled_back(say: Say, report: Report) -> None:
    for line in report.reason.split("\n"):
        say("  ", line)
    groups = briefing.items(report.notes, report.findings, report.kit)
    for case in ("no effect", "conflict"):
        for item in groups.get(case, ()):
            say("  ", _label(case), item.path)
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
    lines = [line for case, chosen in groups.items() for line in _case(case, chosen, ref, kit)]
    for line in (*lines, *_causes(findings), *_differences(differences)):
        say(*line)


def _case(case: str, items: list[Item], ref: str | None, kit: str) -> Iterator[Line]:
    for item in items:
        yield "  ", _label(case), item.path, (f"   {aimed(item.text)}" if item.text else "", "dim")
    if ref and (hint := _hint(case, items, ref, kit)):
        yield " " * 12, hint


def _causes(findings: Sequence[Finding]) -> Iterator[Line]:
    for what, step in by_cause(findings):
        yield "  ", what, " ", (aimed(step), "dim")


def _label(case: str) -> tuple[str, Style]:
    return f"{case:<9} ", _STYLES.get(case, "yellow" if case in NEEDS else "green")


def _hint(case: str, items: list[Item], ref: str, kit: str) -> str:
    paths = [item.path for item in items]
    one = paths[0] if len(paths) == 1 else "PATH"
    target = _MEMORY.rstrip("/") if paths[1:] and all(path.startswith(_MEMORY) for path in paths) else one
    theirs = f"take {kit}'s version" if kit else "take the new version"
    if all(" removed " in item.text for item in items):
        theirs = "remove it after all"
    return {
        "no effect": Hint("To see your edit: ", ["edits", one]),
        "replaced": Hint("To get yours back: ", ["restore", ref, target]),
        "removed": Hint("To get yours back: ", ["restore", ref, target]),
        "conflict": Hint("To decide: ", ["resolve"]),
        "put back": Hint(f"To {theirs}: ", ["restore", f"{ref}:raw", target]),
    }.get(case, "")


def _differences(remarks: Sequence[Remark]) -> Iterator[Line]:
    if remarks:
        yield (("What is different now:", "bold"),)
    for remark in remarks:
        yield "  ", remark.message, (f" {aimed(remark.hint)}" if remark.hint else "", "dim")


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
