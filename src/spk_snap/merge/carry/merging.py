"""A carry: finding what a source has for each file here, and recording what was taken."""

from functools import partial

from spk_snap.core.reconciled import Account
from spk_snap.core.results import Note
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.ledger import Ledger
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import is_binary, same_text
from spk_snap.kits.keys import MAY_HOLD_KEY, line_with_key
from spk_snap.kits.kit import is_instructions
from spk_snap.merge.apply import Edit, Merger
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.carry.left_out import deleted_there, other_modes
from spk_snap.merge.carry.own_files import OwnFile, OwnFiles
from spk_snap.merge.carry.places import is_counterpart
from spk_snap.merge.carry.record import Record, Taken
from spk_snap.merge.carry.routes import carry_routes, earlier_key
from spk_snap.merge.carry.sections import in_file
from spk_snap.merge.carry.sources import Source
from spk_snap.merge.carry.taking import Offer, Taking
from spk_snap.merge.edits import classified
from spk_snap.merge.outcome import Fate, Outcome
from spk_snap.merge.routes import Route


def carry_edits(
    source: Source, here: Evidence, names: list[str], transaction: str, *, search: bool = True
) -> Outcome:
    """With `names`, only those files, and the user's own among them too. `search` is as for `authorship`."""
    taking = Taking(source, here, transaction)
    _Carry(source, here, taking, names, search and not source.is_foreign).run()
    fates, bases = taking.fates, here.ledger.bases
    releases = _release(source.evidence), _release(here)
    return Outcome(
        tree=fates.applied(here.layout.tree).root,
        ledger=Ledger(bases, here.layout.by_tree_path(fates.conflicts(here.conflicts))),
        earlier_bases=bases,
        account=Account(
            notes=fates.notes(), skipped=taking.skipped, waiting=taking.waiting, releases=releases
        ),
        lock=here.lock,
    )


def _release(evidence: Evidence) -> str:
    return evidence.layout.spec_kit.bookkeeping.version


