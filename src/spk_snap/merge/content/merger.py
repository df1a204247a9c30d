"""The merge of one file's bytes, and what goes live when it conflicts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from spk_snap.core import codes
from spk_snap.core.text.lines import Text, bare_lines, read, restyle, same_text, with_endings
from spk_snap.kits.kit import ListedKind, listed_kind
from spk_snap.kits.line import Line, all_known, parse_lines, stored_lines, with_known_text

from .formats import BASH, JSON, JSONC, Format, format_of
from .formatting import without_our_formatting
from .ignore import merge_ignore
from .instructions import by_sections, with_kits_lines, with_new_blocks
from .lines import Versions, bare_base, differences, is_unedited
from .regions import Choice, Enclosed, Hunk, Passage, Pick, Region, Side, clashes, settle, with_markers
from .scripts import ONLY_COMMENTS
from .strategies import by_keys, merged

_CLASHING: dict[ListedKind, str] = {"settings": "setting", "instructions": "section"}


class Reason(NamedTuple):
    """Why a merge needs a decision."""

    #: One of the conflict codes of `core/codes.py`.
    code: str
    text: str


class _Texts(NamedTuple):
    """The three versions, all with the user's line endings."""

    base: list[Line] | None
    ours: Text
    theirs: Text
    #: Whether the user left the end of the file as it was, with or without a line ending.
    is_end_as_shipped: bool

    def file_of(self, lines: list[str]) -> bytes:
        follows = self.is_end_as_shipped and lines[-1:] == self.theirs.lines[-1:]
        return self.ours.rewrite(lines, self.theirs.final if follows else self.ours.final)


class _Plan(NamedTuple):
    """A merge whose clashes are yet to be filled."""

    texts: _Texts
    regions: list[Region]
    #: Set if the file conflicts as a whole. Then every difference is a clash.
    fault: Reason | None = None
    remark: str = ""

    def filled(self, picks: Iterator[Pick]) -> bytes:
        return self.texts.file_of(settle(self.regions, picks, self.texts.ours.newline))


class Result:
    """A merge. If it has a `reason` it is a conflict, and `data` is what goes live until that is decided."""

    def __init__(
        self,
        data: bytes,
        reason: Reason | None = None,
        hunks: Sequence[Hunk] = (),
        remark: str = "",
        conflict: "_Conflict | None" = None,
    ) -> None:
        self.data, self.reason, self.hunks = data, reason, list(hunks)
        #: What the user must be told about a clean merge, or what the parser said of an invalid one.
        self.remark = remark
        self._conflict = conflict

    def decided(self, choices: Side | Sequence[Choice]) -> "Result":
        """With one side for all hunks, or with a choice for each. The clean changes of both sides stay.

        With a side it keeps its reason and hunks. With choices it keeps only the hunks that are undecided.
        """
        return self._conflict.result(choices) if self._conflict else self

    def marked(self) -> bytes:
        """With markers around each hunk, for an editor. A binary file has none."""
        plan = self._conflict and self._conflict.plan
        if plan is None:
            return self.data
        ours = plan.texts.ours
        return ours.rewrite(_marked(plan.regions, ours.newline), final=True)


class _Conflict(NamedTuple):
    form: Format
    kind: ListedKind
    ours: bytes
    theirs: bytes
    plan: _Plan | None  # None for a binary file

    def result(self, choices: Side | Sequence[Choice] | None) -> Result:
        """Undecided, the user's text is live. But half of a script may not run, so upstream's script is."""
        if (plan := self.plan) is None:
            whole = self.theirs if choices == "theirs" else self.ours
            return Result(whole, Reason(codes.NOT_TEXT, "binary file"), conflict=self)
        hunks, problem = [clash.hunk() for clash in clashes(plan.regions)], ""
        both_changed = Reason(
            codes.BOTH_CHANGED, f"both changed the same {_CLASHING.get(self.kind, 'lines')}"
        )
        reason = plan.fault or both_changed
        if choices is None or isinstance(choices, str):
            breaks_code = self.form.is_script and not choices and any(x.why != ONLY_COMMENTS for x in hunks)
            data, waiting = None if plan.fault or breaks_code else plan.filled(repeat(choices)), hunks
        elif len(choices) == len(hunks):
            data = plan.filled(iter(choices))
            waiting = [hunk for hunk, choice in zip(hunks, choices, strict=True) if choice is None]
        else:
            raise ValueError(f"the file has {len(hunks)} hunks, and {len(choices)} were decided")
        if data is not None:
            if not (invalid := _broken_by_merge(self.form, data, self.ours, self.theirs)):
                return Result(data, reason if waiting else None, waiting, conflict=self)
            reason, problem = invalid, self.form.problem(data, False) or self.form.problem(data, True) or ""
        takes_new = choices == "theirs" or (self.form.is_script and choices != "ours")
        return Result(
            restyle(self.theirs, self.ours) if takes_new else self.ours, reason, hunks, problem, self
        )


