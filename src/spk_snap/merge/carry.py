"""Merging the edits that one state has onto the same roles in another: the work of `carry`."""

from collections import Counter
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from spk_snap import codes
from spk_snap.bases.evidence import Evidence
from spk_snap.bases.states import Source
from spk_snap.errors import NotFoundError
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.merge.account import Account
from spk_snap.merge.authorship import authorship
from spk_snap.merge.formats import commands
from spk_snap.merge.outcome import Fate, Fates, Outcome
from spk_snap.merge.stored import FileMerger, with_mode
from spk_snap.merge.transfer import CannotCarry, Edited, carried, conflicted
from spk_snap.reporter import some
from spk_snap.results import Note
from spk_snap.store import nodes, trees
from spk_snap.store.ledger import Ledger, OpenConflict
from spk_snap.store.nodes import Node
from spk_snap.text.hashed import NO_GIST, hashes_of
from spk_snap.text.lines import lines_of
from spk_snap.worktree.coverage import shown


class _Carry:
    """`fates` has what becomes of each file here."""

    def __init__(self, source: Source, here: Evidence, transaction: str) -> None:
        self._source = source
        self._there = source.evidence
        self._here = here
        self._files = FileMerger(here.objects)
        self._transaction = transaction
        self._commands = here.installed.spec_kit.commands()
        self._their_agents, self._our_agents = (
            set(self._there.installed.spec_kit.commands()),
            set(self._commands),
        )
        self.fates = Fates(here.view)
        self.skipped: dict[str, str] = {}
        if source.agent and source.agent not in self._our_agents:
            installed = some(sorted(self._our_agents), 9) or "none"
            raise NotFoundError(f"{source.agent} is not installed here", f"The installed agents: {installed}")

    def _targets(self, name: str) -> Iterator[str]:
        kit = self._there.installed.spec_kit
        role, agent = kit.role(name), kit.agent_of(name)
        if not (role and agent):
            return iter([] if self._source.agent else [name])
        if self._source.agent:
            keys = self._our_agents - {agent} if agent == self._source.agent else set()
        elif agent in self._our_agents:
            keys = {agent} | (self._our_agents - self._their_agents if self._source.is_foreign else set())
        else:
            keys = self._our_agents - self._their_agents or set(self._our_agents)
        found = (self._commands[key].get(role) for key in sorted(keys))
        return iter(list(dict.fromkeys(filter(None, found))) or ([name] if keys else []))

    def run(self, is_named: Callable[[str], bool] | None) -> None:
        """With `is_named`, only those files, and the user's own among them too."""
        there = self._there
        cover = there.installed.files.cover
        files = [(path, node) for path, node in trees.walk(there.objects, there.view.root) if node.is_file]
        for path, node in sorted(files, key=lambda item: -item[1].size):
            name = there.installed.origin(path).name
            if cover.policy(path) != "merge" or is_bookkeeping(name):
                continue
            for target in self._targets(name):
                if is_named is None or is_named(name) or is_named(target):
                    self._carry(path, node, target, named=is_named is not None)

    def _copied(self, node: Node) -> Node:
        return nodes.store_stream(
            self._here.objects, nodes.stream(self._there.objects, node), node.permissions
        )

    def _carry(self, path: str, node: Node, name: str, *, named: bool) -> None:
        here, source = self._here, self._there.installed.origin(path).name
        target = here.installed.files.resolved(here.installed.tree_path(name))
        earlier = self.fates.get(target, Fate())
        theirs = earlier.live or here.view.file(target)
        later = here.text(theirs) if theirs else None
        author = authorship(
            self._there, path, node, search=not self._source.is_foreign, successor=later, onto=here
        )
        base = author.base if author.base and author.base.source != "entries" else None
        if (
            author.is_unedited
            or not (named or author.state == "edited")
            or (author.base and not base and not named)
        ):
            return
        cover = here.installed.files.cover
        if (
            not cover.covers(target)
            or cover.policy(target) != "merge"
            or (here.view.get(target) and not theirs)
        ):
            self.skipped[source] = f"{name} is not a file that merges here"
        elif target in here.ledger.conflicts or earlier.conflict:
            self.skipped[source] = f"{name} has an open conflict"
        elif theirs is None and not named:
            self.skipped[source] = "there is no such file here; name it to copy it"
        elif theirs is None:
            self.fates[target] = Fate(live=self._copied(node), notes=[Note("merged", name, "copied whole")])
        elif base:
            self._merge(
                Edited(source, self._copied(base.node), with_mode(self._copied(node), theirs.permissions)),
                target,
                theirs,
            )
        elif not here.same_text(ours := self._copied(node), theirs):
            result = self._files.merge(name, None, ours, theirs)
            if result.conflict:
                conflict = OpenConflict(
                    None, ours, theirs, theirs, result.conflict, self._transaction, result.code
                )
                self.fates[target] = conflicted(self._files, name, conflict, theirs, None)
            elif not here.same_text(result.data, theirs):
                self.fates[target] = Fate(live=result.data, notes=[Note("merged", name)])

    def _merge(self, edited: Edited, target: str, theirs: Node) -> None:
        here, name = self._here, shown(target)
        if self._has_already(edited, name, theirs):
            return
        is_edited_too = target in self.fates or not authorship(here, target, theirs, search=False).is_unedited
        try:
            fate = carried(
                self._files,
                edited,
                name,
                theirs,
                self._transaction,
                may_replace=not is_edited_too,
                keep_style=True,
            )
        except CannotCarry as error:
            self.skipped[edited.name] = str(error)
            return
        if fate.conflict or (fate.live and not here.same_text(fate.live, theirs)):
            notes = [
                replace(note, action="merged") if note.code == codes.REWRITTEN else note
                for note in fate.notes
            ]
            self.fates[target] = replace(fate, notes=notes)

    def _has_already(self, edited: Edited, name: str, theirs: Node) -> bool:
        """Whether each line that the user added is there, and each that the user took out is not."""

        def counted(path: str, node: Node) -> Counter[bytes]:
            lines = lines_of(commands.as_markdown(path, self._here.text(node) or b""))
            return Counter(each.line for each in map(hashes_of, lines) if each.gist != NO_GIST)

        try:
            base, ours, now = (
                counted(edited.name, edited.base),
                counted(edited.name, edited.ours),
                counted(name, theirs),
            )
        except ValueError:
            return False
        has_added = all(now[line] >= ours[line] for line in ours - base)
        return base != ours and has_added and all(now[line] <= ours[line] for line in base - ours)


def carry_edits(source: Source, here: Evidence, names: list[str], transaction: str) -> Outcome:
    work = _Carry(source, here, transaction)
    work.run((lambda path: any(trees.below(path, name) for name in names)) if names else None)
    fates, known = work.fates, here.ledger
    conflicts = known.conflicts | {path: fate.conflict for path, fate in fates.items() if fate.conflict}
    account = Account(
        notes=[note for _, fate in sorted(fates.items()) for note in fate.notes],
        skipped=work.skipped,
        releases=(
            source.evidence.installed.spec_kit.bookkeeping.version,
            here.installed.spec_kit.bookkeeping.version,
        ),
    )
    tree = fates.applied(here.view.root).root
    return Outcome(
        tree=tree, ledger=Ledger(known.bases, conflicts), earlier_bases=known.bases, account=account
    )
