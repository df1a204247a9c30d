"""Hints: advice that names commands of ours. Only this module spells such a command."""

from spk_snap.core.reporter import command_line

_PROGRAM = "spk-snap"
#: What stands before a command in advice that was stored as plain text.
_LEADS = (": ", ", or ", "\n")


class Hint(str):
    """Text and commands, as in `Hint("To reverse this: ", ["undo"])`. A list is a command's arguments.

    As a string it has the commands for someone who is in the project. `render` gives them for anyone else.
    """

    parts: "tuple[str | list[str], ...]"

    def __new__(cls, *parts: str | list[str]) -> "Hint":
        self = super().__new__(cls, _joined(parts, None))
        self.parts = parts
        return self

    def __add__(self, other: str) -> "Hint":
        return Hint(self, other)

    def __radd__(self, other: str) -> "Hint":
        return Hint(other, self)

    def __reduce__(self) -> "tuple[type[Hint], tuple[str | list[str], ...]]":
        return Hint, self.parts


def render(text: str, directory: str | None) -> str:
    """The text for someone who has to name the project with `-C directory`."""
    if directory is None:
        return str(text)
    return _joined(text.parts if isinstance(text, Hint) else (text,), directory)


def render_stored(text: str, directory: str | None) -> str:
    """The same for the advice in a record or a result, whose formats hold only plain text."""
    if directory is None:
        return text
    program = _command([], directory)
    text = "\n" + text
    for lead in _LEADS:
        first, *rest = text.split(f"{lead}{_PROGRAM} ")
        commands = (f"{lead}{_PROGRAM if each.startswith('-C ') else program} {each}" for each in rest)
        text = first + "".join(commands)
    return text[1:]


def _joined(parts: "tuple[str | list[str], ...]", directory: str | None) -> str:
    text = ""
    for part in parts:
        if isinstance(part, Hint):
            text += _joined(part.parts, directory)
        else:
            text += part if isinstance(part, str) else _command(part, directory)
    return text


def _command(arguments: list[str], directory: str | None) -> str:
    if directory is None or arguments[:1] in (["-C"], ["fleet"]):
        return command_line([_PROGRAM, *arguments])
    return command_line([_PROGRAM, "-C", directory, *arguments])
