"""The ways to merge: lines, lines without formatting, then nodes. The first that passes the audit wins."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import NamedTuple

from spk_snap.audit.sequences import Due, Finding
from spk_snap.audit.texts import findings
from spk_snap.core.text.diff import is_subsequence, matches
from spk_snap.core.text.lines import bare_lines, split_lines, with_endings
from spk_snap.kits.line import Line, all_known, stored_lines, text_of, with_known_values
from spk_snap.kits.text import front_matter

from .disputes import disputed, finished
from .formats import MARKDOWN, SCRIPT, YAML, Format
from .formatting import without_our_formatting, without_their_formatting
from .lines import Versions, bare_base, by_lines, differences, far_from_changes
from .nodes import Node, Outline
from .outlines.markdown import Fences, plain
from .regions import Enclosed, Passage, Region, Side, clashes, placed, settle
from .scripts import merge_script
from .tree import DataMerge, merge_text

#: Unchanged lines further than this from any change are not read as nodes, to keep large files quick.
_REACH = 100
#: The line merge of a data file with more lines is left to the audit alone.
_LARGE = 10_000
#: How often the clashes of one file are audited and widened.
_MOST_AUDITS = 6


class Attempt(NamedTuple):
    regions: list[Region]
    #: What the audit found in a merge that has no clash, if no clash could be made of it.
    fault: str | None = None


def merged(form: Format, versions: Versions) -> Attempt:
    """If no way is clean, the one with the fewest clashes."""
    audit, tried = _Audit(form, versions), list[Attempt]()
    for each in _without_formatting(form, versions):
        for regions in _ways(form, each):
            found = [] if clashes(regions) else audit.findings(regions)
            if not found and not clashes(regions):
                return Attempt(regions)
        # The last way knows the most of the structure, so its clashes are the smallest.
        regions = regions if form.is_data else disputed(regions, found, form.is_script)
        tried.append(Attempt(regions, None if clashes(regions) else found[0].message))
    regions, fault = min(tried, key=lambda each: (bool(each.fault), len(clashes(each.regions))))
    if fault or form.is_data:
        return Attempt(regions, fault)
    regions = audit.with_sound_choices(regions)
    return Attempt(finished(regions, versions.ours) if form.is_prose else regions)


def _without_formatting(form: Format, versions: Versions) -> Iterator[Versions]:
    """The files as they are if their lines merge, and then without a formatter's work."""
    if is_clean := not clashes(by_lines(*versions)):
        yield versions
    first, *others = without_our_formatting(versions, form.normal)
    yield from (each for each in (first, *others) if each != versions or not is_clean)
    if last := without_their_formatting(first, form.normal):
        yield last


class _Audit:
    def __init__(self, form: Format, versions: Versions) -> None:
        self._form, self._versions = form, list(map(_as_bytes, versions))

    def findings(self, regions: list[Region], side: Side | None = None) -> Sequence[Finding]:
        """With `side`, that side fills the clashes, and only its changes are due."""
        result = _as_bytes(settle(regions, repeat(side)))
        base, ours, theirs = self._versions
        return findings(self._form, base, ours, theirs, result, Due(side != "theirs", side != "ours"))

    def with_sound_choices(self, regions: list[Region]) -> list[Region]:
        """Clashes grow until the text is sound, whichever side is chosen for them."""
        # Of a script, only upstream's side of a clash goes live unasked.
        sides: tuple[Side, ...] = ("theirs",) if self._form.is_script else ("ours", "theirs")
        for _ in range(_MOST_AUDITS if _has_clean_changes(regions) else 0):
            found = [finding for side in sides for finding in self.findings(regions, side)]
            if (wider := disputed(regions, found, self._form.is_script)) == regions:
                break
            regions = wider
        return regions


def _has_clean_changes(regions: list[Region]) -> bool:
    return any(isinstance(region, Passage) and region.merged is not None for region in regions)


def _as_bytes(lines: Sequence[Line]) -> bytes:
    return (
        "".join(lines).encode(errors="surrogateescape")
        if all_known(lines)
        else stored_lines(bare_base(lines))
    )


def _ways(form: Format, versions: Versions) -> Iterator[list[Region]]:
    if form.is_script:
        yield merge_script(*versions)
    elif form.is_data:
        yield _by_entries(form, versions)
    elif not form.is_prose:
        yield _leniently(*versions)
    else:
        front, body = _front_matter_apart(versions)
        lines, at = by_lines(*body), len(versions.ours) - len(body.ours)
        yield [front, *placed(lines, at)]
        yield [front, *placed(_by_text_nodes(form, body, lines), at)]


def _front_matter_apart(versions: Versions) -> tuple[Enclosed, Versions]:
    """Markdown's front matter, merged as YAML, and the versions of the rest."""
    base, ours, theirs = versions
    old, mine, new = map(front_matter.length, versions)
    if old and not (mine and new):  # One side took it out, or put text above it.
        return Enclosed([], str), versions
    front: list[Region] = [ours[:mine] or theirs[:new]]
    if mine and new:
        keys = _by_entries(YAML, Versions(base[:old][1:-1], ours[1 : mine - 1], theirs[1 : new - 1]))
        front = [ours[:1], *placed(keys, 1, "front matter"), [ours[mine - 1]]]
    return Enclosed(front, str), Versions(base[old:], ours[mine:], theirs[new:])


