"""The audit of a text with which someone decides a conflict. Only the clashes were theirs to decide."""

from collections import Counter
from collections.abc import Iterator

from spk_snap.audit.sequences import quoted
from spk_snap.audit.structure import PHRASE
from spk_snap.audit.texts import Format
from spk_snap.core.text.lines import decode, lines_of


def undone(
    form: Format, base: bytes, as_ours: bytes, as_theirs: bytes, hunks: bytes, answer: bytes
) -> list[str]:
    """The lines that `answer` drops, brings back or repeats, although the merge agrees on them either way."""
    shown: dict[str, str] = {}

    def counted(data: bytes) -> Counter[str]:
        lines = [(form.normal.text(line).rstrip(", "), line) for line in lines_of(data) if line.strip()]
        shown.update(lines)
        return Counter(text for text, _ in lines)

    old, mine, new, clashing, given = map(counted, (base, as_ours, as_theirs, hunks, answer))
    dropped, back = (mine & new) - given, (given & old).keys() - (mine | new).keys()
    # New text may well need another `fi`, or a line that the file already has in several places.
    repeated = [text for text in mine if given[text] > mine[text] == new[text] == 1 and text not in clashing]
    return [
        *(f"drops {quoted(shown[text])}" for text in dropped),
        *(f"brings back {quoted(shown[text])}" for text in sorted(back)),
        *(f"repeats {quoted(shown[text])}" for text in repeated if PHRASE.search(text)),
    ]


def moved_keys(form: Format, as_ours: bytes, as_theirs: bytes, answer: bytes) -> list[str]:
    """The keys of a data file that `answer` puts under another parent, as wrong indentation does."""
    if not (load := form.normal.load):
        return []
    try:
        mine, new, given = (set(_keys(load(decode(data)))) for data in (as_ours, as_theirs, answer))
    except (ValueError, RecursionError):
        return []
    known = mine | new
    gone = {key[-1]: key for key in sorted(known - given) if key[:-1] in given}
    return [
        f"moves {'.'.join(gone[key[-1]])} to {'.'.join(key[:-1]) or 'the top level'}"
        for key in sorted(given - known)
        if key[-1] in gone
    ]


def _keys(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    yield path
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _keys(each, (*path, str(key)))
    elif isinstance(value, list):
        for each in value:
            yield from _keys(each, path)
