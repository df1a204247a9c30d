"""The rule that a merged script calls no function which the merge removed."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from spk_snap.audit.normal.code import function_name
from spk_snap.audit.sequences import Finding

#: Not a variable, nor the name that one is given.
_WORD = re.compile(r"(?<![\w${-])[\w-]++(?!=)")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")


class Script(NamedTuple):
    """The lines of its versions. A version that is not there has none."""

    ours: Sequence[str]
    theirs: Sequence[str]
    result: Sequence[str]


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
        yield Finding(f"it calls {name}, which it no longer defines", tuple(lines), "calls")


def calls_across(name: str, folder: Mapping[str, Script]) -> str | None:
    """Why the merged script `name` does not fit the others of its folder, if both sides' versions did."""
    for caller in folder:
        sourced = sourced_by(caller, folder)
        if name not in sourced:
            continue
        ours, theirs, result = (
            functions_in(line for each in sourced for line in folder[each][side]) for side in range(3)
        )
        script = folder[caller]
        gone = (ours | theirs) - result
        # A call that failed on one side already is not the merge's doing.
        gone -= {*calls_in(script.ours, gone - ours), *calls_in(script.theirs, gone - theirs)}
        for function in calls_in(script.result, gone):
            if function in functions_in(folder[name].theirs):
                return f"it no longer defines {function}, which {caller} calls"
            if caller == name and function not in theirs:
                home = next(each for each in sourced if function in functions_in(folder[each].ours))
                return f"it calls {function}, which {home} no longer defines"
    return None


def sourced_by(name: str, folder: Mapping[str, Script]) -> list[str]:
    """The script itself, those that it names, and so on. Python names one without its suffix."""
    found = [name]
    for each in found:
        words = _words_in("\n".join(folder[each].result))
        found += [other for other in folder if other not in found and posixpath.splitext(other)[0] in words]
    return found


@lru_cache(maxsize=64)  # Most scripts of a folder load the same library.
def _words_in(script: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_COMMENT.sub("", script)))
