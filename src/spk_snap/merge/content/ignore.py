"""The ignore-file merge: a union of lines, in which the last pattern that matches a path decides."""

import re
from collections import Counter

from spk_snap.core.errors import ConfigError
from spk_snap.core.text.lines import bare

_WILDCARD = re.compile(r"\[.*\]|[*?\\]")


def merge_ignore(base: list[str], ours: list[str], theirs: list[str], newline: str) -> list[str]:
    shipped = {_rule(line) for line in theirs}
    retired = Counter(rule for rule in map(_rule, base) if rule and rule not in shipped)
    kept = []
    for line in ours:
        if retired[_rule(line)] > 0:
            retired[_rule(line)] -= 1
        else:
            kept.append(line)

    rules = [_rule(line) for line in kept]
    position = {rule: index for index, rule in enumerate(rules)}
    known = {*rules, *map(_rule, base), ""}
    kits = {*shipped, *map(_rule, base), ""}
    exceptions = [rule[1:] for rule in rules if rule.startswith("!")]
    slot = follows = _before_negations(rules)
    added: dict[int, list[str]] = {}
    gap = True
    for line in theirs:
        rule = _rule(line)
        if not rule:
            gap = True
        elif rule in known:
            follows = max(follows, position.get(rule, -1) + 1)
        else:
            # Upstream's own negation works only below the patterns that it makes an exception to.
            group = added.setdefault(follows if rule.startswith("!") else slot, [])
            if gap and rule.startswith("#") and (group or (slot and rules[slot - 1])):
                group.append(newline)
            extras = _reopen(rule, exceptions, rules)
            if rule.startswith("!"):
                extras = _in_force_again(rule[1:], rules[:follows], kits)
            group += [line, *(extra + newline for extra in extras)]
            gap = False

    merged: list[str] = []
    for index, line in enumerate(kept):
        merged += [*added.get(index, ()), line]
    return merged + added.get(len(kept), [])


def _rule(line: str) -> str:
    """Trailing spaces mean nothing unless escaped."""
    rule = bare(line).rstrip(" ")
    return bare(line) if rule.endswith("\\") else rule


def _before_negations(rules: list[str]) -> int:
    """Where new patterns go: the end, or above the first negation and the comment that explains it."""
    first = next((index for index, rule in enumerate(rules) if rule.startswith("!")), None)
    if first is None:
        return len(rules)
    while first and rules[first - 1].startswith("#"):
        first -= 1
    return first


def _in_force_again(pattern: str, above: list[str], kits: set[str]) -> list[str]:
    """What to repeat below a new negation that could undo a rule of the user's: that, and its exceptions."""
    rules = [rule for rule in above if rule.startswith("!") or (rule not in kits and rule[0] != "#")]
    for at, rule in enumerate(rules):
        if not rule.startswith("!") and _may_overlap(rule, pattern):
            return rules[at:]
    return []


def _may_overlap(rule: str, other: str) -> bool:
    """False only if no path can match both. A rule that is repeated without need does no harm."""
    ours, theirs = (each.rstrip("/").split("/") for each in (rule, other))
    if len(ours) > 1 and len(theirs) > 1:  # Both start at the top.
        ours, theirs = (["", *filter(None, each)] for each in (ours, theirs))
    for names in zip(reversed(ours), reversed(theirs), strict=False):
        if "**" in names:
            break
        if not _may_be_one_name(*names):
            return False
    return True


def _may_be_one_name(name: str, other: str) -> bool:
    """Judged by the plain text before the first wildcard and after the last."""
    a, b = sorted((_WILDCARD.split(name), _WILDCARD.split(other)), key=len)
    if len(b) == 1:
        return name == other
    starts, ends = a[0].startswith(b[0]), a[-1].endswith(b[-1])
    if len(a) == 1:
        return starts and ends
    return (starts or b[0].startswith(a[0])) and (ends or b[-1].endswith(a[-1]))


def _reopen(rule: str, exceptions: list[str], existing: list[str]) -> list[str]:
    """Lines that keep the user's negations in force where `rule` ignores a folder above them.

    Git does not look inside an ignored folder, so each folder on the way is let in and its contents
    are ignored instead.
    """
    folders: set[str] = set()
    for exception in exceptions:
        parts = exception.strip("/").split("/")
        depth = next((n for n in range(1, len(parts)) if _ignores(rule, "/".join(parts[:n]))), None)
        if depth and not any(_ignores(own, "/".join(parts[:depth])) for own in existing):
            folders.update("/".join(parts[:n]) for n in range(depth, len(parts)))
    return [line for folder in sorted(folders) for line in (f"!/{folder}/", f"/{folder}/*")]


def _ignores(rule: str, path: str) -> bool:
    """The path may be that of a folder."""
    from spk_snap.core.text.patterns import matcher  # Slow to load, and `edits` does without.

    try:
        return matcher([rule])(path.strip("/") + "/")
    except ConfigError:  # git passes over a pattern that is not valid.
        return False
