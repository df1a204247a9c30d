"""The YAML between two `---` lines at the top of a Markdown file."""

import re
from collections.abc import Sequence

from spk_snap.kits.text.hashed import NO_GIST, hashes_of, is_stand_in

_KEY = re.compile(r"[\w\"'-][^:\n]*:(\s|$)")


def length(lines: Sequence[str]) -> int:
    """How many lines the front matter has, with its two fences."""
    if not lines or not _is_fence(lines[0]):
        return 0
    end = next((at for at in range(1, len(lines)) if _is_fence(lines[at])), 0)
    first = next((line for line in lines[1:end] if line.strip() and not line.startswith("# ")), None)
    # Without keys, these are two horizontal rules.
    return end + 1 if end and (first is None or _KEY.match(first) or is_stand_in(first)) else 0


def split(lines: list[str]) -> tuple[list[str], list[str]]:
    """The front matter with its fences, and the rest."""
    end = length(lines)
    return lines[:end], lines[end:]


def _is_fence(line: str) -> bool:
    return line.rstrip() == "---" or (is_stand_in(line) and hashes_of(line).gist == NO_GIST)
