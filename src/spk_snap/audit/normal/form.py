"""What the audit knows of a format: what is only formatting in it, and how its lines nest."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from spk_snap.kits.line import Hashes, hashes_of, short_hash

#: Marks a line break that rewrapping must keep.
BREAK = "\n"
_MARGIN = re.compile(r"([ \t]*)((?:[-*+]|\d{1,9}[.)]) {1,4}(?=\S)|(?:```|~~~)(?:markdown|md)?)?")


def margin(line: str) -> tuple[int, str]:
    """The width of the indentation, and the list marker or fence that follows it."""
    found = _MARGIN.match(line)
    assert found
    return len(found[1].expandtabs(4)), found[2] or ""


def indentation(line: str) -> int:
    width = len(line) - len(line.lstrip())
    return len(line[:width].expandtabs(4)) if "\t" in line else width


def unmarked(line: str) -> str:
    """The line without its margin and its trailing blanks."""
    return line.strip()[len(margin(line)[1]) :]


def core_of(line: str) -> str:
    """The line without its indentation, and with one spelling for each sort of list marker."""
    marker = margin(line)[1]
    return re.sub(r"[*+]", "-", re.sub(r"\d+[.)]", "1.", marker.strip() + " ")).lstrip() + unmarked(line)


class Dialect(NamedTuple):
    """How to read some lines exactly. Their words leave out too much, such as quotes and blanks."""

    #: What the lines say. Texts with equal readings mean the same.
    reading: Callable[[list[str]], object]
    #: Whether other lines with the same words could read differently.
    is_ambiguous: Callable[[list[str]], bool] = lambda _: True
    #: Other ways to write a line. They are only guesses at a base's line, which its hash must confirm.
    spellings: Callable[[str], Iterable[str]] = lambda _: ()
    #: What a merge must keep of a line that it indents or numbers anew.
    core: Callable[[str], str] = core_of


VERBATIM = Dialect(list, core=str)


class Place(NamedTuple):
    """What the lines around say of a line. A blank line counts only if it is verbatim."""

    dialect: Dialect
    #: How it is nested, in any terms that a formatter's work leaves equal.
    level: Hashable = None
    #: How many columns of its indentation belong to the block around it, and may change with that block.
    indent: int = 0
    #: Whether it goes on with the paragraph or the scalar above.
    continues: bool = False
    #: Whether it is an item of a list that no formatter would number so.
    is_miscounted: bool = False

    def content(self, line: str) -> str:
        """The line without the indentation of its block."""
        return line[: self.indent].lstrip(" ") + line[self.indent :]


class Span(NamedTuple):
    """The rows after `opener`, up to and with `closer`, are inside a fence, a comment or the like."""

    opener: int
    closer: int
    #: As in "inside a fence".
    kind: str
    #: That of the text inside, if it has one.
    structure: "Structure | None" = None


class Rank(NamedTuple):
    """A line stands under the nearest one above it that is less deep, and can be a parent."""

    depth: int
    #: Empty if it cannot be a parent. Otherwise what sort of parent it is.
    sort: str = ""
    #: Every less deep line starts with one of these. They only speed up the search.
    start_of_parent: tuple[str, ...] = ("",)


class Structure(NamedTuple):
    #: None for a line that takes no part in the nesting. It is not asked about blank lines.
    rank: Callable[[str], Rank | None]
    spans: Callable[[Sequence[str]], list[Span]] = lambda _: []
    #: The name that a line gives to something, which no sibling should have too.
    name: Callable[[str], str | None] = lambda _: None
    #: Whether its lines are statements for people. Lines of code and data repeat for many reasons.
    is_prose: bool = False
    #: Whether the names are those of functions.
    has_functions: bool = False
    #: Whether indentation shows the nesting only by custom, so that the values have the last word.
    is_by_custom: bool = False


class NormalForm(NamedTuple):
    """Two texts are the same but for formatting if they have the same words and places, and read alike."""

    #: Those of one line, without regard to any other. Where a line may be wrapped, its parts have the same.
    #: Fingerprints and locks hold their hashes, so they must not change.
    words: Callable[[str], list[str]]
    places: Callable[[Sequence[str]], list[Place]]
    structure: Structure
    #: For a data file: its values, whatever their layout. Raises ValueError if it does not parse.
    load: Callable[[str], object] | None = None

    def text(self, line: str) -> str:
        return "".join(word + " " for word in self.words(line))

    def fingerprint(self, line: str) -> Hashes:
        """The line's hashes, with all that a proof needs in place of its text."""
        text, (indent, marker) = self.text(line), margin(line)
        size = min(len(text), 0xFFFF).to_bytes(2)
        return hashes_of(line)._replace(
            form=short_hash(text) + size + bytes([min(indent, 255)]) + marker.encode()
        )


def verbatim_in(spans: Iterable[Span], places: list[Place]) -> list[Place]:
    """`places`, but verbatim for the rows inside the spans."""
    for span in spans:
        places[span.opener + 1 : span.closer + 1] = [Place(VERBATIM)] * (span.closer - span.opener)
    return places
