"""The work of `resolve`: ending whole conflicts, deciding single hunks, and the copy for an editor."""

import os
from collections.abc import Sequence

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from spk_snap.core import codes
from spk_snap.core.errors import RefusedError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Conflict, Plan
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.records import State
from spk_snap.core.store.trees import TreeView
from spk_snap.core.text.lines import decode, displayed, is_binary
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.kits.kit import listed_kind
from spk_snap.merge.apply import Merger, waiting_edit
from spk_snap.merge.callers import broken_calls
from spk_snap.merge.conflicts import decisions
from spk_snap.merge.conflicts.open import OpenConflicts, StateConflicts
from spk_snap.merge.conflicts.resolution import CHOOSE_AGAIN, Resolution, check_no_placeholder
from spk_snap.merge.conflicts.view import describe
from spk_snap.merge.content import Choice, Replacement, Side, has_markers

#: A side for the undecided hunks, or the whole text. With None, only what is decided already counts.
Decision = Side | bytes | None
_CHOICES: dict[str | None, Choice] = {"ours": "ours", "theirs": "theirs", "both": "both"}


class Resolving:
    """Ends the conflicts at `keys`: all or none, but with no decision just those that are ready."""

    def __init__(
        self, workspace: Workspace, found: OpenConflicts, keys: list[str], decision: Decision, strict: bool
    ) -> None:
        self._workspace, self._open, self._decision, self._strict = workspace, found.open, decision, strict
        self._views = {key: describe(found.objects, shown(key), found.open[key]) for key in keys}
        self._choices = {key: decisions.load(workspace, view) for key, view in self._views.items()}
        self._ended: dict[str, Node] = {}
        self._remarks: list[str] = []
        #: Those that can be ended now, and why the others are not.
        self.keys = [key for key in keys if decision is not None or all(self._choices[key])]
        self.skipped: dict[str, str] = {shown(key): codes.UNDECIDED for key in keys if key not in self.keys}

    def choose(self, objects: ObjectStore, cover: Coverage, current: State) -> State:
        """`current` with those conflicts ended."""
        waiting = StateConflicts(self._workspace, objects, cover, current)
        view, ended = TreeView(objects, current.tree), self._ended
        for key in self.keys:
            if waiting.open.get(key) != self._open[key]:
                raise RefusedError(f"the conflict in {shown(key)} changed meanwhile", "Try again.")
            try:
                ended[key] = self._end(view, key)
            except RefusedError as error:
                if self._decision is not None:
                    raise
                self.skipped[shown(key)] = f"{error.message}. {error.hint}"
        tree = trees.edit(objects, current.tree, ended, current.tree)
        versions = {key: [self._open[key].ours, self._open[key].theirs] for key in ended}
        broken = broken_calls(TreeView(objects, tree), versions)
        if broken and self._strict:
            raise RefusedError(f"with that choice, {'; '.join(broken)}", CHOOSE_AGAIN)
        self._remarks += broken
        left = {key: conflict for key, conflict in waiting.open.items() if key not in ended}
        return waiting.write(tree, ledger.load(objects, current.ledger).bases, left)

    def _end(self, view: TreeView, key: str) -> Node:
        name, decision, choices = shown(key), self._decision, self._choices[key]
        for folder in trees.parents(key):
            if (node := view.get(folder)) and not node.is_folder:
                raise RefusedError(
                    f"{name} cannot be written, because {shown(folder)} is not a folder",
                    "Make it one again, or delete the conflict's file to drop the conflict.",
                )
        resolution = Resolution(view.objects, name, self._open[key], strict=self._strict)
        if isinstance(decision, bytes):
            chosen = resolution.by_text(decision)
        else:
            chosen = resolution.by_choices([each or decision for each in choices])
            if decision and (kept := sum(each not in (None, decision) for each in choices)):
                self._remarks.append(f"{name} keeps what was decided earlier for {count(kept, 'hunk')}")
        live = resolution.with_later_edits(view.get(key), chosen)
        self._remarks += [f"in {name}, {each}" if len(self.keys) > 1 else each for each in resolution.remarks]
        return live

    def finish(self, plan: Plan) -> Plan:
        """Call this once the chosen state is committed."""
        for key in self._ended:
            decisions.forget(self._workspace, self._views[key])
        resolved: list[str] = [shown(key) for key in self._ended]
        skipped = self.skipped | plan.skipped
        return replace(plan, resolved=resolved, skipped=skipped, message="; ".join(self._remarks))