def merge(path: str, base: bytes | None, ours: bytes, theirs: bytes, code: str = "") -> Result:
    """Carry the user's edits (`base` to `ours`) onto `theirs`. The result never holds conflict markers.

    `code` is that of an open conflict between these versions. If the audit opened it, no merge is trusted.
    """
    return _merge(path, base, ours, theirs, code == codes.UNVERIFIED)


@lru_cache(maxsize=1)  # The file of a conflict is written just after the merge that opened it.
def _merge(path: str, base: bytes | None, ours: bytes, theirs: bytes, is_refused: bool) -> Result:
    form, kind = format_of(path, theirs), listed_kind(path)
    if form is BASH and b"\0" not in ours:
        ours = ours.replace(b"\r\n", b"\n")  # A shell script does not run with CRLF.
    if same_text(ours, theirs) or (base is not None and same_text(base, theirs)):
        return Result(ours)
    if (texts := _read(base, ours, theirs)) is None:
        takes_new = base is not None and same_text(base, ours)
        return Result(theirs) if takes_new else _Conflict(form, kind, ours, theirs, None).result(None)
    if is_refused:
        plan = _at_fault(texts, Reason(codes.UNVERIFIED, "the merge did not pass the audit"))
    elif texts.base is not None and is_unedited(texts.base, texts.ours.lines):
        return Result(texts.file_of(texts.theirs.lines))
    else:
        plan = _plan(form, kind, texts, ours, theirs)
    if plan.fault or clashes(plan.regions):
        return _Conflict(form, kind, ours, theirs, plan).result(None)
    return Result(plan.filled(repeat(None)), remark=plan.remark)


def _plan(form: Format, kind: ListedKind, texts: _Texts, ours: bytes, theirs: bytes) -> _Plan:
    if kind == "settings" and (fault := _unreadable(form, ours, theirs)):
        return _at_fault(texts, fault)
    plan = _by_kind(form, kind, texts)
    if plan.fault and plan.fault.code != codes.UNVERIFIED:
        return _at_fault(texts, plan.fault)
    is_whole = not clashes(plan.regions)
    fault = _broken_by_merge(form, plan.filled(repeat(None)), ours, theirs) if is_whole else None
    return _at_fault(texts, fault) if (fault := fault or plan.fault) else plan


def _by_kind(form: Format, kind: ListedKind, texts: _Texts) -> _Plan:
    """Ignore files, instructions and settings can do without a base."""
    base, ours, theirs, newline, remark = (
        texts.base,
        texts.ours.lines,
        texts.theirs.lines,
        texts.ours.newline,
        "",
    )
    if kind == "ignore":
        lines = merge_ignore([line for line in base or () if isinstance(line, str)], ours, theirs, newline)
        final = texts.ours.final or bare_lines(lines) != bare_lines(ours)
        return _Plan(_Texts(None, Text(ours, texts.ours.bom, newline, final), texts.theirs, False), [lines])
    if kind == "instructions":
        current, remark = with_new_blocks(base or [], ours, theirs)
        if base is None:
            return _Plan(texts, by_sections(current, theirs, newline), remark=remark)
        base, ours = with_kits_lines(base, ours, theirs), current
    if kind == "settings" and (base is None or _is_broken_json(form, base)):
        with suppress(ValueError, RecursionError):
            return _Plan(texts, by_keys(form, None, ours, theirs))
    if base is None:
        return _Plan(texts, [], Reason(codes.NO_BASE, "there is no base to merge from"))
    regions, found = merged(form, Versions(base, ours, theirs))
    fault = Reason(codes.UNVERIFIED, f"the result did not pass its check, because {found}") if found else None
    return _Plan(texts, regions, fault, remark)


