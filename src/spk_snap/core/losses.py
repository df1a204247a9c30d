"""What a change cost the user. It is judged once, from that change alone, and the verdict goes in its record.

Whatever the verdict, it names the last full copy of each memory or instruction file that shrank, and
retention keeps that copy for as long as the file has not got its text back.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.errors import DamagedError
from spk_snap.core.results import LostText
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Loss, LossKind, Record, StateName
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode, is_binary, lines_of
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import CONFIG_NAME

#: A smaller file is a line or two, and any edit may replace most of it.
_SMALLEST_TEXT = 200
_LARGEST_TEXT = 8 << 20
#: More files than this that go from one folder count as one loss, of the folder.
_MOST_IN_A_FOLDER = 20
#: How many of the files that a text names are looked into, since a stub often says where its text went.
_MOST_NAMED = 10
_NAMED_FILE = r"[\w./-]{1,200}\.(?:md|mdc|mdx|txt|rst)\b"
_WORDS_IN_A_PHRASE = 4
_SAMPLED_PHRASES = 32
_SIGNS_TO_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))


class Holder(Struct, frozen=True):
    """The snapshot, and the state of it, that has the old side of a change."""

    snapshot: str
    state: StateName = "before"


def holder_after(record: Record) -> Holder:
    return Holder(record.id, "after" if record.after else "before")


def judge(
    workspace: Workspace,
    cover: Coverage,
    steps: list[Difference],
    holder: Holder,
    *,
    rewrites: bool = False,
    turn: str = "",
    own_files: bool = False,
) -> list[Loss]:
    """The losses in `steps`, which are all that the turn `turn` has changed, if one is named.

    With `rewrites`, a file that did not shrink is read too, since as much new text may have replaced the old.
    With `own_files`, any deleted file of the user's counts, and not only memory and instructions.
    """
    if not steps:
        return []
    texts = _NewTexts(workspace, steps)
    arrived = {step.new.ref for step in steps if step.new_file and step.new}
    earlier = {loss.path: loss for loss in recorded(workspace, but_turn=turn)}
    found = []
    for step in steps:
        old, new, name = step.old_file, step.new_file, shown(step.path)
        if old is None or not old.is_file or workspace.is_bookkeeping(name):
            continue
        if new is None and old.ref in arrived:  # It was only renamed.
            continue
        loss = Loss("deleted", step.path, holder.snapshot, holder.state, had=old, has=new.ref if new else b"")
        with suppress(DamagedError):
            if workspace.holds_hook(name, partial(_read, workspace, old)):
                if not workspace.holds_hook(name, partial(_read, workspace, new)):
                    found.append(replace(loss, kind="hook"))
            elif _is_memory(workspace, cover, step.path) and _SMALLEST_TEXT <= old.size <= _LARGEST_TEXT:
                if new is None or new.size < old.size or rewrites:
                    found += [
                        each
                        for each in _lost_text(workspace, loss, new, texts, earlier.get(step.path))
                        if not (
                            new and each.kind == "text" and workspace.is_empty_form(cover, step.path, old)
                        )
                    ]
            elif (
                own_files
                and new is None
                and not workspace.is_shipped(name)
                and not texts.have_most_of(_read(workspace, old))
            ):
                found.append(loss)
    return _by_folder(workspace, found, steps)


def _lost_text(
    workspace: Workspace, loss: Loss, new: Node | None, texts: "_NewTexts", earlier: Loss | None
) -> list[Loss]:
    """`earlier` is the last verdict on this file."""
    old_text, new_text = _read(workspace, loss.had), _read(workspace, new)
    if is_binary(old_text) or old_text in new_text:
        return []
    was_larger = earlier is not None and earlier.had.size > loss.had.size
    if (
        earlier
        and was_larger
        and earlier.kind == "text"
        and _has_most_of(_read(workspace, earlier.had), old_text)
    ):
        return []  # What is left of a text that is known to be lost.
    if new_text and _has_most_of(new_text, old_text):
        if len(new_text) >= len(old_text):
            return []
        if earlier and was_larger and earlier.kind == "trimmed":
            # A file that wastes away a little at a time is set against what it was at first.
            loss, old_text = replace(earlier, has=loss.has), _read(workspace, earlier.had)
        if 2 * len(new_text) >= len(old_text) or _has_most_of(new_text, old_text):
            return [replace(loss, kind="trimmed")]
    kind: LossKind = "moved" if texts.have_most_of(old_text, new_text) else "text"
    return [replace(loss, kind=kind, lines=len(lines_of(old_text)))]


def _by_folder(workspace: Workspace, found: list[Loss], steps: list[Difference]) -> list[Loss]:
    """So that the loss of a whole folder is one line to tell, and one thing to check later."""
    gone = [loss for loss in found if not loss.has and loss.kind in ("text", "deleted")]
    if len(gone) <= _MOST_IN_A_FOLDER:
        return found
    removed = {step.path: step.old for step in steps if step.old and step.old.is_folder and step.new is None}
    folders: dict[str, list[Loss]] = defaultdict(list)
    for loss in gone:
        folders[[loss.path, *(up for up in trees.parents(loss.path) if up in removed)][-1]].append(loss)
    rest = [loss for loss in found if loss.has or loss.kind not in ("text", "deleted")]
    for path, inside in folders.items():
        if path not in removed:
            rest += inside
            continue
        kind: LossKind = "text" if any(loss.kind == "text" for loss in inside) else "deleted"
        lines = sum(loss.lines for loss in inside)
        rest.append(replace(inside[-1], kind=kind, path=path, had=removed[path], lines=lines))
    return rest


class _NewTexts:
    """The text that a change brought, to which text that it took from a file may have moved."""

    def __init__(self, workspace: Workspace, steps: list[Difference]) -> None:
        self._workspace, self._steps = workspace, steps

    @cached_property
    def _phrases(self) -> set[bytes]:
        found: set[bytes] = set()
        for step in self._steps:
            # A conflict file or a lock only quotes a text.
            if step.new_file and not self._workspace.is_bookkeeping(shown(step.path)):
                found.update(_phrases(_read(self._workspace, step.new_file)))
        return found

    def have_most_of(self, old: bytes, stub: bytes = b"") -> bool:
        named = list(dict.fromkeys(re.findall(_NAMED_FILE, decode(stub))))[:_MOST_NAMED]
        if not named and (not self._phrases or self._phrases.isdisjoint(_some_phrases(old))):
            return False
        wanted = _phrases(old)
        missing = wanted - self._phrases
        for name in named:
            with suppress(OSError):
                missing -= _phrases(read_file(os.path.join(self._workspace.root, name), _LARGEST_TEXT))
        return 2 * len(missing) < len(wanted)


def _has_most_of(new: bytes, old: bytes) -> bool:
    """Whatever its wrapping and markup."""
    lines = set(old.splitlines()).difference(new.splitlines())
    if 2 * sum(map(len, lines)) < len(old) - old.count(b"\n"):  # It is far quicker, and settles most edits.
        return True
    wanted = _phrases(old)
    return 2 * len(wanted - _phrases(new)) <= len(wanted)


def _words(data: bytes) -> list[bytes]:
    """Binary data has none."""
    return decode(data).encode(errors="replace").translate(_SIGNS_TO_SPACES).split()


def _phrases(data: bytes) -> set[bytes]:
    """Each run of a few words."""
    words = _words(data)
    return set(map(b" ".join, zip(*(words[at:] for at in range(_WORDS_IN_A_PHRASE)), strict=False)))


def _some_phrases(data: bytes) -> list[bytes]:
    """From all over the text. If none of them is found elsewhere, most of it is not there either."""
    words = _words(data)
    starts = range(0, len(words), len(words) // _SAMPLED_PHRASES + 1)
    return [b" ".join(words[at : at + _WORDS_IN_A_PHRASE]) for at in starts]


def _read(workspace: Workspace, node: Node | None) -> bytes:
    return (
        nodes.read(workspace.objects, node) if node and node.is_file and node.size <= _LARGEST_TEXT else b""
    )


def _is_memory(workspace: Workspace, cover: Coverage, path: str) -> bool:
    name = shown(path)
    return name != CONFIG_NAME and (cover.policy(path) == "keep" or workspace.is_instructions(name))


def recorded(workspace: Workspace, *, but_turn: str = "") -> list[Loss]:
    """The verdicts whose copies are still there, oldest first. The user gives one up by deleting it."""
    rows = [
        entry
        for entry in workspace.history.rows()
        if entry.losses and not (but_turn and entry.turn == but_turn)
    ]
    there = {entry.id for entry in workspace.store.catalog.entries} if rows else set()
    return [loss for entry in reversed(rows) for loss in entry.losses or () if loss.snapshot in there]


def standing(workspace: Workspace, found: Iterable[Loss], tree: Node) -> list[Loss]:
    """Those that have not been made good in `tree`. Of the trims of one file, only the last counts."""
    view, newest = TreeView(workspace.objects, tree), dict[tuple[str, bytes], Loss]()
    for loss in found:
        if loss.kind == "text":
            newest.pop((loss.path, b""), None)
        newest[loss.path, b"" if loss.kind in ("trimmed", "hook") else loss.had.ref] = loss
    return [loss for loss in newest.values() if _stands(workspace, loss, view.get(loss.path))]


def _stands(workspace: Workspace, loss: Loss, now: Node | None) -> bool:
    if now is None or now.ref == loss.has:
        return True
    if now.ref == loss.had.ref:
        return False
    if loss.had.is_folder:
        return 2 * now.files < loss.had.files
    if loss.kind == "trimmed":
        return now.size < loss.had.size
    if loss.kind == "deleted":
        return False
    try:
        if loss.kind == "hook":
            return not workspace.holds_hook(shown(loss.path), partial(_read, workspace, now))
        return not _has_most_of(_read(workspace, now), _read(workspace, loss.had))
    except DamagedError:
        return True


def as_lost_text(workspace: Workspace, loss: Loss, tree: Node) -> LostText:
    now = _read(workspace, TreeView(workspace.objects, tree).get(loss.path))
    return LostText(shown(loss.path), ref_of(loss), loss.lines, len(lines_of(now)))


def ref_of(loss: Loss) -> str:
    return short(loss.snapshot) + ("" if loss.state == "before" else f":{loss.state}")
