"""What the project's git repository can tell us. Without git or a repository, it tells nothing."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from spk_snap.core.reporter import count
from spk_snap.core.system.programs import capture, own_environment
from spk_snap.core.system.reading import read_file

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_MOST_VERSIONS = 200
_SETTINGS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_LFS_SKIP_SMUDGE": "1",
}


def _call(root: str, *arguments: str) -> "CompletedProcess[bytes] | None":
    return capture(["git", "-C", root, *arguments], env=own_environment() | _SETTINGS)


def _git(root: str, *arguments: str) -> bytes | None:
    done = _call(root, *arguments)
    return done.stdout if done and done.returncode == 0 else None


def versions(root: str, path: str) -> Iterator[bytes]:
    """The committed versions of a file, oldest first."""
    log = _git(
        root, "log", "--all", "--format=", "--raw", "--no-abbrev", "--no-renames", "--root", "--", path
    )
    blobs = [line.split()[3].decode() for line in (log or b"").splitlines() if line.startswith(b":")]
    is_filtered = blobs and filtered(root, [path])
    for blob in list(dict.fromkeys(reversed(blobs)))[:_MOST_VERSIONS]:
        data = _checked_out(root, blob, path) if is_filtered else _git(root, "cat-file", "blob", blob)
        if data is not None:
            yield data


def _checked_out(root: str, blob: str, path: str) -> bytes | None:
    """The blob as a checkout would write it, through the filters that the user has set up for this path."""
    prefix = os.fsdecode((_git(root, "rev-parse", "--show-prefix") or b"").removesuffix(b"\n"))
    return _git(root, "cat-file", "--filters", f"--path={prefix}{path}", blob)


def commits(root: str, path: str) -> list[str]:
    """Those that changed a file or folder, newest first."""
    return (_git(root, "rev-list", "--all", f"-{_MOST_VERSIONS}", "--", path) or b"").decode().split()


def last_commit(root: str, path: str) -> str:
    """The one that last changed a file. Empty if that may only be where a shallow clone ends."""
    found = (_git(root, "rev-list", "-1", "HEAD", "--", path) or b"").decode().strip()
    is_whole = _git(root, "rev-parse", "--is-shallow-repository") == b"false\n"
    return found if is_whole or _git(root, "rev-parse", "--verify", "--quiet", found + "^") else ""


def current_branch(root: str) -> str | None:
    """Empty with no branch checked out, and None outside a repository."""
    name = _git(root, "branch", "--show-current")
    return None if name is None else os.fsdecode(name.strip())


def unsaved_work(root: str) -> list[str]:
    """Uncommitted and unpushed work, in words. Where git will not say, there may be some."""
    # Without these options, the user's config could hide new files.
    status = _call(root, "status", "--porcelain", "--untracked-files=normal", "--", ".")
    if status is None or status.returncode:
        why = status.stderr.decode(errors="replace").partition("\n")[0] if status else "it does not run"
        return [f"git cannot tell whether your work is saved ({why})"] if _is_in_checkout(root) else []
    found = []
    if changed := status.stdout.splitlines():
        found.append(f"git has uncommitted changes in {count(len(changed), 'path')}")
    if _git(root, "remote") and (
        ahead := int(_git(root, "rev-list", "--count", "HEAD", "--not", "--remotes") or 0)
    ):
        found.append(f"git has {count(ahead, 'unpushed commit')}")
    return found


def _is_in_checkout(folder: str) -> bool:
    above = os.path.dirname(folder)
    return os.path.lexists(os.path.join(folder, ".git")) or (above != folder and _is_in_checkout(above))


def _listed(root: str, paths: list[str], *options: str) -> list[str]:
    """Those of `paths` that are, or hold, a file which `git ls-files` gives with these options."""
    output = _git(root, "ls-files", "-z", "--exclude-standard", *options, "--", *paths) or b""
    files = [os.fsdecode(name) for name in output.split(b"\0")]
    return [path for path in paths if any(file == path or file.startswith(path + "/") for file in files)]


def commit_steps(root: str, paths: list[str], message: str, forced: Sequence[str] = ()) -> list[list[str]]:
    """Commands that commit these paths. Of what git was told to keep back, they take only `forced`."""
    known = _listed(root, paths, "--cached", "--others") if paths else []
    if not (known or forced):
        return []
    # `git add -A` fails on an ignored folder even if files in it are tracked. `-u` takes just those.
    with_new = _listed(root, known, "--others")
    ignored = [path for path in _listed(root, known, "--cached", "--ignored") if path not in with_new]
    groups = {"-A": [path for path in known if path not in ignored], "-u": ignored, "-f": list(forced)}
    new = _git(root, "ls-files", "--exclude-standard", "--others", "--", *known) or b""
    but = [":(exclude)*.pyc"] * (b"__pycache__/" in new)
    # A new folder may lie outside a sparse checkout.
    add = ["git", "add"] + ["--sparse"] * (_git(root, "config", "--bool", "core.sparseCheckout") == b"true\n")
    steps = [[*add, flag, "--", *group, *but] for flag, group in groups.items() if group]
    # Work that is staged already stays out of this commit.
    only = ["--", *known, *forced] * bool(_git(root, "diff", "--cached", "--name-only"))
    return [*steps, ["git", "commit", "-m", message, *only]]


def ignored_files(root: str, folders: list[str]) -> set[str]:
    """The files in these folders that git was told to keep back."""
    output = _git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *folders)
    return {os.fsdecode(name) for name in (output or b"").split(b"\0") if name}


def files_at(root: str, revision: str, paths: list[str], most: int) -> dict[str, tuple[int, bytes]] | None:
    """The mode and bytes of each file or link of at most `most` bytes. None if there is no such commit."""
    commit = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}")
    listing = (
        _git(root, "ls-tree", "-r", "-z", "--long", commit.decode().strip(), "--", *paths) if commit else None
    )
    if listing is None:
        return None
    rows = [
        (*row.partition(b"\t")[0].split(), row.partition(b"\t")[2]) for row in listing.split(b"\0") if row
    ]
    rows = [row for row in rows if row[1] == b"blob" and int(row[3]) <= most]
    wanted = b"".join(row[2] + b"\n" for row in rows)
    done = capture(
        ["git", "-C", root, "cat-file", "--batch"], env=own_environment() | _SETTINGS, stdin=wanted
    )
    if done is None or done.returncode:
        return None
    found, at = {}, 0
    for mode, _, _, size, name in rows:
        start = done.stdout.index(b"\n", at) + 1
        found[os.fsdecode(name)] = int(mode, 8), done.stdout[start : start + int(size)]
        at = start + int(size) + 1
    blobs = {os.fsdecode(row[4]): row[2].decode() for row in rows if not stat.S_ISLNK(int(row[0], 8))}
    for path in filtered(root, list(blobs)):
        bits, _ = found.pop(path)
        if (data := _checked_out(root, blobs[path], path)) is not None:
            found[path] = bits, data
    return found


def differs_from_head(root: str, path: str) -> bool:
    return bool(_git(root, "diff", "--name-only", "--diff-filter=AM", "HEAD", "--", path))


def _names(output: bytes | None) -> list[str]:
    return [os.fsdecode(name) for name in (output or b"").split(b"\0") if name]


def tracked(root: str, paths: list[str]) -> list[str]:
    return _names(_git(root, "ls-files", "-z", "--", *paths))


def markdown_with(root: str, texts: list[str]) -> list[str]:
    """The tracked Markdown files that hold one of these."""
    options = ("-lzIF", *(f"-e{text}" for text in texts))
    return _names(_git(root, "--no-literal-pathspecs", "grep", *options, "--", "*.md"))


def files_with(root: str, texts: list[str]) -> list[str]:
    """The text files that hold one of these, but for those that git ignores."""
    return _names(_git(root, "grep", "-lzIF", "--untracked", *(f"-e{text}" for text in texts)))


def deleted_along_with(root: str, path: str) -> list[str]:
    """The files that were deleted by the last commit which changed `path`."""
    commit = (_git(root, "rev-list", "-1", "HEAD", "--", path) or b"").decode().strip()
    options = ("-r", "-z", "--name-only", "--relative", "--no-commit-id", "--diff-filter=D")
    return _names(_git(root, "diff-tree", *options, commit)) if commit else []


def ever_tracked(root: str, paths: list[str]) -> list[str]:
    output = _git(
        root, "log", "--all", "-z", "--format=", "--name-only", "--relative", "--no-renames", "--", *paths
    )
    return sorted(set(_names(output)).intersection(paths))


def submodules(root: str, paths: list[str]) -> list[str]:
    entries = _names(_git(root, "ls-files", "-z", "--stage", "--", *paths))
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]


def outside_sparse_checkout(root: str, paths: list[str]) -> list[str]:
    return [
        entry[2:] for entry in _names(_git(root, "ls-files", "-z", "-t", "--", *paths)) if entry[0] == "S"
    ]


def ignored(root: str, paths: list[str]) -> set[str] | None:
    """Those of `paths` that git ignores, and does not track. None if it cannot tell."""
    # With ./ no name is taken for pathspec magic. This command refuses the variable that says so.
    names = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
    done = capture(["git", "-C", root, "check-ignore", "-z", "--stdin"], stdin=names)
    if done is None or done.returncode not in (0, 1):
        return None
    return {os.fsdecode(name).removeprefix("./") for name in done.stdout.split(b"\0") if name}


def rules(root: str, paths: Sequence[str]) -> dict[str, bytes]:
    """For each of `paths` that an ignore rule matches, tracked or not: that rule, with its place."""
    names = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
    done = capture(["git", "-C", root, "check-ignore", "-zv", "--no-index", "--stdin"], stdin=names)
    fields = done.stdout.split(b"\0") if done else []
    return {
        os.fsdecode(name).removeprefix("./"): b":".join([source, line, pattern])
        for source, line, pattern, name in zip(*[iter(fields)] * 4, strict=False)
        if not pattern.startswith(b"!")
    }


def filtered(root: str, paths: Sequence[str]) -> set[str]:
    """Those of `paths` that go through a filter on their way into git, such as one that encrypts them."""
    names = b"".join(os.fsencode(path) + b"\0" for path in paths)
    done = capture(["git", "-C", root, "check-attr", "-z", "--stdin", "filter"], stdin=names)
    fields = done.stdout.split(b"\0") if done else []
    rows = zip(*[iter(fields)] * 3, strict=False)
    return {os.fsdecode(name) for name, _, value in rows if value not in (b"unspecified", b"unset")}


_ORIGIN = re.compile(r'\[remote "origin"\][^[]*?^\s*url\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)


def project_name(root: str) -> str:
    """The last name in the address of the repository's origin, or else the name of its folder.

    For a project below the repository's root, its path there follows.
    """
    top = root
    while not os.path.lexists(os.path.join(top, ".git")):
        if top == (top := os.path.dirname(top)):
            return os.path.basename(root)
    address = found[1] if (found := _ORIGIN.search(_config(top))) else top
    name = re.split(r"[/\\:]", re.sub(r"[/\\.]*(\.git)?[/\\]*$", "", address))[-1]
    return "/".join([name, *os.path.relpath(root, top).split(os.sep)]).removesuffix("/.")


def _config(top: str) -> str:
    """A worktree's `.git` is a file that names a folder, which in turn names the common one."""
    folder = os.path.join(top, ".git")
    if pointer := _text(folder):
        folder = os.path.join(top, pointer.removeprefix("gitdir:").strip())
    return _text(os.path.join(folder, _text(os.path.join(folder, "commondir")).strip(), "config"))


def _text(place: str) -> str:
    with suppress(OSError, ValueError):
        return read_file(place, 1 << 20).decode(errors="replace")
    return ""
