"""The normal form of a shell script."""

import re
from collections.abc import Sequence

from spk_snap.audit.normal.form import NormalForm, Place

_PART = r"""(?>"(?!\$\()(?:[^"\\]++|\\.)*+"?|'[^']*'?|\\.|\$(?!\()|[^\s;&|<>()"'\\$])"""
_WORD = re.compile(
    rf"""\#.* | {_PART}*+"?\$\( | \)"?{_PART}*+ | ;; | && | \|\| | (?:\d*|&)[<>]+&?-? | {_PART}++ | \S""",
    re.VERBOSE,
)
_ARITHMETIC = re.compile(r"\(\([^()\"']*\)\)")
_REDIRECTION_FIRST = re.compile(r"(^|[{;])\s*>&2 +(\S+)")
#: After these, the end of a line ends no command.
_OPEN = ("&&", "||", "|", "&", "{", "then", "do", "else", "in", ";", ";;", ")")
_QUOTING = re.compile(r"""\\.|\$\(|[()'"]|(?<!\S)\#|(?<!<)<<(?!<)\s*['"]?([A-Za-z_]\w*)['"]?""")


def _words(line: str) -> list[str]:
    """With a `;` at the end of each command, whether the line or a `;` ends it."""
    line = _ARITHMETIC.sub(
        lambda found: found[0].replace(" ", ""), _REDIRECTION_FIRST.sub(r"\1 \2 >&2", line)
    )
    found = _WORD.findall(line)
    comment = [found.pop().rstrip()] if found and found[-1].startswith("#") else []
    words: list[str] = []
    for word in found[:-1] if found[-1:] == ["\\"] else [*found, ";"]:
        if word[0] in ";)" and words and words[-1] not in _OPEN and not words[-1].endswith("("):
            words.append(";")
        words += [word] * (word != ";")
    return words + comment


def _places(lines: Sequence[str]) -> list[Place]:
    """A line is verbatim in a here-document, and where it starts inside a string."""
    places, opened, ends = [], list[str](), list[str]()
    for line in lines:
        places.append(Place(is_verbatim=bool(ends) or opened[-1:] in (["'"], ['"'])))
        ends = ends[line.strip() == ends[0] :] if ends else _follow_quotes(line, opened)
    return places


def _follow_quotes(line: str, opened: list[str]) -> list[str]:
    """Update the quotes and brackets that are open. Returns the words that end the line's here-documents."""
    ends, at = [], 0
    while at >= 0:
        inside = opened[-1] if opened else ""
        if inside == "'":
            at = line.find("'", at) + 1 or -1
            del opened[len(opened) - (at > 0) :]
            continue
        if not (found := _QUOTING.search(line, at)) or (found[0] == "#" and inside != '"'):
            break
        mark, at = found[0], found.end()
        if (inside, mark) in (('"', '"'), ("(", ")")):
            opened.pop()
        elif mark == "$(" or (inside != '"' and mark in ("(", "'", '"')):
            opened.append(mark[-1])
        elif found[1] and inside != '"':
            ends.append(found[1])
    return ends


SHELL = NormalForm(_words, _places)
