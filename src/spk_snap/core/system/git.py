"""What the project's git repository can tell us. Without git or a repository, it tells nothing.

No setting of the user's may change an answer, but for those that define it, such as ignore rules and
filters. So we ask git's plumbing where it can answer, and override the settings of the other commands.
"""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from spk_snap.core.reporter import count
from spk_snap.core.system.git_folders import checkout_top
from spk_snap.core.system.programs import capture, own_environment
from spk_snap.core.system.reading import pieces

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_MOST_VERSIONS = 200
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1"}
#: What `status`, `diff` and `grep` would otherwise take from the user's config.
_OVERRIDES = (
    "color.grep=never",
    "diff.autoRefreshIndex=true",
    "diff.ignoreSubmodules=none",
    "diff.orderFile=/dev/null",
    "diff.relative=false",
    "diff.renames=true",
    "grep.fallbackToNoIndex=false",
    "grep.fullName=false",
    "status.renames=true",
    "status.showUntrackedFiles=normal",
    "submodule.recurse=false",
)


def _run(
    root: str, *arguments: str, stdin: bytes = b"", literal: bool = True
) -> "CompletedProcess[bytes] | None":
    """With `literal`, a path is never taken for a pattern."""
    command = ["git", "-C", root]
    for setting in _OVERRIDES:
        command += ["-c", setting]
    if literal:
        command.append("--literal-pathspecs")
    return capture([*command, *arguments], env=own_environment() | _VARIABLES, stdin=stdin)


