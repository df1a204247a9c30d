"""A walk that reads no file: for limits, for progress and for telling when things last changed."""

import math
import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import Reporter, human_size
from spk_snap.core.store.trees import MAX_DEPTH
from spk_snap.core.system.reading import is_folder, lstat_if_there
from spk_snap.core.worktree.config import Limits
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.names import CONFIG_NAME

_LARGE_FILE = 10 << 20
# Past this many bytes, measuring everything first is cheap beside the copying that it may spare.
_MEASURE_ABOVE = 1 << 30


def survey(cover: Coverage, folder: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Every protected entry that can be seen."""
    with suppress(OSError):
        names = cover.on_the_way[folder] if folder in cover.on_the_way else os.listdir(cover.place(folder))
        for name in names:
            path = f"{folder}/{name}" if folder else name
            info = lstat_if_there(cover.place(path))
            if info is None or cover.is_excluded(path, folder=is_folder(info)):
                continue
            if is_folder(info) and cover.is_worktree(path):
                continue
            if path not in cover.on_the_way:
                yield path, info
            if is_folder(info) and path.count("/") < MAX_DEPTH:
                yield from survey(cover, path)


def _measure(cover: Coverage, limits: Limits | None) -> int:
    """The protected bytes. Past a limit, refuses and names the largest paths."""
    files, sizes = Counter[str](), Counter[str]()
    for path, info in survey(cover):
        if not is_folder(info):
            size = info.st_size if stat.S_ISREG(info.st_mode) else 0
            # A large file is named itself, and any other by the first three levels of its folder.
            folder = "/".join(path.split("/")[:-1][:3])
            group = folder if folder and size <= _LARGE_FILE else path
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


class Meter:
    """Holds a scan to the limits, and reports its progress."""

    def __init__(self, cover: Coverage, limits: Limits | None, reporter: Reporter) -> None:
        self.cover = cover
        self._limits = limits
        self._reporter = reporter
        self._files = self._admitted = self._done = 0
        self._total: int | None = None
        #: Past either of these, all is measured first.
        self._most_files = limits.max_files if limits else math.inf
        self._most_bytes = _MEASURE_ABOVE if limits or reporter.wants_progress else math.inf
        if limits:
            self._most_bytes = min(self._most_bytes, limits.max_bytes)

    def admit(self, size: int) -> None:
        """Call this before a file is read."""
        self._files += 1
        self._admitted += size
        if self._total is None and (self._admitted > self._most_bytes or self._files > self._most_files):
            self._total = _measure(self.cover, self._limits)

    def advance(self, size: int) -> None:
        self._done += size
        if self._total is None:  # For many small files, to find the total would take a third as long again.
            self._reporter.pulse()
        else:
            self._reporter.progress("Reading", self._done, max(self._total, self._done + 1))

    def stop(self) -> None:
        if self._total is not None:
            self._reporter.progress("Reading", self._done, self._done)

    def check_totals(self, files: int, size: int) -> None:
        """The limits also count the files that the stat cache spared us from reading."""
        if self._limits and (files > self._limits.max_files or size > self._limits.max_bytes):
            _measure(self.cover, self._limits)
