"""The states of a project in which `carry` looks for edits. Nothing in them is run, and nothing changed."""

import os
import stat
from contextlib import closing, suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core import refs
from spk_snap.core.errors import NotFoundError, SpkSnapError, UsageError
from spk_snap.core.memory_objects import MemoryObjects
from spk_snap.core.reporter import some
from spk_snap.core.scope import widened
from spk_snap.core.store import ledger, nodes, trees
from spk_snap.core.store.layout import Layout
from spk_snap.core.store.ledger import Ledger
from spk_snap.core.store.nodes import ObjectStore
from spk_snap.core.store.objects import Objects
from spk_snap.core.store.records import State, is_safe_path
from spk_snap.core.store.store import read_record
from spk_snap.core.store.trees import TreeView
from spk_snap.core.system import git
from spk_snap.core.system.git_folders import project_name
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.config import Config
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import DEFAULT_STORE
from spk_snap.kits.kit import active_kits, is_bookkeeping, scope_of
from spk_snap.kits.speckit.claimed import generic_folders
from spk_snap.merge.apply import Merger, is_readable
from spk_snap.merge.bases.evidence import MAX_TEXT, Evidence
from spk_snap.merge.carry.share import Share
from spk_snap.merge.conflicts.open import StateConflicts

_FORMS = "Give a snapshot, git:REV, agent:KEY or dir:PATH."


class Decided(NamedTuple):
    """A conflict that another project has resolved. Its files alone cannot tell that from an edit."""

    path: str
    ours: bytes
    theirs: bytes


class Source(Struct, frozen=True):
    evidence: Evidence
    #: For `agent:KEY`: only this agent's commands count.
    agent: str = ""
    #: The only commands to look at, by their roles. None stands for all.
    roles: set[str] | None = None
    #: Whether it is another project, whose git and whose records of releases we must not run.
    is_foreign: bool = False
    #: What people and the lock call it. It holds no path of this machine.
    name: str = ""
    decided: list[Decided] = []

    @property
    def label(self) -> str:
        """Empty for a snapshot or a commit: those are this project's past, which no carry follows."""
        return self.name if self.agent or self.is_foreign else ""


def folder_of(start: str, source: str) -> str | None:
    """The root of the project that a `dir:` source names. None for any other source."""
    kind, _, path = source.partition(":")
    is_folder = kind == "dir" and path and "\0" not in path
    return os.path.realpath(os.path.join(start, os.path.expanduser(path))) if is_folder else None


def open_source(workspace: Workspace, name: str, here: Evidence) -> Source:
    kind, _, rest = name.partition(":")
    if not name or "\0" in name or (kind in ("git", "agent", "dir") and name.endswith(":")):
        raise UsageError(f'"{name}" names no source', _FORMS)
    objects = workspace.in_memory
    cover = here.layout.cover
    if kind == "agent" and rest:
        if rest not in here.layout.agents:
            installed = some(sorted(here.layout.agents), 9) or "none"
            raise NotFoundError(f"{rest} is not installed here", f"The installed agents: {installed}")
        return Source(here, agent=rest, name=name)
    if kind == "git" and rest:
        tree = _committed(workspace, objects, cover, rest)
        return Source(Evidence(workspace, TreeView(objects, tree), cover, Ledger()), name=name)
    if root := folder_of(workspace.root, name):
        there = _in_folder(workspace, root)
        decided = _decided_in(workspace, there.layout.cover) if here.conflicts else []
        return Source(there, is_foreign=True, name=f"dir:{project_name(root)}", decided=decided)
    try:
        record = workspace.history.confined(objects, refs.find(workspace, name))
    except NotFoundError as error:
        error.hint += f"\n{_FORMS}"
        raise
    state = refs.state_of(record, name)
    known = ledger.load(objects, state.ledger)
    return Source(
        Evidence(workspace, TreeView(objects, state.tree), workspace.cover(record.scope), known), name=name
    )


def _is_read(path: str, policy: str) -> bool:
    return policy != "track" or is_bookkeeping(path)


def _committed(workspace: Workspace, objects: ObjectStore, cover: Coverage, revision: str) -> nodes.Node:
    roots = sorted(path for path in cover.roots if is_safe_path(path) and _is_read(path, cover.policy(path)))
    files = git.files_at(workspace.root, revision, roots, MAX_TEXT)
    if files is None:
        raise NotFoundError(f"git has no commit {revision} here", "To see them: git log --oneline")
    found = {
        path: nodes.link_node(data) if stat.S_ISLNK(mode) else nodes.store_bytes(objects, data, mode)
        for path, (mode, data) in files.items()
        if is_safe_path(path) and cover.covers(path)
    }
    return trees.edit(objects, trees.EMPTY, found, trees.EMPTY)


def _in_folder(workspace: Workspace, root: str) -> Evidence:
    kits = active_kits(root)
    if not any(os.path.isdir(os.path.join(root, marker)) for kit in kits for marker in kit.present):
        raise NotFoundError(f"{root} is not a project", "Name the folder that holds its .specify.")
    scope = scope_of(kits, Config())
    wanted = {path: policy for path, policy in scope.rules.items() if _is_read(path, policy)}
    more = [*generic_folders(root, ()), *Share(root).places()]
    scan = workspace.look(widened(Coverage(root, replace(scope, rules=wanted)), more), new=True)
    filed = StateConflicts(workspace, workspace.in_memory, scan.cover, State(scan.tree))
    return Evidence(workspace, TreeView(filed.objects, scan.tree), scan.cover, Ledger({}, filed.open))


def _decided_in(workspace: Workspace, cover: Coverage) -> list[Decided]:
    """What the snapshots in that project's own folder tell. They are only read, and may be damaged."""
    layout, found = Layout(os.path.join(cover.root, DEFAULT_STORE)), []
    with suppress(SpkSnapError, OSError), closing(Objects(layout)) as stored:
        layout.check()
        objects = MemoryObjects(stored)
        read = Merger(objects).read
        for record in (read_record(layout, ulid) for ulid in layout.ids("records")):
            if record.kind != "resolve" or not record.after:
                continue
            was, left = (
                StateConflicts(workspace, objects, cover, each).open for each in (record.before, record.after)
            )
            found += [
                Decided(shown(path), read(conflict.ours), read(conflict.theirs))
                for path, conflict in was.items()
                if path not in left and not conflict.source and is_readable(conflict.ours, conflict.theirs)
            ]
    return found
