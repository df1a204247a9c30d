"""File systems that ignore case, as those of Windows and macOS do."""

import os

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, M


@pytest.fixture
def blind(box):
    if not (box / ".SPECIFY").exists():
        pytest.skip("needs a file system that ignores case")
    return box


def respell(box, old, new):
    (box / old).rename(box.out / "between")
    (box.out / "between").rename(box / new)


def test_memory_is_kept_however_its_folder_is_spelled(blind):
    respell(blind, ".specify/memory", ".specify/Memory")
    blind.api.run(py("write(M, 'blank')"))
    assert blind.read(M) == CONSTITUTION and "Memory" in os.listdir(blind / ".specify")


@pytest.mark.parametrize("harm", ["write('CLAUDE.md', 'theirs')", "remove('CLAUDE.md')"])
def test_the_users_spelling_stays(blind, harm):
    blind.write("claude.md", "mine")
    before = blind.picture()
    blind.api.run(py(f"{harm}; exit(1)"))
    assert blind.picture() == before


def test_a_path_may_be_typed_in_any_case(blind):
    blind.api.checkpoint("one")
    blind.write(M, "edited")
    assert [change.path for change in blind.api.restore("one", [M.upper()]).changes] == [M]
