"""Whether a text parses, in each format. Each parser is imported on first use."""

import json
import re
import warnings
from collections.abc import Callable
from typing import NoReturn

from spk_snap.platform.programs import shell_error
from spk_snap.text import jsonc
from spk_snap.text.front_matter import length
from spk_snap.text.lines import bare_lines, read

from .powershell import powershell_error

#: It raises ValueError for a source that does not parse. With the flag, also for a key that is repeated.
Check = Callable[[str, bool], None]


def problem(check: Check, data: bytes, unique_keys: bool) -> str | None:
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


def powershell(source: str, _: bool) -> None:
    if error := powershell_error(source):
        raise ValueError(error)


def toml(source: str, _: bool) -> None:
    import tomllib

    tomllib.loads(source)


def commented_json(source: str, _: bool) -> None:
    jsonc.parse(source)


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

    # Composing builds no objects, so unknown tags pass and aliases are not expanded.
    try:
        nodes = list(parser.compose_all(source, Loader=parser.SafeLoader))
    except parser.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{where}{error.problem}") from error
    except parser.YAMLError as error:
        raise ValueError(str(error).splitlines()[0]) from error
    seen = set()
    while unique_keys and nodes:
        node = nodes.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, parser.MappingNode):
            keys = [key.value for key, _ in node.value if isinstance(key, parser.ScalarNode)]
            if len(set(keys)) < len(keys):
                raise ValueError("a key is repeated")
            nodes += [value for _, value in node.value]
        elif isinstance(node, parser.SequenceNode):
            nodes += node.value


def python(source: str, _: bool) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in the user's strings
            # Unlike ast.parse, this sees a repeated argument.
            compile(source, "script", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from error
