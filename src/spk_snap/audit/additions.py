"""The audit of `init`, which may only add to a file, and of `uninstall`, which may only take that out."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from spk_snap.audit.sequences import Due
from spk_snap.audit.texts import Format, comments_in, fault_in
from spk_snap.core.text.diff import diff
from spk_snap.core.text.lines import decode, lines_of


def fault_in_adding(form: Format, before: bytes, after: bytes) -> str | None:
    """What `after` lacks of `before`."""
    return fault_in(form, None, before, after, after, Due(theirs=False))


def fault_in_removing(
    form: Format, before: bytes, after: bytes, is_ours: Callable[[str], bool]
) -> str | None:
    """What `after` has that `before` lacked, or lacks although it is not ours.

    `is_ours` is asked about each line that went. In a data file, it is asked about each comment and entry.
    """
    if fault_in_adding(form, after, before):
        return "it would gain text that it did not have"
    old, new = lines_of(before), lines_of(after)
    gone = {line for change in diff(old, new) for line in old[change.start : change.end] if line.strip()}
    with suppress(ValueError):
        if load := form.normal.load:
            was, now = (set(_entries(load(decode(data)))) for data in (before, after))
            gone = (was - now) | (comments_in(old) - comments_in(new))
    return next((f"it would lose {text[:80]}" for text in sorted(gone) if not is_ours(text)), None)


def _entries(value: object) -> Iterator[str]:
    """Each value that has no list or table in it. The plain values beside a list only describe that list."""
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    inner = [part for part in parts if isinstance(value, list) or isinstance(part, dict | list)]
    if not inner and value:
        yield repr(value)
    for part in inner:
        yield from _entries(part)
