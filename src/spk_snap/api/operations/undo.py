"""`undo`: reversing the newest change of any kind."""

from spk_snap.core.errors import NotFoundError
from spk_snap.core.repo import describe, refs
from spk_snap.core.results import Plan
from spk_snap.core.store.ids import short
from spk_snap.core.transaction.access import accessing
from spk_snap.core.transaction.reverse import TO_THE_PROMPT, reverse, tell_passed_over
from spk_snap.core.workspace import Handle


def undo(handle: Handle, *, dry_run: bool, force: bool, expect: Plan | None) -> Plan:
    with accessing(handle, "spk-snap undo", dry_run=dry_run) as workspace:
        if workspace.recovered and workspace.recovered.aborted:
            # The user meant the crash, not its recovery, which they have not seen yet.
            message = "recovery has just rolled that back\nTo reverse the recovery, run spk-snap undo again."
            return Plan(action="undo", target=describe.snapshot(workspace.recovered), message=message)
        entry = workspace.store.catalog.newest_change()
        refs.check_history(workspace, entry)
        if entry is None:
            hint = (
                TO_THE_PROMPT
                if refs.follows_a_prompt(workspace)
                else "To go back to a checkpoint: spk-snap restore NAME"
            )
            raise NotFoundError("there is nothing to undo", hint)
        caution = ""
        if tell_passed_over(workspace, entry.id) and entry.aborted:
            caution = (
                f"this undo would bring back the work of {short(entry.id)}, an earlier command that failed"
            )
        return reverse(
            workspace, refs.load(workspace, entry.id), "undo", force, expect, caution, may_mean_later=True
        )
