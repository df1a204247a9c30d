import pytest
from support.sandbox import Sandbox

from spk_snap import ConfigError, Project
from spk_snap.core.worktree.config import parse_config

CLEAN = (
    'keep = ["docs/notes"]  # mine\nexclude = [".claude/local/", "/specs/tmp"]\n[retention]\nkeep_last = 3\n'
)
SAME = {
    "a byte-order mark": b"\xef\xbb\xbf" + CLEAN.encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "plain backslashes": CLEAN.replace('"/', '"./').replace("/", "\\").encode(),
    "doubled backslashes": CLEAN.replace("/", "\\\\").encode(),
    "literal strings": CLEAN.replace("/", "\\").replace('"', "'").encode(),
    "a leading dot": CLEAN.replace('"docs', '"./docs').encode(),
    "a trailing slash": CLEAN.replace("notes", "notes/").encode(),
    "a trailing backslash": CLEAN.replace("docs/notes", "docs\\notes\\").encode(),
}


@pytest.mark.parametrize("saved", SAME.values(), ids=SAME)
def test_a_config_saved_as_people_save_it_means_the_same(saved):
    assert parse_config(saved) == parse_config(CLEAN.encode())


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("keep = [", "not valid TOML"),
        ('keep = "docs"', 'keep = ["docs/notes"]'),
        ("keep_last = 3", "under [retention]"),
        ("[limits]\nlocked = true", "above any [section]"),
        ("[retension]", "Did you mean retention?"),
        ("[retention]\nkeep_days = -1", "keep_days"),
        ('locked = "yes"', "expected bool"),
        ('keep = ["../other"]', "not inside the project"),
        ('keep = ["/etc"]', "not inside the project"),
        ("keep = ['C:\\notes']", "not inside the project"),
        ('keep = ["."]', "cannot be used"),
        ('keep = [".git/hooks"]', "cannot be used"),
        ('keep = ["docs/*.md"]', "is a pattern"),
        ('keep = ["a"]\ntrack = ["a/"]', "both keep and track"),
        ('store = "../store"', "SPK_SNAP_STORE"),
    ],
)
def test_a_wrong_config_says_what_is_wrong(text, saying):
    with pytest.raises(ConfigError) as caught:
        parse_config(text.encode())
    assert saying in f"{caught.value.message} {caught.value.hint}"


def test_exclude_takes_gitignore_syntax_and_some_names_are_always_left_out(box):
    box.write(".spk-snap.toml", 'exclude = ["*.log", "!keep.log", ".claude/commands", "cache/"]\n')
    for path in ("a.log", "keep.log", "cache/x", "001/cache", "node_modules/x", ".venv/x", "__pycache__/x"):
        box.write(f"specs/{path}", "x")
    box.write(".claude/worktrees/a/x", "x")
    assert box.api.checkpoint().files == len(
        ["config", "constitution", "template", "spec", "keep.log", "001/cache"]
    )


@pytest.mark.parametrize("text", ['keep = ["docs"]\nexclude = ["docs"]', 'store = "src"', 'exclude = ["!"]'])
def test_a_config_that_cannot_work_is_refused(box, text):
    box.write(".spk-snap.toml", text)
    with pytest.raises(ConfigError):
        box.api.checkpoint()


def test_moving_the_store_brings_the_history_along(box):
    box.api.checkpoint("one")
    box.write(".spk-snap.toml", 'store = ".claude/snapshots"\n')
    assert box.api.checkpoint("two").files == 5
    assert [each.name for each in box.api.snapshots()] == ["two", "one"]


def test_the_root_is_the_nearest_project_and_the_search_stops_at_a_git_top_level(box):
    assert Project.open(box / "specs/001").root == box.root
    (box / "vendor/lib/.git").mkdir(parents=True)
    assert Project.open(box / "vendor/lib").root == box / "vendor/lib"


def test_the_search_never_takes_the_home_folder(isolated):
    home = Sandbox(isolated / "home")
    home.write(".specify/auth.json", "{}")
    home.write("work/file", "")
    assert Project.open(home / "work").root == home / "work"
