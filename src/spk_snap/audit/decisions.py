"""The audit of a text with which someone decides a conflict. Only the clashes were theirs to decide."""

from collections import Counter

from spk_snap.audit.texts import Format, quoted
from spk_snap.text.lines import lines_of


def undone(form: Format, base: bytes, as_ours: bytes, as_theirs: bytes, answer: bytes) -> list[str]:
    """The lines that `answer` drops or brings back, although the merge agrees on them whichever side wins."""
    shown: dict[str, str] = {}

    def counted(data: bytes) -> Counter[str]:
        lines = [(form.normal.text(line).rstrip(", "), line) for line in lines_of(data) if line.strip()]
        shown.update(lines)
        return Counter(text for text, _ in lines)

    old, mine, new, given = map(counted, (base, as_ours, as_theirs, answer))
    dropped, back = (mine & new) - given, (given & old).keys() - (mine | new).keys()
    return [
        *(f"drops {quoted(shown[text])}" for text in dropped),
        *(f"brings back {quoted(shown[text])}" for text in sorted(back)),
    ]
