"""Standing between spk-snap and the file system: each primitive of `system.fs` becomes a step."""

import errno
import os
import re
import signal
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from spk_snap.core.system import fs
from spk_snap.core.system.reading import within

PRIMITIVES = (
    "create", "write", "sync", "rename", "link", "unlink", "mkdir", "rmdir", "chmod", "symlink", "touch",
)  # fmt: skip
_TAKE_SPACE = ("create", "write", "sync", "link", "mkdir", "symlink")
_PLAIN_NAMES = (
    (r"project/\.specify/\.snapshots", "store"),
    (r"state/projects/\w+/\w+-\w+", "spare"),
    (re.escape(fs.TEMP_PREFIX) + r"\w+", "TEMP"),
    (r"\b[0-9A-Z]{26}\b", "ID"),
)


class Step(NamedTuple):
    primitive: str
    #: What it changes, without what differs from run to run: "store/packs/ID.pack".
    path: str
    #: What a sync is for, as the product labels it: "pack name". Other steps have no label.
    label: str

    def __str__(self):
        return f"{self.primitive} {self.path}" + (f" ({self.label})" if self.label else "")


class Steps:
    """Calls `watcher(step)` before each step. It may raise, die, or return True to leave a sync out."""

    def __init__(self, base, disk, elsewhere):
        """`elsewhere` names the folders in `base` that are each on a file system of their own."""
        self._base, self._disk, self._elsewhere = os.fspath(base), disk, elsewhere
        self._watcher = None
        self._paths = {}

    def install(self, monkeypatch):
        for name in PRIMITIVES:
            monkeypatch.setattr(fs, name, partial(self._take, name, getattr(fs, name)))
        real_open = os.open

        def noting_open(path, *arguments, **options):
            fd = real_open(path, *arguments, **options)
            self._paths[fd] = path
            return fd

        monkeypatch.setattr(os, "open", noting_open)
        monkeypatch.setattr(fs, "start_sync", lambda fd: None)

    @contextmanager
    def watched(self, watcher):
        self._watcher = watcher
        try:
            yield
        finally:
            self._watcher = None

    def _device(self, path):
        top = path[len(self._base) + 1 :].partition("/")[0]
        return top if top in self._elsewhere else ""

    def _take(self, name, real, *arguments):
        if name in ("rename", "link") and self._device(arguments[0]) != self._device(arguments[1]):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        subject = arguments[1] if name in ("rename", "link", "symlink") else arguments[0]
        path = self._paths[subject] if isinstance(subject, int) else os.fspath(subject)
        if self._watcher and within(path, self._base):
            plain = path[len(self._base) + 1 :].replace(os.sep, "/")
            for pattern, word in _PLAIN_NAMES:
                plain = re.sub(pattern, word, plain)
            if name == "write":  # A write that fails, or is killed, has often done part of its work.
                fd, data = arguments
                real(fd, data[: len(data) // 2])
                arguments = fd, data[len(data) // 2 :]
            try:
                left_out = self._watcher(Step(name, plain, arguments[1] if name == "sync" else ""))
            except OSError as error:  # As from the real call, which knows a path only if it was given one.
                error.filename = None if isinstance(subject, int) else path
                raise
            if name == "sync" and not left_out:
                self._disk.sync(subject, path)
        return None if name == "sync" else real(*arguments)


class Fault:
    """A watcher that strikes at step `number`. A full disk stays full; an I/O error happens once."""

    def __init__(self, kind, number):
        self.kind, self._waiting = kind, number
        self.struck = None

    def __call__(self, step):
        self._waiting -= 1
        if self._waiting == -1:
            self.struck = step
        elif not (self.struck and self.kind == "ENOSPC" and step.primitive in _TAKE_SPACE):
            return
        if self.kind == "crash":
            os._exit(CRASHED)
        if self.kind == "SIGINT":
            signal.raise_signal(signal.SIGINT)
            return
        number = getattr(errno, self.kind)
        raise OSError(number, os.strerror(number))


CRASHED = 86
