"""Picks the merge for a kind of file, and decides what goes live when it conflicts."""

from collections.abc import Iterator
from itertools import repeat
from operator import eq

from msgspec.structs import replace

from spk_snap.core import codes
from spk_snap.core.text.lines import Text, comparable, read, restyle, same_text, with_endings
from spk_snap.kits.text.hashed import with_known_text

from .formatting import without_formatting
from .lines import clashes, three_way
from .markers import with_markers
from .model import ONLY_COMMENTS, Kind, Merged, Pick, Prefer
from .plan import Plan, Sides, at_fault
from .table import BASH, JSON, JSONC, Format, format_of
from .upstream_formatting import without_upstream_formatting

_CLASHING: dict[Kind, str] = {"settings": "setting", "instructions": "section"}


def merge(
    path: str,
    kind: Kind,
    base: bytes | None,
    ours: bytes,
    theirs: bytes,
    prefer: Prefer = None,
    code: str = "",
) -> Merged[bytes]:
    """Carry the user's edits (`base` to `ours`) onto `theirs`. The result never holds conflict markers.

    With no `prefer`, the user's text wins a conflict, except in a script's code, where the whole of `theirs`
    does. With a side, that side wins the conflicting hunks and the clean ones still merge. With a choice
    for each hunk, only those left undecided are hunks of the result.

    `code` is that of an open conflict between these versions. If the audit opened it, no merge is trusted.
    """
    form = format_of(path, kind, theirs)
    if form is BASH and b"\0" not in ours:
        ours = ours.replace(b"\r\n", b"\n")  # A shell script does not run with CRLF.
    if same_text(ours, theirs) or (base is not None and same_text(base, theirs)):
        return Merged(ours, None, [])
    if (sides := _read(base, ours, theirs)) is None:
        if base is not None and same_text(base, ours):
            return Merged(theirs, None, [])
        return Merged(theirs if prefer == "theirs" else ours, "binary file", [], codes.NOT_TEXT)
    plan = _plan(form, kind, sides, code)
    if not plan.hunks and not plan.fault:
        return Merged(plan.fill(repeat(None)), None, [], remark=plan.remark)
    # An old script beside new ones breaks the project, and so may half of one.
    takes_new = prefer == "theirs" or (kind == "script" and prefer != "ours")
    outcome, problem = _decided(path, kind, plan, prefer), ""
    if outcome and (name := _broken_by_merge(form, outcome.data, ours, theirs)):
        problem = form.problem(outcome.data, False) or form.problem(outcome.data, True) or ""
        plan, outcome = plan._replace(fault=_invalid(name)), None
    code, reason = _cause(kind, plan)
    return outcome or Merged(restyle(theirs, ours) if takes_new else ours, reason, plan.hunks, code, problem)


def _decided(path: str, kind: Kind, plan: Plan, prefer: Prefer) -> Merged[bytes] | None:
    """The file with its hunks filled. None if only a whole version will do."""
    hunks, (code, reason) = plan.hunks, _cause(kind, plan)
    if prefer is None or isinstance(prefer, str):
        breaks_code = kind == "script" and prefer is None and any(each.why != ONLY_COMMENTS for each in hunks)
        return None if plan.fault or breaks_code else Merged(plan.fill(repeat(prefer)), reason, hunks, code)
    if len(prefer) != len(hunks):
        raise ValueError(f"{path} has {len(hunks)} hunks, and {len(prefer)} were decided")
    waiting = [hunk for hunk, pick in zip(hunks, prefer, strict=True) if pick is None]
    return (
        Merged(plan.fill(prefer), reason, waiting, code) if waiting else Merged(plan.fill(prefer), None, [])
    )


def marked(path: str, kind: Kind, base: bytes | None, ours: bytes, theirs: bytes, code: str = "") -> bytes:
    """The merge with markers around each conflict, for an editor. A binary file gives `ours`."""
    outcome = merge(path, kind, base, ours, theirs, None, code)
    form = format_of(path, kind, theirs)
    sides = _read(base, ours.replace(b"\r\n", b"\n") if form is BASH else ours, theirs)
    if outcome.conflict is None or sides is None:
        return outcome.data
    plan = _plan(form, kind, sides, code)
    regions = plan.regions
    if plan.finished:
        # Settled each way, the results differ just at the conflicts.
        picks: tuple[Pick, ...] = ("base", "ours", "theirs")
        old, mine, new = (plan.fill(repeat(pick)) for pick in picks)
        regions = (_read(old, mine, new) or sides).differences()
    return sides.ours.rewrite(with_markers(regions, sides.ours.newline), final=True)


