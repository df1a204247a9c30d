"""Asking the user. Without a terminal the plan is printed, nothing changes, and the exit code is 2."""

from collections.abc import Callable

from spk_snap.api.project import Project
from spk_snap.cli.patches import show_diff
from spk_snap.cli.plans import show_plan
from spk_snap.cli.summary import list_notes, quiet_changes
from spk_snap.cli.terminal import ask, can_ask, err, out
from spk_snap.cli.words import Say, list_changes
from spk_snap.core.results import ConsentError, Diff, Plan, Report

_MOST_LISTED = 15


def confirm(
    needed: ConsentError,
    show: Callable[[Say], None],
    question: str,
    as_json: bool,
    view: Callable[[], None] | None = None,
) -> bool:
    if not can_ask():
        if not as_json:
            show(out)
        raise needed
    show(err)
    while True:
        answer = ask(f"{question} [y]es / [N]o" + (" / [v]iew diff:" if view else ":"))
        if answer in ("y", "yes"):
            return True
        if answer in ("", "n", "no"):
            err("Nothing was changed.")
            return False
        if view and answer in ("v", "view", "view diff", "d", "diff"):
            view()


def _show(plan: Plan) -> Callable[[Say], None]:
    return lambda say: show_plan(plan, say, _MOST_LISTED if say is err else None)


def confirm_plan(needed: ConsentError, as_json: bool) -> bool:
    assert isinstance(needed.plan, Plan)
    show_it = _show(needed.plan)

    def show(say: Say) -> None:
        show_it(say)
        *instead, _add_yes = needed.hint.split("\n")
        for line in instead if say is err else ():  # Without a terminal, the error gives the whole hint.
            say(line)

    return confirm(needed, show, f"{needed.message[:1].upper()}{needed.message[1:]}. Go ahead?", as_json)


def confirm_restore(project: Project, ref: str, plan: Plan, as_json: bool) -> bool:
    def view() -> None:
        planned = {change.path for change in plan.changes}
        show_diff(
            Diff([file for file in project.diff(ref, reverse=True).files if file.path in planned]),
            to_person=True,
        )

    needed = ConsentError("a restore needs your consent, so nothing was changed", plan)
    return confirm(needed, _show(plan), "Restore? What is there now gets saved first.", as_json, view)


def review_changes(report: Report, diff: Diff) -> bool:
    show_diff(diff, to_person=True)
    list_notes(
        err, report.notes, None, kit=report.kit, findings=report.findings, differences=report.differences
    )
    list_changes(err, quiet_changes(report.changes, report.notes), _MOST_LISTED)
    if not report.changes:
        err("No protected file changed.")
    while (answer := ask("Keep these changes? [y]es / [N]o:")) not in ("", "n", "no", "y", "yes"):
        pass
    return answer in ("y", "yes")
