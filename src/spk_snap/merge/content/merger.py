"""The three-way merge of one file's bytes."""

from collections.abc import Sequence
from typing import NamedTuple

from spk_snap.merge import formats
from spk_snap.merge.formats import Choice, Hunk, Prefer, Side


class Reason(NamedTuple):
    """Why a merge needs a decision."""

    #: One of the conflict codes of `core/codes.py`.
    code: str
    text: str


class Result:
    """A merge. If it has a `reason`, it is a conflict, and `data` is what goes live until that is decided."""

    def __init__(
        self, path: str, base: bytes | None, ours: bytes, theirs: bytes, code: str, prefer: Prefer = None
    ) -> None:
        self._inputs, self._kind = (path, base, ours, theirs, code), formats.kind_of(path, theirs)
        merged = formats.merge(path, self._kind, base, ours, theirs, prefer, code)
        self.data: bytes = merged.data
        self.hunks: list[Hunk] = merged.hunks
        self.reason = Reason(merged.code, merged.conflict) if merged.conflict else None
        #: What the user must be told about a clean merge, or what the parser said of an invalid one.
        self.remark: str = merged.remark

    def decided(self, choices: Side | Sequence[Choice]) -> "Result":
        """With one side for all hunks, or with a choice for each."""
        return Result(*self._inputs, choices)

    def marked(self) -> bytes:
        """With markers around each hunk, for an editor."""
        return formats.marked(self._inputs[0], self._kind, *self._inputs[1:])


def merge(path: str, base: bytes | None, ours: bytes, theirs: bytes, code: str = "") -> Result:
    """Carry the user's edits (`base` to `ours`) onto `theirs`. `code` is that of an open conflict."""
    return Result(path, base, ours, theirs, code)


def syntax_error(path: str, data: bytes, like: bytes | None = None) -> str | None:
    """Why `data` does not parse. The first line of `like` tells a script that has no suffix."""
    return formats.syntax_error(path, formats.kind_of(path, data if like is None else like), data)
