"""Who calls which file: the texts that an agent reads or a program runs, and the files that they name."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Generic, TypeVar

from msgspec import Struct

from spk_snap.kits.files import Files
from spk_snap.kits.installation import Origin
from spk_snap.kits.kit import listed_kind

SCRIPTS = (".sh", ".ps1", ".py")
PROSE = (".md", ".mdc", ".txt", "rules")
#: A path starts at the project's root, or at a variable that stands for it.
PATH_START = r"(?:(?<![\w./-])(?:\./|\$\{?\w+\}?\"?/)?|(?<=[})\"']/))"
#: A script or a template of Spec Kit's, named by its whole path.
KIT_FILE = re.compile(
    PATH_START + r"(?P<path>\.specify/(?:(?:extensions/[\w-]+/)?scripts/[\w/-]+\.(?:sh|ps1|py)"
    r"|templates/[\w-]+-template\.md))(?![\w-]|\.\w)",
    re.ASCII,
)
_ADDONS = (".specify/extensions/", ".specify/presets/", ".specify/integrations/")
_EXTENSION = re.compile(r"\.specify/extensions/([\w-]+)")
_OBEYED = re.compile(
    r"^\.[^/]+/(.*/)?(commands?|prompts|agents|skills|rules|steering|workflows|templates|memory|instructions)/"
    r"|(AGENTS?|CLAUDE|GEMINI)(\.\w+)?\.md$|rules$"
)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*|(?s:<#.*?#>)")
#: A setting that allows an agent to run a script does not run it.
_PERMISSION = re.compile(r'(?m)"\w+\((?:[^"\\\n]|\\.)*\)"|^.*": *true,?\s*$')
_WORD = re.compile(r"[\w-]+")
_LONGEST_FOLDER = 100


class Text:
    """One file that may name others. It is read when it is first asked about."""

    def __init__(self, files: Files, path: str, origin: Origin) -> None:
        self._files = files
        self.path, self.origin = path, origin

    @cached_property
    def text(self) -> str:
        return self._files.text(self.path)

    @property
    def is_guide(self) -> bool:
        """Whether it is prose for people. That may tell of what was, or of what other projects have."""
        if not self.path.endswith(PROSE):
            return False
        is_obeyed = (
            self.origin.ships or self.origin.role or _OBEYED.search(self.path) or listed_kind(self.path)
        )
        return "README" in self.path or not is_obeyed

    @cached_property
    def code(self) -> str:
        """The text without what only speaks of a file, and with Python's names spelled as the others are."""
        only_describes = is_source(self.path) or self.is_guide or self.path.startswith(".specify/memory/")
        if only_describes and not self.path.endswith((*SCRIPTS, "extension.yml")):
            return ""
        text = self.text
        if self.path.endswith((*SCRIPTS, ".yml")):
            text = _COMMENT.sub("", text)
        elif self.path.endswith(".json"):
            text = _PERMISSION.sub("", text)
        return text.replace("_", "-")

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.code))


_T = TypeVar("_T", bound=Text)


class Call(Struct, Generic[_T], frozen=True):
    caller: _T
    #: Whether it has the file's suffix. Else it has the bare name, or that of another system's form.
    has_suffix: bool
    #: Whether it also has the file's folder, and so can mean no other file.
    is_exact: bool


class Calls(Generic[_T]):
    def __init__(self, texts: Iterable[_T]) -> None:
        self.texts = list(texts)

    def to(self, path: str) -> Iterator[Call[_T]]:
        """The calls of any form of a script or template, since a team may be on several systems."""
        name = stem(path)
        pattern = re.compile(rf"{re.escape(name)}(?![\w-])")
        for text in self.texts:
            if text.path != path and name in text.code:
                yield from filter(None, (_call(text, found, path) for found in pattern.finditer(text.code)))

    def callers(self, path: str) -> list[str]:
        """The files that would break without this one."""
        return list(dict.fromkeys(call.caller.path for call in self.to(path) if call.is_exact))

    def mentions(self, path: str) -> Iterator[str]:
        """The files that have its name and suffix, with whatever folder."""
        return (call.caller.path for call in self.to(path) if call.has_suffix)


def is_source(path: str) -> bool:
    """Whether it is in the folder of an add-on or an integration, which has files for every system."""
    return path.startswith(_ADDONS)


def scripts_in(text: str) -> list[str]:
    """The scripts of Spec Kit and its extensions that a text names by their paths."""
    paths = (found["path"] for found in KIT_FILE.finditer(text))
    return [path for path in dict.fromkeys(paths) if path.endswith(SCRIPTS)]


def stem(path: str) -> str:
    """What the bash, PowerShell and Python forms of one script share."""
    return posixpath.splitext(posixpath.basename(path))[0].replace("_", "-")


def _call(caller: _T, name: re.Match[str], path: str) -> Call[_T] | None:
    """The call of `path` that this use of its name is, unless that means a file in another place."""
    code, path = name.string, path.replace("_", "-")
    folder = re.split(r"[^\w./-]", code[max(0, name.start() - _LONGEST_FOLDER) : name.start()])[-1]
    if folder[-1:] not in ("", "/", "."):
        return None
    home, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
    if ".specify/" in folder:
        extension, is_there = _extension_of(folder), folder.endswith(home + "/")
    else:
        # Without a folder, an extension means its own script.
        addon = None if suffix == ".md" else caller.origin.addon
        extension = addon.key if addon else _extension_of(path)
        is_beside = path.endswith(SCRIPTS) and posixpath.dirname(caller.path) == home
        is_there = is_beside or folder.endswith(posixpath.basename(home) + "/")
    if extension != _extension_of(path):
        return None
    has_suffix = code.startswith(suffix, name.end())
    return Call(caller, has_suffix, has_suffix and is_there)


def _extension_of(path: str) -> str:
    return found[1] if (found := _EXTENSION.search(path)) else ""
