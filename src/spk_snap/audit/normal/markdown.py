"""The normal form of Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import TYPE_CHECKING

from spk_snap.audit.normal.form import (
    BREAK,
    VERBATIM,
    Dialect,
    NormalForm,
    Place,
    Rank,
    Span,
    Structure,
    core_of,
    indentation,
    margin,
)
from spk_snap.audit.normal.yaml import YAML
from spk_snap.kits.text import front_matter

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_RULE = re.compile(r"([-*_])(?: *\1){2,}")
_FENCE = re.compile(r"(?:`{3,}|~{3,}) *([^`]*)")
_DIVIDER = re.compile(r"\|[-:| ]+")
_CODE = re.compile(r"((?<!\\)`[^`]*`)")
_ESCAPE = re.compile(r"\\(?=[!-/:-@\[-`{-~]|$)")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_LINK = re.compile(r"<(https?://[^\s<>]+)>")
_AMBIGUOUS = re.compile(r"""["'*`\\<&]|(?<![^\W_])_|_(?![^\W_])|\]\(""")

_OPENING_FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)*(`{3,}(?=[^`]*$)|~{3,})\s*(.*)")
_OPENING_HTML = re.compile(r"<!--|<(?:pre|script|style|textarea)\b", re.IGNORECASE)
_HEADING = re.compile(r"(#{1,6})(?:\s+|$)")
_UNDERLINE = re.compile(r"=+|-+")
_TAG = re.compile(r"<(?:/?[A-Za-z][\w-]*(?:[\s>]|/>|$)|[?!])")
#: A quotation, a link's definition, or a list item that is empty or begins with code.
_UNREAD = re.compile(r">|\[[^]]+]:|(?:[-*+]|\d{1,9}[.)])(?:\s|$)")
#: A table's first cell, a bold label, the name of a link's target, or a step's number.
_NAME = re.compile(
    r"\s*(?:\|([^|\w]*+\w[^|]*+)\||(?:[-*+] +|\d+\. +)?\*\*([^*]+)(?::\*\*|\*\* ?:|\*\*$)"
    r"|\[([^]]+)]: |(\d+)[.)] )"
)
#: So much more indentation than its block has makes code of a line.
_CODE_INDENT = 4


@lru_cache(maxsize=1 << 12)  # Every version has most lines, and a conflict is audited several times.
def _words(line: str) -> list[str]:
    text, marker = line.strip(), margin(line)[1]
    if _RULE.fullmatch(text):
        return [BREAK, "---", BREAK]
    if fence := _FENCE.fullmatch(text):
        return [BREAK, "```" + fence[1], BREAK]
    if marker.endswith(" "):
        return [BREAK, "1." if marker[0].isdigit() else "-", *_inline(text[len(marker) :])]
    if text.startswith("|"):
        row = re.sub("-+", "-", text) if _DIVIDER.fullmatch(text) else text
        return [BREAK, *_inline(re.sub(r"\\?\|", " | ", row)), BREAK]
    return [BREAK, *_inline(text), BREAK] if text.startswith("#") else _inline(text)


def _inline(text: str) -> list[str]:
    parts = _CODE.split(text)
    parts[::2] = [
        _EMPHASIS.sub("*", _ESCAPE.sub("", _LINK.sub(r"\1", part))).replace("'", '"') for part in parts[::2]
    ]
    return "".join(parts).split()


# Reading a paragraph, a heading or a table's row.


def _cells(lines: list[str]) -> list[str]:
    """The inline text. A rule, a fence and a table's divider have none."""
    first = lines[0].lstrip()
    if any(each.fullmatch(first.rstrip()) for each in (_RULE, _FENCE, _DIVIDER)):
        return []
    text = "\n".join([first[len(margin(first)[1]) :], *lines[1:]])
    return re.split(r"(?<!\\)\|", text) if first.startswith("|") else [text]


def _reading(lines: list[str]) -> object:
    return [_rendered(cell.strip()).split(" ") for cell in _cells(lines)]


def _rendered(text: str) -> str:
    """As HTML, with single blanks between words. Those in code are kept."""
    if not _AMBIGUOUS.search(text):
        return " ".join(text.split())
    # Formatters put a bare address between angle brackets.
    parts = re.split("(<code>.*?</code>)", _parser().renderInline(_LINK.sub(r"\1", text)))
    parts[::2] = [re.sub(r"(?:\s|<br />)+", " ", part) for part in parts[::2]]
    return "".join(parts)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to load, and most runs do without it.

    return MarkdownIt("commonmark")


#: This bounds the work on a very long line.
_SIGNS_TRIED = 200
#: What formatters do outside code, undone.
_RESPELLINGS = (
    (_EMPHASIS, "*"),
    (re.compile(r"(?<!\*)\*(?!\*)"), "_"),
    (re.compile(r"\*\*"), "__"),
    (_LINK, r"\1"),
    (re.compile(r"\\([!-/:-@\[-`{-~])"), r"\1"),
    (re.compile("  +"), " "),
)


