"""`export` and `import`: a snapshot as an archive, for another machine."""

import os

from spk_snap.api.home import SKILL_LOCK
from spk_snap.core import describe, refs
from spk_snap.core.errors import ConfigError, DamagedError, NotFoundError, RefusedError, UsageError
from spk_snap.core.history import check_name, inside_only
from spk_snap.core.opening import opened
from spk_snap.core.reporter import some
from spk_snap.core.results import Exported, Snapshot
from spk_snap.core.scope import current_cover
from spk_snap.core.selection import PathArg
from spk_snap.core.store import archive, records, trees
from spk_snap.core.store.records import Scope, State
from spk_snap.core.system import git
from spk_snap.core.system.places import home_folder
from spk_snap.core.transaction import Transaction, new_record
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.apply import check_reach
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.keys import often_holds_tokens


def new_file(file: PathArg) -> str:
    path = os.path.abspath(file)
    if os.path.lexists(path):
        raise RefusedError(f"{os.fspath(file)} exists already", "Name a new file, or remove that one first.")
    if not os.path.isdir(os.path.dirname(path)):
        raise NotFoundError(f"there is no folder {os.path.dirname(path)}", "Make it, or name another place.")
    return path


def check_is_file(file: PathArg) -> None:
    if not os.path.isfile(file):
        raise NotFoundError(f"there is no file {os.fspath(file)}", "Name a file that spk-snap export wrote.")


def check_same_sort(workspace: Workspace, scopes: list[Scope], *, is_whole: bool = False) -> None:
    """A restore of a home's snapshot in a project would remove the project's skills, and the other way round.

    Only a whole history is sure to show that it is a home's.
    """
    is_home, of_home = workspace.root == home_folder(), any(SKILL_LOCK in scope.rules for scope in scopes)
    if of_home and not is_home:
        raise RefusedError("these snapshots are of a home folder", "Put --home before the command.")
    if is_home and is_whole and not of_home:
        raise RefusedError("these snapshots are of a project", "Run the command there, without --home.")


def holds_history(file: PathArg) -> bool:
    return os.path.isfile(file) and archive.holds_history(os.fspath(file))


def export(workspace: Workspace, ref: str, file: PathArg) -> Exported:
    path = new_file(file)
    with opened(workspace):
        objects, whole = workspace.objects, refs.find(workspace, ref)
        record = inside_only(objects, workspace.history.without_withheld(objects, whole))
        tree = refs.state_of(record, ref).tree
        label = archive.Label(
            name=record.name,
            message=record.message,
            metadata=record.metadata,
            scope=record.scope,
            paths=record.paths,
            files=tree.files,
            size=tree.size,
        )
        archive.write(objects, tree, label, record.time, path)
        files = (name for name, node in trees.walk(objects, tree) if node.is_file)
        kept_back = git.ignored_files(workspace.root, sorted(workspace.cover(record.scope).roots))
        return Exported(
            snapshot=describe.snapshot(whole),
            file=path,
            files=tree.files,
            sensitive=[name for name in files if name in kept_back or often_holds_tokens(name)],
            left_out=[shown(name) for name in whole.scope.outside],
        )


def import_archive(workspace: Workspace, file: PathArg, name: str | None) -> Snapshot:
    if name is not None:
        check_name(name)
    check_is_file(file)
    with opened(workspace, "change", "spk-snap import"), open(file, "rb") as source:
        workspace.open_for_writing()
        objects, limits = workspace.store.objects, workspace.config.limits
        label, tree = archive.read(objects, source, os.path.getsize(file), limits.max_files, limits.max_bytes)
        check_same_sort(workspace, [label.scope])
        record = new_record(
            workspace,
            "checkpoint",
            label.scope,
            State(tree),
            name=name or label.name,
            message=label.message,
            metadata=label.metadata,
            paths=label.paths,
            imported=True,
        )
        try:
            records.check(record)
            record = workspace.history.without_withheld(objects, record)
            steps = trees.compare(objects, trees.EMPTY, record.before.tree)
            check_reach(workspace.cover(record.scope), list(steps))
            if record.name is not None:
                check_name(record.name)
        except (ValueError, ConfigError, DamagedError, UsageError) as error:
            raise RefusedError(f"the archive cannot be imported: {error}", "Export it again.") from error
        if record.name:
            workspace.history.check_name_is_free(record.name, "Give it another with --name")
        here = current_cover(workspace)
        beyond = sorted(path for path in workspace.cover(record.scope).roots if not here.is_under_root(path))
        with Transaction(workspace, record, None) as transaction:
            saved = transaction.save()
        if beyond:
            workspace.reporter.notice(
                f"restoring it would also change what this project does not protect: {some(beyond, 20)}"
            )
        return saved
