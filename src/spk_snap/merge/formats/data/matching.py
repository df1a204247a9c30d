"""Which parts of three versions of a table or list are the same part, and in what order they go."""

from collections import Counter
from collections.abc import Hashable, Iterator

from spk_snap.core.text.diff import diff, kept_by, matches
from spk_snap.kits import thresholds

from ..words import bag, likeness
from .entries import KEYS, Entry

# What names an element of a list.
_NAMING_KEYS = (("id",), ("name",), ("extension", "command"), ("label",))
_MOST = 50  # elements that are compared with each other


class Side:
    """One version of a table or list, with an identity for each part. The base's are 0, 1, 2 and so on."""

    def __init__(self, entry: Entry | None, unchanged: set[str]) -> None:
        self.entry, self.parts = entry, entry.parts if entry else []
        #: Equal for two parts that have the same key, or else the same meaning.
        self.labels: list[Hashable] = list(self.parts)
        self.parsed = [at for at, part in enumerate(self.parts) if part not in unchanged]
        repeats: Counter[Hashable] = Counter()
        for at in reversed(self.parsed):  # Of repeated keys, the last is the one that counts.
            child = self.child(at)
            if child.key is None:
                self.labels[at] = (child.shape == "comment", child.name, child.meaning)
            else:
                self.labels[at] = (child.key, repeats[child.key])
                repeats[child.key] += 1
        self.repeated = {key for key, count in repeats.items() if count > 1}
        self.identities: dict[int, Hashable] = {}
        #: The rows that stand where each row of the base stood, if that is not kept.
        self.instead: dict[int, range] = {}

    def child(self, at: int) -> Entry:
        assert self.entry
        return self.entry.child(at)

    def rows(self) -> dict[Hashable, int]:
        return {self.identities[at]: at for at in range(len(self.parts))}

    def fresh(self, rows: range) -> list[int]:
        """Those of `rows` that are elements or comments, and not yet known."""
        return [at for at in rows if at not in self.identities and self.child(at).key is None][:_MOST]

    def name(self, row: int) -> Hashable:
        """What both sides added is one part if it has the same key, title or meaning."""
        return title(self.child(row)) or self.labels[row]

    def added_names(self) -> set[Hashable]:
        return {self.name(row) for row in self.parsed if row not in self.identities}

    def gone(self, base: "Side") -> list[int]:
        held = set(self.identities.values())
        return [at for at in self.instead if at not in held and base.child(at).key is None]


def identified(base: Entry | None, ours: Entry, theirs: Entry, is_set: bool) -> tuple[Side, Side, Side]:
    unchanged = set(base.parts if base else ()).intersection(ours.parts, theirs.parts)
    old, mine, new = (Side(entry, unchanged) for entry in (base, ours, theirs))
    old.identities = {at: at for at in range(len(old.parts))}
    for side in (mine, new):
        _find_kept(old, side)
    for side in (mine, new):
        _find_edited(old, side)
    _find_same_edits(old, mine, new)
    _find_same_edits(old, new, mine)
    _find_replaced(old, mine, new)
    for side in (mine, new):
        _name_added(old, side)
    if not is_set:
        _find_added_twice(old, mine, new)
    return old, mine, new


def _find_kept(base: Side, side: Side) -> None:
    """The parts that stayed in their place, and then those that moved."""
    changes = diff(base.labels, side.labels)
    side.identities = {row: at for at, row in kept_by(changes, len(base.labels), len(side.labels))}
    away: dict[Hashable, list[int]] = {}
    for change in changes:
        for at in range(change.start, change.end):
            side.instead[at] = range(change.new_start, change.new_end)
            away.setdefault(base.labels[at], []).append(at)
    for row in (row for change in changes for row in range(change.new_start, change.new_end)):
        if places := away.get(side.labels[row]):
            side.identities[row] = places.pop(0)


