"""How the library, which never prints, tells its caller what is going on."""

import sys
from collections.abc import Iterable, Iterator, Sequence

TYPE_CHECKING = False  # To import `typing` would cost the hook a tenth of its time.
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")


class Reporter:
    """Ignores everything. Subclass it, and pass an instance to `Project.open`."""

    #: Finding the total for `progress` costs a walk, so it is done only on request.
    wants_progress = False

    def notice(self, text: str) -> None:
        """Something the user should know, such as a recovery or a skipped file."""

    def step(self, text: str) -> None:
        """A long step has begun. An empty text says that the last one has ended."""

    def progress(self, label: str, done: int, total: int) -> None:
        """Work has reached `done` of `total`. The last call has `done == total`."""

    def pulse(self, *, is_over: bool = False) -> None:
        """Work of unknown size goes on, or `is_over`. It is called often, also during quick work."""


def tracked(reporter: Reporter, label: str, items: "Sequence[T]") -> "Iterator[T]":
    try:
        for done, item in enumerate(items):
            reporter.progress(label, done, len(items))
            yield item
    finally:
        reporter.progress(label, len(items), len(items))


class Notices(Reporter):
    """Keeps them for a caller that has no terminal."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    def notice(self, text: str) -> None:
        self._texts.append(text)

    def take(self) -> list[str]:
        """Those since the last call, each once."""
        texts, self._texts = self._texts, []
        return list(dict.fromkeys(texts))


class Alert(str):
    """A notice that the hook shows to the user, where it only logs the others."""


class AlertForBoth(Alert):
    """One that the model needs too, since files have changed under it."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def human_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.0f} {unit}" if unit == "B" or size >= 9.95 else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def some(items: list[str], most: int = 5) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def quote(word: str) -> str:
    """One word of a command that can be pasted into a shell."""
    if sys.platform == "win32":
        return quote_for_windows(word)
    if word and all(char.isalnum() or char in "@%+=:,./_-" for char in word):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


def quote_for_windows(word: str) -> str:
    """For PowerShell, and where one form serves both, for cmd.exe too."""
    plain = word and all(char.isalnum() or char in "+=:./\\_-" for char in word)
    if plain and not (word[0] == "-" and ("." in word or ":" in word)):  # PowerShell would split that.
        return word
    # PowerShell also takes typographic quotes for quotes.
    if not any(char in '$`"%!\u201c\u201d\u201e' for char in word) and not word.endswith("\\"):
        return f'"{word}"'
    return "'" + "".join(char * (1 + (char in "'\u2018\u2019\u201a\u201b")) for char in word) + "'"


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))
