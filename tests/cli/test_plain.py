"""The plain forms do what typer would, and load only what they use."""

import inspect
from importlib import import_module
from itertools import permutations, product

import pytest
from support.commands import WINDOWS
from support.sandbox import M

from spk_snap.cli import app
from spk_snap.cli.dispatch import dispatch
from spk_snap.cli.plain import FORMS, Arguments


def spellings(command):
    """Each way to write a form: with and without its optional parts, and in each order."""
    parts = FORMS[command][1].split()
    if parts == ["--"]:
        return [[command, "--", "prog", "--json", "--", "-m"]]
    choices = [[part.strip("[]").lower(), *([None] * part.startswith("["))] for part in parts]
    chosen = {order for each in product(*choices) for order in permutations(filter(None, each))}
    return [[command, *order] for order in sorted(chosen) if len(order) < 3 or order[0] > order[-1]]


@pytest.mark.parametrize("command", FORMS)
def test_a_plain_form_makes_the_same_call_as_typer(monkeypatch, command):
    action = import_module(f"spk_snap.cli.actions.{FORMS[command][0]}")
    signature, calls = inspect.signature(action.run), []

    def record(*positional, **keywords):
        bound = signature.bind(*positional, **keywords)
        bound.apply_defaults()
        given = bound.arguments | {"context": vars(bound.arguments["context"])["_directory"]}
        calls.append({name: value or None for name, value in given.items()})
        return 7

    monkeypatch.setattr(action, "run", record)
    for number, words in enumerate([*spellings(command), spellings(command)[0]]):
        words = ["-C", "somewhere"] * (number % 2) + words
        assert Arguments(words).plain_call(), words
        assert dispatch(words) == app.run(words) == 7
        assert calls.pop() == calls.pop(), words


@pytest.mark.parametrize(
    "line",
    [
        *("wrap --", "wrap true", "wrap --json -- true", "-- wrap true", "checkpoint --help", "log", "-C"),
        *("checkpoint a b", "checkpoint -- a", "restore --yes", "--json list", "list -C x", "list --limit 1"),
    ],
)
def test_anything_less_plain_goes_to_typer(line):
    assert Arguments(line.split()).plain_call() is None


HEAVY = {"typer", "rich", "pydantic", "pathspec", "subprocess", "shutil", "pathlib", "dataclasses", "yaml"}
HEAVY |= {"mcp", "tomlkit", "markdown_it", "spk_snap.bases", "spk_snap.merge.formats"}
# On Windows, one quotes a command's words and the other measures free space.
HEAVY -= {"subprocess", "shutil"} if WINDOWS else set()


def test_the_plain_forms_load_no_heavy_library(box):
    def loaded(line):
        lines = box.run(*line.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).err.splitlines()
        return {each.rpartition("|")[2].strip() for each in lines}

    box.api.checkpoint("one")
    box.write(M, "edited")
    looks = ("list", "status", "conflicts", "show", "diff", f"log {M}")
    for line in (
        *looks,
        "hook",
        "checkpoint",
        "wrap -- cmd /c exit" if WINDOWS else "wrap -- true",
        "restore one --yes",
    ):
        modules = loaded(line)
        assert "msgspec" in modules and not modules & HEAVY, line
    assert not loaded("--version") & {*HEAVY, "msgspec"}
