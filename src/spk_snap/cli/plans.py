"""Showing what a restore, rollback or undo would do, and what it did."""

from spk_snap.cli.context import emit_json
from spk_snap.cli.terminal import Style, aimed, err, out
from spk_snap.cli.words import CONSTITUTION, Say, clipped, list_changes, sentence, shown_path, tally, title
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, some
from spk_snap.core.results import Plan, Transferred

_FUTURE = {"removed": "to be removed", "added": "to be brought back", "modified": "to be reverted"}
_PAST = {"modified": "reverted", "added": "brought back", "removed": "removed"}
_VERBS: dict[str, tuple[str, Style]] = {
    "removed": ("remove", "red"),
    "added": ("bring back", "green"),
    "modified": ("revert", "yellow"),
}
_DONE = {"restore": "Restored", "rollback": "Rolled back", "undo": "Undid"}


def _subject(plan: Plan) -> str:
    target = plan.target
    if target is None:
        return "the open transaction"
    if target.name:
        return f"{target.name} ({target.short_id})"
    return f"{target.short_id} ({clipped(title(target).strip('()'), 70)})"


def show_plan(plan: Plan, say: Say, most: int | None) -> None:
    if plan.action == "commit":
        say("Changed since the transaction began:" if plan.changes else "Nothing has changed since it began.")
        list_changes(say, plan.changes, most)
        return
    for change in plan.changes:
        if change.path.endswith(CONSTITUTION) and change.action != "added":
            verb = "removes" if change.action == "removed" else "changes"
            say((f"Warning: this {verb} the constitution, {change.path}", "red"))
    say(
        (f"{plan.action.capitalize()} of {_subject(plan)}: ", "bold"),
        tally(plan.changes, _FUTURE) or "no file differs",
    )
    _show_warnings(plan, say)
    edited, merged = set(plan.overwrites), {note.path for note in plan.notes}
    for action, (verb, style) in _VERBS.items():
        chosen = sorted((c for c in plan.changes if c.action == action), key=lambda c: c.path not in edited)
        for change in chosen[:most]:
            say(
                "  ",
                (f"{verb:<12}", style),
                shown_path(change),
                ("   edited since" if change.path in edited else "", "red"),
                ("   the later edits stay" if change.path in merged else "", "dim"),
            )
        if most is not None and len(chosen) > most:
            say(f"  {'':<12}and {len(chosen) - most:,} more (--dry-run lists all)")
    _show_skipped(plan, say, most)


def _show_warnings(plan: Plan, say: Say) -> None:
    for warning in plan.warnings:
        say(("Warning: ", "yellow"), aimed(warning))


def _show_skipped(plan: Plan, say: Say, most: int | None) -> None:
    for path, why in list(plan.skipped.items())[:most]:
        say("  ", (f"{'left alone':<12}", "cyan"), path, (f"   {aimed(why)}", "dim"))
    if most is not None and len(plan.skipped) > most:
        say(f"  {'':<12}and {len(plan.skipped) - most:,} more (--dry-run lists all)")


def show_result(plan: Plan, as_json: bool, *, dry_run: bool = False) -> int:
    is_of_a_turn = plan.action != "restore" and plan.target is not None and plan.target.kind == "turn"
    if as_json:
        emit_json(plan)
    elif plan.message:
        first, *rest = aimed(plan.message).split("\n")
        if not plan.applied and plan.action != "recover":
            first += "; nothing was changed"
        for line in (sentence(first), *rest):
            out(line)
    elif dry_run:
        show_plan(plan, out, None)
        err("This was a dry run; nothing was changed.")
    elif not plan.applied:
        out(
            f"Nothing to {plan.action}: ",
            "no other file differs." if plan.skipped else "the files are like that already.",
        )
        _show_skipped(plan, out, 20)
    else:
        if changed := next((c for c in plan.changes if c.path.endswith(CONSTITUTION)), None):
            out((f"The constitution was {_PAST[changed.action]}: {changed.path}", "yellow"))
        out(
            (_DONE[plan.action], "green"),
            f" {_subject(plan)}: {tally(plan.changes, _PAST) or 'no file differed'}",
        )
        # A turn may have moved such a file here from a place that is not protected.
        if is_of_a_turn and (removed := [c.path for c in plan.changes if c.action == "removed"]):
            out("  ", (f"{'removed':<12}", "red"), some(removed, 5))
        _show_warnings(plan, out)
        _show_skipped(plan, out, 20)
        if plan.changes:
            out(Hint("To reverse this: ", ["undo"]))
    return 3 if is_of_a_turn and plan.skipped and not dry_run else 0


def show_transferred(done: Transferred, verb: str = "Brought in") -> None:
    known = f"; {done.known:,} had been here already" if done.known else ""
    out(f"{verb} {count(len(done.snapshots), 'snapshot')} ({done.place}){known}")
    if done.left_out:
        err(f"Left out, as it lies outside the project: what {', '.join(done.left_out)} links to")
