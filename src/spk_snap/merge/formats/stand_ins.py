"""Finding the text of base lines that are known only by their hashes."""

from collections.abc import Iterable

from spk_snap.text.hashed import with_known_text
from spk_snap.text.lines import bare

_MARGINS = [*(" " * count for count in range(17)), *("\t" * count for count in range(1, 5))]


def without_spacing(
    base: list[str], lines: Iterable[str], ends: Iterable[str] = ("", " ", "  ")
) -> list[str]:
    """`base`, with text for the stand-ins that are one of `lines` with another margin and one of `ends`."""
    ending = "".join(line[len(bare(line)) :] for line in base[:1])
    texts = (line.strip() + end + ending for line in lines if len(line) < 1000 for end in ends)
    return with_known_text(base, (margin + text for text in texts for margin in _MARGINS))
