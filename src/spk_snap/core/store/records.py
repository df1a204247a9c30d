"""Records: one immutable file for each snapshot."""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import msgspec

from spk_snap.core.results import Finding, Kind, Note, Outcome, Policy, Remark
from spk_snap.core.store import codec
from spk_snap.core.store.ids import is_id
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import OUTSIDE, is_in_reach, is_safe_name

StateName = Literal["before", "raw", "after"]
LossKind = Literal["text", "moved", "trimmed", "deleted", "hook"]
_LATEST_TIME = 200_000_000_000


class Scope(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a snapshot covers."""

    #: Each protected path with its policy. The longest match wins.
    rules: dict[str, Policy]
    #: Paths left out.
    skip: list[str] = []
    #: Patterns left out, in gitignore syntax.
    exclude: list[str] = []
    #: For each followed link that leaves the project: its name in the tree, and its real target.
    outside: dict[str, str] = {}


class State(msgspec.Struct, frozen=True, omit_defaults=True):
    tree: Node
    ledger: bytes = b""


class Turn(msgspec.Struct, frozen=True, omit_defaults=True):
    #: The same in each step of one turn.
    id: str
    #: The files in which some of the changes may be someone else's.
    unsure: list[str] = []


class Loss(msgspec.Struct, frozen=True, omit_defaults=True):
    """The verdict on one file, or on a folder that went whole."""

    #: "text": most of its text is gone. "moved" and "trimmed": it shrank, and that is no loss.
    #: "deleted": a file of the user's that is not memory. "hook": it no longer has our hook.
    kind: LossKind
    path: str
    #: Where its last full copy is, and that copy.
    snapshot: str
    state: StateName
    had: Node
    #: The hash of what took its place, if anything did.
    has: bytes = b""
    lines: int = 0


class Record(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    #: A "ledger" record is no snapshot: it holds the bases once the record that had them is deleted.
    kind: Kind | Literal["ledger"]
    outcome: Outcome
    time: float
    scope: Scope
    before: State
    raw: State | None = None
    after: State | None = None
    name: str | None = None
    message: str = ""
    metadata: dict[str, str] = {}
    command: list[str] = []
    #: The paths that a checkpoint or restore was limited to.
    paths: list[str] = []
    #: Whether it came from an archive, and so was never this project's state.
    imported: bool = False
    exit_code: int | None = None
    #: Why a transaction was rolled back.
    reason: str = ""
    #: The record that this one reverses, or restores.
    target: str | None = None
    notes: list[Note] = []
    #: How many of the replaced files were known to hold no edit.
    unedited: int = 0
    #: Whether it holds nothing that could be someone's only copy, so that retention may drop it.
    expendable: bool = False
    #: The title of the kit whose installer ran, what `doctor` newly finds, and what is different now.
    kit: str = ""
    findings: list[Finding] = []
    differences: list[Remark] = []
    #: The commands that an upgrade ran.
    steps: list[list[str]] = []
    #: Where git's checkout stood.
    branch: str = ""
    commit: str = ""
    stash: str = ""
    #: The agent whose turn this is, or which ran this installer.
    agent: str = ""
    session: str = ""
    turn: Turn | None = None
    #: Whether the hook took it at some other moment than a prompt.
    mid_turn: bool = False
    #: What the changes that it found or made cost the user. None where no verdict was recorded.
    losses: list[Loss] | None = None

    def states(self) -> Iterator[tuple[StateName, State]]:
        yield "before", self.before
        if self.raw:
            yield "raw", self.raw
        if self.after:
            yield "after", self.after

    @property
    def aborted(self) -> bool:
        return self.kind == "transaction" and self.outcome != "committed"

    @property
    def replaced(self) -> State:
        """The state that `undo` returns to."""
        return self.raw if self.aborted and self.raw else self.before

    @property
    def latest(self) -> State:
        return self.after or self.before


@lru_cache(maxsize=1024)  # Each record of a long history names the same few dozen paths.
def is_safe_path(path: str) -> bool:
    if not is_in_reach(path.rpartition("/")[0]):
        return False
    try:
        return all(is_safe_name(name) for name in os.fsencode(path).split(b"/"))
    except UnicodeError:
        return False


def _is_spellable(text: str) -> bool:
    try:
        os.fsencode(text)
    except UnicodeError:
        return False
    return True


def check(record: Record) -> Record:
    """Raises ValueError for what decodes well but that we would never have written."""
    if not is_id(record.id) or not 0 <= record.time < _LATEST_TIME:
        raise ValueError("its id or time is not valid")
    for _, state in record.states():
        if not (state.tree.is_valid() and state.tree.is_folder and len(state.ledger) in (0, 16)):
            raise ValueError("one of its states is not valid")
    if record.target is not None and not is_id(record.target):
        raise ValueError("its target is not valid")
    if (record.kind == "turn") != bool(record.turn and record.after):
        raise ValueError("its turn is not valid")
    if not all(is_id(loss.snapshot) and loss.had.is_valid() for loss in record.losses or ()):
        raise ValueError("one of its losses is not valid")
    scope = record.scope
    for path in (*scope.rules, *scope.skip):
        top = path.partition("/")[0]
        if not is_safe_path("outside" + path[len(top) :] if top in scope.outside else path):
            raise ValueError(f"its scope names a path that is not allowed: {path[:200]}")
    for name, target in scope.outside.items():
        if not name.startswith(OUTSIDE) or "/" in name or "\0" in target or not _is_spellable(name + target):
            raise ValueError("its scope names a link that is not allowed")
    return record


def encode(record: Record) -> bytes:
    return codec.seal(codec.encode(record))


def decode(data: bytes) -> Record:
    return check(codec.decode(codec.unseal(data), Record))
