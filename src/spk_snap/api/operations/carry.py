"""`carry`: merging the user's edits in a snapshot, a commit, an agent or another project onto this one."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from spk_snap.api.merging import after_carry
from spk_snap.core.errors import RefusedError
from spk_snap.core.repo import describe
from spk_snap.core.repo.scope import PathArg, current_cover, relative
from spk_snap.core.results import Plan
from spk_snap.core.store import trees
from spk_snap.core.store.ids import new_id
from spk_snap.core.store.records import State
from spk_snap.core.transaction.access import reading, writing
from spk_snap.core.transaction.move import check_expected
from spk_snap.core.transaction.result import as_written
from spk_snap.core.transaction.run import running, save_before
from spk_snap.core.workspace import Handle
from spk_snap.core.worktree.preview import LiveObjects, Preview


def carry(
    handle: Handle,
    source: str,
    paths: Sequence[PathArg],
    *,
    dry_run: bool,
    expect: Plan | None,
    metadata: Mapping[str, str] | None,
) -> Plan:
    names = [relative(handle.root, path) for path in paths]
    with reading(handle) as workspace:
        preview = Preview(workspace.store.objects)
        scan = workspace.look(current_cover(workspace), preview, new=True)
        if kept := [name for name in names if scan.cover.policy(name) == "keep"]:
            hint = f"To get it back from a snapshot: spk-snap restore REF {kept[0]}"
            raise RefusedError(f"{kept[0]} is memory, which is never carried", hint)
        objects, now = LiveObjects(preview, scan), State(scan.tree, workspace.store.current_ledger())
        seen = after_carry(workspace, objects, scan.cover, now, source, names, new_id())
        changes = describe.changes(trees.compare(objects, scan.tree, seen.after.tree))
    plan = Plan(
        action="carry",
        changes=changes,
        skipped=seen.account.skipped,
        waiting=seen.account.waiting,
        notes=seen.account.notes,
    )
    if dry_run or not (plan.notes or plan.changes):
        return plan
    check_expected(plan, expect)
    command = ["spk-snap", "carry", "--from", source, *names]
    with writing(handle, "spk-snap carry", "install") as workspace:
        record = save_before(workspace, command, metadata=metadata)
        if record.before.tree != scan.tree:
            raise RefusedError(
                "the project changed after the plan was made, so nothing was done", "Try again."
            )
        result = after_carry(
            workspace,
            workspace.store.objects,
            workspace.cover(record.scope),
            record.before,
            source,
            names,
            record.id,
        )
        with running(workspace, record) as runner:
            if (raw := runner.transaction.save_raw()).tree != record.before.tree:
                # A rollback would revert that change, which is someone's edit.
                runner.transaction.propose(as_written(record, raw))
                plan = replace(
                    plan,
                    changes=[],
                    notes=[],
                    message="the project changed meanwhile, so nothing was carried",
                )
            else:
                runner.transaction.propose(result)
    if runner.failure:
        raise RefusedError(f"nothing was carried: {runner.failure.reason}", "Try again.")
    return replace(plan, applied=bool(plan.notes or plan.changes), snapshot=runner.report.snapshot)