def _at_fault(texts: _Texts, fault: Reason) -> _Plan:
    return _Plan(texts, differences(texts.base, texts.ours.lines, texts.theirs.lines), fault)


def _unreadable(form: Format, ours: bytes, theirs: bytes) -> Reason | None:
    """A program reads a settings file, so one that does not parse is not merged."""
    if form is not JSONC:
        problem = form.problem(ours, unique_keys=False)
        return Reason(codes.INVALID, f"your file is not valid {form.name}: {problem}") if problem else None
    for whose, data in (("your file", ours), ("the new version", theirs)):
        if problem := form.problem(data, unique_keys=False):
            return Reason(codes.INVALID, f"{whose} is not valid JSON ({problem})")
    return None


def _is_broken_json(form: Format, base: list[Line]) -> bool:
    return form is JSONC and all_known(base) and bool(form.problem(stored_lines(bare_base(base)), False))


def _broken_by_merge(form: Format, data: bytes, ours: bytes, theirs: bytes) -> Reason | None:
    """If both sides are valid in their format, and `data` is not."""
    # A key that both sides added in different places parses, but one value silently hides the other.
    if data in (ours, theirs) or form.problem(data, unique_keys=True) is None:
        return None
    for unique in (True, False):
        if not any(form.problem(side, unique) for side in (ours, theirs)):
            is_broken = unique or form.problem(data, unique)
            return Reason(codes.INVALID, f"the merged file is not valid {form.name}") if is_broken else None
    # Many .json files are read by programs that allow comments.
    return _broken_by_merge(JSONC, data, ours, theirs) if form is JSON else None


def _read(base: bytes | None, ours: bytes, theirs: bytes) -> _Texts | None:
    if (mine := read(ours, "\r\n" if b"\r\n" in theirs else "\n")) is None:
        return None
    # The versions share the lines that they have in common, which saves memory and makes comparing fast.
    shared = dict(zip(mine.lines, mine.lines, strict=True))

    def adapted(data: bytes | None) -> Text | None:
        if data is None or (text := read(data)) is None:
            return None
        is_alike = mine.newline == "\n" and b"\r" not in data
        lines = text.lines if is_alike else with_endings(text.lines, mine.newline)
        return Text(list(map(shared.get, lines, lines)), mine.bom, mine.newline, text.final)

    if (new := adapted(theirs)) is None:
        return None
    if (old := adapted(base)) is None:
        return _Texts(None, mine, new, False)
    return _Texts(
        with_known_text(parse_lines(old.lines), mine.lines + new.lines), mine, new, old.final == mine.final
    )


def _marked(regions: list[Region], newline: str) -> list[str]:
    lines: list[str] = []
    for region in regions:
        if isinstance(region, Enclosed) and clashes([region]):
            # A clash in data need not be whole lines. Settled each way, the texts differ just there.
            picks: tuple[Pick, ...] = ("base", "ours", "theirs")
            old, mine, new = (settle([region], repeat(pick), newline) for pick in picks)
            lines += _marked(differences(old, mine, new), newline)
        elif isinstance(region, Passage) and region.merged is None:
            lines += with_markers(region, newline)
        else:
            lines += settle([region])
    return lines


def without_formatters_work(path: str, base: bytes, edited: bytes, other: bytes) -> tuple[bytes, bytes]:
    """A base and its edited version, which no longer differ by formatting. `other` is to get the edits."""
    texts = _read(base, edited, other)
    if texts is None or texts.base is None:
        return base, edited
    versions = Versions(texts.base, texts.ours.lines, texts.theirs.lines)
    *_, (old, mine, _) = without_our_formatting(versions, format_of(path, edited).normal)
    old_data = restyle(stored_lines(bare_base(old)), edited)
    is_final = texts.ours.final == texts.is_end_as_shipped
    return old_data if is_final else old_data.rstrip(b"\r\n"), texts.ours.rewrite(mine, texts.ours.final)


def syntax_error(path: str, data: bytes, like: bytes | None = None) -> str | None:
    """Why `data` does not parse. The first line of `like` tells a script that has no suffix."""
    form = format_of(path, data if like is None else like)
    problem = form.problem(data, unique_keys=False)
    return problem and f"not valid {form.name}: {problem}"
