"""Every failure a caller can meet: a message, a hint and an exit code."""

import errno
import os

from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some


class SpkSnapError(Exception):
    """The base of all errors. `hint` is the next step; `code` is stable and appears in `--json`."""

    code = "failed"
    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def with_hint(self) -> str:
        return self.message + "\n" + self.hint


class UsageError(SpkSnapError):
    """An argument makes no sense."""

    code = "usage"
    exit_code = 2


class ConfigError(SpkSnapError):
    """`.spk-snap.toml` or an environment variable is wrong."""

    code = "config"


class NotFoundError(SpkSnapError):
    """No such snapshot, path, transaction or conflict."""

    code = "not-found"


class RefusedError(SpkSnapError):
    """The request is well formed, but carrying it out is not allowed or not safe."""

    code = "refused"


class BusyError(SpkSnapError):
    """Another writer, or an open transaction, has the project."""

    code = "busy"


class DecisionNeededError(SpkSnapError):
    """An interrupted transaction cannot be finished without a choice."""

    code = "decision-needed"
    exit_code = 3


class DamagedError(SpkSnapError):
    """Stored data is missing, corrupt or not acceptable."""

    code = "damaged"

    def __init__(self, message: str, hint: str = Hint("Run: ", ["verify", "--repair"])) -> None:
        super().__init__(message, hint)


class StorageError(SpkSnapError):
    """The file system refused a read or a write."""

    code = "storage"


class UnchangeableError(StorageError):
    """A plan is carried out but for some paths. Its journal stays, so the next command tries them again."""

    def __init__(self, refused: dict[str, str]) -> None:
        self.names = some([f"{path} ({why})" for path, why in sorted(refused.items())], 20)
        super().__init__(
            f"all else is done, but this cannot be changed: {self.names}",
            Hint(
                "Close the program that holds it, or make it writable. Then, to finish: ",
                ["recover"],
                "\nTo finish without it: ",
                ["recover", "--accept"],
            ),
        )


class ProgramError(SpkSnapError):
    """The command could not be started. `exit_code` is 126 or 127, as in a shell."""

    code = "program"

    def __init__(self, message: str, hint: str, exit_code: int) -> None:
        super().__init__(message, hint)
        self.exit_code = exit_code


_FULL = Hint("Free some space (", ["gc"], " may help), then run the command again.")
_DENIED = "Check the permissions of that path, then run the command again."
_HINTS = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.ENOENT: "Check that path, then run the command again.",
    errno.EISDIR: "Name a file, not a folder.",
    errno.EACCES: _DENIED,
    errno.EPERM: _DENIED,
    errno.EROFS: "Only commands that read work here. To write, mount the file system read-write.",
    errno.EIO: Hint("Check the disk, then run: ", ["verify"]),
}


def explain(error: OSError | MemoryError | SpkSnapError) -> SpkSnapError:
    """Give an operating-system error a message and a next step."""
    if isinstance(error, SpkSnapError):
        return error
    if isinstance(error, MemoryError):
        hint = "Close other programs, or leave very large files out with exclude in .spk-snap.toml."
        return SpkSnapError("there is not enough memory for this", hint)
    cause = error.strerror or str(error)
    path = error.filename2 or error.filename
    message = f"{cause}: {os.fsdecode(path)}" if isinstance(path, str | bytes) else cause
    return StorageError(message, _HINTS.get(error.errno or 0, "Mend that, then run the command again."))
