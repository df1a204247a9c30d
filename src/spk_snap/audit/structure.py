"""The rules that counting lines cannot see: parents, names, and deleted lines that were moved.

They look at the lines that some version changed, and at the unchanged ones next to those.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from spk_snap.audit.normal.form import NormalForm, margin
from spk_snap.audit.normal.proof import reformatted, shape
from spk_snap.audit.outline import Outline, Standing
from spk_snap.audit.sequences import Due, Finding, quoted
from spk_snap.kits.line import Line, all_known

PHRASE = re.compile(r"\w\W+\w")
_WORD = re.compile(r"\w")
#: A parent that gains or loses one of these words, or a column, says something else of its children.
_TURNING = re.compile(
    r"\b(?:not?|never|cannot|without|unless|except|only|instead|avoid|forbidden|prohibited)\b|n['\u2019]t\b|\|"
)


class _Home(NamedTuple):
    """Where a line stands, in terms that all versions share."""

    parent: str
    inside: tuple[str, ...]


class _Entry(NamedTuple):
    line: str
    key: str
    home: _Home
    standing: Standing


class _Version:
    def __init__(self, lines: Sequence[str], rows: list[int], normal: NormalForm, key: Callable[[str], str]):
        self.outline, self._key = Outline(lines, normal.structure), key
        self.keys_inside = cache(self._keys_inside)
        self.entries = [self._entry(row) for row in rows if lines[row].strip()]
        self.by_key: dict[str, list[_Entry]] = defaultdict(list)
        for entry in self.entries:
            self.by_key[entry.key].append(entry)
        self.homes = Counter((entry.key, entry.home) for entry in self.entries)
        #: The keys of the lines under each parent.
        self.children: dict[_Home, set[str]] = defaultdict(set)
        for key_, home in self.homes:
            self.children[home].add(key_)

    def _entry(self, row: int) -> _Entry:
        line, standing = self.outline.lines[row], self.outline.standing(row)
        parent = self.ancestors(standing)[:1] or [""]
        return _Entry(line, self._key(line), _Home(parent[0], standing.inside), standing)

    def ancestors(self, standing: Standing) -> list[str]:
        return [self._key(self.outline.lines[row]) for row in standing.ancestors]

    def count(self, key: str) -> int:
        return len(self.by_key.get(key, ()))

    def _keys_inside(self, spans: tuple[str, ...]) -> set[str]:
        return {key for key, home in self.homes if home.inside == spans}

    def parent_sort(self, entry: _Entry) -> str:
        rows = entry.standing.ancestors
        return self.outline.standing(rows[0]).sort if rows else ""

    def repeated_names(self) -> dict[str, list[str]]:
        """For each name, the lines that share it with a sibling."""
        siblings: dict[tuple[str, tuple[int, ...]], list[str]] = defaultdict(list)
        for line, _, _, standing in self.entries:
            if standing.structure and (name := standing.structure.name(line)):
                siblings[name, standing.ancestors].append(line)
        found: dict[str, list[str]] = defaultdict(list)
        for (name, _), lines in siblings.items():
            if len(lines) > 1:
                found[name] += lines
        return found


def _rows_to_check(lines: Sequence[str], unchanged: list[range]) -> list[int]:
    rows, done = set[int](), 0
    for stretch in unchanged:
        rows.update(range(done, stretch.start))
        for order in (stretch, reversed(stretch)):
            rows.update(islice((at for at in order if lines[at].strip()), 1))
        done = stretch.stop
    return sorted(rows.union(range(done, len(lines))))


class Structures:
    """`sides` are ours, theirs and the result. `unchanged` has the stretches that they and the base share."""

    def __init__(
        self,
        base: Sequence[Line],
        sides: Sequence[Sequence[str]],
        unchanged: list[list[range]],
        normal: NormalForm,
        due: Due,
    ) -> None:
        key = cache(lambda line: normal.text(line).strip().rstrip(", "))
        skeleton = base if all_known(base) else list(map(shape, base))
        self._base, self._ours, self._theirs, self._result = (
            _Version(lines, _rows_to_check(lines, each), normal, key)
            for lines, each in zip([skeleton, *sides], unchanged, strict=True)
        )
        #: Each side, with the other one, and whether its own changes are due.
        self._sides = ((self._ours, self._theirs, due.ours), (self._theirs, self._ours, due.theirs))

        @cache
        def only_reformatted(side: _Version) -> set[str]:
            """The keys of the base's lines that this side merely wrapped or indented anew."""
            runs = reformatted(base, side.outline.lines, normal)
            return {key(line) for run in runs for line in skeleton[run.start : run.end]}

        self._only_reformatted = only_reformatted

    def misplaced(self, parentless: set[str]) -> Iterator[Finding]:
        """The lines that have a wrong parent. The `parentless` ones may stand under any heading."""
        for entry in self._result.entries:
            is_free = not _WORD.search(entry.key) or (entry.line in parentless and not entry.home.inside)
            if not is_free and (message := self._misplaced(entry)):
                yield Finding(message, (entry.line,))

    def surplus(self) -> Iterator[Finding]:
        """The lines that came back, and the lines and names that are there twice."""
        for entry in self._result.entries:
            if message := self._revived(entry) or self._doubled(entry):
                yield Finding(message, (entry.line,))
        before = [side.repeated_names() for side in (self._ours, self._theirs)]
        for name, lines in self._result.repeated_names().items():
            if all(len(lines) > len(each.get(name, ())) for each in before):
                yield Finding(f"it has {quoted(name)} twice", tuple(lines))

    def _revived(self, entry: _Entry) -> str | None:
        """One side deleted or changed the line, and the other side only moved it."""
        shipped, now = self._base.count(entry.key), self._result.count(entry.key)
        for side, other, is_due in self._sides:
            kept = side.count(entry.key)
            is_back = is_due and kept < now and kept < shipped == other.count(entry.key)
            if is_back and _tells(entry) and entry.key not in self._only_reformatted(side):
                return f"it has the removed line {quoted(entry.line)}"
        return None

    def _doubled(self, entry: _Entry) -> str | None:
        """Both sides added the line, or both moved it, to different places."""
        key, structure = entry.key, entry.standing.structure
        if not self._result.count(key) > self._ours.count(key) == self._theirs.count(key) == 1:
            return None
        is_statement = bool(structure and structure.is_prose and PHRASE.search(key))
        # A heading, a label, a fence or a table's head may well begin two things in different places.
        if key.startswith(("|", "```")) or key.rstrip("*").endswith(":") or entry.standing.sort == "heading":
            is_statement &= len({each.standing.ancestors for each in self._result.by_key[key]}) == 1
        if is_statement or (self._base.count(key) == 1 and _tells(entry)):
            return f"it has one line too many: {quoted(entry.line)}"
        return None

    def _misplaced(self, entry: _Entry) -> str | None:
        pair = entry.key, entry.home
        sides = [(side, other) for side, other, _ in self._sides if side.count(entry.key)]
        if any(side.homes[pair] for side, _ in sides):
            is_right = not self._was_taken_away(entry)
        else:  # No side has a line that was merged word by word.
            is_right = not sides or any(
                self._follows(was, entry, side, other)
                for side, other in sides
                for was in side.by_key[entry.key]
            )
        if is_right:
            return None
        inside, rows = entry.home.inside, entry.standing.ancestors
        if inside and all(was.home.inside != inside for side, _ in sides for was in side.by_key[entry.key]):
            return f"it has {quoted(entry.line)} inside {inside[-1]}"
        where = f"under {quoted(self._result.outline.lines[rows[0]])}" if rows else "at the top level"
        return f"it has {quoted(entry.line)} {where}"

    def _was_taken_away(self, entry: _Entry) -> bool:
        """Whether it still stands where it did, although one side gave it another parent."""
        pair = entry.key, entry.home
        return any(
            is_due
            and not side.homes[pair]
            and side.count(entry.key) == self._base.count(entry.key) == other.homes[pair] == 1
            and self._base.homes[pair]
            and self._only_reformatted(side).isdisjoint((entry.key, entry.home.parent))
            for side, other, is_due in self._sides
        )

    def _follows(self, was: _Entry, now: _Entry, side: _Version, other: _Version) -> bool:
        """Whether what the other side did around the line explains where it stands now."""
        old, new, result = was.home, now.home, self._result
        if old.inside != new.inside:
            # It may leave a fence with the lines around it, as when the other side closes one that was open.
            freed = self._base.keys_inside(old.inside) & other.keys_inside(new.inside)
            return old.inside == (*new.inside, "a fence") and bool(freed)
        if any(not side.count(key) for key in self._base.children[old] & other.children[new]):
            return True  # It is an edit of a line that the other side moved.
        is_gone = side.count(old.parent) > result.count(old.parent)
        is_new = result.count(new.parent) > side.count(new.parent)
        if is_gone and is_new and side.parent_sort(was) == result.parent_sort(now):
            # Of a list item that was wrapped anew, only the first line is its key.
            is_item = all(margin(each.parent)[1] for each in (old, new))
            end = min(len(old.parent), len(new.parent)) if is_item else None
            return _TURNING.findall(old.parent[:end].lower()) == _TURNING.findall(new.parent[:end].lower())
        if not old.parent and result.parent_sort(now) == "heading":
            return True  # Text that had no heading may gain one.
        has_siblings = not side.children[old].isdisjoint(other.children[new])
        is_deeper = is_new and old.parent in [*result.ancestors(now.standing), ""]
        if now.standing.sort == "heading":
            return has_siblings or is_deeper or is_gone  # A section says itself what it is about.
        is_shallower = is_gone and new.parent in [*side.ancestors(was.standing), ""]
        return has_siblings and (is_deeper or is_shallower)


def _tells(entry: _Entry) -> bool:
    """Whether a line says enough to be the same line in another place. A `fi` or a bracket does not."""
    return bool(PHRASE.search(entry.key)) or bool(entry.standing.sort and _WORD.search(entry.key))
