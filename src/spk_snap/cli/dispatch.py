"""From arguments to an exit code, with every failure put into words."""

import os
import sys
from contextlib import suppress
from itertools import takewhile

from spk_snap.cli import verbs
from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.reader import named_verb, read
from spk_snap.cli.terminal import Cancelled, aimed, err, tell_hook_failed, tell_interrupted
from spk_snap.core.errors import ProgramError, SpkSnapError, UsageError, explain

_WRAP_FAILED = 125
_INTERRUPT, _BROKEN_PIPE = 2, 13


def dispatch(words: list[str]) -> int:
    _fill_closed_streams()
    command, as_json = named_verb(words), "--json" in takewhile("--".__ne__, words)
    try:
        if call := read(words):
            verb, directory, values = call
            as_json = values.get("as_json", False)
            code = verb(Context(directory), **values)
        else:
            from spk_snap.cli.app import run

            if words[:1] == ["-C"] and words[-1] == "hook" and command not in verbs.NAMES:
                # Such as `-C $DIR hook`, with a variable that is empty or holds a space.
                command = "hook"
                raise UsageError("these arguments make no sense", 'Use: spk-snap [-C "DIR"] hook')
            code = run(words)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        _die_of(_BROKEN_PIPE)
        return 1
    except KeyboardInterrupt as interrupt:
        tell_interrupted()
        if not isinstance(interrupt, Cancelled):
            _die_of(_INTERRUPT)
        return 128 + _INTERRUPT
    except (OSError, MemoryError, SpkSnapError) as error:
        return _fail(explain(error), command, as_json=as_json and command != "wrap")
    except Exception as error:
        if os.environ.get("SPK_SNAP_DEBUG"):
            raise
        hint = "This is a bug in spk-snap. Run spk-snap status, and report it with SPK_SNAP_DEBUG=1 set."
        return _fail(SpkSnapError(f"internal error: {error!r}", hint), command, as_json=as_json)


def _fill_closed_streams() -> None:
    """Python gives None for each, and the next file that we open would get its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode, encoding="utf-8")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def _die_of(number: int) -> None:
    from spk_snap.core.system.signals import die_of

    die_of(number)


def _fail(error: SpkSnapError, command: str, *, as_json: bool) -> int:
    code = error.exit_code
    if command == "wrap" and not isinstance(error, UsageError | ProgramError):
        code = _WRAP_FAILED
    if command == "hook":
        # Exit code 2 would block the user's prompt.
        tell_hook_failed(error)
        return 1
    if as_json:
        from spk_snap.core.results import ConsentError

        plan = {"plan": error.plan} if isinstance(error, ConsentError) else {}
        with suppress(OSError):
            emit_json(
                {
                    "error": {
                        "code": error.code,
                        "message": error.message,
                        "hint": aimed(error.hint),
                        "exit_code": code,
                        **plan,
                    }
                }
            )
    err(("spk-snap: error: ", "red"), error.message)
    for line in aimed(error.hint).splitlines():
        err(("  hint: ", "cyan"), line)
    return code
