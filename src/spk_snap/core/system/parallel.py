"""Doing things side by side: waits on threads, and in a second process what threads only slow down."""

import _thread
import marshal
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

Ask = Callable[[int], bytes | None]


def on_threads(jobs: Sequence[Callable[[], object]]) -> None:
    """All are over when this returns, or raises the first one's error."""
    from threading import Thread

    errors: list[BaseException] = []

    def do(job: Callable[[], object]) -> None:
        try:
            job()
        except BaseException as error:
            errors.append(error)

    threads = []
    try:
        for job in jobs:
            try:
                (thread := Thread(target=do, args=[job])).start()
                threads.append(thread)
            except RuntimeError:  # The system allows no more.
                do(job)
    finally:
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]


def answers(ask: Ask, keys: Sequence[int], *, fork: bool) -> dict[int, bytes | None]:
    """`ask` must only read. With `fork`, a child takes every other key."""
    if fork and sys.platform == "linux" and not _thread._count() and len(os.sched_getaffinity(0)) > 1:
        with suppress(OSError, EOFError):
            return _answers_in_two(ask, keys)
    return {key: ask(key) for key in keys}


def _answers_in_two(ask: Ask, keys: Sequence[int]) -> dict[int, bytes | None]:
    if sys.platform != "linux":
        raise OSError("There is no fork here")
    theirs = keys[1::2]
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as pipe:
        try:
            child = os.fork()
            if child == 0:
                _answer(ask, theirs, write_end)
        finally:
            os.close(write_end)
        try:
            found = {key: ask(key) for key in keys[::2]}
            told = pipe.read()
        finally:
            pipe.close()
            os.waitpid(child, 0)
    return found | dict(zip(theirs, marshal.loads(told), strict=True))  # EOFError if the child died.


def _answer(ask: Ask, keys: Sequence[int], fd: int) -> None:
    try:
        # Drop the parent's locks: if it is killed, they must be free at once.
        os.closerange(3, fd)
        os.closerange(fd + 1, 1024)
        with open(fd, "wb") as out:
            out.write(marshal.dumps([ask(key) for key in keys]))
    finally:
        os._exit(0)
