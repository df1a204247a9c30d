"""What a normal form is, and those of the formats that need little."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spk_snap.audit.normal import values
from spk_snap.kits.line import Hashes, short_hash
from spk_snap.kits.text.hashed import hashes_of

#: It stands where a line may not be joined to the one above, or to the one below.
BREAK = "\n"
_MARGIN = re.compile(r"([ \t]*)((?:[-*+]|\d{1,9}[.)]) {1,4}(?=\S)|(?:```|~~~)(?:markdown|md)?)?")


class Place(NamedTuple):
    """What the lines around say of a line."""

    #: How deeply it is nested. None where its indentation means nothing.
    level: int | None = None
    #: Whether no formatter touches it. It may still move with its block, if it has a level.
    is_verbatim: bool = False
    #: Whether it is an item of a list that no formatter would number so.
    is_miscounted: bool = False


class NormalForm(NamedTuple):
    """Two texts are the same but for formatting if they have the same words, in the same places."""

    #: Those of one line, without regard to any other. Where a line may be wrapped, its parts have the same.
    words: Callable[[str], list[str]]
    places: Callable[[Sequence[str]], list[Place]]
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


def margin(line: str) -> tuple[int, str]:
    """The width of the indentation, and the list marker or fence that follows it."""
    found = _MARGIN.match(line)
    assert found
    return len(found[1].expandtabs(4)), found[2] or ""


def _whole(line: str) -> list[str]:
    text = line.rstrip()
    # A blank after the sign that continues a line stops it from doing so.
    return [line if text.endswith(("\\", "`")) else text, BREAK]


#: Only trailing blanks and blank lines are formatting.
PLAIN = NormalForm(_whole, lambda lines: [Place(is_verbatim=True)] * len(lines))

TOML = PLAIN._replace(load=values.of_toml)

_JSON_WORD = re.compile(r'"(?:[^"\\]++|\\.)*+"?|//.*|[\w.+-]+|\S')
JSON = NormalForm(
    lambda line: _JSON_WORD.findall(line.rstrip()), lambda lines: [Place()] * len(lines), values.of_json
)

_YAML_ENTRY = re.compile(r"\s*(#|- |\S+:(\s|$))")
_YAML_PADDING = re.compile(r"(?<=[{\[])\s+|\s+(?=[}\]])")


def _yaml_words(line: str) -> list[str]:
    # An escape means something else between single quotes.
    text = _YAML_PADDING.sub("", line if "\\" in line else line.replace("'", '"'))
    return [BREAK] * bool(_YAML_ENTRY.match(line)) + text.split()


def yaml_places(lines: Sequence[str]) -> list[Place]:
    places, columns = [], list[int]()
    for line in lines:
        indent, marker = margin(line)
        if not line.strip() or line.lstrip().startswith("#"):
            places.append(Place())
            continue
        # A dash belongs to the key above it, even in the same column.
        column, deepest = 2 * indent + marker.startswith("-"), columns[-1] if columns else -1
        columns = [each for each in columns if each <= column]
        is_aligned = column > deepest or column in columns
        columns += [column] * (column not in columns)
        places.append(Place(len(columns) if is_aligned else -1))
        columns += [2 * (indent + len(marker))] * marker.startswith("-")
    return places


YAML = NormalForm(_yaml_words, yaml_places, values.of_yaml)
