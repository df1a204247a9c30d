"""How each format plans a merge. Those that need a parser import it when called, as most runs do not."""

from contextlib import suppress
from itertools import repeat

from spk_snap import codes
from spk_snap.text import jsonc
from spk_snap.text.hashed import is_stand_in
from spk_snap.text.lines import Text, bare_lines

from . import syntax
from .data.repair import repaired, without_layout
from .ignore import merge_ignore
from .lines import three_way
from .model import Kind
from .plan import Plan, Sides, at_fault, without_base
from .scripts import merge_script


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
    from .markdown.document import merge_markdown

    base, ours, theirs = sides
    return Plan(sides, merge_markdown(base.lines, ours.lines, theirs.lines)) if base else without_base(sides)


def as_instructions(sides: Sides, _: Kind) -> Plan:
    from .instructions import merge_instructions

    base, ours, theirs = sides
    return Plan(
        sides, merge_instructions(base.lines if base else None, ours.lines, theirs.lines, ours.newline)
    )


def as_ignore_file(sides: Sides, _: Kind) -> Plan:
    base, ours, theirs = sides
    lines = merge_ignore(base.lines if base else [], ours.lines, theirs.lines, ours.newline)
    final = ours.final or bare_lines(lines) != bare_lines(ours.lines)
    return Plan(Sides(None, Text(ours.lines, ours.bom, ours.newline, final), theirs), [lines])


def as_yaml(sides: Sides, kind: Kind) -> Plan:
    return _by_keys("YAML", syntax.yaml, sides, kind)


def as_toml(sides: Sides, kind: Kind) -> Plan:
    return _by_keys("TOML", syntax.toml, sides, kind)


def _by_keys(language: str, check: syntax.Check, sides: Sides, kind: Kind) -> Plan:
    from .data.keyed import merge_data
    from .markdown.document import merge_markdown

    base, ours, theirs = sides
    if base is None and kind != "settings":
        return without_base(sides)
    if kind == "settings" and (problem := syntax.problem(check, ours.rewrite(ours.lines, ours.final), False)):
        return at_fault(sides, codes.INVALID, f"your file is not valid {language}: {problem}")
    regions = merge_data(language, base.lines if base else None, ours.lines, theirs.lines, merge_markdown)
    return by_lines(sides, kind) if regions is None else Plan(sides, regions)


def as_json(sides: Sides, kind: Kind) -> Plan:
    base, ours, theirs = sides
    for whose, text in (("your file", ours), ("the new version", theirs)):
        try:
            jsonc.parse(text.source)
        except ValueError as error:
            reason = f"{whose} is not valid JSON ({error})"
            return at_fault(sides, codes.INVALID, reason) if kind == "settings" else by_lines(sides, kind)
    if base is None:
        return Plan(sides, None) if kind == "settings" else without_base(sides)
    with suppress(ValueError):
        known = without_layout(base.lines, ours.lines + theirs.lines)
        lines, doubtful = repaired(known, ours.lines, theirs.lines)
        jsonc.parse("".join(lines))
        plan = Plan(sides._replace(base=Text(lines, base.bom, base.newline, base.final)), None)
        if not doubtful or plan.fill(repeat(None))[1]:
            return plan
    # A settings file needs no base, so one that is simply broken counts as none.
    is_broken = kind == "settings" and not any(map(is_stand_in, base.lines))
    return Plan(sides._replace(base=None), None) if is_broken else by_lines(sides, kind)
