"""Which files git would leave out of a commit, or change on the way into one."""

import os
from collections.abc import Sequence

from spk_snap.core.system.programs import capture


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
