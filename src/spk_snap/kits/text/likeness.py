"""How much of a shipped text a file still has, whatever a formatter did to it."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import accumulate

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
        joined = map(short_hash, accumulate(words[at : at + _MOST_WRAPPED]))
        known = ((count, hashed) for count, hashed in enumerate(joined, 1) if hashed in shipped)
        count, hashed = next(known, None) or (1, short_hash(words[at]))
        found[hashed] += 1
        at += count
    return found


def numbered(gists: Counter[bytes]) -> list[bytes]:
    """With a number after each repeat, so that a set can count what two texts share. That is far quicker."""
    found = list(gists)
    for hashed, count in gists.items():
        if count > 1:
            found += [b"%b%d" % (hashed, at) for at in range(1, count)]
    return found


@lru_cache(maxsize=16)  # Each step of the search for a base asks again.
def compared(base: bytes | None, mine: bytes | None) -> tuple[int, int, int]:
    """How many lines with words only `mine` has, only `base` has, and `base` has in all."""
    old = Counter(hashes_of(line).gist for line in read_lines(base))
    del old[NO_GIST]
    new = gists_in(lines_of(mine), old)
    return (new - old).total(), (old - new).total(), old.total()


def is_version_of(missing: int, shipped: int) -> bool:
    """Whether a file that lacks `missing` of the `shipped` lines is still a version of that text."""
    return missing < shipped * thresholds.REWRITE_SHARE
