"""The formats. To add one, add a record here: nothing else goes by a file's suffix."""

import os
import re
from collections.abc import Callable

from msgspec import Struct

from spk_snap.audit.normal import code, data, markdown, shell, yaml
from spk_snap.audit.normal.form import NormalForm
from spk_snap.kits.kit import listed_kind

from . import strategies, syntax
from .model import Kind
from .plan import Plan, Sides


class Format(Struct, frozen=True, eq=False):
    #: As in "not valid NAME".
    name: str
    suffixes: tuple[str, ...]
    plan: Callable[[Sides, Kind], Plan]
    check: syntax.Check | None = None
    #: Whether it is run. Half of a script may not run, so in a conflict all of upstream's goes live.
    is_script: bool = False
    #: Whether it can hold a template or a command, which people rewrite and translate.
    holds_prose: bool = False
    #: Whether its lines are rules that count wherever they stand.
    is_set: bool = False
    #: The rows of a text that a kit has marked as its own.
    kits_rows: Callable[[list[str]], set[int]] = lambda _: set()
    has_front_matter: bool = False
    #: What is left of a text without its formatting.
    normal: NormalForm = code.PLAIN

    def problem(self, data: bytes, unique_keys: bool) -> str | None:
        return syntax.problem(self.check, data, unique_keys) if self.check else None


def _marked_rows(lines: list[str]) -> set[int]:
    from .markdown.sections import blocks

    return {at for span in blocks(lines).values() for at in range(span.start, span.stop)}


MARKDOWN = Format(
    "YAML front matter", (".md", ".mdc", ".markdown"), strategies.as_markdown, syntax.front_matter,
    holds_prose=True, has_front_matter=True, normal=markdown.MARKDOWN,
)  # fmt: skip
JSON = Format("JSON", (".json",), strategies.as_json, syntax.strict_json, normal=data.JSON)
JSONC = Format("JSON with comments", (".jsonc",), strategies.as_json, syntax.commented_json, normal=data.JSON)
TOML = Format("TOML", (".toml",), strategies.as_toml, syntax.toml, holds_prose=True, normal=data.TOML)
YAML = Format("YAML", (".yaml", ".yml"), strategies.as_yaml, syntax.yaml, holds_prose=True, normal=yaml.YAML)
BASH = Format("bash", (".sh", ".bash"), strategies.as_script, syntax.bash, is_script=True, normal=shell.SHELL)
PYTHON = Format("Python", (".py",), strategies.as_script, syntax.python, is_script=True, normal=code.PYTHON)
POWERSHELL = Format(
    "PowerShell",
    (".ps1", ".psm1"),
    strategies.as_script,
    syntax.powershell,
    is_script=True,
    normal=code.POWERSHELL,
)
_OTHER_SCRIPTS = (".zsh", ".fish", ".cmd", ".bat", ".js", ".cjs", ".mjs", ".ts", ".rb", ".pl")
SCRIPT = Format("script", _OTHER_SCRIPTS, strategies.as_script, is_script=True)
TEXT = Format("text", (), strategies.by_lines)
# A kit's data names the files that have these two.
IGNORE = Format("ignore file", (), strategies.as_ignore_file, is_set=True)
INSTRUCTIONS = Format(
    MARKDOWN.name,
    (),
    strategies.as_instructions,
    kits_rows=_marked_rows,
    check=syntax.front_matter,
    normal=markdown.MARKDOWN,
)

_BY_SUFFIX = {
    suffix: each
    for each in (MARKDOWN, JSON, JSONC, TOML, YAML, BASH, PYTHON, POWERSHELL, SCRIPT)
    for suffix in each.suffixes
}


def kind_of(path: str, start: bytes = b"") -> Kind:
    """`start` is the file's first bytes, which tell a script that has no suffix."""
    return listed_kind(path) or ("script" if is_script(path, start) else "prose")


def is_script(path: str, start: bytes = b"") -> bool:
    return _named(path).is_script or start.startswith((b"#!", b"\xef\xbb\xbf#!"))


def format_of(path: str, kind: Kind | None = None, start: bytes = b"") -> Format:
    named = _named(path)
    match kind or kind_of(path, start):
        case "ignore":
            return IGNORE
        case "instructions":
            return INSTRUCTIONS
        case "settings":
            return named if named in (TOML, YAML) else JSONC
        case "script" if not named.check or not named.is_script:
            return BASH if re.match(rb"#!.*\b(ba)?sh\b", start) else SCRIPT
    return named


def _named(path: str) -> Format:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower(), TEXT)
