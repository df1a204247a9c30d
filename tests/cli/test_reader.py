"""The quick reader makes the call that typer would, and a verb loads only what it uses."""

import random

import pytest
import typer
from support.commands import WINDOWS
from support.sandbox import M

from spk_snap.cli import app, verbs
from spk_snap.cli.parameters import declared
from spk_snap.cli.reader import read


def every_verb():
    for name in verbs.NAMES:
        found = verbs.load(name)
        if isinstance(found, verbs.Group):
            yield from (([name, word], member) for word, member in found.verbs.items())
        else:
            yield [name], found


VERBS = {" ".join(words): function for words, function in every_verb()}
ROOT = typer.main.get_command(app.app)


def by_typer(words):
    """`-C`'s folder and the verb's keywords, or None if typer refuses the line."""
    try:
        top = context = ROOT.make_context("spk-snap", list(words))
        while hasattr(context.command, "commands"):
            name, command, rest = context.command.resolve_command(
                context, [*context._protected_args, *context.args]
            )
            context = command.make_context(name, rest, parent=context)
    except (typer.TyperException, IndexError):
        return None
    return top.params["directory"], context.params


def spellings(parameter):
    for name in parameter.names:
        if parameter.type is bool:
            yield [name]
        else:
            yield from ([name, "2"], [f"{name}=3"], [name, "--json"], [name, ""], [name, "0"], [name])
            yield [f"{name}4"]


@pytest.mark.parametrize("verb", VERBS)
def test_the_reader_takes_the_lines_that_typer_takes_and_reads_them_alike(verb):
    parameters, dice, valid = declared(VERBS[verb]), random.Random(verb), 0
    pieces = [words for each in parameters.values() for words in spellings(each)]
    pieces += [["a"], ["b"], ["-"], ["--"], [""], ["--nope"], ["-pSx"], ["--json=1"]]
    for _ in range(120):
        words = dice.choice([[], ["-C", "d"], ["-Cd", "--"]]) + verb.split()
        words += [word for piece in dice.choices(pieces, k=dice.randrange(4)) for word in piece]
        quick, slow = read(words), by_typer(words)
        assert bool(quick) == bool(slow), words
        if quick:
            valid += 1
            lists = {key: list(slow[1][key] or ()) for key, each in parameters.items() if each.many}
            assert quick == (VERBS[verb], slow[0], slow[1] | lists), words
    assert valid


@pytest.mark.parametrize("line", ["", "-C", "--help", "list -h", "--json list", "list -C x", "nope", "fleet"])
def test_help_and_errors_are_left_to_typer(line):
    assert read(line.split()) is None


def test_typer_runs_a_verb_as_the_reader_does(box, monkeypatch):
    monkeypatch.chdir(box.root)
    assert app.run(["checkpoint", "one", "-m", "why"]) == 0
    assert [(each.name, each.message) for each in box.api.snapshots()] == [("one", "why")]


def test_an_empty_word_is_no_verb(box):
    assert "No such command" in box.run("", "list", code=2).err


def test_the_first_help_page_has_what_people_use_first(empty):
    page = empty.run("--help").out
    order = [page.index(f"\n  {name} ") for name in ("upgrade", "init", "undo", "fleet", "begin", "gc")]
    assert order == sorted(order) and "install hooks" in " ".join(page.split())


HEAVY = {"typer", "rich", "pydantic", "pathspec", "subprocess", "shutil", "pathlib", "dataclasses", "yaml"}
HEAVY |= {"jinja2", "mcp", "tomlkit", "markdown_it", "spk_snap.merge.bases", "spk_snap.merge.content"}
# On Windows, one quotes a command's words and the other measures free space.
HEAVY -= {"subprocess", "shutil"} if WINDOWS else set()


def test_the_common_verbs_load_no_heavy_library(box):
    def loaded(line):
        lines = box.run(*line.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).err.splitlines()
        return {each.rpartition("|")[2].strip() for each in lines}

    box.api.checkpoint("one")
    box.write(M, "edited")
    looks = ("list --limit 5", "status", "conflicts", "show -p", "diff", f"log {M} -S x")
    for line in (
        *looks,
        "hook",
        "checkpoint -m x --meta=a=b",
        "wrap -- cmd /c exit" if WINDOWS else "wrap -- true",
        "restore one --yes",
    ):
        modules = loaded(line)
        assert "msgspec" in modules and not modules & HEAVY, line
    assert "inspect" not in loaded("status")
    box.run("hook")
    assert not loaded("hook") & {*HEAVY, "msgspec", "typing"}
    assert not loaded("--version") & {*HEAVY, "msgspec"}
