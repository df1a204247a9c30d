"""What stands in the way of an upgrade: a partial checkout, a fork, or an agent that we cannot protect."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spk_snap.core.errors import RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import command_line, some
from spk_snap.core.store.trees import below
from spk_snap.core.system import git
from spk_snap.core.system.reading import names_in
from spk_snap.kits.files import FolderFiles, table
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.launchers import scratch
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


def check_checkout(root: str, modules: list[str]) -> None:
    """An upgrade would take a file that is not checked out for deleted, and put a stock one in its place."""
    if empty := [path for path in modules if not names_in(os.path.join(root, path))]:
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


def agents_at_home() -> dict[str, str]:
    """Those that keep their commands in the home folder, each with its folder."""
    return {home.words[0]: home.path for home in spec_kit().home}


def _from_catalogs(root: str) -> list[str]:
    return list(table(FolderFiles(root).json(".specify/integrations/packages.json").get("packages")))


def check_rehearsable(root: str) -> None:
    if packages := _from_catalogs(root):
        raise RefusedError(
            f"a dry run uses a copy, and Spec Kit trusts the code of {some(packages)} only in this folder",
            Hint("To see the result before you keep it: ", ["upgrade", "--review"]),
        )


def skipped(root: str, agents: list[str]) -> dict[str, str]:
    """A warning for each agent whose files we could not protect, or whose code we would have to trust."""
    packages, found = _from_catalogs(root), {}
    for key in agents:
        command = ["wrap", "--", "specify", "integration", "upgrade", key, "--force"]
        if folder := agents_at_home().get(key):
            why = f"its skills are in {folder}, where no snapshot reaches"
            found[key] = str(Hint(f"{key} is skipped: {why}. Copy any edits there, then: ", command))
        elif key in packages:
            why = "it comes from a catalog, and Spec Kit asks before it runs such code"
            found[key] = str(Hint(f"{key} is skipped: {why}. To upgrade it: ", command))
    return found


@contextmanager
def environment_for_steps(root: str) -> Iterator[Mapping[str, str] | None]:
    """Any step may render an add-on's commands for such an agent. A scratch home takes those writes."""
    if agents_at_home().keys().isdisjoint(Bookkeeping.of_folder(root).agents):
        yield None
        return
    with scratch() as (_, env):
        yield env


def sign_of_a_fork(root: str, bookkeeping: Bookkeeping) -> str | None:
    """What shows that a fork made this project. An upgrade would put another product in its place."""
    if "+" in bookkeeping.version and ".dev" not in bookkeeping.version:
        return f"its version is {bookkeeping.version}"
    table = fingerprints(spec_kit())
    listed = [path for each in bookkeeping.manifests.values() for path in each.files]
    if bookkeeping.version in table.releases and not bookkeeping.presets:
        shipped = set(map(layouts.command_name, table.paths))
        if extra := [
            path for path in listed if layouts.owners(path) and layouts.command_name(path) not in shipped
        ]:
            return f"its manifest lists {extra[0]}, which Spec Kit {bookkeeping.version} does not have"
    return _other_prefix(root) if os.path.isdir(os.path.join(root, ".specify")) else None


def _other_prefix(root: str) -> str | None:
    """Forks give Spec Kit's commands a prefix of their own, such as `sp.plan`."""
    files = FolderFiles(root)
    patterns = sorted(each for each in layouts.all_patterns() if "speckit" in each)
    if any(files.read(each.replace("*", "plan")) is not None for each in patterns):
        return None
    for pattern in patterns:
        for path in files.glob(pattern.replace("*", "plan").replace("speckit", "*")):
            if all(files.read(name.join(path.rsplit("plan", 1))) for name in ("specify", "tasks")):
                return f"its commands are named like {path}"
    return None
