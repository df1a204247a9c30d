"""Holding a scan to the limits, and reporting its progress."""

import time

from spk_snap.core.reporter import Reporter
from spk_snap.core.worktree.config import Limits
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.survey import measure

# From here on, a walk that reads nothing is cheap beside the copying that it may spare.
_MEASURE_ABOVE = 1 << 30
_QUIET_SECONDS = 0.5


class Meter:
    def __init__(self, cover: Coverage, limits: Limits | None, reporter: Reporter) -> None:
        self.cover = cover
        self._limits = limits
        self._reporter = reporter
        self._files = self._admitted = self._done = 0
        self._total: int | None = None
        self._show_from = time.monotonic() + _QUIET_SECONDS if reporter.wants_progress else None
        self._shown = False

    def admit(self, size: int, files: int = 1) -> None:
        """Called before files are read."""
        self._files += files
        self._admitted += size
        if self._limits and self._total is None:
            most = min(self._limits.max_bytes, _MEASURE_ABOVE)
            if self._admitted > most or self._files > self._limits.max_files:
                self._total = measure(self.cover, self._limits)

    def advance(self, size: int) -> None:
        self._done += size
        if self._show_from is not None and time.monotonic() > self._show_from:
            if self._total is None:
                self._total = measure(self.cover, self._limits)
            self._shown = True
            self._reporter.progress("Reading", self._done, max(self._total, self._done + 1))

    def stop(self) -> None:
        if self._shown:
            self._reporter.progress("Reading", self._done, self._done)

    def check_totals(self, files: int, size: int) -> None:
        """Files that the cache spared us count too."""
        if self._limits and (files > self._limits.max_files or size > self._limits.max_bytes):
            measure(self.cover, self._limits)
