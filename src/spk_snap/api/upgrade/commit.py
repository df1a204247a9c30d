"""The git command that commits an upgrade."""

import os
from collections.abc import Iterable

from spk_snap.api.doctor.causes import IGNORED
from spk_snap.core import codes
from spk_snap.core.reporter import command_line
from spk_snap.core.results import Report
from spk_snap.core.store.trees import below, parents
from spk_snap.core.system import git
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.speckit import obstacles
from spk_snap.merge.conflicts.file_names import FOLDER as CONFLICTS


def commit_command(root: str, report: Report, message: str) -> str | None:
    """For the project's root. A submodule is committed first, so that the outer commit can name that."""
    paths, steps = _written(root, report), []
    forced = [each.path for each in report.findings if each.code == IGNORED]
    for module in obstacles.submodules(root):
        place = os.path.join(root, module)
        inside = [path[len(module) + 1 :] for path in paths if below(path, module) and path != module]
        inner = git.commit_steps(place, _in_few_words(place, inside), message)
        steps += [["git", "-C", module, *step[1:]] for step in inner]
        paths = [module if below(path, module) else path for path in paths]
    steps += git.commit_steps(root, _in_few_words(root, paths), message, forced, CONFLICTS)
    then = "; " if os.name == "nt" else " && "  # Windows PowerShell has no &&.
    return then.join(map(command_line, steps)) or None


def _written(root: str, report: Report) -> list[str]:
    """But for the user's own files that were changed in place, and that they have kept out of git."""
    mended = {note.path for note in report.notes if note.code == codes.MENDED}
    changed = [each.path for each in report.changes if each.action == "modified"]
    own = [path for path in changed if path in mended or listed_kind(path) in ("settings", "instructions")]
    private = set(own).difference(git.tracked(root, own)) if own else set()
    return [each.path for each in report.changes if each.type != "folder" and each.path not in private]


def _in_few_words(root: str, paths: Iterable[str]) -> list[str]:
    """A folder stands for its files only if git would take nothing else from it, such as a `.env`."""
    written = set(paths)
    tops = sorted({path.partition("/")[0] for path in written})
    others = set(git.uncommitted(root, tops) if tops else ()) - written
    mixed = {folder for path in others for folder in parents(path)}

    def shortest(path: str) -> str:
        """An agent's top folder gets logins and sessions at any time."""
        folders = (
            each for each in parents(path) if each not in mixed and ("/" in each or each == ".specify")
        )
        return min(folders, key=len, default=path)

    return sorted(set(map(shortest, written)))
