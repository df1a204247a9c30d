"""The git command that commits an upgrade."""

import os

from spk_snap.api.doctor import ignored
from spk_snap.api.doctor.subject import Subject
from spk_snap.core.reporter import command_line
from spk_snap.core.results import Change
from spk_snap.core.store.trees import below
from spk_snap.core.system import git
from spk_snap.core.workspace import Workspace
from spk_snap.kits.speckit import obstacles
from spk_snap.merge.bases.evidence import as_it_is


def commit_command(workspace: Workspace, changes: list[Change], message: str) -> str | None:
    """For the project's root. A submodule is committed first, so that the outer commit can name that."""
    root, paths, steps = workspace.root, [change.path for change in changes], []
    for module in obstacles.submodules(root):
        inside = [path[len(module) + 1 :] for path in paths if below(path, module)]
        inner = git.commit_steps(os.path.join(root, module), _folders(inside), message)
        steps += [["git", "-C", module, *step[1:]] for step in inner]
        paths = [module if below(path, module) else path for path in paths]
    forced = ignored.patterns(ignored.left_out(Subject(workspace, as_it_is(workspace)))) if changes else []
    steps += git.commit_steps(root, _folders(paths), message, forced)
    then = "; " if os.name == "nt" else " && "  # Windows PowerShell has no &&.
    return then.join(map(command_line, steps)) or None


def _folders(paths: list[str]) -> list[str]:
    """An agent's folder also holds what is not the kit's, such as a login and sessions in `.codex`."""
    return sorted({"/".join(path.split("/")[: 1 if below(path, ".specify") else 2]) for path in paths})
