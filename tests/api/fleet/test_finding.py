"""Which folders a fleet takes for projects."""

import os

import pytest
from support.commands import WINDOWS
from support.sandbox import M, Sandbox

from spk_snap import Fleet, NotFoundError, UsageError


def found(box, *folders, **options):
    fleet = Fleet.find([box / folder for folder in folders or [""]], **options)
    return [root.relative_to(box.root).as_posix() for root in fleet.roots]


def fill(box, *paths):
    for path in paths:
        box.write(path, "")


def test_projects_of_every_kit_are_found_at_any_depth(empty):
    fill(empty, f"a/{M}", f"a/packages/inner/{M}", "team/b/.spk-snap.toml", "team/c/.kittify/config.yaml")
    fill(empty, "d/openspec/config.yaml", "e/.github/brain-version.json", "notes/todo.md")
    assert found(empty) == ["a", "a/packages/inner", "d", "e", "team/b", "team/c"]
    assert found(empty, "team", "team/b", "d") == ["d", "team/b", "team/c"]


def test_other_peoples_code_and_a_projects_own_files_are_passed_over(empty):
    fill(empty, f"a/{M}", "env/pyvenv.cfg")
    fill(empty, *(f"{top}/{M}" for top in ("a/node_modules/x", ".cache/x", "env/x", "a/specs/example")))
    assert found(empty) == ["a"]


def test_a_checkout_named_like_a_kits_folder_does_not_mark_its_parent(empty):
    fill(empty, f"openspec/{M}", f"specs/{M}", "more/openspec/.git/HEAD")
    assert found(empty) == ["openspec", "specs"]


def test_the_home_folder_is_no_project(isolated):
    home = Sandbox(isolated / "home")
    fill(home, M, f"work/a/{M}")
    assert found(home) == ["work/a"]


@pytest.mark.parametrize(
    ("include", "roots"),
    [("api", ["team/api"]), ("team/*", ["team/api", "team/web"]), (["*b", "solo/"], ["solo", "team/web"])],
)
def test_include_matches_a_name_or_a_path(empty, include, roots):
    fill(empty, f"team/api/{M}", f"team/web/{M}", f"solo/{M}")
    assert found(empty, include=include) == roots


def test_what_is_skipped_is_named_and_not_written_to(empty):
    fill(empty, f"../out/far/{M}", "notes/todo.md", "fusion/.fusion/memory.md")
    empty.write("locked/.spk-snap.toml", "locked = true\n")
    empty.write("frozen/.spk-snap.toml", "read_only = true\n")
    empty.write("brain/.github/brain-version.json", '{"upgradeLock": true}')
    link = {} if WINDOWS else {"link": ("skipped", "a link, which is not followed")}
    if link:
        (empty / "link").symlink_to(empty.out / "far")
    before = empty.picture()
    result = Fleet.find(empty.root).upgrade()
    assert {os.path.basename(each.root): (each.outcome, each.reason) for each in result.entries} == {
        "brain": ("skipped", "locked (upgradeLock is true in .github/brain-version.json)"),
        "frozen": ("skipped", "read-only (read_only = true in .spk-snap.toml)"),
        "fusion": ("skipped", "no Spec Kit agent is installed"),
        **link,
        "locked": ("skipped", "locked (locked = true in .spk-snap.toml)"),
        "notes": ("skipped", "not a project"),
    }
    assert (result.exit_code, result.applied) == (0, False)
    assert empty.picture() == before and not list(empty.root.rglob(".snapshots"))


def test_bad_input_is_refused_before_any_project_is_opened(empty, monkeypatch):
    fill(empty, f"a/{M}", f"b/{M}")
    with pytest.raises(NotFoundError, match="there is no folder"):
        found(empty, "a", "typo")
    with pytest.raises(NotFoundError, match="no project matches z"):
        found(empty, include="z")
    with pytest.raises(UsageError, match="jobs"):
        found(empty, jobs=0)
    with pytest.raises(UsageError, match="no folder is named"):
        Fleet.find([])
    with pytest.raises(UsageError, match="not a version"):
        Fleet.find(empty.root).upgrade("newest")
    monkeypatch.setenv("SPK_SNAP_STORE", str(empty.out))
    with pytest.raises(UsageError, match="each project needs its own"):
        found(empty)
    assert found(empty, "a") == ["a"]
