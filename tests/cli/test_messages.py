"""Ordinary mistakes get the cause and the next step."""

import pytest
from support.commands import py
from support.sandbox import M, T


@pytest.mark.parametrize("verb", ["diff", "show", "restore"])
def test_a_path_in_place_of_a_ref(box, verb):
    box.api.checkpoint("one")
    assert "restore REF PATH" in box.run(verb, M, code=1).err


def test_a_wrap_where_nothing_is_protected(empty):
    assert f"no protected file exists in {empty.root}" in empty.wrap(py("pass")).err
    empty.write(M, "ours")
    assert "no protected file exists" not in empty.wrap(py("pass")).err


def test_a_file_that_is_no_archive(box):
    assert "it is not a .tar.gz file" in box.run("import", M, code=1).err


def test_a_merged_file_that_is_not_there(box):
    assert "Check that path" in box.run("resolve", T, "--file", "nope", code=1).err


def test_an_interrupt_at_a_prompt(box):
    box.api.checkpoint("one")
    box.write(M, "edited")
    with box.terminal("restore", "one") as terminal:
        terminal.expect("iew diff:")
        terminal.sendintr()
        terminal.expect(r"\n.*interrupted")
    assert box.read(M) == "edited"


def closing(*streams):
    return py(
        f"import subprocess; [os.close(each) for each in {streams}];"
        "os._exit(subprocess.call(sys.argv[1:], close_fds=False))"
    )


@pytest.mark.parametrize(
    "line", ["list --json", f"show last {M}", f"log {M}", "show nothing --json", "--help"]
)
def test_a_closed_output_is_no_failure(box, line):
    box.api.checkpoint()
    assert box.run(*line.split(), code=int("nothing" in line), through=closing(1)).out == ""


def test_with_every_stream_closed_a_commands_output_reaches_no_file_of_ours(box):
    noisy = py(r"os.write(1, b'noise'); os.write(2, b'noise'); write('specs/a', 'new\n')")
    box.wrap(noisy, through=closing(0, 1, 2))
    assert box.api.verify().ok and box.read("specs/a") == "new\n"


def test_a_path_to_restore_without_a_terminal(box):
    box.api.checkpoint("one")
    said = box.run("restore", M, code=1).err
    assert "needs a terminal" in said and f"spk-snap log {M}" in said and "no snapshot" not in said


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("--json list", "--json goes after the command: spk-snap list --json"),
        ("list -C src", "-C goes before the command: spk-snap -C DIR list"),
        ("revert", "spk-snap undo"),
        ("help", "Help is an option"),
        ("list --limit", "See:"),
        ("--yes list", "See:"),
        ("-C", "See:"),
    ],
)
def test_a_word_in_the_wrong_place(box, line, advice):
    assert advice in box.run(*line.split(), code=2).err.splitlines()[1]


@pytest.mark.parametrize("columns", [80, 110])
def test_list_fits_the_terminal_and_counts_the_many_files_of_a_command(box, columns):
    box.wrap(py("[write(f'specs/{n}.md', 'new') for n in range(9)]"))
    for path in (M, f"specs/{'long' * 20}.md"):
        box.write(path, "edited")
        box.api.autosave()
    with box.terminal("list", env={"COLUMNS": str(columns), "NO_COLOR": "1"}) as terminal:
        rows = terminal.read().splitlines()
    assert max(map(len, rows)) <= columns
    assert rows[2].endswith(" memory/constitution.md") and rows[3].endswith(" 9 files")
