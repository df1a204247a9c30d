"""Asking the user. Without a terminal the plan is printed, nothing changes, and the exit code is 2."""

from collections.abc import Callable
from typing import Any, TypeVar

from spk_snap.api.project import Project
from spk_snap.cli.patches import show_diff
from spk_snap.cli.plans import show_plan
from spk_snap.cli.summary import list_notes, quiet_changes
from spk_snap.cli.terminal import aimed, ask, ask_yes_or_no, can_ask, err, out
from spk_snap.cli.words import Say, list_changes, sentence
from spk_snap.core.errors import UsageError
from spk_snap.core.results import GO_AHEAD, ConsentError, Diff, Plan, Report

T = TypeVar("T")

_MOST_LISTED = 15


def confirm(
    what: str,
    plan: Any,
    show: Callable[[Say], None],
    question: str,
    as_json: bool,
    view: Callable[[], None] | None = None,
) -> bool:
    """Ask for consent to `plan`. `what` names it, as in "a restore"."""
    needed = ConsentError(f"{what} needs your consent, so nothing was changed", plan)
    return _ask_consent(needed, show, question, as_json, view)


def _ask_consent(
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
    choices = "[y]es / [N]o / [v]iew diff" if view else "[y]es / [N]o"
    while True:
        answer = ask(f"{aimed(question)} {choices}:")
        if answer in ("y", "yes"):
            return True
        if answer in ("", "n", "no"):
            err("Nothing was changed.")
            return False
        if view and answer in ("v", "view", "view diff", "d", "diff"):
            view()


def _show(plan: Plan) -> Callable[[Say], None]:
    return lambda say: show_plan(plan, say, _MOST_LISTED if say is err else None)


def with_consent(attempt: Callable[[Plan | None], T], as_json: bool) -> T | None:
    """Try without consent. If it turns out to be needed, ask, and try again with the agreed plan."""
    try:
        return attempt(None)
    except ConsentError as error:
        needed = error
    plan = needed.plan
    assert isinstance(plan, Plan)

    def show(say: Say) -> None:
        _show(plan)(say)
        if say is err:  # Without a terminal, the error gives the whole hint.
            for line in aimed(needed.hint).removesuffix(GO_AHEAD).splitlines():
                say(line)

    agreed = _ask_consent(needed, show, f"{sentence(needed.message)} Go ahead?", as_json)
    return attempt(plan) if agreed else None


def confirm_restore(project: Project, ref: str, plan: Plan, as_json: bool) -> bool:
    def view() -> None:
        planned = {change.path for change in plan.changes}
        show_diff(
            Diff([file for file in project.diff(ref, reverse=True).files if file.path in planned]),
            to_person=True,
        )

    return confirm(
        "a restore", plan, _show(plan), "Restore? What is there now gets saved first.", as_json, view
    )


def reviewer() -> Callable[[Report, Diff], bool]:
    """For `--review`."""
    if not can_ask():
        raise UsageError("--review needs a terminal to ask on", "In a script, use --check CMD instead.")
    return _review


def _review(report: Report, diff: Diff) -> bool:
    show_diff(diff, to_person=True)
    list_notes(
        err, report.notes, None, kit=report.kit, findings=report.findings, differences=report.differences
    )
    list_changes(err, quiet_changes(report.changes, report.notes), _MOST_LISTED)
    if not report.changes:
        err("No protected file changed.")
    return ask_yes_or_no("Keep these changes?")
