"""The terminal, taken over: single keys in, whole screens out."""

import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from spk_snap.cli.terminal import Part, is_styled, render, write_now

#: Chinese and Japanese text indents with this space, which Python does not call printable.
SHOWN_AS_IS = "\u3000\xa0"
#: These also hide and show the cursor.
_OWN_SCREEN, _SHELLS_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
_KEY = re.compile(r"\x1b[\[O][0-?]*[@-~]|.", re.DOTALL)
_NAMES = {"A": "up", "B": "down", "C": "right", "D": "left", "5~": "page up", "6~": "page down"}
_WINDOWS_NAMES = {"H": "up", "P": "down", "M": "right", "K": "left", "I": "page up", "Q": "page down"}


class Keyboard:
    """Where styles are off, so is every other escape sequence, and each screen is printed below the last."""

    def __init__(self) -> None:
        self.styled = is_styled(sys.stderr)
        self._typed: list[str] = []

    @staticmethod
    def size() -> tuple[int, int]:
        columns, rows = os.get_terminal_size(sys.stderr.fileno())
        return max(columns or 80, 20), max(rows or 24, 10)

    @contextmanager
    def taken(self) -> Iterator[None]:
        # By default this signal would leave the shell with no echo and no cursor.
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with _single_keys():
                try:
                    self._control(_OWN_SCREEN)
                    yield
                finally:
                    self._typed.clear()
                    self._control(_SHELLS_SCREEN)
        finally:
            signal.signal(signal.SIGTERM, earlier)

    def draw(self, rows: Sequence[Sequence[Part]]) -> None:
        lines = [render(sys.stderr, *row, keep=SHOWN_AS_IS) for row in rows]
        if self.styled:
            write_now(sys.stderr, "\x1b[H" + "\n".join("\x1b[2K" + line for line in lines) + "\x1b[J")
        else:
            write_now(sys.stderr, "\n" + "\n".join(lines) + "\n")

    def _control(self, sequence: str) -> None:
        if self.styled:
            write_now(sys.stderr, sequence)

    def key(self, drawn_for: tuple[int, int]) -> str:
        """A character, or a name such as "up". "resize" once the window is not the size it was drawn for."""
        key = self._read(drawn_for)
        if key == "\x03":
            raise KeyboardInterrupt
        return key

    def _read(self, drawn_for: tuple[int, int]) -> str:
        if sys.platform == "win32":
            import msvcrt

            key = msvcrt.getwch()
            return _WINDOWS_NAMES.get(msvcrt.getwch(), "") if key in "\0\xe0" else key
        import select

        while not self._typed:
            if select.select([sys.stdin], [], [], 0.2)[0]:
                typed = os.read(sys.stdin.fileno(), 1024).decode(errors="replace")
                self._typed = _KEY.findall(typed) or ["\x04"]  # The end of input counts as Ctrl-D.
            elif self.size() != drawn_for:
                return "resize"
        key = self._typed.pop(0)
        return _NAMES.get(key[2:], key)


@contextmanager
def _single_keys() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import termios

    fd = sys.stdin.fileno()
    usual, mode = termios.tcgetattr(fd), termios.tcgetattr(fd)
    mode[3] &= ~(termios.ECHO | termios.ICANON | termios.ISIG)
    mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
    # What was typed before the first screen was not meant for it.
    termios.tcsetattr(fd, termios.TCSAFLUSH, mode)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(fd, termios.TCSAFLUSH, usual)
