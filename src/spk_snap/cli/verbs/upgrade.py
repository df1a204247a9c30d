"""`upgrade`."""

from collections.abc import Sequence

from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.parameters import DRY_RUN, JSON, STRICT, YES, flag, option
from spk_snap.cli.prompts import confirm
from spk_snap.cli.resolver import offer
from spk_snap.cli.review import reviewer
from spk_snap.cli.summary import list_notes, quiet_changes, summarize
from spk_snap.cli.terminal import err, out
from spk_snap.cli.words import Say, list_changes
from spk_snap.project import Project
from spk_snap.reporter import command_line, some
from spk_snap.results import ConsentError, Upgrade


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
            _show_steps(plan, err)
            return True
        needed = ConsentError("an upgrade needs your consent, so nothing was changed", plan)
        return confirm(
            needed, lambda say: _show_steps(plan, say), "Upgrade? spk-snap rollback reverses it.", as_json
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
    if as_json:
        emit_json(result)
        return result.exit_code
    _show_upgrade(project, result, said)
    # --yes is for scripts, which may have a terminal and nobody at it.
    decided = result.outcome == "committed" and result.exit_code and not yes and offer(project)
    if result.commit_command:
        out(f"Commit: {result.commit_command}")
    return 0 if decided else result.exit_code


def _show_steps(plan: Upgrade, say: Say) -> None:
    say(
        (f"Spec Kit {plan.from_version or '(unknown)'} to {plan.to_version}", "bold"),
        f", for {', '.join(plan.agents)}:",
    )
    for extra in plan.extras:
        say("  Will ", extra)
    for step in plan.steps:
        say("  ", command_line(step))
    for warning in plan.warnings:
        say(("Warning: ", "yellow"), warning)


def _show_upgrade(project: Project, result: Upgrade, said: list[str]) -> None:
    """`said` are the warnings that came with the plan."""
    if result.outcome == "no-agent":
        for warning in result.warnings:
            err(("Warning: ", "yellow"), warning)
        if result.warnings:
            out("So there is nothing to upgrade here.")
            return
        out("No Spec Kit agent is installed here, so there is nothing to upgrade.")
        out("If git ignores its folder, or to install one: spk-snap upgrade --integration claude")
    elif result.report:
        later = [warning for warning in result.warnings if warning not in said]
        if result.already_current:
            out(f"The project is already current: Spec Kit {result.to_version}. Nothing was changed.")
            for warning in later:
                out(("Note: ", "yellow"), warning)
        else:
            summarize(result.report, out, later, lines_after=bool(result.commit_command))
        if result.outcome == "committed" and result.exit_code:
            named = {note.path for note in result.notes if note.action == "conflict"}
            if earlier := [path for path in project.status().conflicts if path not in named]:
                out(f"Earlier conflicts are still open, in {some(earlier)}: spk-snap conflicts")
    else:
        _show_steps(result, out)
        list_notes(out, result.notes, None)
        list_changes(out, quiet_changes(result.changes, result.notes))
        if not (result.changes or result.notes or result.reason):
            out(
                "The project is already current. " * result.already_current, "No protected file would change."
            )
        for line in f"It would be rolled back, because {result.reason}".split("\n") if result.reason else ():
            out((line, "red"))
        err("This was a rehearsal in a scratch copy; nothing was changed.")