def _plan(form: Format, kind: Kind, sides: Sides, code: str) -> Plan:
    if code == codes.UNVERIFIED:
        return at_fault(sides, code, "the merge did not pass the audit")
    if sides.base and eq(*comparable(sides.base.lines, sides.ours.lines)):
        return Plan(sides, [sides.theirs.lines])
    tried = []
    for each in _versions(sides, form):
        tried.append(form.plan(each, kind))
        if not tried[-1].hunks:
            break
    plan = min(tried, key=lambda each: len(each.hunks))
    is_invalid = plan.fault and plan.fault[0] == codes.INVALID
    reason = None if is_invalid else _fault(form, kind, plan)
    return at_fault(sides, codes.INVALID, reason) if reason else plan


def _versions(sides: Sides, form: Format) -> Iterator[Sides]:
    """What to try: the files as they are, and then without a formatter's work."""
    base, ours, theirs = sides
    if is_clean := base and not clashes(three_way(base.lines, ours.lines, theirs.lines, "strict")):
        yield sides
    forgiving = list(without_formatting(sides, form.normal))
    yield from (each for each in forgiving if each != sides or not is_clean)
    if last := without_upstream_formatting(forgiving[0], form.normal):
        yield last


def _fault(form: Format, kind: Kind, plan: Plan) -> str | None:
    """Why the file conflicts as a whole, if it does. The sides are parsed only if the result is not valid."""
    if (plan.hunks and kind != "settings") or not form.problem(
        merged := plan.fill(repeat(None)), unique_keys=True
    ):
        return None
    ours, theirs = (side.rewrite(side.lines, side.final) for side in (plan.sides.ours, plan.sides.theirs))
    if kind == "settings" and (problem := form.problem(ours, unique_keys=False)):
        return f"your file is not valid {form.name}: {problem}"
    name = None if plan.hunks else _broken_by_merge(form, merged, ours, theirs)
    return name and _invalid(name)[1]


def _cause(kind: Kind, plan: Plan) -> tuple[str, str]:
    return plan.fault or (codes.BOTH_CHANGED, f"both changed the same {_CLASHING.get(kind, 'lines')}")


def _invalid(name: str) -> tuple[str, str]:
    return codes.INVALID, f"the merged file is not valid {name}"


def _read(base: bytes | None, ours: bytes, theirs: bytes) -> Sides | None:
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
    old = adapted(base)
    return Sides(old and replace(old, lines=with_known_text(old.lines, mine.lines + new.lines)), mine, new)


def without_formatters_work(path: str, base: bytes, edited: bytes, other: bytes) -> tuple[bytes, bytes]:
    """A base and its edited version, which no longer differ by formatting. `other` is to get the edits."""
    sides, normal = _read(base, edited, other), format_of(path, start=edited).normal
    if sides is None:
        return base, edited
    *_, (old, mine, _) = without_formatting(sides, normal)
    assert old
    return mine.rewrite(old.lines, old.final), mine.rewrite(mine.lines, mine.final)


def syntax_error(path: str, kind: Kind, data: bytes) -> str | None:
    """Why `data` does not parse. None if it does, or if its format has no check."""
    form = format_of(path, kind, data)
    problem = form.problem(data, unique_keys=False)
    return problem and f"not valid {form.name}: {problem}"


def _broken_by_merge(form: Format, merged: bytes, ours: bytes, theirs: bytes) -> str | None:
    """The name of the format, if both sides are valid in it and `merged` is not."""
    # A key that both sides added in different places parses, but one value silently hides the other.
    if merged in (ours, theirs) or form.problem(merged, unique_keys=True) is None:
        return None
    for unique in (True, False):
        if not any(form.problem(side, unique) for side in (ours, theirs)):
            return form.name if unique or form.problem(merged, unique) else None
    # Many .json files are read by programs that allow comments.
    return _broken_by_merge(JSONC, merged, ours, theirs) if form is JSON else None
