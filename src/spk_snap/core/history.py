"""The history: the snapshots of a store, and the questions that are asked about them."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError, NotFoundError, RefusedError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter, count, some
from spk_snap.core.store import oversize, trees
from spk_snap.core.store.catalog import Entry
from spk_snap.core.store.ids import is_id, short
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.oversize import is_large
from spk_snap.core.store.records import Record, Scope, State
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store
from spk_snap.core.store.trees import OUTSIDE
from spk_snap.core.worktree.config import Limits
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import CONFIG_NAME

FIRST_STEP = Hint("To make the first: ", ["checkpoint"], ", or ", ["wrap", "--", "COMMAND"])
NAME_RULE = (
    "A name has 1 to 50 ASCII letters, digits, - and _. It is unique, does not start with -, "
    'and is neither "last" nor an id.'
)
_SHORTEST_ID = 6


class History:
    """Records of the kind `ledger` are no snapshots, and nothing here gives one."""

    def __init__(
        self,
        store: Store,
        spare: Spare,
        reporter: Reporter,
        limits: Callable[[], Limits],
        cover: Callable[[Scope], Coverage],
    ) -> None:
        self._cover = cover
        self._store, self._spare, self._reporter, self._limits = store, spare, reporter, limits

    def entries(self) -> Iterator[Entry]:
        """Newest first."""
        return (entry for entry in reversed(self._store.catalog.entries) if entry.kind != "ledger")

    def rows(self) -> Iterator[Entry]:
        """Newest first, with each turn once: its newest step stands for it."""
        turns: set[str | None] = set()
        for entry in self.entries():
            if entry.turn is None or entry.turn not in turns:
                turns.add(entry.turn)
                yield entry

    def newest_of_turn(self, turn: str) -> Record | None:
        entry = next((entry for entry in self.entries() if entry.turn == turn), None)
        return self.load(entry.id) if entry else None

    def whole_entries(self) -> Iterator[Entry]:
        """Those that show the whole project, newest first."""
        return (entry for entry in self.entries() if not entry.partial)

    def records(self, *, steps: bool = True) -> Iterator[Record]:
        """Newest first, passing over what a writer has just deleted and naming what is unreadable."""
        unreadable = len(self._store.catalog.unreadable)
        for entry in self.entries() if steps else self.rows():
            try:
                record = self._store.record(entry.id)
            except FileNotFoundError:
                continue
            except DamagedError:
                unreadable += 1
                continue
            if record.kind != "ledger":
                yield record
        if unreadable:
            self._reporter.notice(
                Hint(f"{count(unreadable, 'snapshot')} cannot be read. To see why: ", ["verify"])
            )

    def newest_whole(self) -> Record | None:
        entry = next(self.whole_entries(), None)
        return self._store.record(entry.id) if entry else None

    def baseline(self) -> Record | None:
        """The snapshot that "since the last" means: the newest of all protected paths, else the newest."""
        entry = next(self.whole_entries(), None) or next(self.entries(), None)
        return self.load(entry.id) if entry else None

    def newest_change(self) -> Entry | None:
        """What `undo` would reverse."""
        return next((entry for entry in self.rows() if entry.changed), None)

    def reversals(self) -> dict[str, str]:
        """For each snapshot that stands reversed, the one that did it."""
        found: dict[str, str] = {}
        for entry in self.entries():
            if entry.reverses and entry.id not in found:
                found.setdefault(entry.reverses, entry.id)
        return found

    def check_readable_since(self, entry: Entry | None) -> None:
        """An unreadable record could be the one that is meant."""
        newer = [ulid for ulid in self._store.catalog.unreadable if entry is None or ulid > entry.id]
        if newer:
            raise DamagedError(
                f"the record of snapshot {short(newer[-1])} is unreadable, so the newest change is unknown"
            )

    def id_of(self, ref: str) -> str:
        """`ref` is "last", a name, an id or the end of one."""
        entries, unreadable = list(self.entries()), self._store.catalog.unreadable
        ids = [entry.id for entry in entries] + unreadable
        if ref == "last":
            found = [entry.id for entry in entries if entry.kind not in ("hook", "turn")][:1]
            if unreadable and [unreadable[-1]] > found:
                raise DamagedError(
                    f"the record of snapshot {short(unreadable[-1])} is unreadable, and it may be the last",
                    Hint("Name a snapshot by its id, or run: ", ["verify", "--repair"]),
                )
        else:
            # An id comes before a name, so that the ids in hints can never be taken over.
            found = [ulid for ulid in ids if ref in (ulid, short(ulid))]
            found = found or [entry.id for entry in entries if entry.name == ref]
            if not found and len(ref) >= _SHORTEST_ID:
                found = [ulid for ulid in ids if ulid.endswith(ref.upper())]
        if len(found) > 1:
            raise UsageError(f"{ref} fits {len(found)} snapshots", f"Use a whole id: {', '.join(found[:5])}")
        if not found:
            raise _not_found(ref, entries, len(unreadable))
        return found[0]

    def load(self, ulid: str) -> Record:
        """A record whose trees are safe to walk: a few crafted objects can stand for billions of files."""
        try:
            record = self._store.record(ulid)
        except FileNotFoundError:
            raise NotFoundError(
                f"snapshot {short(ulid)} has just been deleted", Hint("Run: ", ["list"])
            ) from None
        if record.kind == "ledger":
            raise NotFoundError(f"there is no snapshot {short(ulid)}", Hint("Run: ", ["list"]))
        self.check_size(record)
        return record

    def check_size(self, record: Record) -> None:
        """What this user saved here is never refused, whatever its shape and today's limits."""
        large = [state.tree for _, state in record.states() if is_large(state.tree)]
        if not large or self._spare.trusts(record):
            return
        if why := over_limits(self._store.objects, large, self._limits()):
            name = short(record.id)
            hint = Hint(f"If you trust it, raise the [limits] in {CONFIG_NAME}. Else: ", ["delete", name])
            raise RefusedError(f"snapshot {name} is over the limits: {why}", hint)

    def confined(self, objects: ObjectStore, record: Record) -> Record:
        """`record` without what lies outside the project, unless this user is known to have written it here.

        Only then may its scope be laid over the project. It is also `without_withheld`.
        """
        record = self.without_withheld(objects, record)
        if not record.scope.outside or self._spare.trusts(record):
            return record
        self._reporter.notice(
            f"snapshot {short(record.id)} was not made here, so what it holds from outside the project is "
            f"left alone: {some([shown(name) for name in record.scope.outside])}"
        )
        return inside_only(objects, record)

    def without_withheld(self, objects: ObjectStore, record: Record) -> Record:
        """`record` without the logins, transcripts and caches that an earlier release saved."""
        withheld = self._cover(record.scope).withheld
        states: dict[str, State] = {
            name: State(withheld.removed_from(objects, state.tree), state.ledger)
            for name, state in record.states()
        }
        return replace(record, **states)

    def check_name_is_free(self, name: str, advice: str = "Pick another") -> None:
        for entry in self.entries():
            if name in (entry.name, short(entry.id)):
                hint = Hint(f"Names are unique. {advice}, or free this one: ", ["delete", short(entry.id)])
                raise RefusedError(f"the name {name} is taken", hint)

    def mention_earlier_history(self) -> None:
        if self._store.catalog.entries:
            return
        if self._spare.predecessors():
            self._reporter.notice(
                Hint("an earlier folder at this path left snapshots. To bring them in: ", ["recover"])
            )
        elif not self._spare.in_use() and self._spare.before_a_move():
            self._reporter.notice(
                Hint("this folder had snapshots under its earlier path. To bring them back: ", ["recover"])
            )


