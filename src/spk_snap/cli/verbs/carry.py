"""`carry`."""

import os
from collections.abc import Sequence

from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument, flag, option
from spk_snap.cli.prompts import confirm
from spk_snap.cli.summary import list_notes
from spk_snap.cli.terminal import aimed, err, out
from spk_snap.cli.words import Say, left_out
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Plan
from spk_snap.kits.keys import MAY_HOLD_KEY

SOURCE = option(
    "--from", "SOURCE", "A snapshot, git:REV, agent:KEY (onto the other agents) or dir:PATH.", required=True
)
PATHS = argument("PATH", "Only these. Your own files come when named, or shared.", many=True)


def run(
    context: Context,
    *,
    source: str = SOURCE,
    paths: Sequence[str] = PATHS,
    exit_code: bool = flag("--exit-code", "Change nothing, and exit 3 if an edit is lacking here."),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Merge your edits from elsewhere onto the same commands, templates and scripts here."""
    project, source, chosen = context.project, from_here(context, source), context.paths(paths)
    dry_run = dry_run or exit_code
    plan = project.carry(source, chosen, dry_run=dry_run or not yes)
    if plan.notes and not (dry_run or yes):
        if not confirm(
            "a carry",
            plan,
            lambda say: _show(plan, say),
            Hint("Carry these? ", ["undo"], " reverses it."),
            as_json,
        ):
            return 1
        plan = project.carry(source, chosen, expect=plan)
    has_conflict = any(note.action == "conflict" for note in plan.notes)
    if as_json:
        emit_json(plan)
    else:
        _show(plan, out)
        if dry_run:
            err("This was a dry run; nothing was changed.")
        elif plan.notes:
            out(
                Hint("To decide: ", ["resolve"], "    ") if has_conflict else "",
                Hint("To review: ", ["show", "--patch"], "    To go back: ", ["undo"]),
            )
        elif plan.waiting:
            out(Hint("To decide: ", ["resolve"]))
        elif plan.applied:
            out("Commit .spk-snap.lock, so that the next carry follows the source's changes.")
    is_lacking = plan.notes or any(MAY_HOLD_KEY in why for why in plan.skipped.values())
    return 3 if has_conflict or plan.waiting or (exit_code and is_lacking) else 0


def from_here(context: Context, source: str) -> str:
    """With the path of a `dir:` taken from the current folder."""
    folder = source.removeprefix("dir:")
    return "dir:" + context.path(os.path.expanduser(folder)) if folder not in ("", source) else source


def _show(plan: Plan, say: Say) -> None:
    clashes = sum(note.action == "conflict" for note in plan.notes)
    if plan.notes:
        lead = "Carried edits to" if plan.applied else "Edits would go to"
        trouble = f", {clashes:,} with a conflict" if clashes else ""
        say((f"{lead} {count(len(plan.notes), 'file')}{trouble}", "bold"))
    else:
        why = "the rest is left out" if plan.skipped else "no edit there is lacking here"
        say("Nothing to carry: ", plan.message or why, ".")
    list_notes(say, plan.notes, None)
    for paths, why in left_out(plan):
        say("  ", (f"{'left out':<10}", "cyan"), paths, (f"   {aimed(why)}", "dim"))
