"""Reads any valid command line without typer, whose import takes longer than most verbs do.

It explains nothing. Whatever it cannot read goes to typer, which gives the help or the error.
"""

from collections.abc import Iterator

from spk_snap.cli import verbs
from spk_snap.cli.context import HOME
from spk_snap.cli.parameters import Parameter, argument, declared, flag, option
from spk_snap.core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: What may come before a verb.
LEADING = {
    "directory": option("-C", "DIR", "Run as if started in DIR."),
    "home": flag("--home", "Work on your agents' folders in your home: memory, skills, settings."),
    "version": flag("--version", "Print the version."),
}
_REST = {"rest": argument("COMMAND", "", many=True, ends_options=True)}


def read(words: list[str]) -> "tuple[verbs.Run, str | None, dict[str, Any]] | None":
    """The verb's function, `-C`'s folder and the function's keywords."""
    try:
        leading = _values(LEADING | _REST, words)
        if leading["version"]:
            return None if leading["rest"] else (verbs.version, leading["directory"], {})
        name, *rest = leading["rest"]
        found = verbs.load(name) if name in verbs.NAMES else None
        if isinstance(found, verbs.Group):
            name, *rest = _values(_REST, rest)["rest"]
            found = found.verbs.get(name)
        return found and (
            found,
            start_folder(leading["directory"], home=leading["home"]),
            _values(declared(found), rest),
        )
    except ValueError:
        return None


def start_folder(directory: str | None, *, home: bool) -> str | None:
    if home and directory is not None:
        raise UsageError("--home and -C name two projects", "Give only one of them.")
    return HOME if home else directory


def named_verb(words: list[str]) -> str:
    """The word in the verb's place, also in a line that is not valid."""
    rest = iter(words)
    for word in rest:
        if word == "-C":
            next(rest, None)
        elif not word.startswith("-"):
            return word
    return ""


def _values(parameters: dict[str, Parameter], words: list[str]) -> "dict[str, Any]":
    options = {name: each for each in parameters.values() for name in each.names}
    arguments = [each for each in parameters.values() if not each.names]
    given: dict[Parameter, list[str]] = {each: [] for each in parameters.values()}
    loose: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            loose += rest
        elif word.startswith("-") and word != "-":
            for each, text in _options_in(word, rest, options):
                given[each].append(text)
        else:
            loose += [word, *rest] if any(each.ends_options for each in arguments) else [word]
    for each in arguments:
        taken = len(loose) if each.many else 1
        given[each], loose = loose[:taken], loose[taken:]
    if loose:
        raise ValueError
    return {key: _value(each, given[each]) for key, each in parameters.items()}


def _options_in(
    word: str, rest: Iterator[str], options: dict[str, Parameter]
) -> Iterator[tuple[Parameter, str]]:
    """Such as `--to 1`, `--to=1`, `-m text`, `-mtext` and `-pS text`."""
    name, equals, attached = word.partition("=")
    if not word.startswith("--"):
        name, equals, attached = word[:2], "", word[2:]
    if (found := options.get(name)) is None or (found.type is bool and equals):
        raise ValueError
    if found.type is bool:
        yield found, "set"
        if attached.startswith("-"):  # `-y-json` is not `-y --json`.
            raise ValueError
        if attached:
            yield from _options_in(f"-{attached}", rest, options)
    elif (text := attached if equals or attached else next(rest, None)) is None:
        raise ValueError
    else:
        yield found, text


def _value(parameter: Parameter, texts: list[str]) -> object:
    if parameter.required and not texts:
        raise ValueError
    values = [parameter.type(text) for text in (texts if parameter.many else texts[-1:])]
    if parameter.least is not None and any(value < parameter.least for value in values):
        raise ValueError
    return values if parameter.many else values[0] if values else parameter.default
