"""Keeping the store out of packages and images.

It holds copies of files that git ignores, such as local settings with a token. Its own .gitignore hides it
from git, but hatchling, Docker and others read only one ignore file, at the top.
"""

import os
from contextlib import suppress

from spk_snap.core.errors import ConfigError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some
from spk_snap.core.system import fs
from spk_snap.core.system.reading import names_in, read_if_there, within
from spk_snap.core.text import lines as text
from spk_snap.core.workspace import Workspace

_GIT = ".gitignore"
#: Docker's patterns start at the top, with or without a slash.
_DOCKER = (".dockerignore", ".containerignore")
_OTHERS = (".npmignore", ".gcloudignore", ".vercelignore", ".vscodeignore")
#: Those who build from these read the top .gitignore alone.
_READERS_OF_GIT = ("pyproject.toml", "hatch.toml")
_COMMENT = "# spk-snap's store, which has copies of ignored files"
_MAX_SIZE = 1 << 20


def ignore_files(root: str) -> list[str]:
    """Those that exist, up to the top of the checkout. A new one could hide one that lies further up."""
    folders = [root]
    while not os.path.lexists(os.path.join(folders[-1], ".git")):
        if folders[-1] == os.path.dirname(folders[-1]):
            folders = [root]
            break
        folders.append(os.path.dirname(folders[-1]))
    found = []
    for height, folder in enumerate(folders):
        with suppress(OSError):
            names = sorted(n for n in names_in(folder) if n.endswith(_DOCKER) or n in (_GIT, *_OTHERS))
            found += ["../" * height + name for name in names if os.path.isfile(os.path.join(folder, name))]
    return found


def store_pattern(workspace: Workspace) -> str | None:
    """One line that suits git and Docker, at any height. None for a store outside the project."""
    if not within(workspace.store_path, workspace.root):
        return None
    return "**/" + "".join("\\" + char if char in "*?[\\" else char for char in _store(workspace))


def _store(workspace: Workspace) -> str:
    return os.path.relpath(workspace.store_path, workspace.root).replace(os.sep, "/")


def hides_store(workspace: Workspace, path: str, data: bytes) -> bool:
    from spk_snap.core.text.patterns import matcher

    lines = [line.strip() for line in text.decode(data).splitlines()]
    if path.endswith(_DOCKER):
        lines = [line if line[:1] in "#!/" else "/" + line.removeprefix("./") for line in lines]
    top = os.path.dirname(os.path.normpath(os.path.join(workspace.root, path)))
    pack = os.path.relpath(os.path.join(workspace.store_path, "packs", "a.pack"), top).replace(os.sep, "/")
    try:
        return matcher(lines)(pack)
    except ConfigError:  # A pattern that only its own program understands.
        return store_pattern(workspace) in lines


def with_store(workspace: Workspace, path: str, current: bytes | None) -> bytes:
    """Raises ValueError if it is not text."""
    if hides_store(workspace, path, current := current or b""):
        return current
    if (found := text.read(current)) is None:
        raise ValueError("it is not text")
    ours = text.with_endings([_COMMENT, store_pattern(workspace) or ""], found.newline)
    return found.rewrite([*found.lines, *ours], found.final)


def without_store(current: bytes) -> bytes:
    """Without the two lines that `with_store` added."""
    found = text.read(current)
    lines = text.bare_lines(found.lines) if found else []
    at = lines.index(_COMMENT) if _COMMENT in lines[:-1] else None
    if found is None or at is None or not lines[at + 1].startswith("**/"):
        return current
    return found.rewrite(found.lines[:at] + found.lines[at + 2 :], found.final)


def warn_once(workspace: Workspace) -> None:
    """Of each ignore file that lets the store into what is built. Only a new one costs a read."""
    memo, root = os.path.join(workspace.store.layout.derived, "ignore-files"), workspace.root
    with suppress(OSError):
        known = os.fsdecode(read_if_there(memo, _MAX_SIZE) or b"").split("\n")
        new = [path for path in ignore_files(root) if path not in known and _is_packed_by(root, path)]
        if not new or not (pattern := store_pattern(workspace)):
            return
        fs.write_file(
            memo, os.fsencode("\n".join(known + new)), workspace.store.layout.runtime, durable=False
        )
        if leaky := [path for path in new if not hides_store(workspace, path, read(root, path))]:
            how = f"add the line {pattern}" if any("/" in path for path in leaky) else Hint(["init"])
            workspace.reporter.notice(
                f"the store is not in {some(leaky)}, so a package or image built here would hold it, with "
                f"its copies of files that git ignores. To keep it out: " + how
            )


def _is_packed_by(root: str, path: str) -> bool:
    folder = os.path.join(root, os.path.dirname(path))
    return not path.endswith(_GIT) or any(os.path.exists(os.path.join(folder, n)) for n in _READERS_OF_GIT)


def read(root: str, path: str) -> bytes:
    return read_if_there(os.path.realpath(os.path.join(root, path)), _MAX_SIZE) or b""