def _output(root: str, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """None if git fails."""
    done = _run(root, *arguments, stdin=stdin)
    return done.stdout if done and done.returncode == 0 else None


def _matches(root: str, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """The output of a command that exits with 1 when it finds nothing. None if git fails."""
    done = _run(root, *arguments, stdin=stdin, literal=False)
    return done.stdout if done and done.returncode in (0, 1) else None


def _line(root: str, *arguments: str) -> str:
    return os.fsdecode(_output(root, *arguments) or b"").rstrip("\r\n")


def _names(output: bytes | None) -> list[str]:
    return [os.fsdecode(name) for name in (output or b"").split(b"\0") if name]


def _rows(output: bytes | None, width: int) -> list[list[bytes]]:
    """NUL-separated fields, in groups of `width`."""
    fields = (output or b"").split(b"\0")
    return [fields[at : at + width] for at in range(0, len(fields) - width, width)]


def _as_input(paths: Iterable[str]) -> bytes:
    """With ./ before it, no name is taken for pathspec magic."""
    return b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)


def _from_input(name: bytes) -> str:
    return os.fsdecode(name).removeprefix("./")


def _files(root: str, paths: Sequence[str], *options: str) -> list[str]:
    return _names(_output(root, "ls-files", "-z", *options, "--", *paths))


# The history.


def _changes(root: str, revisions: bytes, paths: Sequence[str], *options: str) -> bytes | None:
    """What each of these commits changed, with paths from `root`."""
    fixed = ("--stdin", "-r", "-z", "--root", "--relative", "--no-commit-id", "--no-renames")
    return _output(root, "diff-tree", *fixed, *options, "--", *paths, stdin=revisions) if revisions else None


def _all_changes(root: str, paths: Sequence[str], *options: str) -> bytes | None:
    return _changes(root, _output(root, "rev-list", "--all", "--", *paths) or b"", paths, *options)


def versions(root: str, path: str) -> Iterator[bytes]:
    """The committed versions of a file, oldest first."""
    blobs = [change.split()[3].decode() for change, _ in _rows(_all_changes(root, [path], "--raw"), 2)]
    is_filtered = blobs and filtered(root, [path])
    for blob in list(dict.fromkeys(reversed(blobs)))[:_MOST_VERSIONS]:
        data = _checked_out(root, blob, path) if is_filtered else _output(root, "cat-file", "blob", blob)
        if data is not None:
            yield data


def _checked_out(root: str, blob: str, path: str) -> bytes | None:
    """The blob as a checkout would write it, through the filters that the user has set up for this path."""
    prefix = _line(root, "rev-parse", "--show-prefix")
    return _output(root, "cat-file", "--filters", f"--path={prefix}{path}", blob)


def ever_tracked(root: str, paths: list[str]) -> list[str]:
    return sorted(set(_names(_all_changes(root, paths, "--name-only"))).intersection(paths))


def commits(root: str, path: str) -> list[str]:
    """The commits that changed a file or folder, newest first."""
    return _line(root, "rev-list", "--all", f"-{_MOST_VERSIONS}", "--", path).split()


def last_commit(root: str, path: str) -> str:
    """The commit that last changed a file. Empty if that may only be where a shallow clone ends."""
    found = _line(root, "rev-list", "-1", "HEAD", "--", path)
    is_whole = _line(root, "rev-parse", "--is-shallow-repository") == "false"
    return found if is_whole or _line(root, "rev-parse", "--verify", "--quiet", found + "^") else ""


def deleted_along_with(root: str, path: str) -> list[str]:
    """The files that were deleted by the last commit which changed `path`."""
    commit = _output(root, "rev-list", "-1", "HEAD", "--", path) or b""
    return _names(_changes(root, commit, [], "--name-only", "--diff-filter=D"))


def files_at(root: str, revision: str, paths: list[str], most: int) -> dict[str, tuple[int, bytes]] | None:
    """The mode and bytes of each file or link of at most `most` bytes. None if there is no such commit."""
    commit = _line(root, "rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}")
    listing = _output(root, "ls-tree", "-r", "-z", "--long", commit, "--", *paths) if commit else None
    if listing is None:
        return None
    blobs: dict[str, tuple[int, str, int]] = {}
    for row in _names(listing):
        fields, _, path = row.partition("\t")
        mode, kind, blob, size = fields.split()
        if kind == "blob" and int(size) <= most:
            blobs[path] = int(mode, 8), blob, int(size)
    wanted = "".join(f"{blob}\n" for _, blob, _ in blobs.values())
    contents = _output(root, "cat-file", "--batch", stdin=wanted.encode())
    if contents is None:
        return None
    with_filter = filtered(root, [path for path, (bits, _, _) in blobs.items() if not stat.S_ISLNK(bits)])
    found, end = {}, -1
    for path, (bits, blob, length) in blobs.items():
        start = contents.index(b"\n", end + 1) + 1  # Each has a line before it, and a line break after it.
        end = start + length
        data = _checked_out(root, blob, path) if path in with_filter else contents[start:end]
        if data is not None:
            found[path] = bits, data
    return found


# The working tree.


def current_branch(root: str) -> str | None:
    """Empty with no branch checked out, and None outside a repository."""
    name = _output(root, "branch", "--show-current")
    return None if name is None else os.fsdecode(name.strip())


def unsaved_work(root: str) -> list[str]:
    """Uncommitted and unpushed work, in words. Where git will not say, there may be some."""
    status = _run(root, "status", "--porcelain", "--", ".")
    if status is None or status.returncode:
        why = status.stderr.decode(errors="replace").partition("\n")[0] if status else "it does not run"
        return [f"git cannot tell whether your work is saved ({why})"] if checkout_top(root) else []
    found = []
    if changed := status.stdout.splitlines():
        found.append(f"git has uncommitted changes in {count(len(changed), 'path')}")
    if _line(root, "remote"):
        ahead = int(_line(root, "rev-list", "--count", "HEAD", "--not", "--remotes") or 0)
        if ahead:
            found.append(f"git has {count(ahead, 'unpushed commit')}")
    return found


def differs_from_head(root: str, path: str) -> bool:
    """A file that is new to git counts too, unless git ignores it."""
    changed = _output(root, "diff", "--name-only", "--diff-filter=AM", "HEAD", "--", path)
    return bool(changed or _output(root, "ls-files", "--others", "--exclude-standard", "--", path))


def tracked(root: str, paths: list[str]) -> list[str]:
    return _files(root, paths)


def uncommitted(root: str, paths: list[str]) -> list[str]:
    """The files at or below `paths` that `git add -A` and a commit of these paths would take."""
    staged = _output(
        root, "diff", "--cached", "--name-only", "--relative", "--no-renames", "-z", "--", *paths
    )
    return [*_files(root, paths, "--modified", "--others", "--exclude-standard"), *_names(staged)]


def submodules(root: str, paths: list[str]) -> list[str]:
    entries = _files(root, paths, "--stage")
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]


def outside_sparse_checkout(root: str, paths: list[str]) -> list[str]:
    return [entry.removeprefix("S ") for entry in _files(root, paths, "-t") if entry.startswith("S ")]


def markdown_with(root: str, texts: list[str]) -> list[str]:
    """The tracked Markdown files that hold one of these texts."""
    return _grep(root, texts, "--", "*.md") or []


def files_with(root: str, texts: list[str]) -> list[str] | None:
    """The text files that hold one of these texts, but for those that git ignores.

    None if git fails in a checkout: any file may then hold them.
    """
    # `--untracked` passes over a tracked file that an ignore rule matches.
    known, new = _grep(root, texts), _grep(root, texts, "--untracked")
    if known is None or new is None:
        return None if checkout_top(root) else []
    return sorted({*known, *new})


def files_with_secret(root: str, line: str) -> list[str]:
    """The line goes through stdin, since other users can read a command's arguments."""
    return _names(_matches(root, "grep", "-lzF", "--untracked", "-f", "-", stdin=os.fsencode(line)))


def known_commits(root: str, commits: list[str]) -> set[str]:
    """Those of these commits that the repository has."""
    if not commits:
        return set()
    found = _output(
        root,
        "rev-list",
        "--no-walk",
        "--ignore-missing",
        "--missing=allow-any",
        "--stdin",
        stdin="\n".join(commits).encode() + b"\n",
    )
    return set((found or b"").decode().split())


