"""Writing to the terminal. Names and labels may be anyone's, so all text is escaped on the way."""

import os
import sys
import time

from spk_snap.core.errors import SpkSnapError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import Reporter

TYPE_CHECKING = False  # To import `typing` would cost the hook a tenth of its time.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal, TextIO

    Style = Literal[
        "bold", "dim", "red", "green", "yellow", "cyan", "underline", "on red", "on green", "on cyan"
    ]
else:
    Style, TextIO = str, object
_CODES: dict[Style, int | str] = {
    "bold": 1,
    "dim": 2,
    "underline": 4,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "cyan": 36,
    "on red": "30;41",
    "on green": "30;42",
    "on cyan": "30;46",
}
#: Text, or text with a style.
Part = str | tuple[str, Style | None]


#: The project, while hints have to name it with `-C`.
_hint_directory: str | None = None
#: Whether a line of progress stands on the terminal.
_is_drawn = False


def aim_hints_at(directory: str | None) -> None:
    global _hint_directory
    _hint_directory = directory


def aimed(advice: str) -> str:
    """With commands that work from the folder that the user typed in."""
    return Hint.from_text(advice).outside(_hint_directory)


def escape(text: str, keep: str = "") -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else _escaped(char) for char in text)


def _escaped(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # a byte that was not UTF-8
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def is_styled(stream: TextIO | None) -> bool:
    if sys.platform == "win32" and not (os.environ.get("WT_SESSION") or os.environ.get("TERM")):
        return False
    return is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def can_ask() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def render(stream: TextIO, *parts: Part, keep: str = "") -> str:
    styled, line = is_styled(stream), ""
    for part in parts:
        text, style = (part, None) if isinstance(part, str) else part
        text = escape(aimed(text) if isinstance(text, Hint) else text, keep)
        line += f"\x1b[{_CODES[style]}m{text}\x1b[0m" if styled and style and text else text
    return line.rstrip(" ").encode(stream.encoding, "backslashreplace").decode(stream.encoding)


def out(*parts: Part) -> None:
    """One line of a result."""
    _draw("")
    if sys.stdout:
        sys.stdout.write(render(sys.stdout, *parts) + "\n")


def out_bytes(data: bytes) -> None:
    _draw("")
    sys.stdout.flush()
    sys.stdout.buffer.write(data)


def err(*parts: Part, end: str = "\n") -> None:
    """One line for the person."""
    _draw("")
    write_now(sys.stdout, "")
    write_now(sys.stderr, render(sys.stderr, *parts) + end if sys.stderr else "")


def write_now(stream: TextIO | None, text: str) -> None:
    """A terminal that has gone away must not stop a rollback."""
    try:
        if stream:
            stream.write(text)
            stream.flush()
    except OSError:
        pass


class Cancelled(KeyboardInterrupt):
    """Ctrl-C at a question. It is an answer, so the command exits rather than dying of the signal."""


def ask(question: str) -> str:
    """The answer in lower case; empty at the end of input."""
    try:
        err((question, "bold"), end=" ")
        answer = sys.stdin.buffer.readline()
    except KeyboardInterrupt:
        raise Cancelled from None
    if not answer.endswith(b"\n"):
        err()
    return answer.decode(errors="replace").strip().lower()


def ask_yes_or_no(question: str) -> bool:
    while (answer := ask(f"{question} [y]es / [N]o:")) not in ("", "n", "no", "y", "yes"):
        pass
    return answer in ("y", "yes")


def tell_interrupted() -> None:
    err()
    err(("spk-snap: ", "red"), "interrupted")


def table(rows: list[list[Part]], right: tuple[int, ...] = (), say: "Callable[..., None]" = out) -> None:
    """Aligned columns. The columns in `right` hold numbers."""
    cells = [[(escape(c), None) if isinstance(c, str) else (escape(c[0]), c[1]) for c in row] for row in rows]
    widths = [max(len(row[column][0]) for row in cells) for column in range(len(cells[0]))] if cells else []
    for row in cells:
        parts: list[Part] = []
        for column, (text, style) in enumerate(row):
            padding = " " * (widths[column] - len(text))
            parts += [padding, (text, style), "  "] if column in right else [(text, style), padding + "  "]
        say(*parts)


def _draw(text: str) -> None:
    """A line that the next one replaces."""
    global _is_drawn
    if text or _is_drawn:
        _is_drawn = bool(text)
        write_now(sys.stderr, f"\r{text}\x1b[K")


class TerminalReporter(Reporter):
    """Notices on stderr, and a sign of progress there once work has gone on for half a second."""

    def __init__(self) -> None:
        self.wants_progress = is_styled(sys.stderr)
        self._step = ""
        #: When the work at hand began, and when we last drew. Between two pieces of work, the first is None.
        self._began: float | None = None
        self._drawn_at = 0.0

    def notice(self, text: str) -> None:
        self.clear()
        first, *rest = aimed(text).split("\n")
        err(("spk-snap: ", "yellow"), first)
        for line in rest:
            err("  ", line)

    def _is_due(self, pause: float) -> bool:
        now = time.monotonic()
        self._began = self._began or now
        if now < self._began + 0.5 or now < self._drawn_at + pause:
            return False
        self._drawn_at = now
        return True

    def progress(self, label: str, done: int, total: int) -> None:
        if done >= total:
            self.clear()
        elif self.wants_progress and self._is_due(0.1):
            filled = 30 * done // total
            _draw(f"{label} [{'#' * filled}{'.' * (30 - filled)}] {100 * done // total:3}%")

    def pulse(self, *, is_over: bool = False) -> None:
        if is_over:
            self._began = None
            _draw(self._step)
        elif self.wants_progress and self._is_due(0.3):  # The longer pause lets a bar come first.
            _draw(f"{self._step or 'Working'} ({self._drawn_at - (self._began or 0):.0f} s)")

    def step(self, text: str) -> None:
        self.clear()
        if text and self.wants_progress:
            import shutil

            # A line that wrapped could not be cleared.
            self._step = render(sys.stderr, (escape(text)[: shutil.get_terminal_size().columns - 10], "dim"))
            _draw(self._step)

    def clear(self) -> None:
        self._step = ""
        _draw("")


def tell_hook_failed(error: SpkSnapError) -> None:
    """In one line, since agents show no more."""
    err(f"spk-snap hook: {error.message}. {error.hint}".replace("\n", " "))
