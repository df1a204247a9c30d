"""Where a command line will write: in which project, and what in the home folder."""

import os
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from spk_snap.kits.kit import HomeFolder, Kit, Target, all_kits, spec_kit
from spk_snap.kits.launch import launch_of, program_name, values_of
from spk_snap.kits.speckit.command import recognise

#: The options by which a launcher changes folder before it runs a program.
_CHANGE_FOLDER = {
    "env": ("-C", "--chdir"),
    "uv": ("--directory",),
    "uvx": ("--directory",),
    "pnpm": ("-C", "--dir"),
    "yarn": ("--cwd",),
    "bun": ("--cwd",),
}


class Reach(Struct, frozen=True):
    #: The command without a leading `env`.
    words: list[str]
    #: The kit whose installer it is. None for any other program, which may start one.
    kit: Kit | None
    #: The folder that it works in. None when that is where it starts.
    folder: str | None = None
    #: Whether it takes `folder` itself for the project, and so may make one there.
    is_root: bool = False
    #: The variable that names `folder`. Older releases ignore it, and write where they start.
    variable: str = ""


def reach_of(command: Sequence[str], start: str) -> Reach:
    words, variables, cwd = _without_env(list(command), start)
    specify = recognise(words)
    kit = spec_kit() if specify else next((each for each in all_kits() if each.is_run_by(words)), None)
    own: list[str] = []
    if kit:
        own = specify.arguments if specify else words[launch_of(words).at + 1 :]
        cwd = _after_launcher(words[: len(words) - len(own)], variables, cwd)
    target = (kit or spec_kit()).target
    named = specify.init_target() if specify else _named_in(own, target) if kit else None
    if named is not None:
        return Reach(words, kit, os.path.realpath(os.path.join(cwd, named)), True)
    if value := variables.get(target.variable):
        return Reach(words, kit, os.path.realpath(os.path.join(cwd, value)), True, target.variable)
    cwd = os.path.realpath(cwd)
    return Reach(words, kit, None if cwd == start else cwd)


def _without_env(words: list[str], cwd: str) -> tuple[list[str], dict[str, str], str]:
    """What `env` will run, with which variables, and where."""
    variables = dict(os.environ)
    if program_name(words[0]) != "env":
        return words, variables, cwd
    rest = words[1:]
    while rest and (rest[0].startswith("-") or "=" in rest[0]):
        name, equals, value = rest.pop(0).partition("=")
        if name in ("-u", "--unset", *_CHANGE_FOLDER["env"]) and not equals and rest:
            value = rest.pop(0)
        if name in _CHANGE_FOLDER["env"]:
            cwd = os.path.join(cwd, value)
        elif name in ("-u", "--unset"):
            variables.pop(value, None)
        elif name in ("-", "-i", "--ignore-environment"):
            variables.clear()
        else:
            variables[name] = value
    return rest or words, variables, cwd


def _after_launcher(words: list[str], variables: Mapping[str, str], cwd: str) -> str:
    launcher = program_name(words[0])
    preset = variables.get("UV_WORKING_DIR") if launcher in ("uv", "uvx") else None
    named = values_of(words, *_CHANGE_FOLDER.get(launcher, ()))
    return os.path.join(cwd, named[-1] if named else preset or "")


def _named_in(arguments: list[str], target: Target) -> str | None:
    before = ["", *arguments]
    plain = [word for at, word in enumerate(arguments) if word[:1] != "-" and before[at] not in target.valued]
    if not plain or plain[0] not in target.verbs:
        return None
    named = values_of(arguments, target.option)[-1:] if target.option else []
    return os.path.expanduser("".join(named) or (plain[1] if target.positional and plain[1:] else "."))


def arguments_for_a_copy(kit: Kit, command: Sequence[str]) -> tuple[str, ...]:
    """The program's own arguments, aimed at the current folder. Empty if any could lead elsewhere."""
    own = list(command[launch_of(command).at + 1 :])
    named, option = _named_in(own, kit.target), kit.target.option
    here = {named: ".", f"{option}={named}": f"{option}=."}
    own = [here.get(word, word) for word in own]
    return tuple(own) if all(re.fullmatch(r"\.|[\w, -]+(=\.|=[\w, -]+)?", word) for word in own) else ()


def home_places(reach: Reach, root: str) -> list[str]:
    """Where in the home folder the command may also write, in words."""
    words = {part for word in reach.words for part in word.replace("=", ",").split(",")}

    def is_written(home: HomeFolder) -> bool:
        in_use = home.present and os.path.lexists(os.path.join(root, os.path.expanduser(home.present)))
        return bool(in_use) or not home.words or not words.isdisjoint(home.words)

    return [home.path for home in (reach.kit.home if reach.kit else []) if is_written(home)]
