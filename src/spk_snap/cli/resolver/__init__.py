"""The resolver: deciding conflicts on a terminal, hunk by hunk."""

from collections.abc import Sequence

from spk_snap.api.project import Project
from spk_snap.cli.hunks import by_urgency, show_resolved
from spk_snap.cli.terminal import Cancelled, ask_yes_or_no, can_ask, err, out
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count


def offer(project: Project) -> bool:
    """After a command that left conflicts. Returns whether none is open any more."""
    return can_ask() and ask_yes_or_no("Decide the conflicts now?") and run(project, ())


def run(project: Project, paths: Sequence[str]) -> bool:
    """Returns whether none of those conflicts is open any more."""
    from spk_snap.cli.resolver.walk import Walk

    conflicts = by_urgency(project.conflicts(paths))
    if not conflicts:
        out("No conflicts.")
        return True
    try:
        Walk(project, conflicts).run()
    except KeyboardInterrupt:
        err(Hint("No file was changed. What you decided is kept for the next: ", ["resolve"]))
        raise Cancelled from None
    plan = project.resolve_all(paths=[conflict.path for conflict in conflicts])
    show_resolved(plan)
    if left := len(conflicts) - len(plan.resolved):
        out(Hint(f"{count(left, 'conflict')} still open. To go on where you stopped: ", ["resolve"]))
    return not left
