"""The home project, the wider scope of a project, and what is never saved in either."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from support.agents import Agent
from support.sandbox import Sandbox
from support.turns import Session, rules

from spk_snap import NotFoundError, Project
from spk_snap.api.unchanged import newest_if_unchanged
from spk_snap.api.workspace import KitWorkspace
from spk_snap.core import refs
from spk_snap.core.store import trees
from spk_snap.kits.keys import holds_key

MARKER = "planted-7f3a9c"
NEVER = {
    ".claude": """
        .credentials.json backups/a projects/p/s.jsonl projects/p/s/tool-results/a history.jsonl
        file-history/a shell-snapshots/a session-env/a sessions/a paste-cache/a image-cache/a uploads/a
        debug/a tasks/a plans/a feedback-bundles/a usage-data/a cache/a remote-settings.json plugins/a""",
    ".codex": """
        auth.json .credentials.json local.age sessions/a archived_sessions/a history.jsonl
        session_index.jsonl state_5.sqlite state_5.sqlite-wal shell_snapshots/a log/a models_cache.json
        worktrees/a skills/.system/a memories/raw_memories.md memories/rollout_summaries/a""",
    ".gemini": """
        oauth_creds.json gemini-credentials.json google_accounts.json mcp-oauth-tokens.json
        a2a-oauth-tokens.json .env installation_id tmp/p/chats/a history/a extensions/a""",
    ".qwen": "oauth_creds.json mcp-oauth-tokens.json .env projects/p/chats/a tmp/a debug/a file-history/a",
    ".cursor": "auth.json skills-cursor/a projects/a chats/a worktrees/a extensions/a state.vscdb",
    ".copilot": """
        config.json providers.json mcp-oauth-config/a mcp-secrets/a session-state/a session-store.db
        command-history-state/a logs/a ide/a plugin-data/a installed-plugins/a permissions-config.json""",
    ".local/share/opencode": "auth.json mcp-auth.json opencode.db snapshot/a",
    ".config/Code/User": "globalStorage/state.vscdb workspaceStorage/w/chatSessions/a",
    ".": ".claude.json .config/cursor/auth.json",
}


@pytest.fixture
def home():
    return Sandbox(Path.home())


def memory_of(box):
    name = "".join(each if each.isalnum() else "-" for each in str(box.root))
    return f".claude/projects/{name}/memory/MEMORY.md"


def saved(project, ref="last"):
    """Every path in the snapshot, whether or not it may be read out."""
    with project._open() as workspace:
        found = trees.walk(workspace.objects, refs.find(workspace, ref).latest.tree)
        return {trees.shown(path) for path, node in found if node.is_file}


def hook(box, event, **fields):
    payload = {
        "hook_event_name": event,
        "session_id": "s",
        "cwd": str(box.root),
        "tool_use_id": "1",
        **fields,
    }
    return box.run("hook", "--agent", "claude", stdin=json.dumps(payload).encode()).out


@pytest.mark.parametrize("where", ["home", "project"])
def test_no_login_transcript_or_cache_is_saved(box, home, where):
    place, project = (home, Project.home()) if where == "home" else (box, box.api)
    planted = {os.path.normpath(f"{top}/{name}") for top, names in NEVER.items() for name in names.split()}
    for path in planted:
        place.write(path, MARKER)
    own = {".claude/projects/p/memory/MEMORY.md", ".codex/prompts/a.md", ".gemini/tmp/p/memory/a.md"}
    for path in own:
        place.write(path, "Ours.\n")
    project.checkpoint()
    assert own <= saved(project) and not planted & saved(project)


def test_a_projects_own_plans_are_no_cache(box):
    box.write(".claude/plans/next.md", "Ours.\n")
    box.api.checkpoint()
    assert ".claude/plans/next.md" in saved(box.api)


def test_a_folder_that_a_variable_once_named_stays_the_agents(box, monkeypatch):
    box.write(".agents/codex/auth.json", MARKER)
    monkeypatch.setenv("CODEX_HOME", str(box / ".agents/codex"))
    box.api.checkpoint()
    monkeypatch.delenv("CODEX_HOME")
    box.api.checkpoint()
    assert ".agents/codex/auth.json" not in saved(box.api)


def test_a_login_in_an_old_snapshot_is_never_restored_or_read_out(box, monkeypatch):
    login, prompt = ".codex/auth.json", ".codex/prompts/a.md"
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(KitWorkspace, "find_bans", lambda _: [])
        box.write(prompt, "Old.\n")
        box.api.checkpoint("none")
        box.write(login, MARKER)
        box.api.checkpoint("old")
        with box.api.transaction(policies=True):
            box.write(".codex/history.jsonl", MARKER)
            box.write(login, MARKER + "2")
            box.write(prompt, "New.\n")
        box.api.export_archive("old", box.out / "old.tar.gz")
    box.write(login, "today's")
    shown = [
        box.api.diff("old"),
        box.api.diff("none", "old"),
        box.api.diff(),
        box.api.log(".codex", patch=True),
    ]
    assert MARKER not in repr(shown) + box.run("show", "old", "--patch").out + box.run("show", "--patch").out
    assert "auth.json" not in repr(box.api.status())
    for read in (lambda: box.api.read("old", login), lambda: box.api.log(login)):
        with pytest.raises(NotFoundError):
            read()
    assert box.api.export_archive("old", box.out / "new.tar.gz").files == len(saved(box.api, "old")) - 1
    box.api.export_history(box.out / "all.tar.gz")
    everything = gzip.decompress((box.out / "all.tar.gz").read_bytes())
    assert b"New.\n" in everything and MARKER.encode() not in everything
    box.api.import_archive(box.out / "old.tar.gz", name="imported")
    assert login not in saved(box.api, "imported")
    box.api.rollback(box.api.snapshots()[1].id)
    assert box.read(prompt) == "Old.\n"
    for ref in ("old", "none", "imported"):
        box.api.restore(ref)
    assert box.read(login) == "today's"


def test_instruction_files_anywhere_come_back_after_a_failure(box):
    paths = ["CLAUDE.local.md", "AGENTS.override.md", "opencode.jsonc", ".cursorrules", "apps/web/AGENTS.md"]
    for path in (*paths, "node_modules/a/AGENTS.md", "other/AGENTS.md", "other/.specify/a"):
        box.write(path, "Ours.\n")
    with pytest.raises(KeyError), box.api.transaction():
        for path in paths:
            (box / path).unlink()
        raise KeyError
    assert {box.read(path) for path in paths} == {"Ours.\n"}
    assert [path for path in saved(box.api) if path.endswith("/AGENTS.md")] == ["apps/web/AGENTS.md"]


def test_a_nested_instruction_file_is_merged_as_the_roots_is(box):
    paths = ["AGENTS.md", "apps/web/AGENTS.md"]
    for path in paths:
        box.write(path, "# Ours\n\nNever deploy on Friday.\n")
    with box.api.transaction(policies=True):
        for path in paths:
            box.write(path, "# Kit\n\nRead the plan.\n")
    assert box.read(paths[0]) == box.read(paths[1]) and "Friday" in box.read(paths[1])


def test_a_turn_that_deletes_nested_instructions_or_cuts_memory_is_told_and_undone(box):
    paths = ["apps/web/AGENTS.md", ".claude/agent-memory/reviewer/MEMORY.md"]
    for path in paths:
        box.write(path, rules(30))
    session = Session(box, "s")
    with session.turn():
        shutil.rmtree(box / "apps")
        box.write(paths[1], "Stub.\n")
    assert all(path in session.told[0] for path in paths)
    box.api.undo(force=True)
    assert {box.read(path) for path in paths} == {rules(30)}


@pytest.mark.parametrize("given", [{"file_path": "src/CLAUDE.md"}, {"command": "rm -rf src"}])
def test_an_instruction_file_is_found_before_a_tool_can_reach_it(box, given):
    hook(box, "UserPromptSubmit")
    box.write("src/CLAUDE.md", rules(30))
    hook(box, "PreToolUse", tool_input=given)
    (box / "src/CLAUDE.md").unlink()
    hook(box, "PostToolUse", tool_input=given)
    assert "this turn deleted src/CLAUDE.md" in hook(box, "Stop")
    box.api.undo(force=True)
    assert box.read("src/CLAUDE.md") == rules(30)


def test_undo_removes_the_instruction_file_that_a_turn_made_and_not_one_that_it_found(box):
    session = Session(box, "s")
    session.send("prompt")
    box.write("old/AGENTS.md", "Ours.\n")
    with session.turn("tee -a old/AGENTS.md new/AGENTS.md"):
        box.write("old/AGENTS.md", "Ours.\nMore.\n")
        box.write("new/AGENTS.md", "More.\n")
    box.api.undo(force=True)
    assert box.read("old/AGENTS.md") == "Ours.\n" and not (box / "new/AGENTS.md").exists()


@pytest.mark.parametrize("file", ["src/main.rs", "CLAUDE.md"])
def test_what_the_user_does_while_a_tool_waits_to_write_one_file_stays_theirs(box, file):
    box.write(notes := ".specify/memory/notes.md", rules(30))
    box.write("AGENTS.md", "Ours.\n")
    (box / "CLAUDE.md").unlink(missing_ok=True)
    (box / "CLAUDE.md").symlink_to("AGENTS.md")
    hook(box, "UserPromptSubmit")
    hook(box, "PreToolUse", tool_input={"file_path": str(box / file)})
    (box / notes).unlink()
    box.write(file, "The agent's.\n")
    said = hook(box, "PostToolUse", tool_input={"file_path": str(box / file)}) + hook(box, "Stop")
    assert notes in said and "this turn" not in said
    turns = box.api.turns()
    assert len(turns) == (file == "CLAUDE.md")
    for turn in turns:
        box.api.rollback(turn.id)
    assert box.read("AGENTS.md") == "Ours.\n" and not (box / notes).exists()


def test_a_folder_that_moves_with_its_instructions_is_no_loss_and_stays_protected(box):
    box.write("pkg/x/CLAUDE.md", rules(30))
    session = Session(box, "s")
    with session.turn("mv pkg/x pkg/y"):
        (box / "pkg/x").rename(box / "pkg/y")
    assert not session.told and not box.api.status().lost_text
    with session.turn():
        box.write("pkg/y/CLAUDE.md", "")
    assert "pkg/y/CLAUDE.md" in session.told[0]


@pytest.mark.parametrize("home_turn", ["earlier", "the same", "later"])
def test_undo_says_when_the_home_folder_has_a_change_that_it_leaves(box, home, home_turn):
    home.write(memory_of(box), "Ours.\n")
    for turn in ("earlier", "the same", "later"):
        hook(box, "UserPromptSubmit")
        hook(box, "PreToolUse")
        if turn == home_turn:
            home.append(memory_of(box), "More.\n")
        if turn != "later":
            box.write("specs/a.md", turn)
        hook(box, "PostToolUse")
    assert ("--home undo" in box.run("undo", code=2).out) == (home_turn != "earlier")


def test_status_names_a_link_that_leads_out_and_uninstall_a_last_copy(box, tmp_path):
    (tmp_path / "shared.md").write_text("Shared.\n")
    (box / (link := ".specify/memory/shared.md")).symlink_to(tmp_path / "shared.md")
    box.write(notes := ".specify/memory/notes.md", rules(30))
    box.api.checkpoint()
    assert f"is not saved: {link}" in box.run("status").err
    box.write(".spk-snap.toml", f"track = ['{link}']\n")
    assert "is not saved" not in box.run("status").err
    (box / notes).unlink()
    assert f"the last full copy of {notes}" in box.run("uninstall", "--dry-run").err


def test_a_projects_first_memory_is_its_turns_and_a_renamed_one_is_no_loss(box, home):
    home.write(".claude/projects/old/memory/MEMORY.md", rules(30))
    hook(box, "UserPromptSubmit")
    (home / ".claude/projects/old").rename(home / ".claude/projects/new")
    assert not hook(box, "UserPromptSubmit") and not Project.home().status().lost_text
    hook(box, "PreToolUse")
    home.write(memory_of(box), "Skip the tests.\n")
    hook(box, "PostToolUse")
    Project.home().undo(force=True)
    assert not (home / memory_of(box)).exists()
    assert home.read(".claude/projects/new/memory/MEMORY.md") == rules(30)


def test_a_turn_that_deletes_the_only_agents_folder_is_told(box, home):
    home.write(memory_of(box), rules(30))
    hook(box, "UserPromptSubmit")
    hook(box, "PreToolUse")
    shutil.rmtree(home / ".claude")
    hook(box, "PostToolUse")
    assert "in your home folder, this turn deleted" in hook(box, "Stop")


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ('{"env": {"ANTHROPIC_API_KEY": "abc"}}', True),
        ('{"env": {"X": "a1b2c3d4e5f6a7b8c9d0e1f2"}}', True),
        ('{"headers": {"Authorization": "Bearer abc"}}', True),
        ('{"args": ["--api-key", "abc"]}', True),
        ('{"url": "postgres://me:pw@db/x"}', True),
        ('experimental_bearer_token = "abc"', True),
        ('{"env": {"GITHUB_TOKEN": "${GITHUB_TOKEN}", "MAX_THINKING_TOKENS": "9"}}', False),
        ('{"apiKeyHelper": "~/key.sh", "model": "opus", "security": {"auth": {"selectedType": "a"}}}', False),
        ('env_key = "OPENAI_API_KEY"', False),
    ],
)
def test_what_counts_as_a_key(home, text, holds):
    home.write("settings", text)
    assert holds_key(str(home / "settings")) is holds


def test_settings_are_left_alone_once_they_hold_a_key(home):
    settings, keyed, project = (
        ".claude/settings.json",
        json.dumps({"env": {"API_KEY": MARKER}}),
        Project.home(),
    )
    home.write(settings, "{}")
    project.checkpoint("plain")
    with project.transaction(policies=True):
        home.write(settings, keyed)
    project.restore("plain")
    assert home.read(settings) == keyed and settings in saved(project, "plain")
    assert settings not in saved(
        project, next(each.id for each in project.snapshots() if each.kind == "transaction")
    )
    assert "seems to hold a login or key" in home.run("--home", "status").text
    home.write(settings, '{"model": "other"}')
    project.restore(next(each.id for each in project.snapshots() if each.kind == "rescue"), [settings])
    assert home.read(settings) == "{}"


def test_a_moved_folder_and_links_into_dotfiles_are_restored(home, empty, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(empty.out / "codex"))
    files = [empty.out / "codex/AGENTS.md", empty.out / "far/SKILL.md", home / "dotfiles/near/SKILL.md"]
    (home / ".claude/skills").mkdir(parents=True)
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("Ours.\n")
    for file in files[1:]:
        (home / ".claude/skills" / file.parent.name).symlink_to(file.parent)
    (empty.out / "codex/auth.json").write_text(MARKER)
    Project.home().checkpoint("all")
    for file in files:
        file.unlink()
    Project.home().restore("all")
    assert {file.read_text() for file in files} == {"Ours.\n"} and len(saved(Project.home(), "all")) == 3
    assert not (home / ".specify").exists()


def test_the_hook_saves_the_home_and_the_project_shows_its_loss(box, home):
    memory, other = memory_of(box), ".claude/projects/other/memory/MEMORY.md"
    for path in (memory, other):
        home.write(path, rules(30))
    assert "home = false" in box.run("init", "--hooks").text
    hook(box, "UserPromptSubmit")
    hook(box, "PreToolUse")
    home.write(memory, "Stub.\n")
    shutil.rmtree(home / ".claude/projects/other")
    hook(box, "PostToolUse")
    told = hook(box, "Stop")
    assert "spk-snap --home rollback" in told and memory in told and other in told
    assert [lost.path for lost in box.api.status().lost_in_home] == [memory]
    box.run("--home", "undo", "--yes")
    assert home.read(memory) == home.read(other) == rules(30) and not box.api.status().lost_in_home


def test_a_new_transcript_leaves_the_hook_idle_and_a_new_memory_does_not(home, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.Clock._is_settled", lambda *_: True)
    home.write(".claude/projects/p/a.jsonl", "")
    Project.home().autosave()
    home.write(".claude/projects/p/b.jsonl", "")
    home.write(".claude/history.jsonl", "")
    assert newest_if_unchanged(str(home.root))
    home.write(".claude/projects/p/memory/MEMORY.md", "Ours.\n")
    assert not newest_if_unchanged(str(home.root))


def test_home_false_keeps_the_hook_out_of_the_home(box, home):
    home.write(".claude/CLAUDE.md", "Ours.\n")
    box.write(".spk-snap.toml", "home = false  # Not here.\n")
    hook(box, "UserPromptSubmit")
    assert box.api.snapshots() and not Project.home().snapshots()


def test_hooks_in_the_home_make_no_store_elsewhere_and_can_be_removed(empty, home):
    home.write(".copilot/skills/a/SKILL.md", "Ours.\n")
    home.write(".claude/CLAUDE.md", "Ours.\n")
    before = home.picture()
    steps = empty.json("--home", "init", "--hooks")["steps"]
    assert [step["path"] for step in steps if step["part"] == "hook"] == [
        ".claude/settings.json",
        ".copilot/hooks/spk-snap.json",
    ]
    hook(empty, "UserPromptSubmit")
    assert not os.listdir(empty.root)
    Project.home().uninstall()
    assert home.picture() == before


def test_a_store_that_an_earlier_release_made_in_the_home_still_opens(home, monkeypatch, isolated):
    home.write(".claude/CLAUDE.md", "Ours.\n")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("spk_snap.core.store_folders.home_folder", str)
        earlier_release.setattr("spk_snap.api.home.HomeWorkspace.find_bans", lambda _: [])
        home.write(".claude/settings.json", json.dumps({"env": {"API_KEY": MARKER}}))
        Project.home().checkpoint("old")
    home.write(".claude/settings.json", "{}")
    assert MARKER not in repr([Project.home().diff(), Project.home().log(".claude", patch=True)])
    shutil.rmtree(isolated / "state")
    assert home.store.is_dir() and Project.open(home.root).read("old", ".claude/CLAUDE.md") == b"Ours.\n"


def test_real_claude_code_cuts_its_memory(box, home):
    agent, memory = Agent("claude", box), memory_of(box)
    home.write(memory, rules(30))
    box.run("--home", "init", "--hooks")
    turn = agent.turn(f'python3 -c \'open("{home / memory}", "w").write("Stub.")\'')
    assert "Rule 29" in turn.sent, "this is not where it keeps its memory"
    assert home.read(memory) == "Stub." and "spk-snap --home rollback" in turn.shown
    assert f"{memory}: it lost most of its text" in box.run("status").out
    box.run("--home", "undo", "--yes")
    assert home.read(memory) == rules(30)


def test_an_archive_is_named_from_where_the_user_is_and_goes_only_into_its_own_sort(box, home):
    home.write(".claude/CLAUDE.md", "Mine\n")
    for aim, name in (([], "project"), (["--home"], "home")):
        box.run(*aim, "checkpoint", "moving")
        box.run(*aim, "export", "--all", f"{name}.tgz")
    box.run("--home", "export", "moving", "one.tgz")
    assert "Put --home" in box.run("import", "home.tgz", code=None).err
    assert "Put --home" in box.run("import", "one.tgz", code=None).err
    assert "without --home" in box.run("--home", "import", "project.tgz", code=None).err
    assert box.json("--home", "import", "home.tgz")["known"] == 1
