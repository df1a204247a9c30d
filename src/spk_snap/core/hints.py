"""Hints: advice that names commands of ours. Only this module spells such a command."""

import os

from spk_snap.core.reporter import command_line

_PROGRAM = "spk-snap"
#: What stands before a command in advice that was stored as plain text.
_LEADS = (": ", ", or ", "? ", "run ", "\n")
#: A command that starts so does not depend on the folder that it is typed in.
_AIMED = ("-C", "--home", "fleet")


class Hint(str):
    """Text and commands, as in `Hint("To reverse this: ", ["undo"])`. A list is a command's arguments.

    As a string it has the commands for someone who is in the project. `outside` gives them for anyone else.
    """

    parts: "tuple[str | list[str], ...]"

    def __new__(cls, *parts: str | list[str]) -> "Hint":
        self = super().__new__(cls, _joined(parts, None))
        self.parts = parts
        return self

    @classmethod
    def from_text(cls, text: str) -> "Hint":
        """Advice as records and results hold it, whose formats have only plain text."""
        if isinstance(text, Hint):
            return text
        first, *rest = text.split(f"{_PROGRAM} ")
        parts: list[str | list[str]] = [first]
        for before, after in zip([first, *rest], rest, strict=False):
            is_command = before.endswith(_LEADS) or (not before and len(parts) == 1)
            is_aimed = after.startswith(_AIMED)
            parts += [[] if is_command and not is_aimed else _PROGRAM, f" {after}"]
        return cls(*parts)

    def outside(self, directory: str | None) -> str:
        """For someone who has to name the project, with `-C directory`."""
        return _joined(self.parts, directory)

    def __add__(self, other: str) -> "Hint":
        return Hint(self, other)

    def __radd__(self, other: str) -> "Hint":
        return Hint(other, self)

    def __reduce__(self) -> "tuple[type[Hint], tuple[str | list[str], ...]]":
        return Hint, self.parts


def _joined(parts: "tuple[str | list[str], ...]", directory: str | None) -> str:
    text = ""
    for part in parts:
        if isinstance(part, Hint):
            text += _joined(part.parts, directory)
        else:
            text += part if isinstance(part, str) else _command(part, directory)
    return text


def _command(arguments: list[str], directory: str | None) -> str:
    if directory is None or "".join(arguments[:1]) in _AIMED:
        return command_line([_PROGRAM, *arguments])
    aim = ["--home"] if directory == os.path.realpath(os.path.expanduser("~")) else ["-C", directory]
    return command_line([_PROGRAM, *aim, *arguments])
