"""The rule that a merged script calls no function which the merge removed."""

import re
from collections.abc import Iterable, Iterator, Sequence

from spk_snap.audit.normal.code import function_name
from spk_snap.audit.sequences import Finding

#: Not a variable, nor the name that one is given.
_WORD = re.compile(r"(?<![\w${-])[\w-]++(?!=)")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")


def functions_in(lines: Iterable[str]) -> set[str]:
    return {name for line in lines if (name := function_name(line))}


def calls_in(lines: Iterable[str], names: set[str]) -> dict[str, list[str]]:
    """The lines that use each of these functions. Any mention outside a comment may be a call."""
    found: dict[str, list[str]] = {}
    for line in lines if names else ():
        for name in sorted(names.intersection(_WORD.findall(_COMMENT.sub("", line)))):
            found.setdefault(name, []).append(line)
    return found


def broken_calls(ours: Sequence[str], theirs: Sequence[str], result: Sequence[str]) -> Iterator[Finding]:
    """A side that calls a function without defining it gets it from elsewhere, and so does the result."""
    gone = functions_in({*ours, *theirs}.difference(result))
    if gone:
        gone -= functions_in(result)
    for side in (ours, theirs) if gone else ():
        gone -= calls_in(side, gone - functions_in(side)).keys()
    for name, lines in calls_in(result, gone).items():
        yield Finding(f"it calls {name}, which it no longer defines", tuple(lines))
