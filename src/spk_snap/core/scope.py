"""What a new snapshot protects, and what a scan had to leave out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from spk_snap.core.errors import ConfigError, UsageError
from spk_snap.core.journal import Journal
from spk_snap.core.reporter import some
from spk_snap.core.results import Policy
from spk_snap.core.selection import Paths, Selection
from spk_snap.core.store.records import Scope, is_safe_path
from spk_snap.core.store.trees import below, join, parents
from spk_snap.core.system.reading import is_link, names_in
from spk_snap.core.system.spelling import Spellings
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, follow_named_links, shown
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.scan import Scan

_MOST_LINKS = 5
_ICLOUD = b".icloud"


def current_cover(
    workspace: Workspace,
    *,
    command: Sequence[str] = (),
    more: Mapping[str, Policy] | None = None,
    only: Sequence[str] = (),
) -> Coverage:
    """What a new snapshot covers: the kits' paths, the config's and `more`; or `only` some paths."""
    config = workspace.config
    scope = workspace.scope(command)
    cover = workspace.cover(
        replace(scope, rules=_as_spelled(workspace.root, {**scope.rules, **(more or {})}))
    )
    cover = widened(cover, workspace.claimed_paths(cover, command))

    def is_hidden(path: str) -> bool:
        return cover.is_hidden(path, folder=os.path.isdir(cover.place(path)))

    hint = f"Left out: the store, .git, node_modules, .venv, __pycache__, and exclude in {CONFIG_NAME}."
    for path in (*(more or ()), *only):
        if not path:
            raise UsageError("the whole project cannot be protected", "Name a file or folder inside it.")
        if is_hidden(path):
            raise UsageError(f"{path} is excluded, so it cannot be protected", hint)
    for path in (*config.keep, *config.track, *config.merge, *config.upstream):
        if is_hidden(path):
            raise ConfigError(f"{CONFIG_NAME}: {path} is both protected and excluded", hint)
    if only:
        inner = {
            path: policy
            for path, policy in cover.scope.rules.items()
            if any(below(path, top) for top in only)
        }
        cover = cover.with_scope(
            replace(cover.scope, rules={path: cover.policy(path) for path in only} | inner)
        )
    return follow_named_links(cover)


def widened(cover: Coverage, paths: Iterable[str]) -> Coverage:
    """With more paths that an installer writes, but for those that no scope may hold."""
    more: dict[str, Policy] = {
        path: "merge"
        for path in paths
        if is_safe_path(path) and not cover.is_under_root(path) and not cover.is_hidden(path, folder=True)
    }
    return cover.with_scope(replace(cover.scope, rules=cover.scope.rules | more)) if more else cover


def names_at_start(cover: Coverage) -> dict[str, list[str]]:
    """The names in the root, and in those folders of it where an agent might live."""
    found: dict[str, list[str]] = {}

    def note(folder: str) -> list[str]:
        try:
            names = os.listdir(cover.place(folder))
        except OSError:
            return []
        found[folder.lower()] = [name.lower() for name in names]  # Some file systems ignore case.
        return names

    for name in note(""):
        if name.startswith(".") and name not in cover.scope.rules:
            note(name)
    return found


def with_arrivals(workspace: Workspace, journal: Journal, *, tell: bool = True) -> Scope:
    """The journal's scope, with the paths that an installer claims only once it has run.

    Such a path joins only if it was seen to be absent at the start. Otherwise a rollback would remove files
    that were never saved.
    """
    cover = workspace.cover(journal.record.scope)
    if journal.record.raw:
        return cover.scope
    claimed = widened(cover, workspace.claimed_paths(cover)).scope.rules
    arrived = [path for path in claimed if path not in cover.scope.rules]
    new = [path for path in arrived if _was_absent(workspace.root, journal.names, path)]
    if tell and (late := [path for path in arrived if path not in new]):
        workspace.reporter.notice(
            f"the command claimed {some(late)}, which was not saved first, so a rollback leaves it as it "
            "is. It is protected from now on"
        )
    return widened(cover, new).scope


def _was_absent(root: str, names: dict[str, list[str]], path: str) -> bool:
    top, _, rest = path.partition("/")
    if "" in names and top.lower() not in names[""]:
        return True
    if not rest or top.lower() not in names or is_link(os.path.join(root, top)):
        return False
    return rest.partition("/")[0].lower() not in names[top.lower()]


def _as_spelled(root: str, rules: dict[str, Policy]) -> dict[str, Policy]:
    """Where case is ignored, `.specify/Memory` is the memory, and `claude.md` keeps its name."""
    on_disk = Spellings(root)
    spelled = {on_disk.of(path): policy for path, policy in rules.items()}
    # Inside a protected folder, a command may yet bring the usual spelling back.
    usual = [path for path in rules if path not in spelled and any(up in spelled for up in parents(path))]
    return spelled | {path: rules[path] for path in usual}


def _offloaded(scan: Scan) -> list[str]:
    """To save space, iCloud replaces NAME with .NAME.icloud."""
    missing = [
        join(os.fsdecode(key).removesuffix("/"), name[1 : -len(_ICLOUD)])
        for key, folder in scan.folders.items()
        if _ICLOUD in folder.names
        for name in folder.name_list()
        if name.startswith(b".") and name.endswith(_ICLOUD)
    ]
    # Beside a protected path, as CLAUDE.md is, the scan sees no placeholder.
    for folder, names in scan.cover.on_the_way.items():
        with suppress(OSError):
            beside = {
                name[1:].removesuffix(".icloud")
                for name in names_in(scan.cover.place(folder))
                if name.endswith(".icloud")
            }
            missing += [join(folder, os.fsencode(name)) for name in beside & names]
    return sorted(shown(path) for path in missing if not os.path.lexists(scan.cover.place(path)))


def tell_skipped(workspace: Workspace, scan: Scan, *, before_command: bool = False) -> None:
    if offloaded := _offloaded(scan):
        workspace.reporter.notice(
            f"iCloud has left only a placeholder for {some(offloaded, 20)}. The text is not here, "
            "so it cannot be saved, and an installer will write a blank file in its place\n"
            "To get it back first, choose Download Now in the Finder."
        )
    if scan.specials:
        names = some(sorted(map(shown, scan.specials)), 20)
        workspace.reporter.notice(f"pipes, sockets and devices are left alone: {names}")
    if scan.unsteady:
        names = some(sorted(map(shown, scan.unsteady)), 20)
        workspace.reporter.notice(
            f"kept changing while being read, so the saved copy may be of no one moment: {names}"
        )
    leaving = scan.leaving if before_command else {}
    if len(leaving) > _MOST_LINKS:  # Spec Kitty links each of its skills into the home folder.
        workspace.reporter.notice(
            f"{len(leaving):,} links lead out of the project, and what is written through them is not "
            f"protected: {some(sorted(leaving), 3)}\nTo protect what is behind one, add: --track LINK"
        )
        return
    for link, target in leaving.items():
        workspace.reporter.notice(
            f"{link} is a link out of the project, to {target}; what is written through it is not protected. "
            f"To protect that too, add: --track {link}"
        )


def extra_rules(root: str, keep: Paths, track: Paths) -> dict[str, Policy]:
    rules: dict[str, Policy] = dict.fromkeys(Selection(root, track).names, "track")
    return rules | dict.fromkeys(Selection(root, keep).names, "keep")