def _grep(root: str, texts: list[str], *options: str) -> list[str] | None:
    output = _matches(root, "grep", "-lzF", *(f"-e{text}" for text in texts), *options)
    if output is None:
        return None
    # With `-I`, git would also pass over a text file whose attributes call it binary.
    return [path for path in _names(output) if not _is_binary(os.path.join(root, path))]


def _is_binary(place: str) -> bool:
    with suppress(OSError):
        for piece in pieces(place):
            return b"\0" in piece[:8000]
    return False


def commit_steps(
    root: str, paths: list[str], message: str, forced: Sequence[str] = (), passing: str = ""
) -> list[list[str]]:
    """Commands that commit these paths. Of the files that git ignores, they take only `forced`.

    What lies in the folder `passing` may be gone when they are run.
    """
    known = _holding(root, paths, "--cached", "--others") if paths else []
    if not (known or forced):
        return []
    # `git add -A` fails on an ignored folder even if files in it are tracked. `-u` takes just those.
    with_new = _holding(root, known, "--others")
    only_tracked = [path for path in _holding(root, known, "--cached", "--ignored") if path not in with_new]
    brief = [path for path in known if f"{path}/".startswith(f"{passing}/") and path not in only_tracked]
    groups = {
        "-A": [path for path in known if path not in (*only_tracked, *brief)],
        "-u": only_tracked,
        "-f": list(forced),
    }
    left_out = []
    if any("__pycache__/" in path for path in _files(root, known, "--exclude-standard", "--others")):
        left_out.append(":(exclude)*.pyc")
    add = ["git", "add"]
    if _line(root, "config", "--bool", "core.sparseCheckout") == "true":
        add.append("--sparse")  # A new folder may lie outside the sparse checkout.
    commit = ["git", "commit", "-m", message]
    if _output(root, "diff", "--cached", "--name-only") != b"":
        commit += ["--", *known, *forced]  # Work that is staged already stays out of this commit.
    steps = [[*add, flag, "--", *group, *left_out] for flag, group in groups.items() if group]
    if brief:  # Unlike `git add`, it does not fail on a path that is gone.
        files = sorted(set(_files(root, brief, "--exclude-standard", "--cached", "--others")))
        steps.append(["git", "update-index", "--add", "--remove", "--", *files])
    return [*steps, commit]


def _holding(root: str, paths: list[str], *options: str) -> list[str]:
    """Those of `paths` that are, or hold, a file which `git ls-files` gives with these options."""
    files = _files(root, paths, "--exclude-standard", *options)
    return [path for path in paths if any(file == path or file.startswith(path + "/") for file in files)]


# What git leaves out of a commit, or changes on the way into one.


def ignored_files(root: str, folders: list[str]) -> set[str]:
    """The files in these folders that git ignores."""
    return set(_files(root, folders, "--others", "--ignored", "--exclude-standard"))


def ignored(root: str, paths: list[str]) -> set[str] | None:
    """Those of `paths` that git ignores, and does not track. None if it cannot tell."""
    output = _matches(root, "check-ignore", "-z", "--stdin", stdin=_as_input(paths))
    return None if output is None else {_from_input(name) for [name] in _rows(output, 1)}


def rules(root: str, paths: Sequence[str]) -> dict[str, bytes]:
    """For each of `paths` that an ignore rule matches, tracked or not: that rule, with its place."""
    output = _matches(root, "check-ignore", "-zv", "--no-index", "--stdin", stdin=_as_input(paths))
    return {
        _from_input(name): b":".join([source, line, pattern])
        for source, line, pattern, name in _rows(output, 4)
        if not pattern.startswith(b"!")
    }


def filtered(root: str, paths: Sequence[str]) -> set[str]:
    """Those of `paths` that go through a filter on their way into git, such as one that encrypts them."""
    output = _matches(root, "check-attr", "-z", "--stdin", "filter", stdin=_as_input(paths))
    return {
        _from_input(name) for name, _, value in _rows(output, 3) if value not in (b"unspecified", b"unset")
    }


def blobs_at(root: str, revision: str, paths: list[str]) -> dict[str, str] | None:
    """The id of each file at or below `paths` in a commit. None if there is no such commit."""
    listing = _output(root, "ls-tree", "-r", "-z", "--end-of-options", revision, "--", *paths)
    if listing is None:
        return None
    rows = (row.partition("\t") for row in _names(listing))
    return {path: fields.rpartition(" ")[2] for fields, _, path in rows}


def is_one_of(data: bytes, blobs: Collection[str]) -> bool:
    """Whether a file's bytes are one of these blobs, as they are or with their line endings converted."""
    from hashlib import new

    algorithm = "sha1" if len(next(iter(blobs))) == 40 else "sha256"
    forms = {data, data.replace(b"\r\n", b"\n")}
    return any(new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() in blobs for form in forms)
