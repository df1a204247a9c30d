"""Agents that `upgrade` leaves alone: it could not protect their files, or would have to trust their code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import some
from spk_snap.kits.files import FolderFiles, table
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.launchers import scratch
from spk_snap.kits.speckit.bookkeeping import Bookkeeping


def agents_at_home() -> dict[str, str]:
    """Those that keep their commands in the home folder, each with its folder."""
    return {home.words[0]: home.path for home in spec_kit().home}


def _from_catalogs(root: str) -> list[str]:
    return list(table(FolderFiles(root).json(".specify/integrations/packages.json").get("packages")))


def check_rehearsable(root: str) -> None:
    if packages := _from_catalogs(root):
        raise RefusedError(
            f"a dry run uses a copy, and Spec Kit trusts the code of {some(packages)} only in this folder",
            "To see the result before you keep it: spk-snap upgrade --review",
        )


def skipped(root: str, agents: list[str]) -> dict[str, str]:
    """A warning for each of them."""
    packages, found = _from_catalogs(root), {}
    for key in agents:
        command = f"specify integration upgrade {key} --force"
        if folder := agents_at_home().get(key):
            found[key] = (
                f"{key} is skipped: its skills are in {folder}, where no snapshot reaches. Copy any edits "
                f"there, then: spk-snap wrap -- {command}"
            )
        elif key in packages:
            found[key] = (
                f"{key} is skipped: it comes from a catalog, and Spec Kit asks before it runs such code. "
                f"To upgrade it: spk-snap wrap -- {command}"
            )
    return found


@contextmanager
def environment_for_steps(root: str) -> Iterator[Mapping[str, str] | None]:
    """Any step may render an add-on's commands for such an agent. A scratch home takes those writes."""
    if agents_at_home().keys().isdisjoint(Bookkeeping.of_folder(root).agents):
        yield None
        return
    with scratch() as (_, env):
        yield env
