"""Applying a source's edits to the files here. The text that is here is always ours."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from spk_snap.audit.sequences import Due
from spk_snap.core import codes
from spk_snap.core.reconciled import Account
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.ledger import Ledger, OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import is_binary, same_text
from spk_snap.kits.keys import keys_in_text
from spk_snap.kits.kit import is_instructions
from spk_snap.merge.apply import Applied, DoesNotFit, Edit, Merger, waiting_edit
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.carry.decided import Decided
from spk_snap.merge.carry.left_out import deleted_there, other_modes
from spk_snap.merge.carry.own_files import SECRET, OwnFile, OwnFiles
from spk_snap.merge.carry.record import Record, Taken
from spk_snap.merge.carry.routes import carry_routes
from spk_snap.merge.carry.sections import in_file
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.conflicts.view import hunks_of
from spk_snap.merge.edits import classified
from spk_snap.merge.outcome import Fate, Fates, Outcome, conflicted
from spk_snap.merge.routes import Route


def carry_edits(
    source: Source,
    here: Evidence,
    names: list[str],
    transaction: str,
    *,
    search: bool = True,
    decided: Sequence[Decided] = (),
) -> Outcome:
    """With `names`, only those files, and the user's own among them too. `search` is as for `authorship`.

    `decided` has the conflicts that were resolved in the source.
    """
    work = _Carry(source, here, transaction, search and not source.is_foreign, decided)
    routes = list(carry_routes(source, here.layout))

    def is_wanted(*paths: str) -> bool:
        return not names or any(trees.below(path, name) for path in paths for name in names)

    if source.label:
        own = OwnFiles(source, here.layout, work.record, lambda name: bool(names) and is_wanted(name))
        routes = [route for route in routes if route.source not in own.paths]
        work.skipped |= {name: why for name, why in own.skipped.items() if is_wanted(name)}
        for target, file in own.by_target.items():
            if file and is_wanted(file.name, target):
                work.carry_own(target, file)
        in_use = {*own.by_target, *filter(work.record.has, (route.alias for route in routes))}
        for target in filter(is_wanted, sorted(work.record.own_files() - in_use)):
            work.withdraw(target)
    for route in routes:
        if is_wanted(source.evidence.layout.origin(route.source).name, route.target):
            work.carry(route, is_named=bool(names))
    left_out = (
        *deleted_there(source, here.layout),
        *other_modes(source.evidence.layout, here.layout, routes),
    )
    for name, why in left_out:
        if is_wanted(name):
            work.skip(name, why)
    fates, bases = work.fates, here.ledger.bases
    theirs, ours = (each.layout.spec_kit.bookkeeping.version for each in (source.evidence, here))
    return Outcome(
        tree=fates.applied(here.layout.tree).root,
        ledger=Ledger(bases, here.layout.by_tree_path(fates.conflicts(here.conflicts))),
        earlier_bases=bases,
        account=Account(
            notes=fates.notes(), skipped=work.skipped, waiting=work.waiting, releases=(theirs, ours)
        ),
        lock=here.lock,
    )


def _undecided(source: str, target: str) -> DoesNotFit:
    return DoesNotFit(f"{'it' if source == target else target} has an open conflict here")


def _no_place(target: str, keys: Sequence[str]) -> str:
    return f"{target} has no place for {some(list(keys))}"


class _Offer(NamedTuple):
    """What the source has for one file here."""

    #: What the user calls it in the source.
    name: str
    route: Route
    #: All of the source's edits, and those that it has made since they were last `taken`.
    edit: Edit
    news: Edit
    taken: Taken | None
    #: Whether to copy the file if there is none here.
    may_be_new: bool


class _Carry:
    def __init__(
        self, source: Source, here: Evidence, transaction: str, search: bool, decided: Sequence[Decided]
    ) -> None:
        self._source, self._there, self._here = source, source.evidence, here
        self._search, self._decided, self._conflicts = search, decided, here.conflicts
        self._merger = Merger(here.objects, transaction, source.name)
        self.record = Record(here.lock, source.label)
        self.fates = Fates(here.layout)
        self._release = here.layout.spec_kit.bookkeeping.version
        #: By the source's name of a file: why its edits, or some of them, are left out.
        self.skipped: dict[str, str] = {}
        self.waiting: list[str] = []

    def _place(self, name: str) -> str:
        return self._here.layout.resolved(self._here.layout.path_of(name))

    def _text(self, name: str) -> bytes | None:
        node = self.fates.live(self._place(name))
        return self._here.text(node) if node else None

    def _copied(self, node: Node) -> Node:
        return nodes.store_stream(
            self._here.objects, nodes.stream(self._there.objects, node), node.permissions
        )

    def skip(self, name: str, why: str) -> None:
        earlier = self.skipped.get(name, why)
        self.skipped[name] = why if earlier == why else f"{earlier}; {why}"

    def carry(self, route: Route, *, is_named: bool) -> None:
        """For a file that a kit ships, or one from this project's past."""
        here, there, is_known = self._here, self._there, self.record.has(route.alias)
        name, node = there.layout.origin(route.source).name, there.layout.file(route.source)
        assert node
        path = self._place(route.target)
        mine, conflict = self._text(route.target), self._conflicts.get(path)
        author = authorship(there, route.source, node, search=self._search, successor=mine, onto=here)
        base = author.base if author.base and not author.base.is_entries else None
        is_edited = author.state == "edited" and bool(base or not author.base)
        is_wanted = is_known or is_edited or (is_named and not author.is_unedited)
        if not (is_wanted or (conflict and self._was_decided(route, conflict))):
            return
        text, stock = there.text(node), base.data if base else None
        new_keys = keys_in_text(text or b"") - keys_in_text(stock or b"") - keys_in_text(mine or b"")
        if new_keys and self._source.is_foreign:
            self.skip(name, SECRET)
            return
        taken = None if self._was_wiped(route) else self.record.recall(route.alias, [text, stock, mine])
        edit = Edit(name, self._copied(base.node) if base else None, self._copied(node))
        news = replace(edit, base=here.stored(taken.on(stock))) if taken else edit
        if not self._take(_Offer(name, route, edit, news, taken, is_named)):
            return
        # Agents have most of their edits in common, so an idle carry between them records nothing.
        if path in self.fates or is_known or not self._source.agent:
            taken = Taken(text, stock) if text and not author.is_unedited else None
            self.record.keep(route.alias, name, taken)
            if taken and self._source.is_foreign:
                self.record.note_release(route.alias, self._release)

    def _was_wiped(self, route: Route) -> bool:
        """Whether an upgrade without spk-snap took the carried edits. The user has not declined those."""
        path = self._place(route.target)
        node = self.fates.live(path)
        if not node or not self.record.was_in_other_release(route.alias, self._release):
            return False
        return authorship(self._here, path, node, search=False).is_unedited

    def carry_own(self, target: str, file: OwnFile) -> None:
        """The file is in this agent's format already, and what was last taken of it is its only base."""
        here, mine = self._here, self._text(target)
        taken = self.record.recall(target, [file.text, mine])
        old, new = taken.text if taken else None, file.text
        if mine is not None and is_instructions(target) and not is_binary(mine):
            old, new = in_file(mine, old, new)
        base = None if old is None else here.stored(old)
        edit = Edit(target, base, nodes.store_bytes(here.objects, new, file.permissions))
        if self._take(_Offer(file.name, Route(file.path, target, "carry"), edit, edit, taken, True)):
            self.record.keep(target, target, Taken(file.text), is_shared=file.is_shared)
            if file.left_out and self._place(target) in self.fates:
                self.skip(file.name, _no_place(target, file.left_out))

    def withdraw(self, target: str) -> None:
        """For a file of the source's own that it has deleted or stopped sharing since it came here."""
        here, path, mine = self._here, self._place(target), self._text(target)
        taken = self.record.recall(target, [mine])
        if taken and mine is not None and not self.record.is_from_others_too(target):
            if is_instructions(target) and not same_text(taken.text, mine):
                old, new = in_file(mine, taken.text, b"")
                edit = Edit(target, here.stored(old or b""), here.stored(new))
                if not self._take(_Offer(target, Route("", target, "carry"), edit, edit, taken, False)):
                    return
            elif path in self._conflicts or not same_text(taken.text, mine):
                self.skip(target, "the source has withdrawn it, but you have edited it here")
            elif here.layout.policy(path) == "merge":
                note = Note("removed", target, "the source has withdrawn it")
                self.fates[path] = Fate(retired=True, notes=[note])
        self.record.keep(target, target, None)

    def _take(self, offer: _Offer) -> bool:
        """False if it is left out."""
        path = self._place(offer.route.target)
        try:
            if fate := self._fate(offer, path):
                self.fates[path] = fate
        except DoesNotFit as error:
            self.skip(offer.name, str(error))
            if path in self._conflicts and offer.name not in self.waiting:
                self.waiting.append(offer.name)
            return False
        return True

    def _fate(self, offer: _Offer, path: str) -> Fate | None:
        """None if the file here stays as it is. Raises DoesNotFit."""
        here, merger, name, news = self._here, self._merger, offer.route.target, offer.news
        local, conflict = self.fates.live(path), self._conflicts.get(path)
        is_idle = news.base is not None and merger.same_text(news.base, news.ours)
        if is_idle and (not conflict or conflict.source not in ("", self._source.name)):
            return None
        self._check_way(offer, path, local)
        if local is None and offer.taken:
            raise DoesNotFit("you have deleted it here")
        if local is None and not offer.may_be_new:
            raise DoesNotFit("there is no such file here; name it to copy it")
        if local is None:
            origin = "" if offer.name == name else f" from {offer.name}"
            return Fate(live=news.ours, notes=[Note("merged", name, f"copied{origin or ' whole'}")])
        if conflict:
            fate = None
            is_as_left = news.base is not None and merger.same_text(local, conflict.live)
            if is_as_left and not conflict.source:
                fate = self._as_decided(offer.route, conflict, offer.edit, offer.taken)
            elif is_as_left and conflict.source == self._source.name and not is_idle:
                fate = self._refreshed(name, conflict, news)
            if fate is None:
                raise _undecided(offer.name, name)
            return fate
        news = classified(merger, news)
        if news.damage and offer.route.source:
            raise DoesNotFit(f"it {news.damage}, so it is taken for damaged")
        is_first = news.is_rewrite and not offer.taken and path not in self.fates
        # A rewrite would take the place of any other edits.
        is_rewrite = is_first and authorship(here, path, local, search=False).is_unedited
        applied = merger.apply(replace(news, is_rewrite=is_rewrite, damage=""), local, name)
        if applied.left_out:
            self.skip(offer.name, _no_place(name, applied.left_out))
        return self._fate_of(applied)

    def _fate_of(self, applied: Applied) -> Fate | None:
        name = applied.edit.name
        if applied.conflict:
            return conflicted(self._merger, name, applied.conflict)
        if applied.edit.is_rewrite:
            note = Note("merged", name, "it is rewritten there, so that text is taken whole", codes.REWRITTEN)
            return Fate(live=applied.live, notes=[note])
        if self._merger.same_text(applied.live, applied.onto):
            return None
        return Fate(live=applied.live, notes=[Note("merged", name)])

    def _check_way(self, offer: _Offer, path: str, local: Node | None) -> None:
        here, route = self._here.layout, offer.route
        is_blocked = any(here.file(folder) for folder in trees.parents(path)) or (
            here.get(path) and not local
        )
        if not here.covers(path) or here.policy(path) != "merge" or is_blocked:
            raise DoesNotFit(f"{route.target} is not a file that merges here")
        if self.fates.of(path).conflict:
            raise _undecided(offer.name, route.target)
        if route.source in self._there.conflicts:
            raise DoesNotFit("it has an open conflict in the source")

    def _refreshed(self, name: str, conflict: OpenConflict, news: Edit) -> Fate | None:
        """A conflict from an earlier carry is merged again, so that it offers no rule that is withdrawn."""
        if not (theirs := self._merger.cleanly(news, conflict.theirs, name)):
            return None
        fate = self._fate_of(self._merger.apply(Edit(name, conflict.base, theirs), conflict.ours))
        return fate or Fate(live=conflict.ours, notes=[Note("merged", name, "its conflict is gone")])

    def _was_decided(self, route: Route, conflict: OpenConflict) -> bool:
        """Whether the source had this very conflict, and resolved it."""
        ours, theirs = self._here.text(conflict.ours), self._here.text(conflict.theirs)
        if conflict.source or ours is None or theirs is None:
            return False
        there = (each for each in self._decided if each.path == route.source)
        return any(same_text(each.ours, ours) and same_text(each.theirs, theirs) for each in there)

    def _as_decided(
        self, route: Route, conflict: OpenConflict, edit: Edit, taken: Taken | None
    ) -> Fate | None:
        """An upgrade's conflict, if the source had the same edits and has since decided it.

        The source's edits move from our side into the base and into upstream's side. Only clashes with the
        edits that were made here are then left.
        """
        here, name, merger = self._here, route.target, Merger(self._here.objects, conflict.transaction)
        if self._there.listed_form(route.source, here.text(conflict.theirs) or b""):
            edit = replace(edit, base=conflict.theirs)  # Both projects were shipped this very file.
        theirs = self._merger.cleanly(edit, conflict.theirs, name) if edit.base else None
        if not theirs:
            return None
        waiting = waiting_edit(name, conflict)
        if self._was_decided(route, conflict):
            base = conflict.ours
        elif conflict.base and taken and taken.stock:
            then = Edit(edit.name, here.stored(taken.stock), here.stored(taken.text))
            then = merger.converted(then, conflict.ours, name)[0]
            assert then.base
            base = here.stored(
                Taken(merger.read(then.ours), merger.read(then.base)).on(merger.read(conflict.base))
            )
        elif conflict.base and not merger.fault(waiting, theirs, theirs, Due(theirs=False)):
            base = conflict.ours  # The source has all of our edits, so none can be lost.
        else:
            return None
        applied = merger.apply(replace(waiting, base=base), theirs)
        if not applied.conflict:
            note = Note("merged", name, "its conflict is decided as in the source", codes.DECIDED)
            return Fate(live=applied.live, notes=[note])
        has_fewer = len(hunks_of(merger, name, applied.conflict)) < len(hunks_of(merger, name, conflict))
        if has_fewer or not merger.same_text(theirs, conflict.theirs):
            return conflicted(merger, name, applied.conflict)
        return None
