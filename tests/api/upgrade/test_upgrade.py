"""The promise, with real releases: the user's edits stay and upstream's changes arrive."""

import re
import subprocess

import pytest
from support import twelve
from support.sandbox import M
from support.speckit import init

WAYS = {
    "wrap": (("wrap", "--", *init()), [init()[1:]]),
    "upgrade": (
        ("upgrade", "--yes"),
        [("integration", "upgrade", agent, "--force") for agent in ("gemini", "claude")],
    ),
}


def timeless(picture):
    stamp = re.compile(rb'_at": "[^"]*"')
    return {path: (mode, data and stamp.sub(b"", data)) for path, (mode, data) in picture.items()}


def lines(picture, path):
    return set(picture[path][1].splitlines()) if path in picture else set()


@pytest.mark.parametrize("way", WAYS)
def test_every_edit_stays_and_every_upstream_change_arrives(fresh, speckits, on_path, offline, way):
    on_path("1.2.3", uv=False)
    command, plain_steps = WAYS[way]
    old, pristine = fresh.picture(), twelve.copy_of(fresh, "pristine")
    for step in plain_steps:
        speckits.specify("1.2.3", pristine.root, *step)
    upstream, start = timeless(pristine.picture()), twelve.edit(fresh).picture()

    result = fresh.run(*command)

    assert "replay" not in result.err
    assert twelve.lost(fresh) == []
    assert {note.action for note in fresh.api.report().notes} <= {"merged", "kept", "unregistered"}
    assert fresh.run("conflicts").out == "No conflicts.\n"
    now = timeless(fresh.picture())
    for path in upstream:
        if path in twelve.EDITS:
            assert lines(upstream, path) - lines(old, path) <= lines(now, path), path
            assert not (lines(old, path) - lines(upstream, path)) & lines(now, path), path
        else:
            assert now[path] == upstream[path], path
    assert now.keys() - upstream.keys() <= start.keys() - old.keys()
    assert twelve.plans(twelve.copy_of(fresh, "trial"))
    fresh.run("rollback")
    assert fresh.picture() == start


def test_spec_kit_alone_keeps_nine_of_the_twenty_four(edited, speckits):
    kept = 0
    for way, (_, steps) in WAYS.items():
        box = twelve.copy_of(edited, way)
        for step in steps:
            speckits.specify("1.2.3", box.root, *step)
        kept += len(twelve.EDITS) - len(twelve.lost(box))
    assert kept == 9


def test_an_extension_that_was_declined_is_neither_missing_nor_an_edit(empty, speckits, on_path):
    on_path("0.9.4")
    speckits.specify("0.9.4", empty.root, *init("claude")[1:], "--no-git")
    assert {edit.state for edit in empty.api.edits() if edit.path not in (M, "CLAUDE.md")} == {"untouched"}


def test_the_commit_command_works(fresh):
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Install"]):
        fresh.git(*step)
    twelve.edit(fresh).git("add", "-A")
    fresh.git("commit", "-m", "Edit")
    result = fresh.run("upgrade", "--yes", "--strict", "--require-clean", env={"SPK_SNAP_OFFLINE": "1"})
    assert twelve.lost(fresh) == [] and len(result.out.splitlines()) <= 12
    command = result.out.splitlines()[-1].removeprefix("Commit: ")
    subprocess.run(command, shell=True, cwd=fresh.root, check=True, capture_output=True)
    assert fresh.git("status", "--porcelain") == ""


def test_the_commit_command_works_after_a_resolve_which_warns_of_a_lost_function(fresh):
    script = ".specify/scripts/bash/setup-plan.sh"
    fresh.replace(script, '"$HAS_GIT" || exit 1', '"$HAS_GIT" || true')
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "first")):
        fresh.git(*arguments)
    fresh.write(".specify/memory/draft.md", "Not to be committed.\n")
    command = fresh.api.upgrade().commit_command
    assert "check_feature_branch" in fresh.api.resolve(script, "ours").message
    subprocess.run(command, shell=True, cwd=fresh.root, check=True)
    assert fresh.git("status", "--short") == "?? .specify/memory/draft.md\n"
