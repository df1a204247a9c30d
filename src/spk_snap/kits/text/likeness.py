"""How much of a shipped text a file still has, whatever a formatter did to it."""

from collections import Counter
from collections.abc import Container, Sequence

from spk_snap.core.text.lines import lines_of
from spk_snap.kits import thresholds
from spk_snap.kits.line import NO_GIST, gist, hashes_of, read_lines, short_hash

#: A long line that was wrapped anew may now be this many.
_MOST_WRAPPED = 16


def gists_in(lines: Sequence[str], shipped: Container[bytes]) -> Counter[bytes]:
    """The hash of each line's gist. Lines that together make a `shipped` one count as that."""
    words, at = [each for each in map(gist, lines) if each], 0
    found: Counter[bytes] = Counter()
    while at < len(words):
        ends = range(at + 1, min(at + _MOST_WRAPPED, len(words)) + 1)
        end = next((end for end in ends if short_hash("".join(words[at:end])) in shipped), at + 1)
        found[short_hash("".join(words[at:end]))] += 1
        at = end
    return found


def compared(base: bytes | None, mine: bytes | None) -> tuple[int, int, int]:
    """How many lines with words only `mine` has, only `base` has, and `base` has in all."""
    old = Counter(hashes_of(line).gist for line in read_lines(base))
    del old[NO_GIST]
    new = gists_in(lines_of(mine), old)
    return (new - old).total(), (old - new).total(), old.total()


def is_version_of(missing: int, shipped: int) -> bool:
    """Whether a file that lacks `missing` of the `shipped` lines is still a version of that text."""
    return missing < shipped * thresholds.REWRITE_SHARE