class _Carry:
    def __init__(
        self, source: Source, here: Evidence, taking: Taking, names: list[str], search: bool
    ) -> None:
        self._source, self._there, self._here = source, source.evidence, here
        self._taking, self._names, self._search = taking, names, search
        self._merger = Merger(here.objects)
        self._record = Record(here.lock, source.label)
        self._recorded = self._record.keys()
        #: The keys of agents that have gone, whose records have passed to those that took their place.
        self._superseded: set[str] = set()

    def _is_named(self, path: str) -> bool:
        return any(trees.below(path, name) for name in self._names)

    def _is_wanted(self, *paths: str) -> bool:
        return not self._names or any(map(self._is_named, paths))

    def run(self) -> None:
        there, here = self._there.layout, self._here.layout
        routes, left_out = list(carry_routes(self._source, here)), list(deleted_there(self._source, here))
        if self._source.label:
            own = OwnFiles(self._source, here, self._record, self._is_named)
            routes = [route for route in routes if route.source not in own.paths]
            left_out += own.skipped.items()
            for target, file in own.by_target.items():
                if file and self._is_wanted(file.name, target):
                    self._carry_own(target, file)
            in_use = {*own.by_target, *(route.alias for route in routes if self._record.has(route.alias))}
            for target in filter(self._is_wanted, sorted(self._record.own_files() - in_use)):
                self._withdraw(target, next(filter(partial(is_counterpart, target), own.by_target), ""))
        for route in routes:
            if self._is_wanted(there.origin(route.source).name, route.target):
                self._carry_edits(route)
        for key in self._superseded:
            self._record.keep(key, "", None)
        for name, why in (*left_out, *other_modes(there, here, routes)):
            if self._is_wanted(name):
                self._taking.skip(name, why)

    def _copied(self, node: Node) -> Node:
        return nodes.store_stream(
            self._here.objects, nodes.stream(self._there.objects, node), node.permissions
        )

    def _carry_edits(self, route: Route) -> None:
        """For a file that a kit ships, or one from this project's past."""
        there, taking, record, is_named = self._there, self._taking, self._record, bool(self._names)
        name, node = there.layout.origin(route.source).name, there.layout.file(route.source)
        assert node
        key = route.alias
        if not record.has(key):
            key = earlier_key(key, self._recorded, self._source, self._here.layout) or key
        mine, is_known = taking.text(route.target), record.has(key)
        author = authorship(there, route.source, node, search=self._search, successor=mine, onto=self._here)
        is_settings = author.base is not None and author.base.is_entries
        is_edited = not author.is_unedited if is_named else author.state == "edited" and not is_settings
        if not (is_known or is_edited or taking.was_decided(route)):
            return
        base = None if is_settings else author.base
        text, stock = there.text(node), base.data if base else None
        if self._source.is_foreign and (line := line_with_key(text or b"", stock, mine)):
            taking.skip(name, f"line {line} {MAY_HOLD_KEY}")
            return
        taken = None if self._was_wiped(route, key) else record.recall(key, [text, stock, mine])
        shipped = self._copied(base.node) if base else None
        news = Edit(name, self._here.stored(taken.on(stock)) if taken else shipped, self._copied(node))
        offer = Offer(name, route, classified(self._merger, news), taken, shipped)
        if not taking.take(offer, may_copy=is_named):
            return
        self._superseded |= {key} - {route.alias}
        # Agents have most of their edits in common, so an idle carry between them records nothing.
        if taking.place(route.target) in taking.fates or is_known or not self._source.agent:
            taken = Taken(text, stock) if text and not author.is_unedited else None
            record.keep(route.alias, name, taken)
            if taken and self._source.is_foreign:
                record.note_release(route.alias, _release(self._here))

    def _was_wiped(self, route: Route, key: str) -> bool:
        """Whether a bare upgrade or switch took the carried edits. The user has not declined those."""
        is_new = key != route.alias or self._record.was_in_other_release(key, _release(self._here))
        return is_new and self._taking.is_unedited(route.target)

    def _carry_own(self, target: str, file: OwnFile) -> None:
        """The file is in this agent's format already, and what was last taken of it is its only base."""
        here, taking, mine = self._here, self._taking, self._taking.text(target)
        taken = self._record.recall(target, [file.text, mine])
        old, new = taken.text if taken else None, file.text
        if mine is not None and is_instructions(target) and not is_binary(mine):
            old, new = in_file(mine, old, new)
        base = None if old is None else here.stored(old)
        news = Edit(target, base, nodes.store_bytes(here.objects, new, file.permissions))
        offer = Offer(file.name, Route(file.path, target, "carry"), classified(self._merger, news), taken)
        if taking.take(offer, may_copy=True):
            self._record.keep(target, target, Taken(file.text), is_shared=file.is_shared)
            if taking.place(target) in taking.fates:
                taking.skip_keys(offer, file.left_out)

    def _withdraw(self, target: str, new_place: str) -> None:
        """For a file of the source's own that no longer comes here, or not to this place."""
        why = f"it now comes as {new_place}" if new_place else "the source has withdrawn it"
        here, taking = self._here, self._taking
        path, mine = taking.place(target), taking.text(target)
        taken = self._record.recall(target, [mine])
        may_go = here.layout.policy(path) == "merge" and not self._record.is_from_others_too(target)
        if taken and mine is not None and may_go:
            if same_text(taken.text, mine) and path not in here.conflicts:
                note = Note("removed", target, why)
                taking.fates[path] = Fate(retired=True, notes=[note])
            elif is_instructions(target):
                old, new = in_file(mine, taken.text, b"")
                news = Edit(target, here.stored(old or b""), here.stored(new))
                if not taking.take(Offer(target, Route("", target, "carry"), news, taken), may_copy=False):
                    return
            else:
                taking.skip(target, f"{why}, but you have edited it here")
        self._record.keep(target, target, None)
