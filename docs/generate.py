"""Writes reference.md from the source. A test fails while it is out of date.

python docs/generate.py
"""

import ast
import inspect
import json
import re
import textwrap
from collections import Counter
from itertools import groupby
from pathlib import Path

import msgspec
import typer

import spk_snap
from spk_snap.cli.app import app
from spk_snap.cli.help import parameters, usage
from spk_snap.cli.mcp.calls import MAX_TEXT
from spk_snap.cli.mcp.tools import TOOLS
from spk_snap.cli.mcp.wire import MAX_ITEMS
from spk_snap.core.worktree.config import POLICIES
from spk_snap.kits.hooks import formats
from spk_snap.kits.kit import all_kits

NOTE = "<!-- Generated. Edit the source, then run: python docs/generate.py -->"
WIDTH = 120


def commands(command=None, name="spk-snap"):
    """Each command with its whole name, a group before its members."""
    command = command or typer.main.get_command(app)
    yield name, command
    for word, member in getattr(command, "commands", {}).items():
        yield from commands(member, f"{name} {word}")


def _wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    """Never inside backticks or a word."""
    glued = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "\0"), " ".join(text.split()))
    rows = textwrap.wrap(
        glued,
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [row.replace("\0", " ") for row in rows]


def _item(text: str) -> list[str]:
    return _wrapped(text, "- ", "  ")


def _explained(rows) -> list[str]:
    return [line for label, text in rows for line in _item(f"`{label}`: {text}")]


def _command(name, command, shared) -> list[str]:
    rows = parameters(command)
    options = [f"[{label.rpartition(', ')[2]}]" for label, text in rows if (label, text) in shared]
    arguments = [word for word in usage(command) if word != "[OPTIONS]"]
    heading = " ".join([name.removeprefix("spk-snap "), *options, *arguments])
    own = _explained(row for row in rows if row not in shared)
    return [f"### `{heading}`", "", *_wrapped(command.help), "", *([*own, ""] if own else [])]


def _commands() -> list[str]:
    uses = Counter(row for _, command in commands() for row in parameters(command))
    shared = [row for row, count in uses.most_common() if count >= 3 and row[0].startswith("-")]
    intro = """The Guide says [what a REF is](guide.md#naming-a-snapshot). These options are shared, and
        each command's heading names the ones that it takes:"""
    lines = ["## Commands", "", *_wrapped(intro), "", *_explained(shared), ""]
    for name, command in commands():
        lines += _command(name, command, shared)
    return lines


def _tools() -> list[str]:
    intro = f"""Lists stop at {MAX_ITEMS} items, and the text of files at {MAX_TEXT:,} characters. Bytes that
        are not UTF-8 appear as `\\xNN`, and a path that is written so can be passed back."""
    lines = ["## MCP tools", "", *_wrapped(intro), ""]
    for name, tool in TOOLS.items():
        arguments = ", ".join(
            each.name if each.required else f"{each.name}={json.dumps(each.default)}"
            for each in msgspec.structs.fields(tool)
        )
        result = tool.run.__annotations__["return"]
        gives = (
            result.__name__ if result in public_classes() else f"{{{', '.join(result.__struct_fields__)}}}"
        )
        lines += _item(f"`{name}({arguments}) -> {gives}`: {tool.__doc__}")
    return [*lines, ""]


def _quoted(names) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _hooks() -> list[str]:
    lines = ["## Hook events", "", "| Agent | Events | Settings that switch the hooks off |", "|---|---|---|"]
    for each in formats():
        switches = filter(None, [*each.off, each.off_list])
        lines.append(f"| {each.title} | {_quoted(each.events)} | {_quoted(switches)} |")
    return [*lines, ""]


def _kits() -> list[str]:
    intro = """Spec Kit's paths are protected in every project. Another kit's are added when its folder is
        there, or when a wrapped command runs its installer."""
    lines = ["## Kits", "", *_wrapped(intro), ""]
    for kit in all_kits():
        lines += [f"### {kit.title}", ""]
        paths = {f"`{policy}`": getattr(kit, policy) for policy in POLICIES}
        for label, names in {"Known by": kit.present, **paths, "Not protected": kit.skip}.items():
            lines += _item(f"{label}: {_quoted(names)}") if names else []
        for marker in kit.locks:
            condition = f"has one of these set to true: {_quoted(marker.keys)}" if marker.keys else "exists"
            lines += _item(f"The project counts as `locked` if `{marker.file}` {condition}.")
        lines.append("")
    return lines


def _source(thing) -> tuple[ast.ClassDef, list[str]]:
    source = inspect.getsource(thing)
    return ast.parse(source).body[0], source.splitlines()


def _code(node: ast.AST) -> str:
    """In the short notation that the page explains, and without the quotes of a forward reference."""
    is_quoted = isinstance(node, ast.Constant) and isinstance(node.value, str)
    text = node.value if is_quoted else ast.unparse(node).replace("'", '"')
    return re.sub(r": (bool|str)(?==)", "", text).replace(" | None=None", "?").replace(" | None", "?")


def _methods(kind) -> list[str]:
    lines = []
    for node in _source(kind)[0].body:
        if not isinstance(node, ast.FunctionDef) or node.name.startswith("_"):
            continue
        node.args.args = node.args.args[1:]
        is_property = isinstance(vars(kind)[node.name], property)
        head = f"{node.name}: " if is_property else f"{node.name}({_code(node.args)}) -> "
        text = _wrapped(ast.get_docstring(node) or "", "  ", "  ")
        lines += [f"- `{head}{_code(node.returns)}`" + "\\" * bool(text), *text]
    return lines


def _fields(kind) -> list[str]:
    """Neighbours with no note share an item. The order stays, since a note may cover the next field too."""
    node, source = _source(kind)
    fields = []
    for field in node.body:
        if isinstance(field, ast.AnnAssign):
            first = last = field.lineno - 1
            while source[first - 1].lstrip().startswith("#:"):
                first -= 1
            note = " ".join(line.strip()[2:] for line in source[first:last])
            alias = vars(inspect.getmodule(kind)).get(written := _code(field.annotation))
            written = repr(alias).removeprefix("typing.") if "Literal" in repr(alias) else written
            typed = "" if written == "str" else ": " + written.replace("'", '"')
            fields.append((f"`{field.target.id}{typed}`", note))
    items = []
    for is_noted, group in groupby(fields, key=lambda each: bool(each[1])):
        run = list(group)
        items += map(": ".join, run) if is_noted else [", ".join(label for label, _ in run)]
    items += [line.removeprefix("- ") + ": Only in Python." for line in _methods(kind)]
    return [line for item in items for line in _item(item)]


def _described(kind) -> list[str]:
    text = ast.get_docstring(_source(kind)[0])
    return [*_wrapped(text), ""] if text else []


def public_classes() -> list[type]:
    return [found for name in spk_snap.__all__ if isinstance(found := getattr(spk_snap, name), type)]


def _api() -> list[str]:
    errors = [kind for kind in public_classes() if issubclass(kind, Exception)]
    results = [kind for kind in public_classes() if issubclass(kind, msgspec.Struct)]
    intro = """`PathArg` is a `str` or a path object, and `Paths` is one or a sequence of them. `T?` is
        `T | None`, and as a parameter defaults to None. A parameter with no type has that of its default,
        and a field with none is a `str`."""
    lines = ["## Python", "", *_wrapped(intro), ""]
    for kind in sorted(public_classes(), key=lambda kind: kind is not spk_snap.Project):
        if kind not in errors + results:
            lines += [f"### {kind.__name__}", "", *_described(kind), *_methods(kind), ""]
    lines += ["## Errors", "", "| Class | `code` | Exit code | |", "|---|---|---|---|"]
    for kind in errors:
        exit_code = "126, 127" if kind is spk_snap.ProgramError else kind.exit_code
        lines.append(f"| `{kind.__name__}` | `{kind.code}` | {exit_code} | {kind.__doc__} |")
    lines += ["", "## Results", "", "`--json` prints these as objects with the same fields.", ""]
    for kind in results:
        lines += [f"### {kind.__name__}", "", *_described(kind), *_fields(kind), ""]
    return lines


def page() -> str:
    parts = ("Commands", "MCP tools", "Hook events", "Kits", "Python", "Errors", "Results")
    contents = ", ".join(f"[{part}](#{part.lower().replace(' ', '-')})" for part in parts)
    body = [*_commands(), *_tools(), *_hooks(), *_kits(), *_api()]
    return "\n".join([NOTE, "", "# Reference", "", contents, "", *body])


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8", newline="\n")
