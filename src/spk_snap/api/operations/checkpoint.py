"""`checkpoint`: saving a state, by name or without one."""

import os
import time
from collections.abc import Mapping, Sequence

from spk_snap.core.errors import NotFoundError, RefusedError, UsageError
from spk_snap.core.repo import describe
from spk_snap.core.repo.ignore_files import warn_once
from spk_snap.core.repo.markers import is_project
from spk_snap.core.repo.names import check_name, check_name_is_free
from spk_snap.core.repo.retention import tidy
from spk_snap.core.repo.scope import PathArg, current_cover, relative, tell_skipped
from spk_snap.core.results import Snapshot
from spk_snap.core.store.records import Record, State
from spk_snap.core.transaction.access import writing
from spk_snap.core.transaction.conclude import publish
from spk_snap.core.workspace import Handle


def checkpoint(
    handle: Handle, name: str | None, message: str, paths: Sequence[PathArg], metadata: Mapping[str, str]
) -> Snapshot:
    if name is not None:
        check_name(name)
    if not all(isinstance(text, str) for text in (message, *metadata, *metadata.values())):
        raise UsageError(
            "the message, and metadata's keys and values, must be strings", "Convert them with str()."
        )
    only = [relative(handle.root, path) for path in paths]
    only = [] if "" in only else only
    for path in only:
        if not os.path.lexists(os.path.join(handle.root, path)):
            raise NotFoundError(f"there is no {path} in this project", "Name a file or folder that exists.")
    if not only and not is_project(handle.root):
        _check_not_above_projects(handle.root)
    with writing(handle, f"spk-snap checkpoint {name or ''}".strip(), "new") as workspace:
        if name:
            check_name_is_free(workspace, name)
            workspace.audit_packs()  # This is a copy that someone means to rely on.
        scan = workspace.scan(current_cover(workspace, only=only), new=True)
        tell_skipped(workspace, scan)
        record = Record(
            id=workspace.store.next_id(),
            kind="checkpoint",
            outcome="saved",
            time=time.time(),
            scope=scan.cover.scope,
            before=State(scan.tree, workspace.store.current_ledger()),
            name=name,
            message=message,
            metadata=dict(metadata),
            paths=only,
            expendable=name is None,
        )
        publish(workspace, record)
        tidy(workspace)
        warn_once(workspace)
        return describe.snapshot(record)


def _check_not_above_projects(root: str) -> None:
    """A store here would hold none of their files, and make this folder look like a project."""
    from spk_snap.core.repo.nested import is_any_project, name_them, projects_below

    if not is_any_project(root) and (projects := projects_below(root)):
        message, hint = name_them(projects, "checkpoint")
        raise RefusedError(message, f"{hint}\nTo make this folder a project too: spk-snap init")
