"""`upgrade`: Spec Kit's files for every installed agent, in one transaction."""

from msgspec.structs import replace

from spk_snap.api.upgrade.commit import commit_command
from spk_snap.api.upgrade.plan import INSTALLER, LATEST, Options, plan, soundness
from spk_snap.api.upgrade.rehearse import rehearse
from spk_snap.api.upgrade.work import UpgradeWork
from spk_snap.core.errors import UsageError
from spk_snap.core.results import Upgrade
from spk_snap.core.transaction.access import check_allowed, reading, writing
from spk_snap.core.transaction.programs import NEEDS_ATTENTION
from spk_snap.core.transaction.run import running, save_before
from spk_snap.core.workspace import Handle
from spk_snap.kits.manifests import is_plain_version
from spk_snap.kits.speckit import continuity, unreachable
from spk_snap.merge.conflicts.open import OpenConflicts


def upgrade(handle: Handle, options: Options) -> Upgrade:
    to = options.to and options.to.removeprefix("v")
    if to not in (None, LATEST) and not is_plain_version(to or ""):
        raise UsageError(f'"{to}" is not a version', "For example: --to 1.2.3, or --to latest")
    with reading(handle) as workspace:
        if not options.dry_run:
            check_allowed(workspace, "install")
        planned, work = plan(workspace, to, options)
        if work and options.dry_run:
            unreachable.check_rehearsable(workspace.root)
            return rehearse(workspace, planned, work, options)
    if not work or (options.confirm and not options.confirm(planned)):
        return planned
    return _carry_out(handle, planned, work, options)


def _carry_out(handle: Handle, planned: Upgrade, work: UpgradeWork, options: Options) -> Upgrade:
    version = planned.to_version or ""
    with writing(handle, "spk-snap upgrade", "install") as workspace:
        message = f"Spec Kit {planned.from_version or '(unknown)'} to {version}"
        command = ["spk-snap", "upgrade", *([] if work.launcher == INSTALLER else ["--to", version])]
        record = save_before(
            workspace, command, message, continuity.earliest_files(workspace.root), options.metadata
        )
        check = soundness(planned, workspace)
        with unreachable.environment_for_steps(workspace.root) as env, running(workspace, record) as runner:
            runner.transaction.update(steps=planned.steps)
            warnings = work.do(runner, workspace.reporter, workspace.root, env)
            runner.merge(installer=INSTALLER, strict=options.strict, unless_idle=True)
            if not runner.was_idle:
                runner.transaction.try_out()
                check(workspace.root)
                runner.examine(options.check, options.review, workspace.root)
        report = runner.report
        result = replace(
            planned,
            changes=report.changes,
            notes=report.notes,
            findings=report.findings,
            differences=report.differences,
            report=report,
        )
        if failure := runner.failure:
            return replace(result, outcome="rolled-back", reason=failure.reason, exit_code=failure.exit_code)
        return replace(
            result,
            outcome="committed",
            warnings=planned.warnings + warnings + runner.warnings,
            already_current=runner.was_idle,
            commit_command=commit_command(workspace, report.changes, f"Upgrade Spec Kit to {version}"),
            exit_code=NEEDS_ATTENTION if OpenConflicts.now(workspace).waiting() else 0,
        )
