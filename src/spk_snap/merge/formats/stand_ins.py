"""Finding the text of base lines that are known only by their hashes.

Such a line is in neither side, so both changed it. Where they changed different words, it is a mix of the
two, and its hashes tell which.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import islice, product
from math import prod

from spk_snap.text.diff import Change, diff
from spk_snap.text.hashed import NO_GIST, gist, hashes_of, is_stand_in, short_hash
from spk_snap.text.lines import bare, bare_lines

from . import words

_MIXES = 4096  # tried for one line
_MARGINS = [*(" " * count for count in range(17)), *("\t" * count for count in range(1, 5))]
_COMMON = 20  # a word in more lines than this does not tell which line is meant


def with_known_text(base: list[str], lines: Iterable[str]) -> list[str]:
    """`base`, with those of `lines` that it has stand-ins for."""
    wanted = {hashes_of(line).line for line in base if is_stand_in(line)}
    if not wanted:
        return base
    known = {hashed: line for line in lines if (hashed := short_hash(bare(line))) in wanted}
    return [known.get(hashes_of(line).line, line) if is_stand_in(line) else line for line in base]


def without_spacing(
    base: list[str], lines: Iterable[str], ends: Iterable[str] = ("", " ", "  ")
) -> list[str]:
    """`base`, with text for the stand-ins that are one of `lines` with another margin and one of `ends`."""
    ending = "".join(line[len(bare(line)) :] for line in base[:1])
    texts = (line.strip() + end + ending for line in lines if len(line) < 1000 for end in ends)
    return with_known_text(base, (margin + text for text in texts for margin in _MARGINS))


def recovered(base: list[str], ours: list[str], theirs: list[str], code: Container[str] = ()) -> list[str]:
    """`base`, with text for the stand-ins whose words can be found.

    Where only the words are certain, the form is the user's, so that upstream's form wins. That will not
    do for the lines in `code`.
    """
    wanted = {line: hashes_of(line) for line in base if is_stand_in(line)}
    gists = {hashes.gist for hashes in wanted.values()} - {NO_GIST}
    if not gists:
        return base
    shipped = set(bare_lines(base))
    mine, new = (
        [
            line
            for line in dict.fromkeys(bare_lines(side))
            if line not in shipped and 0 < len(line) < words.LONGEST
        ]
        for side in (ours, theirs)
    )
    exact = {hashes.line for hashes in wanted.values()}
    our_lines, our_words = set(mine), "".join(map(gist, mine))
    texts: dict[bytes, str] = {}  # by the hash of the line
    guesses: dict[bytes, str] = {}  # by the hash of the gist
    for first, second in [*_pairs(mine, new), *((line, line) for line in new)]:
        for hashed, forms in _mixes(words.split(first), words.split(second), gists):
            guess = "".join(options[0] for options in forms)
            # If the user has these words over several lines, a guess would only hide that they were wrapped.
            in_one = first in our_lines and first.startswith(guess)
            if first not in code and (in_one or gist(guess) not in our_words):
                guesses.setdefault(hashed, guess)
            for form in islice(product(*forms), _MIXES // 16):
                if (found := short_hash(text := "".join(form))) in exact:
                    texts[found] = text

    def text_of(line: str) -> str:
        text = texts.get(wanted[line].line) or guesses.get(wanted[line].gist)
        return text + line[len(bare(line)) :] if text else line

    return [text_of(line) if line in wanted else line for line in base]


def _pairs(mine: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Each line of the user's with the line of upstream's that is most like it, or else with itself."""
    bags = [words.bag(line) for line in new]
    holders: dict[str, list[int]] = {}
    for index, bag in enumerate(bags):
        for word in bag:
            holders.setdefault(word, []).append(index)
    for line in mine:
        bag = words.bag(line)
        votes = Counter(i for word in bag if len(found := holders.get(word, ())) <= _COMMON for i in found)
        score, best = max(
            ((words.likeness(bag, bags[i]), new[i]) for i, _ in votes.most_common(3)), default=(0, "")
        )
        yield line, best if score >= 0.4 else line


def _differences(first: list[str], second: list[str]) -> Iterator[Change]:
    """A few words in place of as many may be one side's change next to the other's, so they count singly."""
    for change in diff(first, second):
        start, end, new_start, new_end = change
        if end - start == new_end - new_start <= 3:
            yield from (
                Change(start + n, start + n + 1, new_start + n, new_start + n + 1) for n in range(end - start)
            )
        else:
            yield change
    yield Change(len(first), len(first), 0, 0)


def _mixes(
    first: list[str], second: list[str], wanted: set[bytes]
) -> Iterator[tuple[bytes, list[list[str]]]]:
    """The mixes of two lines that have a wanted gist: for each stretch, the forms that it may have had."""
    a, b = words.gists(first), words.gists(second)
    stretches: list[dict[str, list[str]]] = []
    done = 0
    for start, end, new_start, new_end in _differences(first, second):
        stretches.append({"".join(a[done:start]): ["".join(first[done:start])]})
        stretches.append({"".join(a[start:end]): ["".join(first[start:end])]})
        stretches[-1].setdefault("".join(b[new_start:new_end]), []).append("".join(second[new_start:new_end]))
        done = end
    whole = {"".join(a): first, "".join(b): second}
    if prod(map(len, stretches)) <= _MIXES:
        for mix in product(*stretches):
            if (hashed := short_hash("".join(mix))) in wanted:
                yield (
                    hashed,
                    [list(dict.fromkeys(each[share])) for each, share in zip(stretches, mix, strict=True)],
                )
    else:
        yield from (
            (short_hash(key), [["".join(line)]]) for key, line in whole.items() if short_hash(key) in wanted
        )
    # A side that only added to the line's end has all of it, whatever the other did.
    for count in range(1, min(len(first), 200)):
        if (hashed := short_hash("".join(a[:count]))) in wanted and gist("".join(first[:count])):
            yield hashed, [["".join(first[:count])]]
