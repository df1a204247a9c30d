"""What becomes of one file here when a source offers edits for it. The text that is here is always ours."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from spk_snap.audit.sequences import Due
from spk_snap.core import codes
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.store import trees
from spk_snap.core.store.ledger import OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import same_text
from spk_snap.merge.apply import Applied, DoesNotFit, Edit, Merger, waiting_edit
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.carry.record import Taken
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.conflicts.view import hunks_of
from spk_snap.merge.outcome import Fate, Fates, conflicted
from spk_snap.merge.routes import Route


class Offer(NamedTuple):
    #: What the user calls the file in the source.
    name: str
    route: Route
    #: The edits that the source has made since they were last taken.
    news: Edit
    #: What was taken then. None for the first time.
    taken: Taken | None
    #: The shipped text that the source's edits were made in.
    stock: Node | None = None


class Taking:
    """It gathers the fates of the files here, and what was left out of them."""

    def __init__(self, source: Source, here: Evidence, transaction: str) -> None:
        self._source, self._here, self._conflicts = source, here, here.conflicts
        self._merger = Merger(here.objects, transaction, source.name)
        self.fates = Fates(here.layout)
        #: By the source's name of a file: why its edits, or some of them, are left out.
        self.skipped: dict[str, str] = {}
        self.waiting: list[str] = []

    def place(self, name: str) -> str:
        return self._here.layout.resolved(self._here.layout.path_of(name))

    def text(self, name: str) -> bytes | None:
        node = self.fates.live(self.place(name))
        return self._here.text(node) if node else None

    def is_unedited(self, name: str) -> bool:
        node = self.fates.live(path := self.place(name))
        return node is not None and authorship(self._here, path, node, search=False).is_unedited

    def skip(self, name: str, why: str) -> None:
        earlier = self.skipped.get(name, why)
        self.skipped[name] = why if earlier == why else f"{earlier}; {why}"

    def skip_keys(self, offer: Offer, keys: Sequence[str]) -> None:
        if keys:
            self.skip(offer.name, f"{offer.route.target} has no place for {some(list(keys))}")

    def take(self, offer: Offer, *, may_copy: bool) -> bool:
        """False if it is left out. With `may_copy`, a file that is not here comes whole."""
        path = self.place(offer.route.target)
        try:
            if fate := self._fate(offer, path, may_copy):
                self.fates[path] = fate
        except DoesNotFit as error:
            self.skip(offer.name, str(error))
            if path in self._conflicts and offer.name not in self.waiting:
                self.waiting.append(offer.name)
            return False
        return True

    def _fate(self, offer: Offer, path: str, may_copy: bool) -> Fate | None:
        """None if the file here stays as it is. Raises DoesNotFit."""
        name, news = offer.route.target, offer.news
        local, conflict = self.fates.live(path), self._conflicts.get(path)
        if self._is_idle(news) and (not conflict or conflict.source not in ("", self._source.name)):
            return None
        self._check_way(offer, path)
        if local is None:
            if offer.taken:
                raise DoesNotFit("you have deleted it here")
            if not may_copy:
                raise DoesNotFit("there is no such file here; name it to copy it")
            detail = "copied whole" if offer.name == name else f"copied from {offer.name}"
            return Fate(live=news.ours, notes=[Note("merged", name, detail)])
        if news.is_rewrite and (offer.taken or conflict or path in self.fates or not self.is_unedited(name)):
            news = replace(news, is_rewrite=False)  # Taken whole, it would replace other edits.
        if conflict:
            if fate := self._with_open_conflict(offer._replace(news=news), conflict, local):
                return fate
            raise _undecided(offer)
        applied = self._merger.apply(news, local, name)
        self.skip_keys(offer, applied.left_out)
        return self._fate_of(applied)

    def _is_idle(self, news: Edit) -> bool:
        return news.base is not None and self._merger.same_text(news.base, news.ours)

    def _check_way(self, offer: Offer, path: str) -> None:
        here = self._here.layout
        is_folder = here.get(path) and not here.file(path)
        is_blocked = is_folder or any(map(here.file, trees.parents(path)))
        if is_blocked or not here.covers(path) or here.policy(path) != "merge":
            raise DoesNotFit(f"{offer.route.target} is not a file that merges here")
        if self.fates.of(path).conflict:
            raise _undecided(offer)
        if offer.route.source in self._source.evidence.conflicts:
            raise DoesNotFit("it has an open conflict in the source")
        if offer.news.damage:
            raise DoesNotFit(f"it {offer.news.damage}, so it is taken for damaged")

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

    def _with_open_conflict(self, offer: Offer, conflict: OpenConflict, local: Node) -> Fate | None:
        """None if the offer has to wait until that is decided."""
        name, news = offer.route.target, offer.news
        if news.base is None or not self._merger.same_text(local, conflict.live):
            return None
        if not conflict.source:
            return self._as_decided(offer, conflict)
        if conflict.source != self._source.name or self._is_idle(news):
            return None
        # A conflict from an earlier carry is merged again, so that it offers no rule that is withdrawn.
        if not (theirs := self._merger.cleanly(news, conflict.theirs, name)):
            return None
        fate = self._fate_of(self._merger.apply(Edit(name, conflict.base, theirs), conflict.ours))
        return fate or Fate(live=conflict.ours, notes=[Note("merged", name, "its conflict is gone")])

    def was_decided(self, route: Route) -> bool:
        """Whether the source had the very conflict that an upgrade left here, and resolved it."""
        conflict = self._conflicts.get(self.place(route.target))
        if not conflict or conflict.source:
            return False
        ours, theirs = self._here.text(conflict.ours), self._here.text(conflict.theirs)
        if ours is None or theirs is None:
            return False
        there = (each for each in self._source.decided if each.path == route.source)
        return any(same_text(each.ours, ours) and same_text(each.theirs, theirs) for each in there)

    def _as_decided(self, offer: Offer, conflict: OpenConflict) -> Fate | None:
        """An upgrade's conflict, if the source had the same edits and has since decided it.

        The source's edits move from our side into the base and into upstream's side. Only clashes with the
        edits that were made here are then left.
        """
        here, route, taken, stock = self._here, offer.route, offer.taken, offer.stock
        name, merger = route.target, Merger(here.objects, conflict.transaction)
        if self._source.evidence.listed_form(route.source, here.text(conflict.theirs) or b""):
            stock = conflict.theirs  # Both projects were shipped this very file.
        theirs = stock and self._merger.cleanly(replace(offer.news, base=stock), conflict.theirs, name)
        if not theirs:
            return None
        waiting = waiting_edit(name, conflict)
        if self.was_decided(route):
            base = conflict.ours
        elif conflict.base and taken and taken.stock:
            then = Edit(offer.name, here.stored(taken.stock), here.stored(taken.text))
            then = merger.converted(then, conflict.ours, name)[0]
            assert then.base
            in_our_format = Taken(merger.read(then.ours), merger.read(then.base))
            base = here.stored(in_our_format.on(merger.read(conflict.base)))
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


def _undecided(offer: Offer) -> DoesNotFit:
    target = offer.route.target
    return DoesNotFit(f"{'it' if offer.name == target else target} has an open conflict here")
