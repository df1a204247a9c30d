"""Which program a command line runs, when it starts with a launcher such as npx or uvx."""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

#: For each launcher, the words after which it runs a package. After any other, as in `npm run`, it runs a
#: script of the project's, which is no installer whatever its name.
_LAUNCHERS: dict[str, tuple[tuple[str, ...], ...]] = {
    "npx": ((),),
    "pnpx": ((),),
    "bunx": ((),),
    "uvx": ((),),
    "npm": (("exec",), ("x",)),
    "pnpm": (("dlx",), ("exec",)),
    "yarn": (("dlx",), ("exec",)),
    "bun": (("x",),),
    "uv": (("tool", "run"), ("run",)),
    "pipx": (("run",),),
}
_NAMES_A_PACKAGE = ("--from", "--package", "--spec")
_TAKES_A_VALUE = (
    *_NAMES_A_PACKAGE,
    *("-p", "-C", "-w", "--with", "--with-editable", "--with-requirements"),
    *("--python", "--directory", "--project"),
    *("--dir", "--cwd", "--prefix", "--workspace", "--filter", "--registry", "--cache", "--cache-dir"),
    *("--index", "--index-url", "--extra-index-url", "--default-index", "--extra", "--group", "--env-file"),
)


class Launch(NamedTuple):
    #: The index of the word that names the program. Its own arguments follow.
    at: int
    #: The program and the packages that it is to come from, without versions.
    names: list[str]


def launch_of(command: Sequence[str]) -> Launch:
    first = program_name(command[0]) if command else ""
    plain, packages = list[int](), list[str]()
    for at in range(1, len(command)) if first in _LAUNCHERS else ():
        word, before = command[at], command[at - 1]
        option, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
        if option in _NAMES_A_PACKAGE or (option, first) == ("-p", "npx"):
            packages.append(value)
        if word.startswith("-") or before in _TAKES_A_VALUE:
            continue
        if tuple(command[each] for each in plain) in _LAUNCHERS[first]:
            return Launch(
                at, [_without_version(each) for each in (program_name(word, keep_scope=True), *packages)]
            )
        plain.append(at)
    return Launch(0, [first])


def program_name(word: str, *, keep_scope: bool = False) -> str:
    name = word if keep_scope and word.startswith("@") else os.path.basename(word)
    stem, suffix = os.path.splitext(name)
    return stem.lower() if suffix.lower() in (".exe", ".cmd", ".bat", ".ps1", ".js") else name


def _without_version(package: str) -> str:
    return package[:1] + package[1:].partition("@")[0].partition("==")[0]


def values_of(words: Sequence[str], *options: str) -> list[str]:
    """Those given to any of the options, as `--option VALUE` or as `--option=VALUE`."""
    parts = ((*word.partition("="), following) for word, following in pairwise([*words, ""]))
    return [value if equals else following for name, equals, value, following in parts if name in options]
