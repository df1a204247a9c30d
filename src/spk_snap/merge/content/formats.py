"""The formats. To add one, write its outline and add a record here."""

import os
import re
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.audit.normal import code, data, shell
from spk_snap.audit.normal.form import NormalForm
from spk_snap.audit.normal.markdown import MARKDOWN as NORMAL_MARKDOWN
from spk_snap.audit.normal.yaml import YAML as NORMAL_YAML
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.line import Line

from . import syntax
from .instructions import kit_blocks
from .nodes import Outline
from .outlines import json, markdown, toml, yaml


class Format(Struct, frozen=True, eq=False):
    #: As in "not valid NAME".
    name: str
    suffixes: tuple[str, ...]
    outline: Callable[[Sequence[Line]], Outline] = markdown.plain
    check: syntax.Check | None = None
    #: What is left of a text without its formatting.
    normal: NormalForm = code.PLAIN
    #: Whether it is run. Half of a script may not run, so in a conflict all of upstream's goes live.
    is_script: bool = False
    #: Whether it can hold a template or a command, which people rewrite and translate.
    holds_prose: bool = False
    #: Whether its lines are rules that count wherever they stand.
    is_set: bool = False
    #: The rows of a text that a kit has marked as its own.
    kits_rows: Callable[[list[str]], set[int]] = lambda _: set()
    has_front_matter: bool = False

    @property
    def is_data(self) -> bool:
        return self.normal.load is not None

    @property
    def is_prose(self) -> bool:
        return self.outline is markdown.outline

    def problem(self, data: bytes, unique_keys: bool) -> str | None:
        return syntax.problem(self.check, data, unique_keys) if self.check else None


def _marked_rows(lines: list[str]) -> set[int]:
    return {at for span in kit_blocks(lines).values() for at in range(span.start, span.stop)}


MARKDOWN = Format(
    "YAML front matter",
    (".md", ".mdc", ".markdown"),
    markdown.outline,
    syntax.front_matter,
    NORMAL_MARKDOWN,
    holds_prose=True,
    has_front_matter=True,
)
JSON = Format("JSON", (".json",), json.outline, syntax.strict_json, data.JSON)
JSONC = Format("JSON with comments", (".jsonc",), json.outline, syntax.commented_json, data.JSON)
TOML = Format("TOML", (".toml",), toml.outline, syntax.toml, data.TOML, holds_prose=True)
YAML = Format("YAML", (".yaml", ".yml"), yaml.outline, syntax.yaml, NORMAL_YAML, holds_prose=True)
TEXT = Format("text", ())

_OTHER_SCRIPTS = (".zsh", ".fish", ".cmd", ".bat", ".js", ".cjs", ".mjs", ".ts", ".rb", ".pl")
SCRIPT = Format("script", _OTHER_SCRIPTS, is_script=True)
BASH = Format("bash", (".sh", ".bash"), check=syntax.bash, normal=shell.SHELL, is_script=True)
PYTHON = Format("Python", (".py",), check=syntax.python, normal=code.PYTHON, is_script=True)
POWERSHELL = Format(
    "PowerShell", (".ps1", ".psm1"), check=syntax.powershell, normal=code.POWERSHELL, is_script=True
)

# A kit's data names the files that have these two.
IGNORE = Format("ignore file", (), is_set=True)
INSTRUCTIONS = replace(MARKDOWN, suffixes=(), holds_prose=False, kits_rows=_marked_rows)

_BY_SUFFIX = {
    suffix: each
    for each in (MARKDOWN, JSON, JSONC, TOML, YAML, BASH, PYTHON, POWERSHELL, SCRIPT)
    for suffix in each.suffixes
}


def is_script(path: str, start: bytes = b"") -> bool:
    """`start` is the file's first bytes, which tell a script that has no suffix."""
    return _named(path).is_script or start.startswith((b"#!", b"\xef\xbb\xbf#!"))


def format_of(path: str, start: bytes = b"") -> Format:
    named = _named(path)
    match listed_kind(path):
        case "ignore":
            return IGNORE
        case "instructions":
            return INSTRUCTIONS
        case "settings":
            return named if named in (TOML, YAML) else JSONC
        case None if is_script(path, start) and not (named.check and named.is_script):
            return BASH if re.match(rb"#!.*\b(ba)?sh\b", start) else SCRIPT
    return named


def _named(path: str) -> Format:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower(), TEXT)
