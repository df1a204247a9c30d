"""Whether a text parses, in each format. Each parser is imported on first use."""

import json
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

from spk_snap.core.system.programs import capture, own_environment, shell_error
from spk_snap.core.text.lines import bare_lines, read
from spk_snap.kits.text import jsonc
from spk_snap.kits.text.front_matter import length

if TYPE_CHECKING:
    from yaml import Event

#: A larger file is only parsed. To look for repeated keys too would take six times as long.
_LARGE_YAML = 500_000

#: It raises ValueError for a source that does not parse. With the flag, also for a key that is repeated.
Check = Callable[[str, bool], None]


def problem(check: Check, data: bytes, unique_keys: bool) -> str | None:
    # The stricter answer comes first, so that the merge and the audit parse a sound result only once.
    found = _problem(check, data, True)
    return found if unique_keys or not found else _problem(check, data, False)


@lru_cache(maxsize=4)
def _problem(check: Check, data: bytes, unique_keys: bool) -> str | None:
    text = read(data)
    if text is None:
        return "binary data"
    # Bytes of another encoding are no fault of syntax.
    source = re.sub("[\udc80-\udcff]", "_", "\n".join(bare_lines(text.lines)) + "\n")
    try:
        check(source, unique_keys)
    except (RecursionError, MemoryError):
        return "nested too deeply"
    except ValueError as error:
        return str(error)
    return None


def bash(source: str, _: bool) -> None:
    if error := shell_error(".sh", source.encode()):
        raise ValueError(error)


def toml(source: str, _: bool) -> None:
    toml_value(source)


def toml_value(source: str) -> dict[str, Any]:
    """Raises ValueError. tomllib is the fast one, but it reads TOML 1.1 only from Python 3.15 on."""
    import tomllib

    try:
        return tomllib.loads(source)
    except ValueError as error:
        import tomlkit

        try:
            return tomlkit.loads(source).unwrap()
        except tomlkit.exceptions.TOMLKitError:
            raise error from None


def commented_json(source: str, unique_keys: bool) -> None:
    try:
        strict_json(source, unique_keys)  # Most files have no comment, and this is far faster.
    except ValueError:
        nodes = list(filter(None, [jsonc.parse(source).root]))
        while unique_keys and nodes:
            node = nodes.pop()
            if node.shape == "object" and len(node.members()) < len(node.items):
                raise ValueError("a key is repeated") from None
            nodes += [item.value for item in node.items]


def strict_json(source: str, unique_keys: bool) -> None:
    def members(pairs: list[tuple[str, object]]) -> None:
        if unique_keys and len(dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")

    def constant(word: str) -> NoReturn:
        raise ValueError(f"{word} is not a value")

    try:
        json.loads(source, object_pairs_hook=members, parse_constant=constant, parse_int=str)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from error


def front_matter(source: str, unique_keys: bool) -> None:
    lines = source.split("\n")
    if end := length(lines):
        yaml("\n".join(lines[: end - 1]) + "\n", unique_keys)


def yaml(source: str, unique_keys: bool) -> None:
    import yaml as parser

    if len(source) > _LARGE_YAML and parser.__with_libyaml__:
        with suppress(parser.YAMLError, UnicodeError):
            parser.CSafeLoader(source).raw_parse()
            return
    anchors = set()
    opened: list[list[object] | None] = []  # for each open table, its keys and values so far
    for event in yaml_events(source):
        if isinstance(event, parser.NodeEvent):
            if isinstance(event, parser.AliasEvent) and event.anchor not in anchors:
                raise ValueError(f"the alias {event.anchor} comes before its anchor")
            anchors.add(event.anchor)
            if opened and (table := opened[-1]) is not None:
                table.append(getattr(event, "value", event))
            if isinstance(event, parser.CollectionStartEvent):
                opened.append([] if isinstance(event, parser.MappingStartEvent) else None)
        elif isinstance(event, parser.CollectionEndEvent):
            keys = (opened.pop() or [])[::2]
            if unique_keys and len(set(keys)) < len(keys):
                raise ValueError("a key is repeated")


def yaml_events(source: str) -> Iterator["Event"]:
    """Raises ValueError. Events build no objects, so unknown tags pass and aliases are not expanded."""
    import yaml as parser

    # Bytes of another encoding, and what only YAML takes for a line break, become ordinary letters.
    odd = re.compile("\r(?!\n)|[\x85\u2028\u2029\udc80-\udcff]")
    source = odd.sub(lambda found: chr(0xE100 + ord(found[0]) % 256), source)
    try:
        yield from parser.parse(source, Loader=getattr(parser, "CSafeLoader", parser.SafeLoader))
    except parser.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{where}{error.problem}") from error
    except parser.YAMLError as error:
        raise ValueError(str(error).splitlines()[0]) from error


def python(source: str, _: bool) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in the user's strings
            # Unlike ast.parse, this sees a repeated argument.
            compile(source, "script", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from error


# It parses its input, and runs none of it.
_PWSH_PARSE = (
    "$found = $null; $source = [IO.StreamReader]::new([Console]::OpenStandardInput()).ReadToEnd();"
    "$null = [Management.Automation.Language.Parser]::ParseInput($source, [ref]$null, [ref]$found);"
    "if ($found) { 'line {0}: {1}' -f $found[0].Extent.StartLineNumber, $found[0].Message; exit 2 }"
)
_PWSH_QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

_PWSH_TOKEN = re.compile(
    r"""<\#.*?\#> | \#[^\n]* | @(['"])\n.*?\n\1@ | '[^']*' | "(?:[^"`]++|`.)*+" | `.
    | (?P<mark> \bparam\s*\( | \bfunction\s+[\w:-]+\s*\( | \$\w+ | [][(){},] )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def powershell(source: str, _: bool) -> None:
    if error := _repeated_parameter(source):
        raise ValueError(error)
    command = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", _PWSH_PARSE]
    done = capture(command, env=own_environment() | _PWSH_QUIET, stdin=source.encode(), timeout=30)
    if done and done.returncode == 2:
        raise ValueError(done.stdout.decode(errors="replace").strip())


def _repeated_parameter(source: str) -> str | None:
    """The fault that merging by lines makes most easily, found where there is no pwsh too."""
    opened: list[set[str] | None] = []  # for each open bracket: its names, if it lists parameters
    expected = False
    for token in _PWSH_TOKEN.finditer(source):
        mark, names = (token["mark"] or "").lower(), opened[-1] if opened else None
        if mark.endswith(("(", "[", "{")):
            opened.append(set() if len(mark) > 1 else None)
            expected = expected or len(mark) > 1
        elif mark in (")", "]", "}"):
            del opened[-1:]
        elif names is not None and mark == ",":
            expected = True
        elif names is not None and mark and expected:
            if mark in names:
                line = source.count("\n", 0, token.start()) + 1
                return f"line {line}: the parameter {token[0]} is repeated"
            names.add(mark)
            expected = False
    return None
