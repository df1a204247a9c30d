"""Merging a source's edits into the files here. The local text is always ours."""

from msgspec.structs import replace

from spk_snap.audit.sequences import Due
from spk_snap.core import codes
from spk_snap.core.reconciled import Account
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.ledger import Ledger, OpenConflict
from spk_snap.core.store.nodes import Node
from spk_snap.core.text.lines import same_text
from spk_snap.merge.bases.authorship import authorship
from spk_snap.merge.bases.evidence import Evidence
from spk_snap.merge.bases.states import Source
from spk_snap.merge.carry.record import Record, Taken
from spk_snap.merge.carry.routes import Route, routes
from spk_snap.merge.checked import fault_of, unverified
from spk_snap.merge.content import format_of, without_formatters_work
from spk_snap.merge.formats import Merged
from spk_snap.merge.outcome import Fate, Fates, Outcome
from spk_snap.merge.stored import FileMerger
from spk_snap.merge.transfer import (
    CannotCarry,
    Edited,
    conflicted,
    damage_of,
    in_form_of,
    is_rewritten,
    whole,
)


def carry_edits(
    source: Source, here: Evidence, names: list[str], transaction: str, *, search: bool = True
) -> Outcome:
    """With `names`, only those files, and the user's own among them too. `search` is as for `Question`."""
    work, found = (
        _Carry(source, here, transaction, search and not source.is_foreign),
        list(routes(source, here)),
    )

    def is_named(*paths: str) -> bool:
        return any(trees.below(path, name) for path in paths for name in names)

    for route in found:
        if is_named(route.name, route.target) or not names:
            work.carry(route, is_named=bool(names))
    for name in set(work.record.own_files()) - {route.key for route in found}:
        if is_named(name) or not names:
            work.withdraw(name)
    fates, known = work.fates, here.ledger
    conflicts = known.conflicts | {path: fate.conflict for path, fate in fates.items()}
    theirs, ours = (each.layout.spec_kit.bookkeeping.version for each in (source.evidence, here))
    notes = [note for _, fate in sorted(fates.items()) for note in fate.notes]
    return Outcome(
        tree=fates.applied(here.view.root).root,
        ledger=Ledger(known.bases, {path: each for path, each in conflicts.items() if each}),
        earlier_bases=known.bases,
        account=Account(notes=notes, skipped=work.skipped, waiting=work.waiting, releases=(theirs, ours)),
        lock=here.lock,
    )


def _undecided(source: str, target: str) -> CannotCarry:
    return CannotCarry(f"{'it' if source == target else target} has an open conflict here")


