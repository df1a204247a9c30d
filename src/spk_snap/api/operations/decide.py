"""Deciding single hunks of a conflict."""

from collections.abc import Sequence

from spk_snap.api.operations.resolve import resolve_all
from spk_snap.core.codes import BOTH_CHANGED, UNDECIDED
from spk_snap.core.errors import RefusedError, UsageError
from spk_snap.core.repo.scope import PathArg
from spk_snap.core.reporter import count, quote, some
from spk_snap.core.results import Conflict, Plan
from spk_snap.core.text.lines import decode, displayed, is_binary
from spk_snap.core.transaction.access import writing
from spk_snap.core.workspace import Handle
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.kit import listed_kind
from spk_snap.merge.conflicts import decisions
from spk_snap.merge.conflicts.open import OpenConflicts
from spk_snap.merge.conflicts.resolution import Resolution, check_no_placeholder
from spk_snap.merge.conflicts.standing import as_it_stands
from spk_snap.merge.conflicts.view import describe
from spk_snap.merge.content import Choice, Replacement, has_markers

_SIDES: dict[str | None, Choice] = {"ours": "ours", "theirs": "theirs", "both": "both"}


def decide(
    handle: Handle,
    path: PathArg,
    side: str | None,
    text: bytes | None,
    hunks: Sequence[int],
    strict: bool = False,
) -> Conflict:
    choice = _SIDES.get(side) if text is None else None if side else _replacement(text)
    if choice is None:
        raise UsageError("a hunk needs one choice", 'Give the side, "ours", "theirs" or "both", or its text.')
    with writing(handle, "spk-snap resolve") as workspace:
        found = OpenConflicts.now(workspace)
        key = found.only(workspace.root, path)
        view = describe(found.objects, shown(key), found.open[key])
        _check(view, choice, hunks)
        choices = decisions.load(workspace, view)
        for number in hunks or [at for at, each in enumerate(choices, 1) if not (each and view.hunks)]:
            choices[number - 1] = choice
        resolution = Resolution(found.objects, view.path, found.open[key], strict=strict)
        # One side throughout always does. A setting parses by itself, and any other hunk only with the rest.
        is_mixed = set(choices) - {None} not in ({"ours"}, {"theirs"})
        if is_mixed and (
            all(choices) or (view.code == BOTH_CHANGED and listed_kind(view.path) == "settings")
        ):
            resolution.by_choices([each or "ours" for each in choices])
        elif strict and text:
            resolution.check_clean_changes(text, is_one_hunk=True)
        workspace.open_for_writing("spk-snap resolve")
        decisions.save(workspace, view, choices)
        return as_it_stands(workspace, found, key)


def resolve_hunks(
    handle: Handle, path: PathArg, side: str | None, text: bytes | None, hunks: Sequence[int], strict: bool
) -> Plan:
    """Decide them, and resolve the file if no other is left."""
    view = decide(handle, path, side, text, hunks, strict)
    if left := [str(hunk.number) for hunk in view.hunks if not hunk.decided]:
        message = f"the file changes once all are decided; {count(len(left), 'hunk')} left: {some(left, 20)}"
        return Plan(action="resolve", skipped={view.path: UNDECIDED}, message=message)
    plan = resolve_all(handle, None, [path], strict=strict)
    if not plan.resolved:
        raise RefusedError(plan.skipped[view.path], "What you decided is kept.")
    return plan


def _replacement(text: bytes) -> Replacement:
    if is_binary(text):
        raise RefusedError("the text for a hunk is binary", "Give text, as UTF-8.")
    return Replacement(decode(text).replace("\r\n", "\n"))


def _check(view: Conflict, choice: Choice, hunks: Sequence[int]) -> None:
    if not view.hunks and (hunks or choice not in ("ours", "theirs")):
        raise RefusedError(f"{view.path} has no hunks", "Decide the whole file: --ours, --theirs or --file.")
    for number in hunks:
        if not 1 <= number <= len(view.hunks):
            hint = f"To see them: spk-snap conflicts {quote(view.path)}"
            raise UsageError(f"{view.path} has {count(len(view.hunks), 'hunk')}, and no hunk {number}", hint)
    if not isinstance(choice, Replacement):
        return
    if len(hunks) != 1:
        raise UsageError("a text can decide only one hunk", "Name one hunk.")
    hunk, whole = view.hunks[hunks[0] - 1], f"{view.ours}{view.theirs}"
    if has_markers(displayed(choice.text).encode(), hunk.ours.encode(), hunk.theirs.encode()):
        raise RefusedError("the text for that hunk still has conflict markers", "Mend it and try again.")
    check_no_placeholder(view.path, displayed(choice.text).encode(), hunk.ours.encode(), hunk.theirs.encode())
    # A hunk is shown with such bytes escaped, and a text made from that would keep the escapes.
    if "\\x" in hunk.ours + hunk.theirs and displayed(whole) != whole.replace("\r\n", "\n"):
        raise RefusedError(f"{view.path} is not UTF-8 there", "Give a side, or the whole file with --edit.")
