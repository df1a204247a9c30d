"""The normal form of YAML."""

import re
from collections.abc import Iterator, Sequence

from spk_snap.audit.normal.form import (
    BREAK,
    VERBATIM,
    Dialect,
    NormalForm,
    Place,
    Rank,
    Structure,
    indentation,
    margin,
)

_ENTRY = re.compile(r"\s*(#|- |\S+:(\s|$))")
_PADDING = re.compile(r"(?<=[{\[])\s+|(?<!\s)\s++(?=[}\]])")
#: What stands before a value: dashes, a key, an anchor or a tag.
_HEAD = re.compile(
    r"""(?P<dashes> \s* (?:[-?:](?:\s+|$))* )
    (?P<key> (?: "(?:[^"\\]|\\.)*+"\s* | '(?:[^']|'')*+'\s* | [^\s"'\#\[{] (?:(?!\s\#).)*? ) : (?:\s+|$) )?
    (?:(?:[&!]\S*|---)(?:\s+|$))*""",
    re.VERBOSE,
)
_BLOCK = re.compile(r"[|>][-+\d]{0,2}(?=\s|$)")
_CLOSED = {'"': re.compile(r'(?:[^"\\]|\\.)*+"'), "'": re.compile(r"(?:[^']|'')*+'")}
_COMMENT = re.compile(r"(?:^|\s)(#.*)")


def _words(line: str) -> list[str]:
    text = _PADDING.sub("", line if "\\" in line else line.replace("'", '"'))
    return [BREAK] * bool(_ENTRY.match(line)) + text.split()


def _reading(lines: list[str]) -> object:
    """The parser's events for one entry, with its comments. If it does not parse by itself, its text."""
    import yaml

    comments = [found[1].rstrip() for line in lines if (found := _COMMENT.search(line))]
    try:
        events = yaml.parse("\n".join(lines) + "\n", getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        fields = ("value", "anchor", "tag", "implicit")
        return comments, [(type(event), *(getattr(event, name, None) for name in fields)) for event in events]
    except (yaml.YAMLError, UnicodeError):
        return [line.strip() for line in lines]


def _spellings(text: str) -> Iterator[str]:
    for each in (text, _PADDING.sub("", text)):
        yield from (each, each.replace('"', "'"), each.replace("'", '"'))


_ENTRIES = Dialect(_reading, spellings=_spellings)


def places(lines: Sequence[str]) -> list[Place]:
    found: list[Place] = []
    columns: list[int] = []
    while (at := len(found)) < len(lines):
        line = lines[at]
        if not line.strip() or line.lstrip().startswith("#"):
            found.append(Place(_ENTRIES))
            continue
        head = _HEAD.match(line)
        assert head
        if head["key"] or head["dashes"].strip() or not columns:
            found.append(Place(_ENTRIES, _level(line, len(head["dashes"]), columns)))
            owner = len(head["dashes"]) if head["key"] else len(head["dashes"].rstrip()) - 1
        else:  # It is the value of the key above.
            found.append(Place(_ENTRIES, continues=bool(lines[at - 1].strip())))
            owner = min(columns[-1] // 2, indentation(line) - 1)
        found += _rest_of_value(line[head.end() :], owner, lines, at + 1)
    return found


def _level(line: str, key_column: int, columns: list[int]) -> int:
    """How deep an entry is, or -1 if it lines up with none. `columns` has the open entries', doubled."""
    indent, is_item = indentation(line), key_column > indentation(line)
    # A dash belongs to the key above it, even in the same column.
    column = 2 * indent + is_item
    is_aligned = not columns or column > columns[-1] or column in columns
    columns[:] = [*(each for each in columns if each < column), column]
    level = len(columns) if is_aligned else -1
    if is_item:
        columns += [2 * at + 1 for at in range(indent + 1, key_column) if line[at] == "-"]
        columns.append(2 * key_column)
    return level


def _rest_of_value(value: str, owner: int, lines: Sequence[str], start: int) -> list[Place]:
    """The places of the lines from `start` that belong to a scalar. `owner` is the column of its key."""
    if not value or value.startswith("#"):
        return []
    end = start
    if closed := _CLOSED.get(value[0]):
        rest = value[1:]
        while end < len(lines) and not closed.match(rest):
            rest, end = lines[end], end + 1
    else:
        while end < len(lines) and (not lines[end].strip() or indentation(lines[end]) > owner):
            end += 1
    filled = [at for at in range(start, end) if lines[at].strip()]
    if not (block := _BLOCK.match(value)):
        body = lines[start : filled[-1] + 1 if filled else start]
        return [Place(_ENTRIES, continues=True) if each.strip() else _FOLDED_BLANK for each in body]
    # The first line gives the indentation, unless the header does. Only "+" keeps the last empty lines.
    has_width = any(map(str.isdigit, block[0]))
    indent = indentation(lines[filled[0]]) if filled and not has_width else max(owner, 0)
    while "+" not in block[0] and end > start and not lines[end - 1][indent:]:
        end -= 1
    return [
        Place(VERBATIM, indentation(each) < indent and bool(each.strip()), indent)
        for each in lines[start:end]
    ]


#: In a scalar that is folded, a blank line stands for a line break.
_FOLDED_BLANK = Place(VERBATIM, continues=True)


def rank(line: str) -> Rank | None:
    """Of YAML and JSON alike. A comment or a closing bracket may stand in any column."""
    if line.lstrip().startswith(("#", "//", "}", "]")):
        return None
    indent, marker = margin(line)
    return Rank(2 * indent + marker.startswith("-"), "key")


def _load(source: str) -> object:
    """Every scalar stays a string, so `no` and `off` differ. An alias could stand for billions of values."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(source, loader)):
            raise ValueError("it has aliases")
        return list(yaml.load_all(source, loader))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


YAML = NormalForm(_words, places, Structure(rank), _load)
