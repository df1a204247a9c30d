"""Which entries of three versions are the same entry, and in what order they go."""

from collections.abc import Container, Hashable

from ..words import bag, likeness
from .entries import Entry

_MOST = 50  # elements that are compared with each other


def match_elements(base: list[Entry], *sides: list[Entry]) -> None:
    """An element that has no name keeps its key when a side edits it."""
    old = {entry.key for entry in base}
    shared = set.intersection(*({entry.key for entry in side} for side in sides))
    for side in sides:
        held = {entry.key for entry in side}
        gone = [entry for entry in base if entry.element and entry.children and entry.key not in held]
        fresh = [each for each in side if each.element and each.key not in old and each.key not in shared]
        for entry in gone[:_MOST]:
            words = bag("".join(entry.body()))
            alike = [each for each in fresh[:_MOST] if each.name == entry.name]
            scores = [likeness(words, bag("".join(each.body()))) for each in alike]
            if scores and max(scores) >= 0.5:
                best = alike[scores.index(max(scores))]
                fresh.remove(best)
                best.key = entry.key


def order(ours: list[Hashable], theirs: list[Hashable], base: Container[Hashable]) -> list[Hashable]:
    """The user's keys, and each of upstream's others after the one that it follows there.

    What the user added after that one stays beside it.
    """
    mine, new = set(ours), set(theirs)
    arrivals: dict[Hashable, list[Hashable]] = {}
    above: Hashable = None
    for key in theirs:
        if key in mine:
            above = key
        else:
            arrivals.setdefault(above, []).append(key)
    keys: list[Hashable] = []
    waiting = arrivals.get(None, [])
    for key in ours:
        if key in new or key in base:
            keys += waiting
            waiting = arrivals.get(key, [])
        keys.append(key)
    return keys + waiting
