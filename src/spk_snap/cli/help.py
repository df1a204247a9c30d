"""The help pages. Typer's own show Python's types, such as `<bool>` beside a plain flag."""

from operator import itemgetter
from typing import Any

from typer.core import TyperCommand, TyperGroup

from spk_snap.cli.verbs import SECTIONS

Rows = list[tuple[str, str]]


def _of_kind(command: Any, kind: str) -> list[Any]:
    return [each for each in command.params if each.param_type_name == kind]


def usage(command: Any) -> list[str]:
    """What follows the command's name."""
    words = ["[OPTIONS]"] if _of_kind(command, "option") else []
    for each in _of_kind(command, "argument"):
        word = each.metavar + "..." * (each.nargs != 1)
        words.append(word if each.required else f"[{word}]")
    return [*words, "COMMAND"] if isinstance(command, TyperGroup) else words


def parameters(command: Any) -> Rows:
    rows = [(each.metavar, each.help) for each in _of_kind(command, "argument")]
    for each in _of_kind(command, "option"):
        label = ", ".join(sorted(each.opts, key=len)) + ("" if each.is_flag else f" {each.metavar}")
        more = " May be repeated." if each.multiple else ""
        more += f" Default: {each.default}." if each.default and not each.is_flag else ""
        rows.append((label, each.help + more))
    return rows


def _write(command: Any, path: str, formatter: Any) -> None:
    formatter.write_usage(path, " ".join(usage(command)))
    formatter.write_paragraph()
    formatter.write_text(command.help)
    sections: dict[str, Rows] = {title: [] for title in SECTIONS}
    for name, member in getattr(command, "commands", {}).items():
        panel = member.rich_help_panel
        sections.setdefault(panel if isinstance(panel, str) else "Commands", []).append((name, member.help))
    sections["Options"] = [*parameters(command), ("-h, --help", "Show this page.")]
    for title, rows in filter(itemgetter(1), sections.items()):
        with formatter.section(title):
            formatter.write_dl(rows)
    if command.epilog:
        formatter.write_paragraph()
        formatter.write(command.epilog)


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(self, ctx.command_path, formatter)


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(self, ctx.command_path, formatter)
