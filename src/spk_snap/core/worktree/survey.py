"""A walk that reads no file: for limits, for progress and for telling when things last changed."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import human_size
from spk_snap.core.store.trees import MAX_DEPTH
from spk_snap.core.system.reading import is_folder, lstat_if_there
from spk_snap.core.worktree.config import Limits
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import CONFIG_NAME


def survey(cover: Coverage, folder: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Every protected entry that can be seen."""
    with suppress(OSError):
        for name in (
            cover.on_the_way[folder] if folder in cover.on_the_way else os.listdir(cover.place(folder))
        ):
            path = f"{folder}/{name}" if folder else name
            info = lstat_if_there(cover.place(path))
            if info is None or cover.is_excluded(path, folder=is_folder(info)):
                continue
            if path not in cover.on_the_way:
                yield path, info
            if is_folder(info) and path.count("/") < MAX_DEPTH:
                yield from survey(cover, path)


def measure(cover: Coverage, limits: Limits | None) -> int:
    """The protected bytes. Past a limit, refuses and names the largest paths."""
    files, sizes = Counter[str](), Counter[str]()
    for path, info in survey(cover):
        if not is_folder(info):
            size = info.st_size if stat.S_ISREG(info.st_mode) else 0
            group = path if size > 10 << 20 else "/".join(path.split("/")[:-1][:3]) or path
            files[group] += 1
            sizes[group] += size
    if limits and files.total() > limits.max_files:
        largest = ", ".join(f"{shown(path)} ({number:,})" for path, number in files.most_common(3))
        raise _over(f"{files.total():,} files", f"max_files of {limits.max_files:,}", largest)
    if limits and sizes.total() > limits.max_bytes:
        largest = ", ".join(f"{shown(path)} ({human_size(size)})" for path, size in sizes.most_common(3))
        raise _over(human_size(sizes.total()), f"max_bytes of {limits.max_bytes:,}", largest)
    return sizes.total()


def _over(amount: str, limit: str, largest: str) -> RefusedError:
    message = f"the protected paths hold {amount}, over the {limit}; the largest: {largest}"
    return RefusedError(message, f"In {CONFIG_NAME}, add them to exclude, or raise the limit under [limits].")
