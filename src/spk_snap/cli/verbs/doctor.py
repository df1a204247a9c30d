"""`doctor`."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from spk_snap.api.doctor.causes import EVERY_PLACE, by_cause, in_words
from spk_snap.api.project import Project
from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.parameters import DRY_RUN, JSON, YES, argument, flag
from spk_snap.cli.prompts import confirm
from spk_snap.cli.terminal import aimed, err, out
from spk_snap.cli.words import Say
from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Finding, Plan


def run(
    context: Context,
    *,
    paths: Sequence[str] = argument("PATH", "Only these. They need not be protected.", many=True),
    fix: bool = flag("--fix", "Mend what has one sure answer, such as a renamed command."),
    yes: bool = YES,
    dry_run: bool = DRY_RUN,
    as_json: bool = JSON,
) -> int:
    """Check that the project works: find lost text, and names of what is no longer there."""
    project, chosen = context.project, context.paths(paths)
    if fix:
        return _fix(project, chosen, yes=yes, dry_run=dry_run, as_json=as_json)
    if yes or dry_run:
        raise UsageError(
            "doctor only reads, so it needs no --yes or --dry-run", Hint("To mend: ", ["doctor", "--fix"])
        )
    found = project.doctor(chosen)
    if as_json:
        emit_json({"findings": found})
    elif not found:
        out("Nothing is wrong that doctor can find.")
    elif paths:
        _list_places(out, found)
        out(f"{count(len(found), 'finding')}.")
    else:
        _list_causes(found)
    return 3 if found else 0


def _fix(project: Project, paths: list[str], *, yes: bool, dry_run: bool, as_json: bool) -> int:
    """It exits 3 if findings are left, which in a dry run is all of them."""
    plan = project.fix(paths, dry_run=dry_run or not yes)
    is_shown = bool(plan.findings) and not (yes or dry_run)
    if is_shown:
        if not confirm(
            "a fix", plan, partial(_show, plan), Hint("Mend these? ", ["undo"], " reverses it."), as_json
        ):
            return 1
        plan = project.fix(paths, expect=plan)
    found = project.doctor(paths)
    if as_json:
        emit_json(plan)
        return 3 if found else 0
    if plan.findings and not is_shown:
        _show(plan, out)
    if left := [each for each in found if each not in plan.findings]:
        out(("These need you:", "bold"))
        _list_causes(left)
    if plan.applied:
        out(("Mended", "green"), Hint(f" {_size(plan)}. To go back: ", ["undo"]))
    elif plan.findings:
        err("This was a dry run; nothing was changed.")
    else:
        out(
            "None of them has one sure answer, so nothing was changed."
            if left
            else "There is nothing to mend."
        )
    return 3 if found else 0


def _size(plan: Plan) -> str:
    files = len({each.path for each in plan.findings})
    return f"{count(len(plan.findings), 'finding')} in {count(files, 'file')}"


def _show(plan: Plan, say: Say) -> None:
    if not plan.applied:
        say((f"This would mend {_size(plan)}:", "bold"))
    _list_places(say, plan.findings, hints=False)


def _list_causes(findings: list[Finding]) -> None:
    causes = list(by_cause(findings))
    for what, step in causes:
        out(what, " ", (aimed(step), "dim"))
    more = Hint(" To see each place: ", EVERY_PLACE) if len(causes) < len(findings) else ""
    out(f"{count(len(findings), 'finding')}.", more)


def _list_places(say: Say, findings: list[Finding], *, hints: bool = True) -> None:
    """A hint that several in a row share comes once, after them."""
    for hint, group in groupby(findings, lambda finding: finding.hint):
        for finding in group:
            say(in_words(finding))
        if hints:
            say("  ", (aimed(hint), "dim"))
