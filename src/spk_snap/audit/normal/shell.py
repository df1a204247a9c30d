"""The normal form of a shell script."""

import re
from collections.abc import Iterator, Sequence

from spk_snap.audit.normal.code import PLAIN, continuations
from spk_snap.audit.normal.form import Dialect, NormalForm, Place, Span, verbatim_in

_PART = r"""(?>"(?!\$\()(?:[^"\\]++|\\.)*+"?|'[^']*'?|\\.|\$(?!\()|[^\s;&|<>()"'\\$])"""
_WORD = re.compile(
    rf"""\#.* | {_PART}*+"?\$\( | \)"?{_PART}*+ | ;; | && | \|\| | (?:\d*|&)[<>]+&?-? | {_PART}++ | \S""",
    re.VERBOSE,
)
_ARITHMETIC = re.compile(r"\(\([^()\"']*\)\)")
_REDIRECTION_FIRST = re.compile(r"(^|[{;])\s*>&2 +(\S+)")
_OPERATORS = ("&&", "||", "|", "&", ";", ";;")
_KEYWORDS = ("{", "then", "do", "else", "in")
#: After these, the end of a line is taken to end no command. `_breaks` tells where it does.
_OPEN = (*_OPERATORS, *_KEYWORDS, ")")
#: Blanks count in these, although they are not quoted.
_UNSPLIT = re.compile(r"\$\{[^}]*\}?|`[^`]*`?|=~.*?\]\]|[?*+@!]\([^)]*\)")
_QUOTING = re.compile(
    r"""\\. | \$\(\([^()"']*\)\) | \$[({'] | [()'"}`] | (?<![^\s;&|(])\#
    | (?<!<)<<(?P<dash>-?)(?!<) \s* (?P<end>(?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"])+)""",
    re.VERBOSE,
)
#: Most lines plainly leave nothing open.
_SIMPLE = re.compile(r"""(?:[^"'`\\$(<#]++|"[^"`\\$]*+"|'[^']*+'|\$\w|\(\))*+(?:(?<!\S)#.*)?""")
_CLOSERS = {"(": ")", "$(": ")", "${": "}", '"': '"', "`": "`"}
_REST_OF_STRING = {"'": re.compile(r"[^']*'"), "$'": re.compile(r"(?:[^'\\]|\\.)*+'")}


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
        if word != ";":
            words.append(word)
    return words + comment


def _joined(lines: list[str]) -> list[str]:
    return "\n".join(lines).replace("\\\n", "").split("\n")


def _breaks(lines: list[str]) -> Iterator[str]:
    """What follows each `)` that ends a substitution, and each keyword that is only an argument."""
    found = (word for line in _joined(lines) for word in [*_WORD.findall(line), ";"])
    words = [word for word in found if not word.startswith("#")]
    opened: list[str] = []
    for at, word in enumerate(words[:-1]):
        before = words[at - 1] if at else ";"
        if word.endswith("("):
            opened.append(word)
            continue
        if word.startswith(")"):  # Without an opening one, it ends a pattern of `case`.
            is_open = bool(opened.pop()) and before != "(" if opened else at == 0
        elif word == "in":
            is_open = "case" not in words[:at]
        else:
            is_first = before in _OPEN or before.endswith("(") or "function" in words[:at]
            is_open = word in _KEYWORDS and not is_first
        following = words[at + 1]
        if is_open and following[0] not in "&|)]" and following != "in":  # These begin no command.
            yield following[0]


def _reading(lines: list[str]) -> object:
    source = "\n".join(_joined(lines))
    return (
        # A comment may not swallow the next line, nor may a backslash join two words.
        [word.rstrip() for word in _WORD.findall(source) if word[0] == "#" or "'" in word or '"' in word],
        sorted(re.findall(r"[^\s;&|<>()]+", _ARITHMETIC.sub("", source.removesuffix(" \\")))),
        [re.findall(r"\w+|\+\+|--|\S", each) for each in _ARITHMETIC.findall(source)],
        _UNSPLIT.findall(source),
        list(_breaks(lines)),
    )


def _is_ambiguous(lines: list[str]) -> bool:
    source = "\n".join(lines)
    return (
        any(re.search(r"\s", each) for each in _UNSPLIT.findall(source))
        or any(re.search(r"[-+]\s*[-+]\s*[\w$]", each) for each in _ARITHMETIC.findall(source))
        or any(sign not in ";<>" for sign in _breaks(lines))
    )


_COMMANDS = Dialect(_reading, _is_ambiguous, lambda text: (text + " \\", text + "\\"))
#: Its trailing blanks are part of the string.
_START_OF_STRING = Dialect(lambda lines: (_reading(lines), lines[-1].removeprefix(lines[-1].rstrip())))


def _spans(lines: Sequence[str]) -> list[Span]:
    """Here-documents, and the strings of several lines."""
    spans, opened = [], list[str]()
    at = start = 0
    while at < len(lines):
        if not opened and _SIMPLE.fullmatch(lines[at]):
            at += 1
            continue
        was_quoted = _is_quoted(opened)
        ends = _follow_quotes(lines[at], opened)
        if was_quoted and (not _is_quoted(opened) or at == len(lines) - 1):
            spans.append(Span(start, at, "a string"))
        elif not was_quoted:
            start = at
        for end, margin in ends if not _is_quoted(opened) else ():
            rows = (row for row in range(at + 1, len(lines)) if lines[row].lstrip(margin) == end)
            spans.append(Span(at, next(rows, len(lines) - 1), "a here-document"))
            at = spans[-1].closer
        at += 1
    return spans


def _is_quoted(opened: list[str]) -> bool:
    return bool(opened) and not opened[-1].endswith("(")


def _follow_quotes(line: str, opened: list[str]) -> list[tuple[str, str]]:
    """Update the quotes and brackets that are open.

    Returns the word that ends each here-document of the line, with what may stand before that word.
    """
    ends, at = list[tuple[str, str]](), 0
    while True:
        inside = opened[-1] if opened else ""
        found = _REST_OF_STRING[inside].match(line, at) if "'" in inside else _QUOTING.search(line, at)
        if not found or (found[0] == "#" and not _is_quoted(opened)):
            return ends
        mark, at = found[0], found.end()
        if "'" in inside or mark == _CLOSERS.get(inside):
            opened.pop()
        elif found["end"] and _is_quoted(opened):
            at = found.start() + 2
        elif found["end"]:
            ends.append((re.sub(r"""["'\\]""", "", found["end"]), "\t" if found["dash"] else ""))
        elif mark in ("$(", "${", "`", '"') or (mark in ("(", "'", "$'") and inside != '"'):
            opened.append(mark)


def _places(lines: Sequence[str]) -> list[Place]:
    spans, places = _spans(lines), [Place(_COMMANDS)] * len(lines)
    for span in spans:
        if span.kind == "a string":
            places[span.opener] = Place(_START_OF_STRING)
    return verbatim_in([*spans, *continuations(lines, ("\\",))], places)


SHELL = NormalForm(_words, _places, PLAIN.structure._replace(spans=_spans))