def check_name(name: str) -> None:
    is_plain = name.isascii() and name.replace("-", "a").replace("_", "a").isalnum()
    is_an_id = is_id(name.upper()) and name[0] <= "7"
    if not is_plain or len(name) > 50 or name.startswith("-") or name == "last" or is_an_id:
        raise UsageError(f'"{name[:60]}" cannot be a checkpoint\'s name', NAME_RULE)


def over_limits(objects: Objects, roots: list[Node], limits: Limits) -> str | None:
    found = (oversize.excess(objects, root, limits.max_files, limits.max_bytes) for root in set(roots))
    return next(filter(None, found), None)


def inside_only(objects: ObjectStore, record: Record) -> Record:
    def inside(state: State) -> State:
        top = trees.load(objects, state.tree, "")
        tree = {name: node for name, node in top.items() if not name.startswith(OUTSIDE.encode())}
        return State(trees.store(objects, tree), state.ledger)

    rules = {path: policy for path, policy in record.scope.rules.items() if not path.startswith(OUTSIDE)}
    states: dict[str, State] = {name: inside(state) for name, state in record.states()}
    return replace(record, scope=replace(record.scope, rules=rules, outside={}), **states)


def _not_found(ref: str, entries: list[Entry], unreadable: int) -> NotFoundError:
    message, hint = f"there is no snapshot {ref}", _nearest(entries, ref)
    if unreadable:
        message += f", unless it is among {unreadable} that cannot be read"
        hint = Hint("To see why: ", ["verify"], "\n") + hint
    elif not entries:
        message = "there are no snapshots yet"
    elif any(mark in ref for mark in "./\\"):
        hint = (
            Hint("For a path: ", ["log", "PATH"], ", diff --path PATH, show REF PATH or restore REF PATH\n")
            + hint
        )
    return NotFoundError(message, hint)


def _nearest(entries: list[Entry], ref: str) -> str:
    from difflib import SequenceMatcher, get_close_matches

    typed, names = ref.lower()[:60], [entry.name for entry in entries if entry.name]
    names.sort(key=lambda name: -SequenceMatcher(None, typed, name.lower()[:60]).ratio())
    hint: str = Hint("To see them: ", ["list"]) if entries else FIRST_STEP
    if names:
        hint = Hint(f"The nearest names: {', '.join(names[:5])}. For all: ", ["list"])
    word, tilde, back = typed.partition("~")
    if get_close_matches(word, ["@prompt"], cutoff=0.8):
        return f"Did you mean @prompt{tilde}{back}?\n" + hint
    return hint
