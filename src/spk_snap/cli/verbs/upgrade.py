"""`upgrade`."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from spk_snap.api.project import Project
from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.parameters import DRY_RUN, JSON, STRICT, YES, flag, option
from spk_snap.cli.prompts import confirm, reviewer
from spk_snap.cli.resolver import offer
from spk_snap.cli.summary import list_notes, quiet_changes, summarize
from spk_snap.cli.terminal import aimed, err, out
from spk_snap.cli.words import Say, list_changes
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import command_line, quote, some
from spk_snap.core.results import Upgrade


def run(
    context: Context,
    *,
    to: str | None = option(
        "--to", "VERSION", 'This release, or "latest", through uvx, in place of the specify at hand.'
    ),
    integrations: Sequence[str] = option(
        "--integration", "KEY", "An agent that cannot be found, as when git ignores its folder.", many=True
    ),
    extensions: bool = flag("--extensions", "Update the extensions, and the bundled presets and workflows."),
    require_clean: bool = flag("--require-clean", "Refuse if git has uncommitted or unpushed work."),
    strict: bool = STRICT,
    check: str | None = option("--check", "CMD", "Run CMD on the merged result, and roll back if it fails."),
    review: bool = flag("--review", "Show the merged result, and ask before keeping it."),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Upgrade Spec Kit's files for every installed agent, in one transaction that keeps your edits."""
    said: list[str] = []

    def agree(plan: Upgrade) -> bool:
        said.extend(plan.warnings)
        if yes:
            _warn(plan.warnings, err)
            return True
        return confirm(
            "an upgrade",
            plan,
            lambda say: _show_plan(plan, say),
            Hint("Upgrade? ", ["undo"], " reverses it."),
            as_json,
        )

    project = context.project
    result = project.upgrade(
        to,
        extensions=extensions,
        require_clean=require_clean,
        strict=strict,
        dry_run=dry_run,
        confirm=agree,
        integrations=integrations,
        check=check,
        review=reviewer() if review else None,
    )
    if result.outcome == "planned":
        return 1
    root, here = os.fspath(project), context.typed_in
    if result.commit_command and here != root:
        result = replace(result, commit_command=_in_folder(root, result.commit_command))
    if as_json:
        emit_json(result)
        return result.exit_code
    if result.outcome == "no-agent":
        _show_no_agent(result)
    elif result.report:
        _show_upgrade(project, result, [each for each in result.warnings if each not in said])
    else:
        _show_rehearsal(result)
    # --yes is for scripts, which may have a terminal and nobody at it.
    decided = result.outcome == "committed" and result.exit_code and not yes and offer(project)
    if result.commit_command:
        out(f"Commit: {result.commit_command}")
    return 0 if decided else result.exit_code


def _in_folder(folder: str, command: str) -> str:
    """The user's shell stays where it is."""
    if os.name == "nt":
        return f"Push-Location -LiteralPath {quote(folder)}; {command}; Pop-Location"
    return f"(cd {quote(folder)} && {command})"


def _releases(result: Upgrade) -> str:
    if result.from_version == result.to_version:
        return f"the files of Spec Kit {result.to_version}, for {', '.join(result.agents)}"
    earlier = f"{result.from_version} " if result.from_version else ""
    return f"Spec Kit {earlier}to {result.to_version}, for {', '.join(result.agents)}"


def _warn(warnings: Sequence[str], say: Say) -> None:
    for warning in warnings:
        say(("Warning: ", "yellow"), aimed(warning))


def _show_plan(plan: Upgrade, say: Say) -> None:
    say((f"Upgrade {_releases(plan)}:", "bold"))
    for extra in plan.extras:
        say("  Will ", extra)
    for step in plan.steps:
        say("  ", command_line(step))
    _warn(plan.warnings, say)


def _show_no_agent(result: Upgrade) -> None:
    _warn(result.warnings, err)
    if result.warnings:
        out("So there is nothing to upgrade here.")
    else:
        out("No Spec Kit agent is installed here, so there is nothing to upgrade.")
        out(Hint("If git ignores its folder, or to install one: ", ["upgrade", "--integration", "claude"]))


def _show_upgrade(project: Project, result: Upgrade, warnings: list[str]) -> None:
    assert result.report
    if result.already_current:
        out(f"The project is already current: Spec Kit {result.to_version}. Nothing was changed.")
        for warning in warnings:
            out(("Note: ", "yellow"), aimed(warning))
    else:
        heading = f"Upgraded {_releases(result)}"
        summarize(result.report, out, warnings, heading=heading, commit=result.commit_command)
    if result.outcome == "committed" and result.exit_code:
        named = {note.path for note in result.notes if note.action == "conflict"}
        if earlier := [path for path in project.status().conflicts if path not in named]:
            out(Hint(f"Earlier conflicts are still open, in {some(earlier)}: ", ["conflicts"]))


def _show_rehearsal(result: Upgrade) -> None:
    _show_plan(result, out)
    list_changes(out, quiet_changes(result.changes, result.notes))
    list_notes(
        out, result.notes, None, kit="Spec Kit", findings=result.findings, differences=result.differences
    )
    if not (result.changes or result.notes or result.reason):
        lead = "The project is already current. " if result.already_current else ""
        out(lead, "No protected file would change.")
    if result.reason:
        for line in f"It would be rolled back, because {result.reason}".split("\n"):
            out((line, "red"))
    err("This was a rehearsal in a scratch copy; nothing was changed.")
