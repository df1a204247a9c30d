"""Spec Kit's files that git keeps in a submodule, or has not checked out."""

import os

from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import command_line, some
from spk_snap.core.store.trees import below
from spk_snap.core.system import git
from spk_snap.core.system.reading import names_in
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import Bookkeeping


def _folders(root: str) -> set[str]:
    """Those that an upgrade may write. Without records, any agent may be in use."""
    bookkeeping = Bookkeeping.of_folder(root)
    keys = bookkeeping.agents or layouts.agents()
    patterns = [each for key in keys for each in layouts.agent(key).patterns]
    patterns += [layouts.pattern_of(path) for each in bookkeeping.manifests.values() for path in each.files]
    return {".specify/scripts", *(pattern.partition("*")[0].rpartition("/")[0] for pattern in patterns)} - {
        ""
    }


def submodules(root: str) -> list[str]:
    folders = _folders(root)
    found = git.submodules(root, sorted({folder.partition("/")[0] for folder in folders}))
    return [path for path in found if any(below(folder, path) for folder in folders)]


def check_whole(root: str) -> None:
    """An upgrade would take a file that is not checked out for deleted, and put a stock one in its place."""
    if empty := [path for path in submodules(root) if not names_in(os.path.join(root, path))]:
        raise RefusedError(
            f"{some(empty)} is a git submodule that is not checked out, so your files there cannot be merged",
            f"First run: {command_line(['git', '-C', root, 'submodule', 'update', '--init', '--', *empty])}",
        )
    tops = sorted({folder.partition("/")[0] for folder in _folders(root)})
    skipped = (path for path in git.outside_sparse_checkout(root, tops) if _is_spec_kits(path))
    if absent := sorted(
        {path.partition("/")[0] for path in skipped if not os.path.lexists(os.path.join(root, path))}
    ):
        raise RefusedError(
            f"this sparse checkout leaves out Spec Kit's files in {some(absent)}, so they cannot be merged",
            f"First run: {command_line(['git', '-C', root, 'sparse-checkout', 'add', *absent])}",
        )


def _is_spec_kits(path: str) -> bool:
    return bool(layouts.owners(path)) or (
        path.startswith(".specify/") and not path.startswith(".specify/specs/")
    )
