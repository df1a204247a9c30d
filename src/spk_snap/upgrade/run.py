"""`upgrade`: Spec Kit's files for every installed agent, in one transaction."""

from msgspec.structs import replace

from spk_snap.conflicts.open import OpenConflicts
from spk_snap.errors import UsageError
from spk_snap.kits.manifests import is_plain_version
from spk_snap.kits.speckit import continuity, unreachable
from spk_snap.repo.repo import Handle
from spk_snap.results import Upgrade
from spk_snap.transaction.access import check_allowed, reading, writing
from spk_snap.transaction.programs import NEEDS_ATTENTION
from spk_snap.transaction.run import running, save_before
from spk_snap.upgrade.commit import commit_command
from spk_snap.upgrade.plan import INSTALLER, LATEST, Options, plan, soundness
from spk_snap.upgrade.rehearse import rehearse
from spk_snap.upgrade.work import UpgradeWork


def upgrade(handle: Handle, options: Options) -> Upgrade:
    to = options.to and options.to.removeprefix("v")
    if to not in (None, LATEST) and not is_plain_version(to or ""):
        raise UsageError(f'"{to}" is not a version', "For example: --to 1.2.3, or --to latest")
    with reading(handle) as repo:
        if not options.dry_run:
            check_allowed(repo, "install")
        planned, work = plan(repo, to, options)
        if work and options.dry_run:
            unreachable.check_rehearsable(repo.root)
            return rehearse(repo, planned, work, options)
    if not work or (options.confirm and not options.confirm(planned)):
        return planned
    return _carry_out(handle, planned, work, options)


def _carry_out(handle: Handle, planned: Upgrade, work: UpgradeWork, options: Options) -> Upgrade:
    version = planned.to_version or ""
    with writing(handle, "spk-snap upgrade", "install") as repo:
        message = f"Spec Kit {planned.from_version or '(unknown)'} to {version}"
        command = ["spk-snap", "upgrade", *([] if work.launcher == INSTALLER else ["--to", version])]
        record = save_before(repo, command, message, continuity.earliest_files(repo.root), options.metadata)
        check = soundness(planned, repo)
        with unreachable.environment_for_steps(repo.root) as env, running(repo, record) as runner:
            runner.transaction.update(steps=planned.steps)
            warnings = work.do(runner, repo.reporter, repo.root, env)
            runner.merge(installer=INSTALLER, strict=options.strict, unless_idle=True)
            if not runner.was_idle:
                runner.transaction.try_out()
                check(repo.root)
                runner.examine(options.check, options.review, repo.root)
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
            commit_command=commit_command(repo, report.changes, f"Upgrade Spec Kit to {version}"),
            exit_code=NEEDS_ATTENTION if OpenConflicts.now(repo).waiting() else 0,
        )
