"""`export`: writing a snapshot to an archive, for another machine."""

import os

from spk_snap.core.errors import NotFoundError, RefusedError
from spk_snap.core.repo import describe, refs
from spk_snap.core.repo.refs import inside_only
from spk_snap.core.repo.scope import PathArg
from spk_snap.core.results import Exported
from spk_snap.core.store import archive, trees
from spk_snap.core.system import git
from spk_snap.core.transaction.access import reading
from spk_snap.core.workspace import Handle
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.preview import Preview
from spk_snap.kits.kit import matches

_OFTEN_SECRET = (
    "*mcp.json", "*settings.json", "*.local.*", "*auth.json", "*credentials*", "*secret*", "*token*", "*.env",
    "*.env.*", "*.pem", "*.key", "opencode.json", ".codex/config.toml", "*local-config.yml",
)  # fmt: skip


def export(handle: Handle, ref: str, file: PathArg) -> Exported:
    path = os.path.abspath(file)
    if os.path.lexists(path):
        raise RefusedError(f"{os.fspath(file)} exists already", "Name a new file, or remove that one first.")
    if not os.path.isdir(os.path.dirname(path)):
        raise NotFoundError(f"there is no folder {os.path.dirname(path)}", "Make it, or name another place.")
    with reading(handle) as workspace:
        objects, whole = Preview(workspace.store.objects), refs.find(workspace, ref)
        record = inside_only(objects, whole)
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
            sensitive=[name for name in files if name in kept_back or matches(name.lower(), _OFTEN_SECRET)],
            left_out=[shown(name) for name in whole.scope.outside],
        )
