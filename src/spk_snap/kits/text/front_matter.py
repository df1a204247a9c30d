"""The YAML between two `---` lines at the top of a Markdown file."""

import re
from collections.abc import Sequence
from typing import TypeVar

from spk_snap.kits.line import NO_GIST, Line, parse_lines

_KEY = re.compile(r"[\w\"'-][^:\n]*:(\s|$)")
_L = TypeVar("_L", bound=Line)


def length(lines: Sequence[Line]) -> int:
    """How many lines the front matter has, with its two fences."""
    if not lines or not _is_fence(lines[0]):
        return 0
    end = next((at for at in range(1, len(lines)) if _is_fence(lines[at])), 0)
    for line in map(_parsed, lines[1:end]):
        if not isinstance(line, str) or _KEY.match(line):
            break
        if line.strip() and not line.startswith("# "):
            return 0  # Without keys, these are two horizontal rules.
    return end + 1 if end else 0


def split(lines: list[_L]) -> tuple[list[_L], list[_L]]:
    """The front matter with its fences, and the rest."""
    end = length(lines)
    return lines[:end], lines[end:]


def _is_fence(line: Line) -> bool:
    line = _parsed(line)
    return line.rstrip() == "---" if isinstance(line, str) else line.gist == NO_GIST


def _parsed(line: Line) -> Line:
    """A command is converted for another agent in its stored form."""
    return parse_lines([line])[0] if isinstance(line, str) else line
