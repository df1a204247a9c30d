"""Bases from the kits' manifests and version stamps, which may also be damaged or hostile."""

import json
import os
from hashlib import sha256

import pytest
from support.commands import program, py

OLD, NEW, EDIT = "# Skill\n\nOld step.\n\nEnd.\n", "# Skill\n\nNew step.\n\nEnd.\n", "\nMy rule.\n"
HASH = sha256(OLD.encode()).hexdigest()
KITTY, BMAD = ".kittify/skills-manifest.json", "_bmad/_config/files-manifest.csv"


def kitty(path):
    return json.dumps({"entries": [{"installed_path": path, "content_hash": f"sha256:{HASH}"}]})


def states(box):
    return {edit.path: edit.state for edit in box.api.edits()}


@pytest.mark.parametrize(
    ("manifest", "text"),
    [
        (KITTY, kitty(".claude/skills/dev/SKILL.md")),
        (KITTY, kitty("/where/it/was/.claude/skills/dev/SKILL.md")),
        (KITTY, kitty(r"C:\work\.claude\skills\dev\SKILL.md")),
        (BMAD, f'type,path,hash\n"md","bmm/agents/dev/SKILL.md","{HASH}"\n'),
    ],
)
def test_an_edit_is_merged_onto_the_base_that_a_manifest_vouches_for(empty, manifest, text):
    skill = ".claude/skills/dev/SKILL.md"
    empty.write(manifest, text)
    empty.write(skill, OLD)
    assert states(empty) == {skill: "untouched"}
    empty.api.checkpoint()
    empty.append(skill, EDIT)
    assert states(empty) == {skill: "edited"}
    empty.write("../out/new", NEW)
    empty.api.run(py(f"copy('../out/new', {skill!r})"))
    assert empty.read(skill) == NEW + EDIT


@pytest.mark.parametrize(
    ("manifest", "text"),
    [
        (KITTY, "{"),
        (KITTY, '{"entries": 3}'),
        (KITTY, '{"entries": [null, {"installed_path": 1}]}'),
        (KITTY, "[" * 100_000),
        (KITTY, kitty("../out/file")),
        (KITTY, kitty(".git/config")),
        (BMAD, b"\xff\xfe\0path"),
        (BMAD, "path,hash\nshort\n,,,,\n"),
    ],
    ids=range(8),
)
def test_a_bad_manifest_vouches_for_nothing(empty, manifest, text):
    empty.write(manifest, text)
    empty.write(".claude/a.md", OLD)
    assert states(empty) == {".claude/a.md": "unknown"}


@pytest.mark.parametrize(
    ("stamp", "offline", "fetched"), [("1.2.3", "", True), ("1.2.3", "1", False), ("1.tgz", "", False)]
)
def test_a_replay_asks_npx_only_for_a_plain_version(empty, monkeypatch, stamp, offline, fetched):
    skill = ".claude/skills/openspec-explore/SKILL.md"
    empty.write("openspec/config.yaml", "")
    empty.write(skill, f'---\nmetadata:\n  generatedBy: "{stamp}"\n---\n')
    told = "sys.argv[2], os.environ['HOME'], os.environ.get('CODEX_HOME', '')"
    program(empty.out / "npx", f"write({str(empty.out / 'asked')!r}, ' '.join([{told}])); exit(1)")
    monkeypatch.setenv("PATH", f"{empty.out}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CODEX_HOME", str(empty.out))
    monkeypatch.setenv("SPK_SNAP_OFFLINE", offline)
    assert states(empty)[skill] == "unknown"
    assert (empty.out / "asked").exists() == fetched
    assert ("no replay of OpenSpec 1.2.3" in empty.notices) == (stamp == "1.2.3")
    if fetched:
        release, home = empty.read("../out/asked").split()
        assert release == "@fission-ai/openspec@1.2.3" and home != os.environ["HOME"]
