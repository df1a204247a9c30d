"""A program written against one release keeps working. Lines are added to released.txt, never changed."""

import inspect
import runpy
from pathlib import Path

import msgspec

import spk_snap
from spk_snap.core.worktree.config import Config

GENERATE = runpy.run_path(str(Path(__file__).parents[2] / "docs/generate.py"))
RELEASED = set(Path(__file__).with_name("released.txt").read_text().splitlines())


def command_line():
    for name, command in GENERATE["commands"]():
        yield name
        options = (each for each in command.params if each.param_type_name == "option")
        yield from (f"{name} {flag}" for each in options for flag in each.opts)


def config():
    for key, value in msgspec.to_builtins(Config()).items():
        yield from (
            (f"config {key}.{inner}" for inner in value) if isinstance(value, dict) else [f"config {key}"]
        )


def api():
    yield from (f"spk_snap.{name}" for name in spk_snap.__all__)
    for kind in GENERATE["public_classes"]():
        if issubclass(kind, Exception):
            yield f"{kind.__name__} has code {kind.code}, exit code {kind.exit_code}"
            continue
        for name in vars(kind):
            if name.startswith("_"):
                continue
            yield f"{kind.__name__}.{name}"
            member = getattr(kind, name)
            parameters = inspect.signature(member).parameters.values() if callable(member) else ()
            for position, each in enumerate(each for each in parameters if each.name != "self"):
                where = "keyword" if each.kind == each.KEYWORD_ONLY else position
                default = "" if each.default is each.empty else f"={each.default!r}"
                yield f"{kind.__name__}.{name}({where}: {each.name}{default})"


def surface():
    return {*command_line(), *config(), *api()}


def test_nothing_released_has_gone():
    assert sorted(RELEASED - surface()) == []


def test_nothing_becomes_public_by_accident():
    assert sorted(surface() - RELEASED) == []
