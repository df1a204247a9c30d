"""The instructions that lie outside the protected paths, such as a subfolder's CLAUDE.md or a guide."""

import os
import re
from collections.abc import Sequence

from spk_snap.api.doctor.subject import is_instruction
from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import parents
from spk_snap.core.system import git
from spk_snap.core.system.reading import names_in
from spk_snap.core.worktree.coverage import Coverage

_IN_THE_ROOT = re.compile(
    r"(README|CONTRIBUTING|CLAUDE|AGENTS?)\b.*\.md|\.\w+rules|Makefile|[Jj]ustfile|package\.json"
)
#: Other Markdown may be someone else's, or a template for other projects.
_THE_PROJECTS_OWN = re.compile(r"[^/]+|(?i:docs?|documentation|guides?)/.*|.*/(AGENTS|CLAUDE|GEMINI)\.md")


def files_beside(cover: Coverage, named: Sequence[str] = ()) -> list[str]:
    """With those at or below the `named` paths. A folder that is a project of its own is left to itself."""
    root = cover.root
    tracked = git.markdown_with(root, ["/speckit.", "/speckit-", ".specify/scripts/"])
    found = {*filter(_IN_THE_ROOT.fullmatch, names_in(root)), *filter(_THE_PROJECTS_OWN.fullmatch, tracked)}
    for top in filter(None, named):
        inside = (
            os.path.join(folder, name)
            for folder, _, names in os.walk(os.path.join(root, top))
            for name in names
        )
        found |= {top, *(os.path.relpath(place, root).replace(os.sep, "/") for place in inside)}

    def is_wanted(name: str) -> bool:
        place = os.path.join(root, name)
        return (
            is_safe_path(name)
            and (is_instruction(name) or name in named)
            and not (cover.is_under_root(name) or cover.is_hidden(name, folder=False))
            and os.path.isfile(place)
            and os.path.realpath(place) == os.path.normpath(place)
            and not any(os.path.isdir(os.path.join(root, up, ".specify")) for up in parents(name))
        )

    return sorted(filter(is_wanted, found))