def _find_edited(base: Side, side: Side) -> None:
    """The elements that kept their name, and then the most alike."""
    gone = side.gone(base)
    titled = (
        {title(side.child(row)): row for row in side.parsed if row not in side.identities} if gone else {}
    )
    for at in gone:
        if (name := title(base.child(at))) and name in titled:
            side.identities[titled.pop(name)] = at
    anywhere, scored = range(len(side.parts)), []
    for at in side.gone(base)[:_MOST]:
        old, near = base.child(at), side.instead[at]
        for row in {*_kin(old, side, near), *(_kin(old, side, anywhere) if old.shape == "table" else ())}:
            if (score := _likeness(old, side.child(row))) >= thresholds.SAME_ITEM_SHARE:
                scored.append((-score, row not in near, at, row))
    taken = set()
    for *_, at, row in sorted(scored):
        if at not in taken and row not in side.identities:
            side.identities[row] = at
            taken.add(at)


def _find_same_edits(base: Side, side: Side, other: Side) -> None:
    """An element that both sides changed in the same way, although `side` also moved it."""
    gone = set(side.gone(base))
    edited = {other.labels[row]: at for row, at in other.identities.items() if at in gone}
    for row in side.parsed:
        if row not in side.identities and side.labels[row] in edited:
            side.identities[row] = edited.pop(side.labels[row])


def _find_replaced(base: Side, ours: Side, theirs: Side) -> None:
    """What stands in an element's place is that element, however unlike, unless the other side deleted it."""
    added = ours.added_names() & theirs.added_names()

    def successors(side: Side, at: int) -> list[int]:
        return [row for row in _kin(base.child(at), side, side.instead[at]) if side.name(row) not in added]

    for side, other in ((ours, theirs), (theirs, ours)):
        held = set(other.identities.values())
        for at in side.gone(base):
            if (rows := successors(side, at)) and (at in held or successors(other, at)):
                side.identities[max(rows, key=lambda row: _likeness(base.child(at), side.child(row)))] = at


def _find_added_twice(base: Side, ours: Side, theirs: Side) -> None:
    """Two tables with no name that the sides added are versions of one, if most of their keys are equal."""
    known = {*base.identities.values(), *(set(ours.identities.values()) & set(theirs.identities.values()))}
    mine, new = (
        [
            (row, part)
            for row in side.parsed
            if side.identities[row] not in known
            and (part := side.child(row)).key is None
            and part.shape == "table"
            and not title(part)
        ][:_MOST]
        for side in (ours, theirs)
    )
    for row, part in new:
        scores = [_likeness(each, part) * (each.name == part.name) for _, each in mine]
        if scores and max(scores) > thresholds.SAME_ITEM_SHARE:
            theirs.identities[row] = ours.identities[mine.pop(scores.index(max(scores)))[0]]


def _kin(old: Entry, side: Side, rows: range) -> list[int]:
    """The unknown parts among `rows` that are of the sort of `old`."""
    sort = old.shape == "comment", old.name
    return [
        row for row in side.fresh(rows) if (side.child(row).shape == "comment", side.child(row).name) == sort
    ]


def _name_added(base: Side, side: Side) -> None:
    """One more copy of a part that the base has is the other side's too only if it is in the same place."""
    seen, shipped = Counter[Hashable](), set(base.labels) if len(side.identities) < len(side.parts) else ()
    above: Hashable = None
    for row in range(len(side.parts)):
        if row in side.identities:
            above = side.identities[row]
            continue
        name = (side.name(row), above) if side.labels[row] in shipped else side.name(row)
        side.identities[row] = (name, seen[name])
        seen[name] += 1


def is_version_of(base: Entry, entry: Entry) -> bool:
    return base.key is not None or _likeness(base, entry) >= thresholds.SAME_ITEM_SHARE