def _leniently(base: Sequence[Line], ours: list[str], theirs: list[str]) -> list[Region]:
    """The line merge, in which lines that are inserted beside the other side's change go in too."""

    def retried(region: Region) -> Region:
        if not isinstance(region, Passage) or region.merged is not None:
            return region
        if not any(is_subsequence(region.base, side) for side in (region.ours, region.theirs)):
            return region
        regions = merge_text(plain(region.base), plain(region.ours), plain(region.theirs))
        return region if clashes(regions) else region._replace(merged=settle(regions))

    return list(map(retried, by_lines(base, ours, theirs)))


def merged_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """The same for lines without endings, and with ours wherever the sides clash."""
    return bare_lines(settle(_leniently(*(with_endings(side, "\n") for side in (base, ours, theirs)))))


def _by_text_nodes(form: Format, versions: Versions, lines: list[Region]) -> list[Region]:
    base, ours, theirs = versions
    regions: list[Region] = []
    starts = [0, 0, 0]
    for ends, length in chain(_unread(versions, lines), [(list(map(len, versions)), 0)]):
        old, mine, new = map(slice, starts, ends)
        part = merge_text(form.outline(base[old]), form.outline(ours[mine]), form.outline(theirs[new]))
        regions += [*placed(part, mine.start), ours[mine.stop : mine.stop + length]]
        starts = [end + length for end in ends]
    return regions


def _unread(versions: Versions, lines: list[Region]) -> Iterator[tuple[list[int], int]]:
    """The stretches that are far from all changes. A fenced block is read whole or not at all."""
    fences = Fences(versions.ours), Fences(versions.theirs)
    for starts, length in far_from_changes(lines, _REACH):

        def is_outside(offset: int, starts: list[int] = starts) -> bool:
            return not any(each.is_fenced(at + offset) for each, at in zip(fences, starts[1:], strict=True))

        if (first := next(filter(is_outside, range(length)), None)) is not None:
            yield [at + first for at in starts], next(filter(is_outside, reversed(range(length)))) - first


def _fold(base: Outline, ours: Outline, theirs: Outline) -> None:
    """Make one node of each stretch of entries that is far from all changes."""
    outlines = (base, ours, theirs)
    sources = ([node.gap + node.body for node in outline.nodes] for outline in outlines)
    for starts, length in reversed(list(far_from_changes(by_lines(*sources), _REACH))):
        first, *rest = ours.nodes[starts[1] : starts[1] + length]
        text = first.body + "".join(node.gap + node.body for node in rest)
        for outline, at in zip(outlines, starts, strict=True):
            stretch = Node(first.gap, text)
            stretch.key, stretch.depth = ("unread", starts[0]), first.depth
            outline.nodes[at : at + length] = [stretch]


def _by_entries(form: Format, versions: Versions) -> list[Region]:
    """The line merge is what people expect, but it can double an element or put a key into another table."""
    (base, ours, theirs), lines = versions, by_lines(*versions)
    if base in (ours, theirs) or ours == theirs or (len(ours) > _LARGE and not clashes(lines)):
        return lines
    base = with_known_values(base, ours + theirs)
    known = [line for line in base if isinstance(line, str)]
    try:
        regions = by_keys(form, known, ours, theirs)
    except (ValueError, RecursionError):
        return _by_lines_alone(Versions(base, ours, theirs))
    if len(known) < len(base):
        # Without its line in the base, a key that both sides changed clashes as one that both added. Any
        # other unknown line could hide a clash.
        is_explained = sum(not clash.base for clash in clashes(regions)) >= len(base) - len(known)
        return regions if is_explained and clashes(lines) else _by_lines_alone(Versions(base, ours, theirs))
    if not clashes(regions) and not clashes(lines):
        with suppress(ValueError, RecursionError):
            as_lines, by_nodes = settle(lines), settle(regions)
            if as_lines == by_nodes or _values(form.outline(as_lines)) == _values(form.outline(by_nodes)):
                return lines
    return regions


def by_keys(form: Format, base: list[str] | None, ours: list[str], theirs: list[str]) -> list[Region]:
    """With no base the user's values stay, and new ones arrive. Raises ValueError if one has no outline."""
    old = None if base is None else form.outline(base)
    mine, new = form.outline(ours), form.outline(theirs)
    if old:
        _fold(old, mine, new)
    body = DataMerge(base is not None, _merge_string).children(old, mine, new)
    if body is None:
        return [ours] if base is None else by_lines(base, ours, theirs)
    return [split_lines(body) if isinstance(body, str) else body]


def _merge_string(versions: Versions, is_code: bool) -> list[Region]:
    regions, fault = merged(SCRIPT if is_code else MARKDOWN, versions)
    return differences(*versions) if fault else regions


def _values(outline: Outline) -> Hashable:
    """Whatever the order of each list."""

    def unordered(meaning: Hashable) -> Hashable:
        if isinstance(meaning, tuple) and meaning[:1] == ("list",):
            return frozenset(Counter(map(unordered, meaning)).items())
        return type(meaning)(map(unordered, meaning)) if isinstance(meaning, tuple | frozenset) else meaning

    entries = [node for node in outline.nodes if node.kind == "entry"]
    return frozenset(Counter((node.name, unordered(node.meaning)) for node in entries).items())


def _by_lines_alone(versions: Versions) -> list[Region]:
    """If a side changed the order, an unknown line that seems deleted may have been changed and moved."""
    base, *sides = ([text_of(line).strip().rstrip(",") for line in lines] for lines in versions)
    keeps_order = (len(matches(base, side)) == (Counter(base) & Counter(side)).total() for side in sides)
    if all_known(versions.base) or all(keeps_order):
        return _leniently(*versions)
    return differences(*versions)
