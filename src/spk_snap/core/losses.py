"""What a change cost the user. It is judged once, from that change alone, and the verdict goes in its record.

Whatever the verdict, it names the last full copy of each memory or instruction file that shrank, and
retention keeps that copy for as long as the file has not got its text back.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from spk_snap.core.errors import DamagedError
from spk_snap.core.results import LostText
from spk_snap.core.store import nodes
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
    went_with = _removed_folders(steps)
    texts_lost_in = Counter[str]()

    def verdict(step: Difference, old: Node, new: Node | None) -> Loss | None:
        name = shown(step.path)
        loss = Loss("deleted", step.path, holder.snapshot, holder.state, had=old, has=new.ref if new else b"")
        if new is None and old.ref in arrived:
            # Without a verdict, an earlier loss that was made good would seem to stand again.
            was_lost = step.path in earlier and earlier[step.path].kind == "text"
            return replace(loss, kind="moved") if was_lost else None
        if workspace.holds_hook(name, partial(_read, workspace, old)):
            has_hook = workspace.holds_hook(name, partial(_read, workspace, new))
            return None if has_hook else replace(loss, kind="hook")
        folder = went_with.get(step.path.rpartition("/")[0])
        if folder and texts_lost_in[folder.path] > _MOST_IN_A_FOLDER:
            return None  # The whole folder counts as lost already.
        if _SMALLEST_TEXT <= old.size <= _LARGEST_TEXT and _is_memory(workspace, cover, step.path):
            if new and new.size >= old.size and not rewrites:
                return None
            lost = _lost_text(workspace, loss, new, texts, earlier.get(step.path))
            if lost and lost.kind == "text" and new and workspace.is_empty_form(cover, step.path, old):
                return None
            return lost
        is_own = own_files and new is None and not workspace.is_shipped(name)
        return loss if is_own and not texts.have_most_of(_read(workspace, old)) else None

    found = []
    for step in steps:
        old, new = step.old_file, step.new_file
        if old is None or not old.is_file:
            continue
        try:
            loss = verdict(step, old, new)
        except DamagedError:
            continue
        if loss and not workspace.is_bookkeeping(shown(step.path)):
            found.append(loss)
            if loss.kind == "text" and (folder := went_with.get(step.path.rpartition("/")[0])):
                texts_lost_in[folder.path] += 1
    return _by_folder(found, went_with)


def _removed_folders(steps: list[Difference]) -> dict[str, Difference]:
    """For each folder that was removed, the topmost folder that it was removed with."""
    tops: dict[str, Difference] = {}
    for step in steps:
        if step.new is None and step.old and step.old.is_folder:
            tops[step.path] = tops.get(step.path.rpartition("/")[0], step)
    return tops


def _lost_text(
    workspace: Workspace, loss: Loss, new: Node | None, texts: "_NewTexts", earlier: Loss | None
) -> Loss | None:
    """`earlier` is the last verdict on this file."""
    new_text = _read(workspace, new)
    if xxh3_128_digest(new_text[: loss.had.size]) == loss.had.ref:  # Notes mostly grow at their end.
        return None
    old_text = _read(workspace, loss.had)
    if is_binary(old_text) or old_text in new_text:
        return None
    if earlier and earlier.had.size <= loss.had.size:
        earlier = None
    if earlier and earlier.kind == "text" and _has_most_of(_read(workspace, earlier.had), old_text):
        return None  # What is left of a text that is known to be lost.
    if new_text and _has_most_of(new_text, old_text):
        if len(new_text) >= len(old_text):
            return None
        if earlier and earlier.kind == "trimmed":
            # A file that wastes away a little at a time is set against what it was at first.
            loss, old_text = replace(earlier, has=loss.has), _read(workspace, earlier.had)
        if 2 * len(new_text) >= len(old_text) or _has_most_of(new_text, old_text):
            return replace(loss, kind="trimmed")
    kind: LossKind = "moved" if texts.have_most_of(old_text, new_text) else "text"
    return replace(loss, kind=kind, lines=len(lines_of(old_text)))


def _by_folder(found: list[Loss], went_with: dict[str, Difference]) -> list[Loss]:
    """So that the loss of a whole folder is one line to tell, and one thing to check later."""
    gone = [loss for loss in found if not loss.has and loss.kind in ("text", "deleted")]
    if len(gone) <= _MOST_IN_A_FOLDER:
        return found
    by_path: dict[str, Loss] = {}
    for loss in gone:
        if (folder := went_with.get(loss.path.rpartition("/")[0])) and folder.old:
            loss = replace(loss, path=folder.path, had=folder.old, lines=0)
        if loss.kind == "text" or loss.path not in by_path:
            by_path[loss.path] = loss
    return [*(loss for loss in found if loss.has or loss.kind not in ("text", "deleted")), *by_path.values()]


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


def standing(workspace: Workspace, found: Iterable[Loss], cover: Coverage, tree: Node) -> list[Loss]:
    """Those that have not been made good in `tree`. Of the trims of one file, only the last counts."""
    view, newest, last = TreeView(workspace.objects, tree), dict[tuple[str, bytes], Loss](), dict[str, Loss]()
    for loss in found:
        if loss.kind in ("trimmed", "hook"):
            newest[loss.path, b""] = loss
            continue
        if loss.kind == "text":
            newest.pop((loss.path, b""), None)
        if (earlier := last.get(loss.path)) and not _stands(workspace, earlier, loss.had):
            del newest[loss.path, earlier.had.ref]  # The file had its text back, until this loss.
        newest[loss.path, loss.had.ref] = last[loss.path] = loss

    def now(path: str) -> Node | None:
        """A file that was moved, with a link left on the way to it, is still there."""
        if (node := view.get(path)) and not node.is_link:
            return node
        target = cover.tree_path(os.path.realpath(os.path.join(workspace.root, shown(path))))
        return view.get(target or path) or node

    return [loss for loss in newest.values() if _stands(workspace, loss, now(loss.path))]


def standing_in(workspace: Workspace, found: Iterable[Loss], newest: Record) -> list[Loss]:
    return standing(workspace, found, workspace.cover(newest.scope), newest.latest.tree)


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
    now = TreeView(workspace.objects, tree).get(loss.path)
    if loss.had.is_folder:
        return LostText(shown(loss.path), ref_of(loss), 0, 0, loss.had.files, now.files if now else 0)
    return LostText(shown(loss.path), ref_of(loss), loss.lines, len(lines_of(_read(workspace, now))))


def ref_of(loss: Loss) -> str:
    return short(loss.snapshot) + ("" if loss.state == "before" else f":{loss.state}")