def _likeness(first: Entry, second: Entry) -> float:
    if first.shape != "table" or second.shape != "table":
        return likeness(bag(first.body), bag(second.body))
    a, b = set(_members(first)), set(_members(second))
    if (name := title(first)) and title(second):
        # Under another name, it is the same element only if nothing else changed.
        return name == title(second) or (len(a - b) == len(b - a) == 1 and bool(a & b))
    return len(a & b) / (min(len(a), len(b)) or 1)


def title(entry: Entry) -> tuple[Hashable, ...]:
    """The values that name an element, after the name of its array in TOML. Empty if it has none."""
    members = dict(_members(entry)) if entry.key is None and entry.shape == "table" else {}
    keys = next((keys for keys in _NAMING_KEYS if all(key in members for key in keys)), ())
    return (entry.name, *(members[key] for key in keys)) if keys else ()


def _members(entry: Entry) -> Iterator[tuple[str, Hashable]]:
    for child in entry.children():
        if child.key == KEYS:
            yield from _members(child)
        elif child.shape != "comment":
            yield child.name, child.meaning


def order(base: Side, ours: Side, theirs: Side) -> tuple[list[Hashable], bool]:
    """The parts of both sides, and whether both reordered the elements, each in its own way.

    The order is that of the side that changed it, or else the user's. A part that only the other side has
    goes where that side put it.
    """
    old, mine, new = base.rows(), ours.rows(), theirs.rows()
    was, yours, upstream = (
        [key for key in side if key in old and key in mine and key in new] for side in (old, mine, new)
    )
    if yours == was != upstream:
        return _interleaved(theirs, ours, old, goes_first=True), False
    is_disputed = False
    if was != upstream != yours:
        elements = {
            key for key in was if (part := ours.child(mine[key])).key is None and part.shape != "comment"
        }
        was, yours, upstream = ([key for key in side if key in elements] for side in (was, yours, upstream))
        is_disputed = was != upstream != yours
    return _interleaved(ours, theirs, old, goes_first=False), is_disputed


def _interleaved(frame: Side, other: Side, base: dict[Hashable, int], goes_first: bool) -> list[Hashable]:
    """`goes_first`: where both sides added parts in one place, whether those of `other` come first."""
    place, rows = frame.rows(), other.rows()
    keys, shared = list(place), [key for key in rows if key in place]
    if len(shared) == len(rows):
        return keys
    steady = {shared[at] for at, _ in matches(shared, [key for key in keys if key in rows])}
    end = max(map(place.__getitem__, shared), default=-1) + 1

    def slot_from(start: int, reached: int) -> int:
        """Past what only the frame has at that place, but above a comment that explains the next part."""
        at = start
        while (
            not goes_first and at < len(keys) and keys[at] not in rows and base.get(keys[at], -1) <= reached
        ):
            at += 1
        while at > start and _explains(frame, at - 1) is not None:
            at -= 1
        return at

    arrivals: dict[int, list[Hashable]] = {}
    above, reached = 0, -1  # in the frame, and in the base
    for key, row in rows.items():
        reached = base.get(key, reached)
        if key in place:
            # What a side put at the end stays there, whatever moved.
            is_last = key in base and key == shared[-1]
            above = end if is_last else place[key] + 1 if key in steady or key not in base else above
        elif (subject := _explains(other, row)) is not None and other.identities[subject] in place:
            arrivals.setdefault(place[other.identities[subject]], []).append(key)
        else:
            arrivals.setdefault(slot_from(above, reached), []).append(key)
    merged = [each for at, key in enumerate(keys) for each in (*arrivals.get(at, ()), key)]
    return merged + arrivals.get(len(keys), [])


def _explains(side: Side, row: int) -> int | None:
    """For a comment, the part that follows it with no blank line between."""
    for below in range(row + 1, min(row + _MOST, len(side.parts))):
        if side.child(below - 1).shape != "comment" or side.child(below).is_apart:
            return None
        if side.child(below).shape != "comment":
            return None if side.child(below - 1).body.startswith("---") else below
    return None
