"""Which kind of workspace a root gets."""

from spk_snap.api.workspace import KitWorkspace
from spk_snap.core.reporter import Reporter
from spk_snap.core.system.places import home_folder


def workspace_at(root: str, reporter: Reporter | None = None) -> KitWorkspace:
    if root != home_folder():
        return KitWorkspace(root, reporter)
    from spk_snap.api.home import HomeWorkspace

    return HomeWorkspace(root, reporter)