def _spellings(text: str) -> set[str]:
    found = {text}
    for pattern, new in _RESPELLINGS:
        for parts in list(map(_CODE.split, found)):
            found.add("".join(part if at % 2 else pattern.sub(new, part) for at, part in enumerate(parts)))
    # An escape that the parser does not need may have been dropped.
    signs = islice(re.finditer(r"[^\w\s]", text), _SIGNS_TRIED)
    found.update(text[: sign.start()] + "\\" + text[sign.start() :] for sign in signs)
    return found | {"`" + text, text.lstrip("`~")}  # A fence may have had another length.


def _core(line: str) -> str:
    text = line.strip()
    if fence := _FENCE.fullmatch(text):
        return "```" + fence[1]
    return re.sub(r" *\| *", "|", text) if text.startswith("|") else core_of(line)


def _is_ambiguous(lines: list[str]) -> bool:
    return bool(_OPENING_FENCE.match(lines[0])) or any(map(_AMBIGUOUS.search, _cells(lines)))


_PROSE = Dialect(_reading, _is_ambiguous, _spellings, _core)
#: Formatters leave HTML alone, but editors trim it. Some indent a comment anew.
_HTML = Dialect(lambda lines: [line.rstrip() for line in lines], core=str.strip)
_COMMENT = Dialect(lambda lines: [line.strip() for line in lines], core=str.strip)


# Blocks.


def _spans(lines: Sequence[str]) -> list[Span]:
    front = front_matter.length(lines)
    spans = [Span(0, front - 1, "the front matter", YAML.structure)] if front else []
    # Only these few lines can open or close anything.
    marked = (
        at for at, line in enumerate(lines) if "``" in line or "~~" in line or "<" in line or "->" in line
    )
    rows = (at for at in marked if at >= front)
    for at in rows:
        line = lines[at]
        if fence := _OPENING_FENCE.match(line):
            closers = (row for row in rows if _closes(lines[row], fence[1], fence.start(1)))
            # A sample of Markdown is prose, which formatters treat as they do the rest.
            inside = _STRUCTURE if fence[2].strip() in ("markdown", "md") else None
            spans.append(Span(at, next(closers, len(lines) - 1), "a fence", inside))
        elif tags := _OPENING_HTML.findall(line := _CODE.sub("", line)):
            kind, end = ("a comment", "-->") if tags[-1] == "<!--" else ("HTML", f"</{tags[-1][1:]}")
            if end not in line.rpartition(tags[-1])[2]:
                spans.append(Span(at, next((row for row in rows if end in lines[row]), len(lines) - 1), kind))
    return spans


def _closes(line: str, fence: str, column: int) -> bool:
    text = line.strip()
    return text.startswith(fence) and not text.strip(fence[0]) and indentation(line) < column + _CODE_INDENT


def _places(lines: Sequence[str]) -> list[Place]:
    spans, blocks = {span.opener: span for span in _spans(lines)}, _Blocks()
    places: list[Place] = []
    while (at := len(places)) < len(lines):
        places.append(blocks.place(at, lines[at]))
        if span := spans.get(at):
            places += blocks.inside(span, lines[at], lines[at + 1 : span.closer + 1])
    for items in blocks.numbered.values():
        steps = {b - a for (_, a), (_, b) in pairwise(items)}
        if steps not in (set(), {0}, {1}) or items[0][1] > 1:
            for at, _ in items:
                places[at] = places[at]._replace(is_miscounted=True)
    return places


