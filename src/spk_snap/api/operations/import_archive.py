"""`import`: adding an exported snapshot as a checkpoint."""

import os
import time

from spk_snap.core.errors import ConfigError, DamagedError, NotFoundError, RefusedError, UsageError
from spk_snap.core.repo import describe
from spk_snap.core.repo.names import check_name, check_name_is_free
from spk_snap.core.repo.retention import tidy
from spk_snap.core.repo.scope import PathArg, current_cover
from spk_snap.core.reporter import some
from spk_snap.core.results import Snapshot
from spk_snap.core.store import archive, records, trees
from spk_snap.core.store.records import Record, State
from spk_snap.core.transaction.access import writing
from spk_snap.core.transaction.conclude import publish
from spk_snap.core.workspace import Handle
from spk_snap.core.worktree.apply import check_reach


def import_archive(handle: Handle, file: PathArg, name: str | None) -> Snapshot:
    if name is not None:
        check_name(name)
    if not os.path.isfile(file):
        raise NotFoundError(f"there is no file {os.fspath(file)}", "Name a file that spk-snap export wrote.")
    with writing(handle, "spk-snap import", "new") as workspace, open(file, "rb") as source:
        objects, limits = workspace.store.objects, workspace.config.limits
        label, tree = archive.read(objects, source, os.path.getsize(file), limits.max_files, limits.max_bytes)
        record = Record(
            id=workspace.store.next_id(),
            kind="checkpoint",
            outcome="saved",
            time=time.time(),
            scope=label.scope,
            before=State(tree),
            name=name or label.name,
            message=label.message,
            metadata=label.metadata,
            paths=label.paths,
            imported=True,
        )
        try:
            records.check(record)
            check_reach(workspace.cover(record.scope), list(trees.compare(objects, trees.EMPTY, tree)))
            if record.name is not None:
                check_name(record.name)
        except (ValueError, ConfigError, DamagedError, UsageError) as error:
            raise RefusedError(f"the archive cannot be imported: {error}", "Export it again.") from error
        if record.name:
            check_name_is_free(workspace, record.name, "Give it another with --name")
        here = current_cover(workspace)
        beyond = sorted(path for path in workspace.cover(record.scope).roots if not here.is_under_root(path))
        publish(workspace, record)
        if beyond:
            workspace.reporter.notice(
                f"restoring it would also change what this project does not protect: {some(beyond, 20)}"
            )
        tidy(workspace)
        return describe.snapshot(record)
