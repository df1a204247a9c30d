"""`carry`: merging the user's edits in a snapshot, a commit, an agent or another project onto this one."""

import posixpath
from collections.abc import Mapping

from spk_snap.api.merging import after_carry
from spk_snap.core.errors import RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.results import Plan
from spk_snap.core.scope import current_cover, widened
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.kits.kit import is_instructions
from spk_snap.kits.speckit import layouts
from spk_snap.merge.carry.share import Share
from spk_snap.merge.carry.sources import folder_of


def carry(
    workspace: Workspace,
    source: str,
    names: list[str],
    *,
    dry_run: bool,
    expect: Plan | None,
    metadata: Mapping[str, str],
) -> Plan:
    """A dry run comes first, so that a project with nothing to take gets no store, and may be locked."""
    with opened(workspace):
        plan = _carry(workspace, source, names, None, metadata)
    if dry_run or not (plan.notes or plan.changes):
        return plan
    with opened(workspace, "install", "spk-snap carry"):
        return _carry(workspace, source, names, expect or plan, metadata)


def _carry(
    workspace: Workspace, source: str, names: list[str], expect: Plan | None, metadata: Mapping[str, str]
) -> Plan:
    cover, command = current_cover(workspace), ["spk-snap", "carry", "--from", source, *names]
    if root := folder_of(workspace.root, source):
        cover = widened(cover, _shared_beyond(root))
    if kept := [name for name in names if cover.policy(name) == "keep"]:
        hint = Hint("To get it back from a snapshot: ", ["restore", "REF", kept[0]])
        raise RefusedError(f"{kept[0]} is memory, which is never carried", hint)
    with Transaction.start(
        workspace, "transaction", cover, command=command, metadata=dict(metadata)
    ) as transaction:
        result = after_carry(
            workspace,
            workspace.objects,
            transaction.cover,
            transaction.before,
            source,
            names,
            transaction.record.id,
        )
        account = result.account
        transaction.propose(result)
        plan = Plan(action="carry", skipped=account.skipped, waiting=account.waiting, notes=account.notes)
        return transaction.change_to(result.after, plan, expect=expect)


def _shared_beyond(root: str) -> list[str]:
    """Where the files that this source shares may land, outside of what is always protected."""
    places = Share(root).places()
    folders = {posixpath.dirname(place) for place in places if is_instructions(place)}
    names = {agent.instructions for agent in layouts.agents().values() if "/" not in agent.instructions}
    return places + [posixpath.join(folder, name) for folder in folders for name in names]
