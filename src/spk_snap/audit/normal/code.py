"""The normal forms of texts in which little is formatting: Python, PowerShell, and any that is not known."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from spk_snap.audit.normal.form import (
    BREAK,
    VERBATIM,
    Dialect,
    NormalForm,
    Place,
    Rank,
    Span,
    Structure,
    indentation,
    verbatim_in,
)

_FUNCTION = re.compile(
    r"\s*(?:(?:(?:export |async )*(?i:function)|(?:async )?def) +([\w:.-]*\w)|([\w:.-]+) *\(\)\s*(?:[{(]|$))"
)
_CLASS = re.compile(r"\s*class \w")
TRIPLE_QUOTES = ('"""', "'''")
_PYTHON_STRING = r"""\#.* | (?s: \"{3} (?:[^\\]|\\.)*? (?:\"{3}|\Z) | '{3} (?:[^\\]|\\.)*? (?:'{3}|\Z)
    | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? )"""
_POWERSHELL_STRING = r"""\#.* | (?s: <\#.*?(?:\#>|\Z) | @(['"])[ \t]*\n.*?(?:^\1@|\Z)
    | '[^']*+'? | "(?:[^"`]++|`.)*+"? ) | `."""


def function_name(line: str) -> str | None:
    found = _FUNCTION.match(line)
    return found and (found[1] or found[2])


def rank(line: str) -> Rank | None:
    """By indentation. A comment may stand in any column."""
    if line.lstrip().startswith(("#", "//")):
        return None
    return Rank(indentation(line), "function" if _FUNCTION.match(line) or _CLASS.match(line) else "")


def whole_line(line: str) -> list[str]:
    text = line.rstrip()
    # A blank after the sign that continues a line stops it from doing so.
    return [line if text.endswith(("\\", "`")) else text, BREAK]


def long_strings(
    tokens: str, marks: Sequence[str], inside: Structure | None = None
) -> Callable[[Sequence[str]], list[Span]]:
    """What finds the strings of several lines, which need one of `marks`.

    `tokens` matches each string and each comment.
    """

    def spans(lines: Sequence[str]) -> list[Span]:
        source, found = "\n".join(lines), list[Span]()
        if not any(mark in source for mark in marks):
            return []
        row = counted = 0
        for token in re.finditer(tokens, source, re.VERBOSE | re.MULTILINE):
            if breaks := token[0].count("\n"):
                row, counted = row + source.count("\n", counted, token.start()), token.start()
                kind = "a comment" if token[0].startswith("<#") else "a string"
                found.append(Span(row, row + breaks, kind, inside))
        return found

    return spans


def continuations(lines: Sequence[str], signs: tuple[str, ...]) -> Iterator[Span]:
    """The lines whose blanks count because the one above goes on: an empty one, or the rest of a word."""
    for at, (line, following) in enumerate(pairwise(lines)):
        if line.endswith(signs) and (line[-2:-1].strip() or not following.strip()):
            yield Span(at, at + 1, "a continued line")


#: Trailing blanks are formatting.
TRIMMED = Dialect(lambda lines: [line.rstrip() for line in lines], lambda _: False, core=str.rstrip)


def with_verbatim_strings(structure: Structure) -> NormalForm:
    """Trailing blanks and blank lines are formatting, but not in a string."""

    def places(lines: Sequence[str]) -> list[Place]:
        strings = [span for span in structure.spans(lines) if span.kind == "a string"]
        # The line that opens a string may end with blanks that are part of it.
        whole = (span._replace(opener=span.opener - 1) for span in strings)
        return verbatim_in([*whole, *continuations(lines, ("\\", "`"))], [Place(TRIMMED)] * len(lines))

    return NormalForm(whole_line, places, structure)


_SCRIPT = Structure(rank, name=function_name, has_functions=True)
PYTHON = with_verbatim_strings(_SCRIPT._replace(spans=long_strings(_PYTHON_STRING, TRIPLE_QUOTES)))
POWERSHELL = with_verbatim_strings(_SCRIPT._replace(spans=long_strings(_POWERSHELL_STRING, ('"', "'", "<#"))))
#: Nothing tells where its strings are, so all of it is verbatim.
PLAIN = NormalForm(whole_line, lambda lines: [Place(VERBATIM)] * len(lines), _SCRIPT)
