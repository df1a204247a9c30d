"""The one three-way merge over nodes, for the lines of a text and the entries of a table or list."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from spk_snap.core.text.lines import split_lines
from spk_snap.kits.kit import all_kits

from .additions import side_by_side, with_ties
from .identity import aligned, identify, is_reordered_twice, title
from .layout import as_data, as_text
from .lines import Versions, by_lines
from .nodes import Group, Node, Outline, Row, texts
from .outlines.entries import indentation, indented
from .regions import Enclosed, Passage, Region, clashes, placed, settle
from .words import merge_words

REORDERED = "both sides changed the order of this list, each in its own way"

#: The keys whose strings are code, where neighbouring lines depend on each other. Other strings are prose.
_CODE = ("run", "script", "command", "cmd", "shell", "code")
#: A list is one value if each element depends on the others: a command line, or a row of numbers.
_COMMAND_LINES = ("args", "command")
_POSITIONAL = re.compile(r"""\s*(?:- +)?(?:["']?--?[a-zA-Z]|-?[\d.]+\s*$)""")

Body = str | Enclosed


def merge_text(base: Outline, ours: Outline, theirs: Outline) -> list[Region]:
    """Blank lines are no nodes, so they neither clash nor pass for common text."""
    groups = list(_groups((base, ours, theirs), _merged_lines, is_set=False))
    groups = with_ties(groups, _merged_lines)
    ours.review(groups)
    return as_text(groups, base, ours, theirs)


def _groups(
    outlines: tuple[Outline, Outline, Outline], merged: Callable[[Group], Group], is_set: bool
) -> Iterator[Group]:
    """`merged` gets each node that both sides have, and each clash that may yet be settled."""
    base, ours, theirs = (outline.nodes for outline in outlines)
    for outline in outlines:
        outline.number()
    identify(base, ours, theirs, is_data=outlines[1].shape != "text")
    for between, node in aligned(base, ours, theirs):
        if between.base or between.ours or between.theirs:
            for group in side_by_side(between, node, outlines, is_set):
                yield merged(group) if group.rows is None else group
        if node and node.twin:
            group = Group([node.origin] if node.origin else [], [node], [node.twin])
            if node.body == node.twin.body:
                group.rows = [Row(node.body, node.origin, node, node.twin)]
            yield merged(group) if group.rows is None else group


def _merged_lines(group: Group) -> Group:
    """The lines of one side if only that changed them, or else one sentence merged by its words."""
    base, ours, theirs = group.base, group.ours, group.theirs
    if not group.is_changed_by(theirs) or texts(ours) == texts(theirs):
        group.rows = [Row(node.body, node.origin, node, node.twin) for node in ours]
    elif not group.is_changed_by(ours):
        group.rows = [Row(node.body, node.origin, node.twin, node) for node in theirs]
    elif base and ours and theirs and _is_one_sentence(group):
        text = merge_words(*("\n".join(node.text for node in side) for side in (base, ours, theirs)))
        if text is not None:
            end = ours[0].end
            # The empty row tells the next one which lines it follows.
            last = Row("", None, ours[-1], theirs[-1])
            group.rows = [Row(text.replace("\n", end) + end, base[0], ours[0], theirs[0]), last]
    return group


def _is_one_sentence(group: Group) -> bool:
    is_prose = all(node.kind in ("prose", "heading") for node in group.ours + group.theirs)
    is_known = not any(node.unknown for node in group.base)
    return is_prose and is_known and all(node.is_tied for node in group.ours[1:] + group.theirs[1:])


class DataMerge(NamedTuple):
    """The merge of a table or list, and of all that is in it."""

    has_base: bool
    #: It merges a string of many lines. The flag says that the string is code.
    merge_string: Callable[[Versions, bool], list[Region]]
    #: The keys that lead here.
    path: tuple[str, ...] = ()

    @property
    def key(self) -> str | None:
        return ".".join(self.path).encode(errors="backslashreplace").decode() or None

    @property
    def is_set(self) -> bool:
        """Whether a kit says that the elements of this list stand alone."""
        patterns = (self.path, (*self.path[:-1], "*"))
        return any(each in patterns for kit in all_kits() for each in kit.set_lists)

    def into(self, nodes: list[Node]) -> "DataMerge":
        """An element is named by its title, if it has one."""
        name, *values = title(nodes[0]) or (nodes[0].name,)
        return self._replace(path=(*self.path, *(str(each) for each in (name, *values[-1:]) if each)))

    def children(self, base: Outline | None, ours: Outline, theirs: Outline) -> Body | None:
        """None if the two cannot be merged node by node."""
        is_set = self.is_set
        if not self._is_divisible(ours, theirs, is_set):
            return None
        old = base if base and base.shape == ours.shape else Outline([], ours.shape)
        outlines = (old, ours, theirs)
        groups = list(_groups(outlines, lambda group: self._entry(group, ours), is_set or not self.has_base))
        if not is_set and is_reordered_twice(ours.nodes):
            return None
        ours.review(groups)
        regions = as_data(groups, ours, theirs, lambda nodes: self.into(nodes).key)
        head, tail = _edge(old.head, ours.head, theirs.head), _edge(old.tail, ours.tail, theirs.tail)
        return _enclosed(regions, replace(ours, head=head, tail=tail).written)

    def _is_divisible(self, ours: Outline, theirs: Outline, is_set: bool) -> bool:
        if (ours.shape, ours.style) != (theirs.shape, theirs.style):
            return False
        if ours.shape == "table" or is_set:
            return True
        is_command_line = bool(self.path) and self.path[-1] in _COMMAND_LINES
        if is_command_line or any(_POSITIONAL.match(node.text) for node in ours.nodes + theirs.nodes):
            return False
        return self.has_base or ours.unites

    def _entry(self, group: Group, holder: Outline) -> Group:
        """An entry that both sides have. Its value and the comment after it merge apart."""
        if len(group.ours) != 1 or group.theirs != [group.ours[0].twin]:
            return _replaced_twice(group, holder)
        base, [ours], [theirs] = next(iter(group.base), None), group.ours, group.theirs
        body: Body | None = ours.body
        if not base or theirs.body != base.body:
            body = self.into(group.ours)._body(base, ours, theirs, holder.adopted(theirs))
        if body is not None:
            group.rows = [Row(body, base, ours, theirs)]
        elif ours.inside and is_reordered_twice(ours.inside.nodes):
            group.why = REORDERED
        return group

    def _body(self, base: Node | None, ours: Node, theirs: Node, adopted: Node) -> Body | None:
        if base and ours.body == base.body:
            return adopted.body
        text = self._text(base, ours, theirs, adopted)
        if text is None:
            return None
        end = _end(base, ours, adopted, takes_new=text == adopted.text)
        shipped = base.comments() if base else []
        written = [each for each in dict.fromkeys(ours.comments() + theirs.comments()) if each not in shipped]
        # A comment that either side wrote goes above the entry, if its own place is gone.
        result = text if isinstance(text, str) else _both_ways(text)
        lost = [each for each in written if each not in result + end]
        if isinstance(text, str):
            return ours.below(lost, text + end)
        return Enclosed([text], lambda inner: ours.below(lost, inner + end))

    def _text(self, base: Node | None, ours: Node, theirs: Node, adopted: Node) -> Body | None:
        if theirs.text in (ours.text, base and base.text):
            return ours.text
        if base and ours.text == base.text:
            return adopted.text
        if ours.inside and theirs.inside:
            for node in filter(None, (base, ours, theirs)):
                node.place_children()
            if (
                merged := self.children(base.inside if base else None, ours.inside, theirs.inside)
            ) is not None:
                return merged
        if not self.has_base or theirs.meaning == ours.meaning:
            return ours.text
        if not base:
            return None
        if base.meaning in (ours.meaning, theirs.meaning):
            winner = adopted if base.meaning == ours.meaning else ours
            return _by_lines(base, ours, adopted) or winner.text
        return self._string(base, ours, adopted) or _by_lines(base, ours, adopted)

    def _string(self, base: Node, ours: Node, theirs: Node) -> Body | None:
        """A string of many lines, or a description."""
        old, mine, new = base.quoted(), ours.quoted(), theirs.quoted()
        if not (old and mine and new):
            return _description(base, ours, theirs) if ours.name == "description" else None
        was, yours, upstream = ((each.opening.strip(), each.closing.split()) for each in (old, mine, new))
        if was != yours != upstream != was:
            return None
        frame, other = (new, mine) if was == yours != upstream else (mine, new)
        # Escapes mean something else between other quotes.
        if yours[0] != upstream[0] and any("\\" in line for line in set(other.lines) - set(old.lines)):
            return None
        is_code = ours.name.rpartition("_")[2] in _CODE
        regions = self.merge_string(Versions(old.lines, mine.lines, new.lines), is_code)
        regions = [_indented(each, frame.margin) for each in placed(regions, ours.row + 1, self.key)]
        return _enclosed(regions, lambda inner: frame.opening + inner + frame.closing)


def _replaced_twice(group: Group, holder: Outline) -> Group:
    """An element that was changed beyond likeness still merges if the sides changed different lines of it."""
    if len(group.base) == len(group.ours) == len(group.theirs) == 1:
        [base], [ours], [theirs] = group.base, group.ours, group.theirs
        if not title(base) and (text := _by_lines(base, ours, holder.adopted(theirs))):
            group.rows = [Row(text + ours.end, base, ours, theirs)]
    return group


def _enclosed(regions: list[Region], written: Callable[[str], str]) -> Body:
    return Enclosed(regions, written) if clashes(regions) else written("".join(settle(regions)))


def _edge(base: str, ours: str, theirs: str) -> str:
    """What opens or closes a table keeps the user's layout, unless only upstream changed its comment."""
    is_new = ours == base and theirs.split() != base.split() and indentation(theirs) == indentation(ours)
    return theirs if is_new else ours


def _end(base: Node | None, ours: Node, theirs: Node, takes_new: bool) -> str:
    """Only an entry of one line has an end of its own."""
    if not (ours.end and theirs.end):
        return theirs.end if takes_new else ours.end
    is_as_shipped = ours.end == base.end if base else not ours.comments()
    return theirs.end if is_as_shipped and theirs.comments() + (base.comments() if base else []) else ours.end


def _both_ways(text: Enclosed) -> str:
    """All that the result can hold, whichever side is chosen."""
    return "".join([*settle([text]), *(line for clash in clashes([text]) for line in clash.theirs)])


def _by_lines(base: Node, ours: Node, theirs: Node) -> str | None:
    """A value of many lines that is no string, if the sides changed different lines of it."""
    versions = [split_lines(node.text) for node in (base, ours, theirs)]
    if isinstance(ours.meaning, str) or min(map(len, versions)) < 2:
        return None
    regions = by_lines(*versions)
    return None if clashes(regions) else "".join(settle(regions))


def _description(base: Node, ours: Node, theirs: Node) -> str | None:
    """One line of prose, merged by words."""
    values = [node.meaning for node in (base, ours, theirs) if isinstance(node.meaning, str)]
    text = merge_words(*values) if len(values) == 3 else None
    return ours.with_value(json.dumps(text, ensure_ascii=False)) if text and text.isprintable() else None


def _indented(region: Region, margin: int) -> Region:
    if isinstance(region, Enclosed):
        return Enclosed([region], lambda text: "".join(indented(split_lines(text), margin)))
    if not isinstance(region, Passage) or region.merged is not None:
        return indented(settle([region]), margin)
    base, ours, theirs = (
        indented(side, margin) for side in (region.shown_base(""), region.ours, region.theirs)
    )
    return region._replace(base=base, ours=ours, theirs=theirs)
