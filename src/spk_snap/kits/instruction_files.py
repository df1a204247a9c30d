"""The search for instruction files below a project's root, such as `apps/web/AGENTS.md`."""

import os
from collections import deque
from collections.abc import Collection

from spk_snap.core.store.records import is_safe_path
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.kits.instruction_names import INSTRUCTION_NAMES

#: They enclose the lines that `init` adds to an instruction file.
POINTER_MARKS = ("<!-- spk-snap notes: begin -->", "<!-- spk-snap notes: end -->")
#: Other people's code. Hidden folders and virtual environments are passed over too.
FOREIGN = frozenset(("node_modules", "bower_components", "vendor", "site-packages", "__pycache__"))
_BUILT = frozenset(("dist", "target"))
#: A folder with one of these is another project, another checkout or a virtual environment.
_NOT_OURS = frozenset((".specify", CONFIG_NAME, ".git", "pyvenv.cfg"))
#: The search goes level by level, so in a vast tree it gives up only the deepest folders.
_MOST_ENTRIES = 500_000


def find_instruction_files(root: str, protected: Collection[str]) -> list[str]:
    """Those outside the `protected` paths. It follows no link to a folder."""
    found, waiting, budget = list[str](), deque([""]), _MOST_ENTRIES
    while waiting and budget > 0:
        folder = waiting.popleft()
        try:
            with os.scandir(os.path.join(root, folder)) as listing:
                is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError:
            continue
        budget -= len(is_folder)
        if folder and not _NOT_OURS.isdisjoint(is_folder):
            continue
        found += [folder + name for name in INSTRUCTION_NAMES.intersection(is_folder) if not is_folder[name]]
        waiting += [
            f"{folder}{name}/"
            for name, enters in is_folder.items()
            if enters
            and not (name[0] == "." or name in FOREIGN or name in _BUILT or folder + name in protected)
        ]
    return sorted(path for path in found if path not in protected and is_safe_path(path))
