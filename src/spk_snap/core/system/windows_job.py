"""A command in a job object, which holds all that the command starts, and ends it all if we die."""

import _winapi
import ctypes
import msvcrt
import os
import struct
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

assert sys.platform == "win32"

# ruff: noqa: E402
from spk_snap.core.system.reading import open_fd
from spk_snap.core.system.signals import GRACE_SECONDS, HeldSignals
from spk_snap.core.system.windows.api import BOOL, DWORD, HANDLE, POINTER, SIZE, TEXT, close, function

_create_job = function("CreateJobObjectW", POINTER, TEXT, result=HANDLE)
_set_job = function("SetInformationJobObject", HANDLE, DWORD, POINTER, DWORD)
_query_job = function("QueryInformationJobObject", HANDLE, DWORD, POINTER, DWORD, POINTER)
_end_job = function("TerminateJobObject", HANDLE, DWORD)
_start_attributes = function("InitializeProcThreadAttributeList", POINTER, DWORD, DWORD, POINTER)
_set_attribute = function("UpdateProcThreadAttribute", POINTER, DWORD, SIZE, POINTER, SIZE, POINTER, POINTER)
_drop_attributes = function("DeleteProcThreadAttributeList", POINTER, result=None)
_create_process = function(
    "CreateProcessW", TEXT, POINTER, POINTER, POINTER, BOOL, DWORD, POINTER, TEXT, POINTER, POINTER
)

_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_KILL_ON_JOB_CLOSE = 0x2000
_JOB_LIST = 0x2000D
_USE_STD_HANDLES = 0x100
_UNICODE_ENVIRONMENT, _EXTENDED_STARTUP_INFO = 0x400, 0x80000

# JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with its LimitFlags as the only field that is set.
_LIMITS = struct.Struct(f"16xI{124 if ctypes.sizeof(POINTER) == 8 else 92}x")
# JOBOBJECT_BASIC_ACCOUNTING_INFORMATION: ActiveProcesses.
_COUNTS = struct.Struct("40xI4x")
# STARTUPINFOEXW: cb, three texts, seven numbers, dwFlags, a reserved pointer, three handles, the attributes.
_STARTUP = struct.Struct("I3P28xI4xP3PP")
# PROCESS_INFORMATION: the process, its thread and their ids.
_STARTED = struct.Struct("PPII")


class Job:
    timed_out = left_running = False

    def __init__(
        self, line: str, cwd: str | None, env: Mapping[str, str] | None, output: int | None, answers: bytes
    ) -> None:
        self._job = _create_job(None, None)
        try:
            self._limit(_KILL_ON_JOB_CLOSE)
            with ExitStack() as cleanup:
                streams = (0, 1, 2) if output is None else (_holding(answers, cleanup), output, output)
                self._process = _start(self._job, line, cwd, env, streams)
        except BaseException:
            close(self._job)
            raise

    def _limit(self, flags: int) -> None:
        _set_job(self._job, _EXTENDED_LIMITS, _LIMITS.pack(flags), _LIMITS.size)

    def wait(self, signals: HeldSignals, timeout: float | None, tick: Callable[[], None]) -> int:
        """The console gives Ctrl-C to the command too. Otherwise, Windows cannot ask a process to end."""
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            while _winapi.WaitForSingleObject(self._process, 50) == _winapi.WAIT_TIMEOUT:
                self.timed_out |= deadline is not None and time.monotonic() >= deadline
                if self.timed_out or signals.take_undelivered():
                    _end_job(self._job, 1)
                tick()
            status = _winapi.GetExitCodeProcess(self._process)
            if stopped := bool(self.timed_out or signals.first):
                _end_job(self._job, 1)
            # A process keeps its files until it is quite gone.
            self.left_running = not self._empties(GRACE_SECONDS if stopped else 0.1, tick)
            self._limit(0)  # An editor or a daemon that it started lives on.
            return status
        finally:
            close(self._process)
            close(self._job)

    def _empties(self, seconds: float, tick: Callable[[], None]) -> bool:
        deadline, counts = time.monotonic() + seconds, ctypes.create_string_buffer(_COUNTS.size)
        while _query_job(self._job, _ACCOUNTING, counts, _COUNTS.size, None) and _COUNTS.unpack(counts)[0]:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)
            tick()
        return True


def _holding(answers: bytes, cleanup: ExitStack) -> int:
    """A pipe to read a few bytes from."""
    reading, writing = os.pipe()
    cleanup.callback(os.close, reading)
    with open(writing, "wb") as pipe:
        pipe.write(answers)
    return reading


def _start(
    job: int, line: str, cwd: str | None, env: Mapping[str, str] | None, streams: Sequence[int]
) -> int:
    """The process is born in the job. Were it added afterwards, our death in between would leave it out."""
    size, jobs = SIZE(), HANDLE(job)
    with suppress(OSError):  # This call only tells the size.
        _start_attributes(None, 1, 0, ctypes.byref(size))
    attributes = ctypes.create_string_buffer(size.value)
    _start_attributes(attributes, 1, 0, ctypes.byref(size))
    with ExitStack() as cleanup:
        cleanup.callback(_drop_attributes, attributes)
        _set_attribute(attributes, 0, _JOB_LIST, ctypes.byref(jobs), ctypes.sizeof(jobs), None, None)
        handles = [_inheritable(fd, cleanup) for fd in streams]
        fields = (_STARTUP.size, 0, 0, 0, _USE_STD_HANDLES, 0, *handles, ctypes.addressof(attributes))
        started = ctypes.create_string_buffer(_STARTED.size)
        _create_process(
            None,
            ctypes.create_unicode_buffer(line),
            None,
            None,
            True,
            _UNICODE_ENVIRONMENT | _EXTENDED_STARTUP_INFO,
            None if env is None else _environment_block(env),
            cwd,
            _STARTUP.pack(*fields),
            started,
        )
    process, thread, *_ = _STARTED.unpack(started.raw)
    close(thread)
    return int(process)


def _inheritable(fd: int, cleanup: ExitStack) -> int:
    try:
        os.fstat(fd)  # A missing stream has the handle -2, which `dup` would take for our own thread.
        copy = os.dup(fd)
    except OSError:  # We have no such stream ourselves.
        copy = open_fd(os.devnull, os.O_RDWR)
    cleanup.callback(os.close, copy)
    os.set_inheritable(copy, True)
    return msvcrt.get_osfhandle(copy)


def _environment_block(env: Mapping[str, str]) -> bytes:
    """Windows wants the names sorted, and each once without regard to case."""
    lines = {name.upper(): f"{name}={value}\0" for name, value in env.items()}
    return ("".join(lines[name] for name in sorted(lines)) + "\0\0").encode("utf-16-le", "surrogatepass")
