"""Which files hold the agents' hooks: a project's own, or those in the home folder for every project."""

import os

from msgspec.structs import replace

from spk_snap.api.agent_folders import agent_folders
from spk_snap.core.system.places import home_folder
from spk_snap.core.system.reading import within
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.hooks import HookFormat, formats


def formats_at(root: str) -> list[HookFormat]:
    """In the home folder, each has the file for the hooks that hold in every project."""
    if root != home_folder():
        return formats()
    found = []
    for form in formats():
        agent = next(each for each in agent_folders() if each.agent == form.agent)
        folder = next(agent.moved_to(), agent.usual_places(root)[0])
        file = os.path.join(folder, agent.hooks)
        file = (os.path.relpath(file, root) if within(file, root) else file).replace(os.sep, "/")
        is_used = form.always or os.path.isdir(folder)
        found.append(replace(form, file=file, local="", only_at_top=False, always=is_used))
    return found


def is_installed(root: str) -> bool:
    """For this project, or in the home folder for all."""
    return any(form.holder(FolderFiles(top)) for top in (root, home_folder()) for form in formats_at(top))
