"""One state by the user's paths: its links, its agents, and who calls which file."""

import json

import pytest
from support.sandbox import needs_git, posix_only

from spk_snap.core.opening import opened
from spk_snap.core.store import nodes
from spk_snap.kits.speckit.agents import find_agents
from spk_snap.kits.speckit.bookkeeping import Bookkeeping
from spk_snap.merge.bases.evidence import as_it_is

SCRIPT = ".specify/scripts/bash/update-context.sh"
MINE = ".claude/commands/mine.md"


def layout_of(box):
    with opened(box.api._workspace()) as workspace:
        return as_it_is(workspace).layout


@posix_only
def test_a_file_behind_a_link_out_of_the_project_goes_by_the_links_name(box):
    box.write("../out/gemini/commands/mine.toml", "old\n")
    (box / ".gemini").symlink_to(box.out / "gemini")
    layout, path = layout_of(box), ".gemini/commands/mine.toml"
    found = dict(layout.walk())
    assert found[path].is_file and found["./.gemini"].is_link
    assert all(layout.get(each) == node for each, node in found.items())
    later = layout.changed({path: nodes.store_bytes(layout.objects, b"new\n", 0o644)})
    assert [step.path for step in layout.changes_to(later)] == [path]
    assert later.read(path) == b"new\n" and later.get("./.gemini").is_link


@pytest.mark.parametrize(
    ("path", "key"),
    [
        (".specify/extensions/git", "git"),
        (".specify/extensions/git-flow/commands/start.md", "git-flow"),
        (".claude/skills/speckit-git-commit/SKILL.md", "git"),
        (".claude/skills/speckit-git-flow-start/SKILL.md", "git-flow"),
        (".gemini/commands/speckit.git-flow.start.toml", "git-flow"),
        (".gemini/commands/speckit.github.start.toml", None),
        (".gemini/commands/speckit.git-start.toml", None),
    ],
)
def test_a_file_belongs_to_the_extension_with_the_longest_key_that_fits(box, path, key):
    box.write(".specify/extensions/.registry", json.dumps({"extensions": {"git": {}, "git-flow": {}}}))
    addon = layout_of(box).origin(path).addon
    assert (addon and addon.key) == key


def test_upgrade_and_the_merge_see_the_same_agents(box):
    for role in ("specify", "plan", "tasks"):
        box.write(f".agents/skills/speckit-{role}/SKILL.md", role)
    box.write(".gemini/commands/speckit.plan.toml", "Left behind, because it was edited.\n")
    box.write(".specify/integration.json", json.dumps({"installed_integrations": ["zed"]}))
    layout = layout_of(box)
    assert layout.agents["zed"].commands["plan"] == ".agents/skills/speckit-plan/SKILL.md"
    assert {key: agent.is_installed for key, agent in layout.agents.items()} == {"zed": True, "gemini": False}
    assert find_agents(str(box.root), Bookkeeping.of_folder(str(box.root))).keys == ["zed"]


@pytest.mark.parametrize(
    ("path", "text", "is_exact"),
    [
        (MINE, f"Run `{SCRIPT}`.", True),
        (".claude/hooks/after", f"bash $ROOT/{SCRIPT}", True),
        (".specify/scripts/bash/mine.sh", '"$HERE/update-context.sh"', True),
        (".claude/settings.json", f'{{"allow": ["Bash(ls)"], "command": "{SCRIPT}"}}', True),
        (MINE, "Run `.specify/scripts/python/update_context.py`.", False),
        (MINE, "Run update-context.", False),
        (MINE, "Run `.specify/extensions/x/scripts/bash/update-context.sh`.", None),
        (MINE, "Run `auto-update-context.sh` or `update-context-2.sh`.", None),
        (".specify/scripts/bash/mine.sh", f"# Like {SCRIPT}", None),
        (".claude/settings.json", f'{{"allow": ["Bash({SCRIPT}:*)"]}}', None),
        (".claude/README.md", f"We ran {SCRIPT}.", None),
        ("specs/001/plan.md", f"Run {SCRIPT}.", None),
    ],
)
def test_what_counts_as_a_call(box, path, text, is_exact):
    box.write(SCRIPT, f"echo usage: {SCRIPT}\n")
    box.write(path, text + "\n")
    calls = layout_of(box).calls
    found = [(call.caller.path, call.is_exact) for call in calls.to(SCRIPT)]
    assert found == ([] if is_exact is None else [(path, is_exact)])
    assert calls.callers(SCRIPT) == ([path] if is_exact else [])


@needs_git
def test_callers_outside_are_unknown_when_git_fails(box):
    box.write("Makefile", f"all:\n\t{SCRIPT}\n")
    box.write("notes.md", f"{SCRIPT}\n")
    box.git("init")
    layout = layout_of(box)
    assert layout.calls_outside([SCRIPT]).callers(SCRIPT) == ["Makefile"]
    box.write(".git/index", "damaged")
    assert layout.calls_outside([SCRIPT]) is None
