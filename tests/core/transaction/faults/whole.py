"""What "whole" means. Every fault ends in `Promise.check`."""

import os
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from support.sandbox import picture

from spk_snap.core.store import nodes, trees
from spk_snap.core.store.layout import SHELVES, Layout
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.store import Store
from spk_snap.core.store_folders import store_path
from spk_snap.core.system.fs import TEMP_PREFIX
from spk_snap.core.worktree.config import Config


class NotWhole(AssertionError):
    pass


def require(condition, problem):
    if not condition:
        raise NotWhole(problem)


def layouts(box):
    """The store, and the spare if there is one."""
    root = os.fspath(box.root)
    spare = Spare(root).layout
    return [Layout(store_path(root, Config())), *([spare] if os.path.isdir(spare.path) else [])]


def files(box):
    """The project's files, and those that it links to."""
    return picture(box.root) | {f"../out/{path}": entry for path, entry in picture(box.out).items()}


def contents(layout):
    """Every byte of every snapshot, read from this one folder alone."""
    with closing(Store(layout, None)) as store:
        return {
            record.id: {
                (name, path): (node.mode, None if node.is_folder else nodes.read(store.objects, node))
                for name, state in record.states()
                for path, node in trees.walk(store.objects, state.tree)
            }
            for record in map(store.record, layout.ids("records"))
        }


@dataclass(frozen=True)
class Standing:
    """What a user can see of a project, once nothing is under way."""

    files: dict
    conflicts: list
    history: list = field(compare=False)

    @classmethod
    def of(cls, box):
        api = box.api
        history = [(each.kind, each.outcome, each.name) for each in api.snapshots()]
        return cls(files(box), [each.path for each in api.conflicts()], history)


def has_journal(box):
    return any(os.path.exists(layout.journal) for layout in layouts(box))


def come_back(box, *, unasked):
    """Do as a user would: run any command, and decide what is left. With `unasked`, nothing may be."""
    api = box.api
    api.snapshots()
    if has_journal(box):
        transaction = api.status().transaction
        if transaction and transaction.state == "open":
            api.rollback(force=True)
        else:
            require(not unasked, f"recovery did not act by itself: {box.notices.lines[-1:]}")
            api.recover("rollback")


@dataclass
class Promise:
    before: Standing
    after: Standing
    #: The snapshots that the operation does not delete, with all that they hold.
    earlier: dict
    #: The files of the checkpoint "first", if there is one.
    first: dict | None

    def check(self, box, done, *, mirrored):
        """`done` is how things stood when the operation reported success, if it did."""
        found = box.api.verify()
        require(not has_journal(box), "the journal is still there")
        require(found.ok, f"verify fails: {found.problems} {found.damage}")
        require(not found.foreign, f"the store holds strays: {found.foreign}")
        now = Standing.of(box)
        require(
            now in (self.before, self.after),
            f"neither before ({_differences(now, self.before)}) nor after ({_differences(now, self.after)})",
        )
        require(not done or (now, now.history) == (done, done.history), f"what was done is undone: {now}")
        self._check_history(now)
        self._check_snapshots(box, mirrored=mirrored)
        self._check_use(box)

    def _check_history(self, now):
        def commits(standing):
            return [outcome for _, outcome, _ in standing.history].count("committed")

        if self.before != self.after and len(self.after.history) > len(self.before.history):
            if now == self.after:
                require(self.after.history[0] in now.history, "the change has no record, so no way back")
            else:
                require(commits(now) == commits(self.before), "a record says committed, but it is not")

    def _check_snapshots(self, box, *, mirrored):
        store, *spare = layouts(box)
        held = contents(store)
        for ulid, content in self.earlier.items():
            require(held.get(ulid) == content, "an earlier snapshot is gone, or has changed")
        for layout in spare:
            copied = contents(layout)
            require(all(held[ulid] == copied[ulid] for ulid in copied), "the spare differs from the store")
            require(not mirrored or copied.keys() == held.keys(), "the spare lacks what was reported done")
            with closing(Store(store, None)) as reader:
                reaching = [record for record in map(reader.record, held) if record.scope.outside]
            require(all(map(Spare(os.fspath(box.root)).trusts, reaching)), "a record has lost its voucher")

    def _check_use(self, box):
        """Writing works again, and clears away what the fault left."""
        if self.first is None:
            box.api.checkpoint()
        else:
            box.api.restore("first")
            require(files(box) == self.first, "the first checkpoint restores wrongly")
        folders = layouts(box)
        left = [path for each in folders for path in Path(each.runtime).glob(f"{TEMP_PREFIX}*")]
        require(not left, f"temp files are never swept: {left}")
        for shelf in SHELVES:
            require(folders[0].ids(shelf) == folders[-1].ids(shelf), "the store and spare stay out of step")


def _differences(one, other):
    paths = [path for path in sorted(one.files | other.files) if one.files.get(path) != other.files.get(path)]
    return ", ".join(paths) or "conflicts"
