"""Picks the merge for a kind of file, and decides what goes live when it conflicts."""

from itertools import repeat

from spk_snap import codes
from spk_snap.text.hashed import with_known_text
from spk_snap.text.lines import Text, bare_lines, read, restyle, same_text, with_endings

from .formatting import without_formatting
from .markers import with_markers
from .model import Kind, Merged, Pick, Prefer
from .plan import Plan, Sides, at_fault
from .table import BASH, JSON, JSONC, Format, format_of

_CLASHING: dict[Kind, str] = {"settings": "setting", "instructions": "section"}


def merge(
    path: str, kind: Kind, base: bytes | None, ours: bytes, theirs: bytes, prefer: Prefer = None
) -> Merged[bytes]:
    """Carry the user's edits (`base` to `ours`) onto `theirs`. The result never holds conflict markers.

    With no `prefer`, the user's text wins a conflict, except in a script, where the whole of `theirs`
    does. With a side, that side wins the conflicting hunks and the clean ones still merge. With a choice
    for each hunk, only those left undecided are hunks of the result.
    """
    return _merge(path, kind, base, ours, theirs, prefer)[0]


def marked(path: str, kind: Kind, base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """The merge with markers around each conflict, for an editor. A binary file gives `ours`."""
    outcome, plan = _merge(path, kind, base, ours, theirs, None)
    if outcome.conflict is None or plan is None:
        return outcome.data
    regions = plan.regions
    if plan.finished:
        # Settled each way, the results differ just at the conflicts.
        picks: tuple[Pick, ...] = ("base", "ours", "theirs")
        old, mine, new = (plan.fill(repeat(pick))[0] for pick in picks)
        regions = (_read(old, mine, new) or plan.sides).differences()
    return plan.sides.ours.rewrite(with_markers(regions, plan.sides.ours.newline), final=True)


def _merge(
    path: str, kind: Kind, base: bytes | None, ours: bytes, theirs: bytes, prefer: Prefer
) -> tuple[Merged[bytes], Plan | None]:
    form = format_of(path, kind, theirs)
    if form is BASH and b"\0" not in ours:
        ours = ours.replace(b"\r\n", b"\n")  # A shell script does not run with CRLF.
    if same_text(ours, theirs) or (base is not None and same_text(base, theirs)):
        return Merged(ours, None, []), None
    sides = _read(base, ours, theirs)
    if sides is None:
        if base is not None and same_text(base, ours):
            return Merged(theirs, None, []), None
        return Merged(theirs if prefer == "theirs" else ours, "binary file", [], codes.NOT_TEXT), None

    is_unedited = sides.base is not None and bare_lines(sides.base.lines) == bare_lines(sides.ours.lines)
    plan = Plan(sides, [sides.theirs.lines]) if is_unedited else _best_plan(form, kind, sides)
    data, hunks = plan.fill(repeat(None))
    is_judged = is_unedited or (plan.fault and plan.fault[0] == codes.INVALID)
    if not is_judged and (reason := _fault(form, kind, bool(hunks), data, ours, theirs)):
        plan = at_fault(sides, codes.INVALID, reason)
        data, hunks = plan.fill(repeat(None))
    if not hunks and not plan.fault:
        return Merged(data, None, []), plan

    # An old script beside new ones breaks the project, and so may half of one.
    whole = restyle(theirs, ours) if prefer == "theirs" or (kind == "script" and prefer != "ours") else ours
    code, reason = plan.fault or (codes.BOTH_CHANGED, f"both changed the same {_CLASHING.get(kind, 'lines')}")
    if prefer is None or isinstance(prefer, str):
        if plan.fault or (kind == "script" and prefer is None):
            return Merged(whole, reason, hunks, code), plan
        picks: list[Pick] = [prefer] * len(hunks)
        waiting = hunks
    else:
        picks = list(prefer)
        if len(picks) != len(hunks):
            raise ValueError(f"{path} has {len(hunks)} hunks, and {len(picks)} were decided")
        waiting = [hunk for hunk, pick in zip(hunks, picks, strict=True) if pick is None]
    data = plan.fill(picks)[0]
    if name := _broken_by_merge(form, data, ours, theirs):
        code, reason = _invalid(name)
        return Merged(whole, reason, hunks, code), plan
    return Merged(data, reason, waiting, code) if waiting else Merged(data, None, []), plan


def _fault(form: Format, kind: Kind, clashes: bool, merged: bytes, ours: bytes, theirs: bytes) -> str | None:
    """Why the file conflicts as a whole, if it does. The sides are parsed only if `merged` is not valid."""
    if (clashes and kind != "settings") or not form.problem(merged, unique_keys=True):
        return None
    if kind == "settings" and (problem := form.problem(ours, unique_keys=False)):
        return f"your file is not valid {form.name}: {problem}"
    name = None if clashes else _broken_by_merge(form, merged, ours, theirs)
    return name and _invalid(name)[1]


def _best_plan(form: Format, kind: Kind, sides: Sides) -> Plan:
    """The one with the fewest hunks, of those with and without the user's formatting."""
    tried = []
    for each in without_formatting(sides, form.normal):
        plan = form.plan(each, kind)
        tried.append((len(plan.fill(repeat(None))[1]), plan))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda each: each[0])[1]


def _invalid(name: str) -> tuple[str, str]:
    return codes.INVALID, f"the merged file is not valid {name}"


def _read(base: bytes | None, ours: bytes, theirs: bytes) -> Sides | None:
    new = read(theirs)
    if new is None or (mine := read(ours, new.newline)) is None:
        return None

    def adapted(lines: list[str], final: bool) -> Text:
        return Text(with_endings(lines, mine.newline), mine.bom, mine.newline, final)

    old = None if base is None else read(base)
    known = adapted(with_known_text(old.lines, mine.lines + new.lines), old.final) if old else None
    return Sides(known, mine, adapted(new.lines, new.final))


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
