"""How each format plans a merge. Those that need a parser import it when called, as most runs do not."""

from itertools import repeat
from typing import TYPE_CHECKING

from spk_snap.core import codes
from spk_snap.core.text.lines import Text, bare_lines, read, with_endings
from spk_snap.kits.text import jsonc
from spk_snap.kits.text.hashed import has_stand_ins

from . import syntax
from .ignore import merge_ignore
from .lines import Region, clashes, three_way
from .model import Kind
from .plan import Plan, Sides, at_fault, without_base
from .scripts import merge_script

if TYPE_CHECKING:
    from .data.entries import Entry


def by_lines(sides: Sides, _: Kind) -> Plan:
    base, ours, theirs = sides
    return (
        Plan(sides, three_way(base.lines, ours.lines, theirs.lines, "lenient"))
        if base
        else without_base(sides)
    )


def as_script(sides: Sides, _: Kind) -> Plan:
    base, ours, theirs = sides
    return Plan(sides, merge_script(base.lines, ours.lines, theirs.lines)) if base else without_base(sides)


def as_markdown(sides: Sides, _: Kind) -> Plan:
    base, ours, theirs = sides
    return Plan(sides, _merge_markdown(base.lines, ours.lines, theirs.lines)) if base else without_base(sides)


def as_instructions(sides: Sides, _: Kind) -> Plan:
    from .instructions import merge_instructions

    base, ours, theirs = sides
    regions, remark = merge_instructions(base.lines if base else None, ours.lines, theirs.lines, ours.newline)
    return Plan(sides, regions, remark=remark)


def as_ignore_file(sides: Sides, _: Kind) -> Plan:
    base, ours, theirs = sides
    lines = merge_ignore(base.lines if base else [], ours.lines, theirs.lines, ours.newline)
    final = ours.final or bare_lines(lines) != bare_lines(ours.lines)
    return Plan(Sides(None, Text(ours.lines, ours.bom, ours.newline, final), theirs), [lines])


def as_yaml(sides: Sides, kind: Kind) -> Plan:
    from .data.yaml_entries import YamlEntry

    return _by_keys(YamlEntry, sides, kind)


def as_toml(sides: Sides, kind: Kind) -> Plan:
    from .data.toml_entries import TomlEntry

    return _by_keys(TomlEntry, sides, kind)


def as_json(sides: Sides, kind: Kind) -> Plan:
    from .data.json_entries import JsonEntry

    for whose, text in (("your file", sides.ours), ("the new version", sides.theirs)):
        try:
            syntax.commented_json(text.source, False)
        except (ValueError, RecursionError) as error:
            reason = f"{whose} is not valid JSON ({error})"
            return at_fault(sides, codes.INVALID, reason) if kind == "settings" else by_lines(sides, kind)
    base = sides.base and _with_object(sides.base)
    if base and not has_stand_ins(base.lines):
        try:
            syntax.commented_json(base.source, False)
        except (ValueError, RecursionError):
            if kind != "settings":
                return by_lines(sides, kind)
            base = None  # A settings file needs no base, so one that is broken counts as none.
    plan = _by_keys(JsonEntry, Sides(base, _with_object(sides.ours), _with_object(sides.theirs)), kind)
    is_in_pieces = any(clash.filled for clash in clashes(plan.regions))
    return plan._replace(finished=JsonEntry.finished) if is_in_pieces else plan


def _with_object(text: Text) -> Text:
    """A JSON file with no value in it stands for an empty object, as it does in editors."""
    is_empty = jsonc.is_empty(text.source)
    return Text([*text.lines, "{}" + text.newline], text.bom, text.newline, True) if is_empty else text


def _by_keys(language: "type[Entry]", sides: Sides, kind: Kind) -> Plan:
    from .data.keyed import merge_data

    base, ours, theirs = sides
    if base is None and kind != "settings":
        return without_base(sides)
    regions = merge_data(language, base.lines if base else None, ours.lines, theirs.lines, _merge_markdown)
    return without_base(sides) if regions is None else Plan(sides, regions)


def _merge_markdown(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    from .markdown.document import merge_markdown

    return merge_markdown(base, ours, theirs)


def add_to_settings(current: bytes | None, addition: bytes) -> bytes:
    """`current` with the keys and set elements of `addition` that it lacks.

    Raises ValueError, naming the line, if either does not parse.
    """
    ours, theirs = read(current or b""), read(addition)
    if ours is None or theirs is None:
        raise ValueError("line 1: expected JSON, found binary data")
    jsonc.parse(theirs.source)
    if (root := jsonc.parse(ours.source).root) and root.shape != "object":
        line = ours.source.count("\n", 0, root.start) + 1
        raise ValueError(f"line {line}: expected an object")
    theirs = Text(with_endings(theirs.lines, ours.newline), ours.bom, ours.newline, theirs.final)
    return as_json(Sides(None, ours, theirs), "settings").fill(repeat("ours"))