class _Carry:
    def __init__(self, source: Source, here: Evidence, transaction: str, search: bool) -> None:
        self._search = search
        self._source, self._there, self._here = source, source.evidence, here
        self._files = FileMerger(here.objects)
        self._transaction = transaction
        self.record = Record(here.lock, source.label)
        self.fates = Fates(here.view)
        #: By the source's name of a file: why its edits, or some of them, are left out.
        self.skipped: dict[str, str] = {}
        self.waiting: list[str] = []

    def _place(self, name: str) -> str:
        return self._here.layout.tree_path(self._here.layout.resolved(self._here.layout.path_of(name)))

    def _copied(self, node: Node) -> Node:
        return nodes.store_stream(
            self._here.objects, nodes.stream(self._there.objects, node), node.permissions
        )

    def carry(self, route: Route, *, is_named: bool) -> None:
        here, there, is_known = self._here, self._there, self.record.has(route.key)
        path = self._place(route.target) if route.target else ""
        local = self.fates.live(path) if path else None
        mine = here.text(local) if local else None
        author = authorship(there, route.path, route.node, search=self._search, successor=mine, onto=here)
        base = author.base.node if author.base and not author.base.is_entries else None
        is_edited = author.state == "edited" and bool(base or not author.base)
        if not (is_known or is_edited or (is_named and not author.is_unedited)):
            return
        text, stock = there.text(route.node), there.text(base) if base else None
        taken = self.record.recall(route.key, [text, stock, mine])
        try:
            fate = self._fate(route, path, base and self._copied(base), taken, is_named)
        except CannotCarry as error:
            earlier = self.skipped.get(route.name, str(error))
            self.skipped[route.name] = str(error) if earlier == str(error) else f"{earlier}; {error}"
            self.waiting += [route.name] * (path in here.ledger.conflicts and route.name not in self.waiting)
            return
        if fate:
            self.fates[path] = fate
        # Agents have most of their edits in common, so an idle carry between them records nothing.
        if fate or is_known or not self._source.agent:
            self.record.keep(
                route.key, route.name, Taken(text, stock) if text and not author.is_unedited else None
            )

    def _fate(
        self, route: Route, path: str, stock: Node | None, taken: Taken | None, is_named: bool
    ) -> Fate | None:
        """None if the file here stays as it is. Raises CannotCarry."""
        here, name, node = self._here, route.target, self._copied(route.node)
        local, conflict = self.fates.live(path) if path else None, here.ledger.conflicts.get(path)
        base = here.stored(taken.on(here.text(stock) if stock else None)) if taken else stock
        is_ours = conflict is not None and conflict.source == self._source.name
        if base and here.same_text(base, node) and not is_ours and (not conflict or conflict.source):
            return None
        self._check_way(route, path, local)
        if local is None and (taken or not is_named):
            raise CannotCarry(
                "you have deleted it here" if taken else "there is no such file here; name it to copy it"
            )
        if local is None:
            return Fate(live=node, notes=[Note("merged", name, "copied whole")])
        if conflict and stock and not conflict.source:
            return self._decided(route, conflict, local, Edited(route.name, stock, node), taken)
        if conflict and is_ours and base and here.same_text(local, conflict.live):
            return self._refreshed(name, conflict, Edited(route.name, base, node))
        if conflict:
            raise _undecided(route.name, name)
        if base is None:
            return self._merged(name, None, local, node)
        edited = Edited(route.name, base, node)
        if damage := damage_of(self._files, edited):
            raise CannotCarry(f"it {damage}, so it is taken for damaged")
        versions = in_form_of(self._files, edited, name, local)
        if versions.left_out:
            self.skipped[route.name] = f"{name} has no place for {some(versions.left_out)}"
        is_pristine = (
            not taken and path not in self.fates and authorship(here, path, local, search=False).is_unedited
        )
        if is_pristine and is_rewritten(self._files, edited):
            note = Note("merged", name, "it is rewritten there, so that text is taken whole", codes.REWRITTEN)
            return Fate(live=whole(self._files, name, versions), notes=[note])
        return self._merged(name, versions.base, versions.onto, versions.edited)

    def _check_way(self, route: Route, path: str, local: Node | None) -> None:
        here, cover = self._here, self._here.layout.cover
        if not path:
            raise CannotCarry("only a skill has a place with every agent")
        if not cover.covers(path) or cover.policy(path) != "merge" or (here.view.get(path) and not local):
            raise CannotCarry(f"{route.target} is not a file that merges here")
        if self.fates.of(path).conflict:
            raise _undecided(route.name, route.target)
        if route.path in self._there.ledger.conflicts:
            raise CannotCarry("it has an open conflict in the source")

    def _merged(self, name: str, base: Node | None, ours: Node, theirs: Node) -> Fate | None:
        files = self._files
        if base:
            base, theirs = self._unformatted(name, base, theirs, ours)
        result = files.merge(name, base, ours, theirs)
        if not result.conflict and (
            fault := fault_of(files, name, base, ours, theirs, result.data, Due(theirs=bool(base)))
        ):
            result = Merged(ours, unverified(name, fault), [], codes.UNVERIFIED)
        if not result.conflict:
            return (
                None
                if self._here.same_text(result.data, ours)
                else Fate(live=result.data, notes=[Note("merged", name)])
            )
        # Half of a script may not run, and the source's whole script may be of another release.
        live = ours if format_of(name).is_script or not base else result.data
        conflict = OpenConflict(
            base, ours, theirs, live, result.conflict, self._transaction, result.code, self._source.name
        )
        return conflicted(files, name, conflict, live, None)

    def _unformatted(self, name: str, base: Node, theirs: Node, ours: Node) -> tuple[Node, Node]:
        """The base and the source's file, without what a formatter did to the latter."""
        old, new, mine = map(self._here.text, (base, theirs, ours))
        if old is None or new is None or mine is None:
            return base, theirs
        old, new = without_formatters_work(name, old, new, mine)
        return self._here.stored(old), nodes.store_bytes(self._here.objects, new, theirs.permissions)

    def _with_edits(self, name: str, theirs: Node, edited: Edited) -> Node:
        """The other side of an open conflict, with what the source has changed since."""
        files = self._files
        now = in_form_of(files, edited, name, theirs)
        result = files.merge(name, now.base, now.onto, now.edited)
        if result.conflict or fault_of(files, name, now.base, now.onto, now.edited, result.data, Due()):
            raise _undecided(edited.name, name)
        return result.data

    def _refreshed(self, name: str, conflict: OpenConflict, edited: Edited) -> Fate:
        """A conflict from an earlier carry is merged again, so that it offers no rule that is withdrawn."""
        if self._here.same_text(edited.base, edited.ours):
            raise _undecided(edited.name, name)
        fate = self._merged(
            name, conflict.base, conflict.ours, self._with_edits(name, conflict.theirs, edited)
        )
        return fate or Fate(live=conflict.ours, notes=[Note("merged", name, "its conflict is gone")])

    def _decided(
        self, route: Route, conflict: OpenConflict, local: Node, edited: Edited, taken: Taken | None
    ) -> Fate:
        """An upgrade's conflict, if the source had the same edits and has since decided it.

        The source's edits move from our side into the base and into upstream's side. Only clashes with the
        edits that were made here are then left.
        """
        here, files, name = self._here, self._files, route.target
        undecided = _undecided(route.name, name)
        if not (conflict.base and here.same_text(local, conflict.live)):
            raise undecided
        theirs = self._with_edits(name, conflict.theirs, edited)
        if taken and taken.stock:
            then = Edited(route.name, here.stored(taken.stock), here.stored(taken.text))
            old = in_form_of(files, then, name, conflict.ours)
            base = here.stored(
                Taken(files.read(old.edited), files.read(old.base)).on(files.read(conflict.base))
            )
        elif not fault_of(files, name, conflict.base, conflict.ours, theirs, theirs, Due()):
            base = conflict.ours
        else:
            raise undecided
        result = files.merge(name, base, conflict.ours, theirs)
        if result.conflict and same_text(files.read(theirs), files.read(conflict.theirs)):
            earlier = files.merge(name, conflict.base, conflict.ours, conflict.theirs)
            if len(result.hunks) >= len(earlier.hunks):
                raise undecided
        if result.conflict:
            left = replace(
                conflict,
                base=base,
                theirs=theirs,
                live=result.data,
                reason=result.conflict,
                code=result.code,
            )
            return conflicted(files, name, left, result.data, None)
        if fault_of(files, name, base, conflict.ours, theirs, result.data, Due()):
            raise undecided
        return Fate(
            live=result.data,
            notes=[Note("merged", name, "its conflict is decided as in the source", codes.DECIDED)],
        )

    def withdraw(self, name: str) -> None:
        """For a file of the source's own that was carried here, and that the source has since deleted."""
        path, cover = self._place(name), self._here.layout.cover
        local = self.fates.live(path) if cover.policy(path) == "merge" else None
        mine = self._here.text(local) if local else None
        taken = self.record.recall(name, [mine])
        if (
            taken
            and mine is not None
            and same_text(taken.text, mine)
            and path not in self._here.ledger.conflicts
        ):
            self.fates[path] = Fate(retired=True, notes=[Note("removed", name, "the source has deleted it")])
        elif local:
            self.skipped[name] = "the source has deleted it, but you have edited it here"
        self.record.keep(name, name, None)