def choice_of(side: str | None, text: bytes | None) -> Choice:
    """What a caller gave for a hunk."""
    if text is None and side in _CHOICES:
        return _CHOICES[side]
    if text is None or side:
        raise UsageError("a hunk needs one choice", 'Give the side, "ours", "theirs" or "both", or its text.')
    if is_binary(text):
        raise RefusedError("the text for a hunk is binary", "Give text, as UTF-8.")
    return Replacement(decode(text).replace("\r\n", "\n"))


def with_hunks_decided(
    workspace: Workspace, found: OpenConflicts, key: str, choice: Choice, hunks: Sequence[int], strict: bool
) -> tuple[Conflict, list[Choice]]:
    """The conflict and its choices, for `decisions.save`. With no `hunks`, the undecided ones are meant."""
    view = describe(found.objects, shown(key), found.open[key])
    _check_choice(view, choice, hunks)
    choices = decisions.load(workspace, view)
    undecided = [hunk.number for hunk, made in zip(view.hunks, choices, strict=False) if not made]
    for number in (hunks or undecided) if view.hunks else [1]:
        choices[number - 1] = choice
    resolution = Resolution(found.objects, view.path, found.open[key], strict=strict)
    # One side throughout always parses. A setting parses by itself, and any other hunk only with the rest.
    is_mixed = set(choices) - {None} not in ({"ours"}, {"theirs"})
    is_setting = view.code == codes.BOTH_CHANGED and listed_kind(view.path) == "settings"
    if is_mixed and (all(choices) or is_setting):
        resolution.by_choices([each or "ours" for each in choices])
    elif strict and isinstance(choice, Replacement):
        resolution.check_clean_changes(choice.text.encode(errors="surrogateescape"), is_one_hunk=True)
    elif strict:
        resolution.check_both(choices)
    return view, choices


def _check_choice(view: Conflict, choice: Choice, hunks: Sequence[int]) -> None:
    if not view.hunks and (hunks or choice not in ("ours", "theirs")):
        raise RefusedError(f"{view.path} has no hunks", "Decide the whole file: --ours, --theirs or --file.")
    for number in hunks:
        if not 1 <= number <= len(view.hunks):
            hint = Hint("To see them: ", ["conflicts", view.path])
            raise UsageError(f"{view.path} has {count(len(view.hunks), 'hunk')}, and no hunk {number}", hint)
    if not isinstance(choice, Replacement):
        return
    if len(hunks) != 1:
        raise UsageError("a text can decide only one hunk", "Name one hunk.")
    hunk, whole = view.hunks[hunks[0] - 1], f"{view.ours}{view.theirs}"
    texts = displayed(choice.text).encode(), hunk.ours.encode(), hunk.theirs.encode()
    if has_markers(*texts):
        raise RefusedError("the text for that hunk still has conflict markers", "Mend it and try again.")
    check_no_placeholder(view.path, *texts)
    # A hunk is shown with such bytes escaped, and a text made from that would keep the escapes.
    if "\\x" in hunk.ours + hunk.theirs and displayed(whole) != whole.replace("\r\n", "\n"):
        raise RefusedError(f"{view.path} is not UTF-8 there", "Give a side, or the whole file with --edit.")


def marked_copy(workspace: Workspace, found: OpenConflicts, key: str) -> tuple[str, bytes]:
    """Where the copy for an editor belongs, and the text with conflict markers that it begins with."""
    name, conflict = shown(key), found.open[key]
    result = Merger(found.objects).result(waiting_edit(name, conflict), conflict.theirs, conflict.code)
    if result is None or describe(found.objects, name, conflict).binary:
        raise RefusedError(f"{name} is not text", "Choose --ours, --theirs or --file.")
    mark = xxh3_64_hexdigest(conflict.ours.ref + conflict.theirs.ref)[:8]
    copy = os.path.join(workspace.store.layout.runtime, f"resolve-{mark}-{name.rpartition('/')[2]}")
    return copy, result.marked()
