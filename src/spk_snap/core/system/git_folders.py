"""What git's own files say about a folder. Nothing is run, so a scan can afford to ask."""

import os
import re
from contextlib import suppress

from msgspec import Struct

from spk_snap.core.system.reading import read_file

_COMMIT = "[0-9a-f]{40,64}"
_LOG_ENTRY = r"(?m)^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]* (\d+) [+-]\d+\t(.*)$"
_END_OF_LOG = 1 << 16
_ORIGIN = r'(?m)\[remote "origin"\][^[]*?^\s*url\s*=\s*"?(.*?)"?\s*$'


def checkout_top(folder: str) -> str | None:
    """The root of the checkout that holds this folder."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        above = os.path.dirname(folder)
        if above == folder:
            return None
        folder = above
    return folder


def is_linked_worktree(folder: str) -> bool:
    """Whether `git worktree add` made this folder. A clone or a submodule is none."""
    named = _named_git_folder(folder)
    if named is None:
        return False
    if os.path.isdir(named):
        return os.path.exists(os.path.join(named, "commondir"))
    # The repository has moved, or we are in a container, so only the path is left to judge by.
    return re.search(r"[/\\]worktrees[/\\][^/\\]+[/\\]?$", named) is not None


def main_checkout(top: str) -> str:
    """For a linked worktree, the checkout or bare repository that it was added to. Else `top` itself."""
    if not is_linked_worktree(top):
        return top
    return os.path.realpath(_git_folders(top)[1]).removesuffix(os.sep + ".git")


def project_name(root: str) -> str:
    """A name that is the same in every clone: the end of the origin's address, or else the folder's name.

    For a project below the repository's root, its path there follows.
    """
    top = checkout_top(root)
    if top is None:
        return os.path.basename(root)
    _, common = _git_folders(top)
    origin = re.search(_ORIGIN, _text(os.path.join(common, "config")))
    address = re.sub(r"[/\\.]*(\.git)?[/\\]*$", "", origin[1] if origin else top)
    name = re.split(r"[/\\:]", address)[-1]
    return "/".join([name, *os.path.relpath(root, top).split(os.sep)]).removesuffix("/.")


class GitHead(Struct, frozen=True):
    """Where a checkout stands. Each field is empty if there is none, or git keeps it in another form."""

    branch: str = ""
    commit: str = ""
    stash: str = ""


def git_head(root: str) -> GitHead:
    top = checkout_top(root)
    if top is None:
        return GitHead()
    own, common = _git_folders(top)
    head, stash = _text(os.path.join(own, "HEAD")).strip(), _commit_of(common, "refs/stash")
    if not head.startswith("ref: refs/heads/"):
        return GitHead("", head if re.fullmatch(_COMMIT, head) else "", stash)
    branch = head.removeprefix("ref: refs/heads/")
    if branch == ".invalid":  # The refs are in a table that only git reads.
        return GitHead()
    return GitHead(branch, _commit_of(common, f"refs/heads/{branch}"), stash)


def moves_since(root: str, time: float, head: str) -> tuple[list[str], list[tuple[str, str]]]:
    """What git has done since a time at which the commit `head` was checked out.

    First the commits between which it has changed the files, and then each new commit, after its parent.
    """
    top = checkout_top(root)
    if top is None:
        return [], []
    with suppress(OSError), open(os.path.join(_git_folders(top)[0], "logs", "HEAD"), "rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - _END_OF_LOG))
        moves, made = list[str](), list[tuple[str, str]]()
        for old, new, at, what in re.findall(_LOG_ENTRY, log.read().decode(errors="replace")):
            if int(at) < int(time) - 1 or old == new:
                continue
            if what.startswith("commit"):
                made.append((old, new))
            else:
                moves += old, new
            if new == head and int(at) <= time:  # The log has only whole seconds.
                made.clear()
        return moves, made
    return [], []


def _commit_of(common: str, ref: str) -> str:
    loose = _text(os.path.join(common, ref)).strip()
    if not loose:
        packed = _text(os.path.join(common, "packed-refs"), 64 << 20)
        loose = packed.partition(f" {ref}\n")[0].rpartition("\n")[2]
    return loose if re.fullmatch(_COMMIT, loose) else ""


def _git_folders(top: str) -> tuple[str, str]:
    """A checkout's own git folder, and the one that it shares with its worktrees."""
    own = _named_git_folder(top) or os.path.join(top, ".git")
    return own, os.path.join(own, _text(os.path.join(own, "commondir")).strip())


def _named_git_folder(top: str) -> str | None:
    """In a linked worktree or a submodule, `.git` is a file that names the real folder."""
    place = os.path.join(top, ".git")
    pointer = _text(place) if os.path.isfile(place) else ""
    if not pointer.startswith("gitdir:"):
        return None
    return os.path.join(top, pointer.removeprefix("gitdir:").strip())


def _text(place: str, most: int = 1 << 20) -> str:
    with suppress(OSError, ValueError):
        return read_file(place, most).decode(errors="replace")
    return ""
