"""`upgrade`: Spec Kit's files for every installed agent, in one transaction."""

from msgspec.structs import replace

from spk_snap.api.upgrade.briefing import refuse_if_objectionable
from spk_snap.api.upgrade.commit import commit_command
from spk_snap.api.upgrade.plan import INSTALLER, LATEST, Options, plan, soundness
from spk_snap.api.upgrade.rehearse import rehearse
from spk_snap.api.upgrade.work import UpgradeWork
from spk_snap.core.errors import UsageError
from spk_snap.core.opening import opened
from spk_snap.core.programs import NEEDS_ATTENTION
from spk_snap.core.reconciled import Account, Reconciled
from spk_snap.core.results import Upgrade
from spk_snap.core.scope import current_cover
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.kits.manifests import is_plain_version
from spk_snap.kits.speckit import continuity, obstacles
from spk_snap.merge.conflicts.open import OpenConflicts


def upgrade(workspace: Workspace, options: Options) -> Upgrade:
    to = options.to and options.to.removeprefix("v")
    if to not in (None, LATEST) and not is_plain_version(to or ""):
        raise UsageError(f'"{to}" is not a version', "For example: --to 1.2.3, or --to latest")
    with opened(workspace):
        if not options.dry_run:
            workspace.check_allowed(to_install=True)
        planned, work = plan(workspace, to, options)
        if work and options.dry_run:
            obstacles.check_rehearsable(workspace.root)
            return rehearse(workspace, planned, work, options)
    if not work or (options.confirm and not options.confirm(planned)):
        return planned
    return _carry_out(workspace, planned, work, options)


def _carry_out(workspace: Workspace, planned: Upgrade, work: UpgradeWork, options: Options) -> Upgrade:
    version = planned.to_version or ""
    with opened(workspace, "install", "spk-snap upgrade"):
        message = f"Spec Kit {planned.from_version or '(unknown)'} to {version}"
        command = ["spk-snap", "upgrade", *([] if work.launcher == INSTALLER else ["--to", version])]
        cover = current_cover(workspace, more=continuity.earliest_files(workspace.root))
        labels = {"command": command, "message": message, "metadata": dict(options.metadata or {})}
        transaction = Transaction.start(workspace, "transaction", cover, steps=planned.steps, **labels)
        check = soundness(planned, workspace)
        with (
            obstacles.environment_for_steps(workspace.root) as env,
            transaction,
            transaction.running() as programs,
        ):
            warnings = work.do(programs, workspace.reporter, workspace.root, env)
            account = _merge(transaction)
            if not account.is_idle:
                if options.strict:
                    refuse_if_objectionable(account)
                transaction.try_out()
                check(workspace.root)
                transaction.examine(programs, options.check, options.review, workspace.root)
        report = transaction.report()
        result = replace(
            planned,
            changes=report.changes,
            notes=report.notes,
            findings=report.findings,
            differences=report.differences,
            report=report,
        )
        if failure := transaction.failure:
            return replace(result, outcome="rolled-back", reason=failure.reason, exit_code=failure.exit_code)
        return replace(
            result,
            outcome="committed",
            warnings=planned.warnings + warnings + account.warnings,
            already_current=account.is_idle,
            commit_command=commit_command(workspace.root, report, f"Upgrade Spec Kit to {version}"),
            exit_code=NEEDS_ATTENTION if OpenConflicts.now(workspace).waiting() else 0,
        )


def _merge(transaction: Transaction) -> Account:
    """An installer that brought nothing new leaves every byte as it was."""
    before = transaction.before
    result = transaction.reconcile(INSTALLER)
    if result.account.is_idle:
        transaction.propose(Reconciled(before, before.ledger, result.ledger_raw, Account(expendable=True)))
    return result.account