class _Blocks:
    """Follows the lists and paragraphs of a text, line by line."""

    def __init__(self) -> None:
        #: For each list item that is open: the column of its text, and the row of its list's first item.
        self._items: list[tuple[int, int]] = []
        #: What the line above is part of, if the next can go on with it: "text", "table", "html" or "unread".
        self._above = ""
        #: Whether the last line that was not blank is indented code.
        self._is_in_code = False
        #: The row and number of each item, by the row of the list's first.
        self.numbered: dict[int, list[tuple[int, int]]] = defaultdict(list)

    @property
    def _column(self) -> int:
        return self._items[-1][0] if self._items else 0

    def place(self, at: int, line: str) -> Place:
        text, above, self._above = line.strip(), self._above, ""
        if not text:
            return Place(VERBATIM if self._is_in_code else _PROSE, indent=self._column)
        indent = indentation(line)
        depth = sum(column <= indent for column, _ in self._items)
        is_deep = indent - (self._items[depth - 1][0] if depth else 0) >= _CODE_INDENT
        if above == "html" and depth == len(self._items):
            self._above = above
            return Place(_HTML, (depth, above), self._column)
        if above and not self._interrupts(text, is_sibling=depth < len(self._items)):
            self._above = "" if _UNDERLINE.fullmatch(text) else above
            self._is_in_code = is_deep and above == "unread"
            if self._above == "text":
                return Place(_PROSE, continues=True)
            return Place(VERBATIM, (depth, above), self._column)
        closed = self._items[depth:]
        del self._items[depth:]
        self._is_in_code = is_deep and not above
        if self._is_in_code:
            return Place(VERBATIM, (depth, "code"), self._column)
        outer = self._column
        text = self._open_items(at, text, indent, closed[0][1] if closed else None)
        dialect, self._above = self._block(text)
        is_joined = above == self._above != "text" or (above == "text" and bool(_UNDERLINE.fullmatch(text)))
        return Place(dialect, (depth, is_deep, is_joined and bool(above)), outer if dialect != _PROSE else 0)

    @staticmethod
    def _interrupts(text: str, is_sibling: bool) -> bool:
        """Whether a line starts a block although no blank line is above it."""
        marker = margin(text)[1]
        if marker[:1].isdigit():
            return is_sibling or int(marker.rstrip(".) ")) == 1
        starts = (_HEADING, _TAG, _OPENING_FENCE)
        return (
            marker.endswith(" ")
            or text.startswith(">" if is_sibling else (">", "|"))
            or bool(_RULE.fullmatch(text) or (is_sibling and _UNREAD.match(text)))
            or any(each.match(text) for each in starts)
        )

    def _open_items(self, at: int, text: str, column: int, sibling_list: int | None) -> str:
        """Opens an item for each list marker that begins `text`, and returns the rest of it."""
        while (marker := margin(text)[1]).endswith(" ") and not _RULE.fullmatch(text):
            is_numbered, first = marker[0].isdigit(), at
            if sibling_list is not None and (sibling_list in self.numbered) == is_numbered:
                first = sibling_list
            if is_numbered:
                self.numbered[first].append((at, int(marker.rstrip(".) "))))
            text, column, sibling_list = text[len(marker) :], column + len(marker), None
            self._items.append((column, first))
        return text

    @staticmethod
    def _block(text: str) -> tuple[Dialect, str]:
        """How to read the first line of a block, and what the next line can go on with."""
        if _RULE.fullmatch(text) or _HEADING.match(text) or _OPENING_FENCE.match(text):
            return _PROSE, ""
        if opening := _OPENING_HTML.match(text):
            return _COMMENT if opening[0] == "<!--" else VERBATIM, ""
        if _TAG.match(text):
            return _HTML, "html"
        if _UNREAD.match(text):
            return VERBATIM, "unread"
        return _PROSE, "table" if text.startswith("|") else "text"

    def inside(self, span: Span, opener: str, body: Sequence[str]) -> list[Place]:
        """The places of the lines in a span, with the one that closes it."""
        self._above = ""
        if span.structure == YAML.structure:
            return [*YAML.places(body[:-1]), Place(_HTML)]
        if not (fence := _OPENING_FENCE.match(opener)) or self._is_in_code:
            if span.kind == "a comment":
                return [Place(_COMMENT, (span.kind, step), self._column) for step in _steps(body)]
            return [Place(VERBATIM, span.kind, self._column)] * len(body)
        code = Place(VERBATIM, span.kind, fence.start(1))
        is_closed = bool(body) and _closes(body[-1], fence[1], code.indent)
        content = body[:-1] if is_closed else body
        places = [code] * len(content)
        if span.structure:
            inner = _places([code.content(line) for line in content])
            places = [
                each._replace(level=each.level and (span.kind, each.level), indent=each.indent + code.indent)
                for each in inner
            ]
        if is_closed:
            places.append(
                Place(_PROSE, ("closing fence", indentation(body[-1]) - self._column >= _CODE_INDENT))
            )
        # A line that is less indented than the text of its list item ends that item, and so the fence.
        return [
            Place(VERBATIM, "outside") if line.strip() and indentation(line) < self._column else place
            for line, place in zip(body, places, strict=True)
        ]


def _steps(comment: Sequence[str]) -> Iterator[int]:
    """For each line, 1 if it is indented further than the text above it, and -1 if less.

    A comment may hold a list, whose nesting must survive when the whole is indented anew.
    """
    above = None
    for line in comment:
        if line.strip() in ("", "-->"):
            yield 0
            continue
        width = indentation(line)
        yield 0 if above is None else (width > above) - (width < above)
        above = width


# Structure.


def _rank(line: str) -> Rank:
    text, depth = line.strip(), 10 + 3 * indentation(line)
    if heading := _HEADING.match(line):
        level = len(heading[1])
        return Rank(
            level - 1, "heading", tuple("#" * each + blank for each in range(1, level) for blank in " \t")
        )
    if _DIVIDER.fullmatch(text):
        return Rank(depth + 1, "table")
    if text.startswith("|"):
        return Rank(depth + 2)
    if margin(text)[1].endswith(" "):
        return Rank(depth + 1, "item")
    # A line that leads into a list is its parent.
    is_label = text.rstrip("*").endswith(":") or (text.startswith("**") and text.endswith("**"))
    return Rank(depth, "item" if is_label else "")


def _name(line: str) -> str | None:
    if _HEADING.match(line):
        return line.strip()
    found = _NAME.match(line)
    if not found or found[4] == "1":  # Many lists number every item so.
        return None
    return found[found.lastindex or 0].strip()


_STRUCTURE = Structure(_rank, _spans, _name, is_prose=True)
MARKDOWN = NormalForm(_words, _places, _STRUCTURE)
