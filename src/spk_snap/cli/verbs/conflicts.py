"""`conflicts`."""

from collections.abc import Sequence

from msgspec.structs import replace

from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.hunks import by_urgency, show_brief, show_conflict
from spk_snap.cli.parameters import JSON, argument, flag
from spk_snap.cli.terminal import out
from spk_snap.core.codes import NO_BASE
from spk_snap.core.hints import Hint
from spk_snap.core.results import Conflict


def run(
    context: Context,
    *,
    paths: Sequence[str] = argument("PATH", "Only these, with nothing cut short.", many=True),
    brief: bool = flag("--brief", "Only the hunks: whole, with the lines around them in the live file."),
    as_json: bool = JSON,
) -> int:
    """List what waits for a decision. Exit 3 if anything does."""
    found = context.project.conflicts(context.paths(paths), brief=brief)
    if as_json:
        emit_json({"conflicts": found})
    elif not found:
        out("No conflicts.")
    else:
        # People look for a hunk in the live file, and only the brief form has its line there.
        placed = found if brief else context.project.conflicts(context.paths(paths), brief=True)
        hunks = {each.path: each.hunks for each in placed}
        found = [replace(each, hunks=hunks.get(each.path, each.hunks)) for each in found]
        _show(found, brief=brief, in_full=bool(paths))
    return 3 if found else 0


def _show(found: list[Conflict], *, brief: bool, in_full: bool) -> None:
    for conflict in by_urgency(found):
        if brief:
            show_brief(conflict)
        else:
            show_conflict(conflict, in_full=in_full)
    path = found[0].path if len(found) == 1 else "PATH"
    by_number = Hint(["resolve", path, "--hunk", "N", "--ours"], " | --theirs | --both | --file F")
    out(Hint("To decide hunk by hunk: ", by_number if brief else ["resolve"]))
    out(Hint("Or a file at once: ", ["resolve", path, "--ours"], " | --theirs | --edit | --file F"))
    if any(conflict.code == NO_BASE for conflict in found):
        out("If only uv or the network was lacking for a base, roll back that upgrade and run it again.")
