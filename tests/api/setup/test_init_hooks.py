import json
import os
import subprocess

import pytest
from support.sandbox import BIN, M, posix_only

from spk_snap import RefusedError

SETTINGS = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
OURS = {"hooks": [{"type": "command", "command": "spk-snap hook --agent claude; exit 0"}]}
AT_TOOLS = [{"matcher": "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit", **OURS}]
ALL = {
    "UserPromptSubmit": [OURS],
    **dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure"), AT_TOOLS),
    "Stop": [OURS],
}
THEIRS = {"hooks": [{"type": "command", "command": "echo café", "timeout": 5}]}
SAMPLE = {"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"UserPromptSubmit": [THEIRS], "Stop": []}}
PRETTY = json.dumps(SAMPLE, indent=2, ensure_ascii=False) + "\n"


def add_hook(box):
    return next(step for step in box.api.init(hooks=True).steps if step.part == "hook")


def running(**hook):
    return json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", **hook}]}]}})


@posix_only
def test_the_command_in_the_settings_takes_a_snapshot(box):
    add_hook(box)
    assert json.loads(box.read(SETTINGS)) == {"hooks": ALL}
    box.write(M, "edited in a shell")
    env = {**os.environ, "PATH": BIN + os.pathsep + os.environ["PATH"], "CLAUDE_PROJECT_DIR": str(box.root)}
    subprocess.run(OURS["hooks"][0]["command"], shell=True, env=env, cwd=box.out, input=b"{}", check=True)
    assert box.api.read(box.api.snapshots()[0].id, M) == b"edited in a shell"


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(PRETTY.encode(), id="plain"),
        pytest.param(PRETTY.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(PRETTY.encode("utf-8-sig"), id="bom"),
        pytest.param(PRETTY.encode("utf-16"), id="utf-16"),
        pytest.param(json.dumps(SAMPLE).encode(), id="one line"),
        pytest.param(json.dumps(SAMPLE, indent="\t").encode(), id="tabs"),
    ],
)
def test_the_users_settings_only_gain_the_hook(box, data):
    box.write(SETTINGS, data, mode=0o600)
    mode = (box / SETTINGS).stat().st_mode
    assert add_hook(box).outcome == "updated"
    after = (box / SETTINGS).read_bytes()
    assert json.loads(after) == SAMPLE | {"hooks": ALL | {"UserPromptSubmit": [THEIRS, OURS]}}
    remaining = iter(after)
    assert all(byte in remaining for byte in data), "a byte of the user's is gone"
    assert b"\r\n" not in data or after.count(b"\n") == after.count(b"\r\n")
    assert (box / SETTINGS).stat().st_mode == mode and add_hook(box).outcome == "present"


@pytest.mark.parametrize("text", ["", "{}", '// why\n{"model": "opus", /* fast */}\n'])
def test_empty_files_and_comments_are_taken(box, text):
    box.write(SETTINGS, text)
    assert add_hook(box).outcome == "updated" and '"spk-snap hook' in box.read(SETTINGS)
    assert all((comment in box.read(SETTINGS)) == (comment in text) for comment in ("// why", "/* fast */"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": NaN}', "line 2"),
        ("```json\n{}\n```", "line 1"),
        ("[]", "expected an object"),
        ('{"hooks": []}', "must be an object"),
        ('{"hooks": {"UserPromptSubmit": {}}}', "a list"),
    ],
)
def test_settings_that_cannot_take_the_hook_stop_everything(box, text, cause):
    box.write(SETTINGS, text)
    before = box.picture()
    with pytest.raises(RefusedError, match=f"{SETTINGS}.*{cause}"):
        add_hook(box)
    assert box.picture() == before


@pytest.mark.parametrize(
    ("settings", "at_prompt", "program"),
    [
        (running(command="spk-snap hook", timeout=5), 1, "spk-snap"),
        (running(command='"/my tools/spk-snap" -C "$CLAUDE_PROJECT_DIR" hook || true'), 1, "spk-snap"),
        (running(command="python -m spk_snap hook"), 1, "python -m spk_snap"),
        (running(command="spk-snap", args=["hook"]), 1, "spk-snap"),
        (running(command="python spk-snap/other.py hook"), 2, "spk-snap"),
        (running(command="spk-snap checkpoint hook"), 2, "spk-snap"),
        (json.dumps({"hooks": {"Stop": [OURS]}}), 1, "spk-snap"),
    ],
)
def test_our_hook_is_known_in_any_spelling_and_no_other_is_taken_for_it(box, settings, at_prompt, program):
    box.write(SETTINGS, settings)
    assert [add_hook(box).outcome for _ in range(2)] == ["updated", "present"]
    hooks = json.loads(box.read(SETTINGS))["hooks"]
    assert {event: len(entries) for event, entries in hooks.items()} == dict.fromkeys(ALL, 1) | {
        "UserPromptSubmit": at_prompt
    }
    assert hooks["Stop"][0]["hooks"][0]["command"] == f"{program} hook --agent claude; exit 0"


def test_a_hook_in_the_local_settings_is_enough(box):
    box.write(LOCAL, running(command="spk-snap hook"))
    assert add_hook(box).path == LOCAL and not (box / SETTINGS).exists()


def test_it_says_when_hooks_are_switched_off(box):
    box.write(SETTINGS, '{"disableAllHooks": true}')
    assert f"disableAllHooks is true in {SETTINGS}" in add_hook(box).detail
    box.write(LOCAL, '{"disableAllHooks": false}')
    assert add_hook(box).detail == ""


def test_settings_that_are_excluded_are_not_written(box):
    box.write(".spk-snap.toml", f'exclude = ["{SETTINGS}"]')
    assert "not protected" in add_hook(box).detail and not (box / SETTINGS).exists()


@posix_only
def test_settings_shared_with_other_projects_are_not_written(box):
    (box.out / "shared.json").write_text("{}")
    (box / SETTINGS).symlink_to(box.out / "shared.json")
    step = add_hook(box)
    assert step.outcome == "skipped" and "out of the project" in step.detail and box.read(SETTINGS) == "{}"


@pytest.mark.parametrize("data", [b'// why\n{"model": "opus"}', b'{"model": "opus",}', "{}".encode("utf-16")])
def test_it_says_when_claude_code_will_discard_the_file(box, data):
    box.write(SETTINGS, data)
    for _ in range(2):
        assert "will not run: Claude Code ignores all of" in add_hook(box).detail
    assert "will not run" in box.notices


def group(command, **more):
    return [{"hooks": [{"type": "command", **more, "command": command}]}]


RUN = "spk-snap hook"
#: What release 1.0 installed.
FORMATS = {
    "codex": (".codex/hooks.json", {"hooks": {"UserPromptSubmit": group(RUN)}}),
    "copilot": (
        ".github/hooks/spk-snap.json",
        {
            "version": 1,
            "hooks": {"userPromptSubmitted": [{"type": "command", "bash": RUN, "powershell": RUN}]},
        },
    ),
    "cursor-agent": (
        ".cursor/hooks.json",
        {"version": 1, "hooks": {"beforeSubmitPrompt": [{"command": RUN}]}},
    ),
    "gemini": (".gemini/settings.json", {"hooks": {"BeforeAgent": group(f"{RUN}; exit 0", name="spk-snap")}}),
    "qwen": (
        ".qwen/settings.json",
        {"hooks": {"UserPromptSubmit": group(f"{RUN} || exit 1", name="spk-snap")}},
    ),
}


def install(box, *agents):
    box.write(".specify/integration.json", json.dumps({"installed_integrations": agents}))


@pytest.mark.parametrize("agent", FORMATS)
def test_each_installed_agent_gets_its_hooks_and_an_older_installation_gets_the_same(box, agent):
    path, older = FORMATS[agent]
    install(box, agent, "goose")
    for outcome in ("created", "present"):
        steps = box.api.init(hooks=True).steps
        assert {s.path: s.outcome for s in steps if s.part == "hook"} == {SETTINGS: outcome, path: outcome}
    fresh = json.loads(box.read(path))
    assert len(fresh["hooks"]) >= 4 and all(
        f"--agent {agent}" in str(each) for each in fresh["hooks"].values()
    )
    box.write(path, json.dumps(older, indent=2))
    box.api.init(hooks=True)
    updated = json.loads(box.read(path))
    for settings in (fresh, updated):
        settings["hooks"].get("userPromptSubmitted", [{}])[0].pop("timeoutSec", None)
    assert updated == fresh


def test_opencode_gets_a_plugin_which_uninstall_takes_out(box):
    install(box, "opencode")
    box.api.init(hooks=True)
    assert "tool.execute.before" in box.read(".opencode/plugins/spk-snap.js")
    box.api.uninstall()
    assert not (box / ".opencode/plugins/spk-snap.js").exists()


def test_copilot_is_skipped_below_the_top_of_a_repository(box):
    install(box, "copilot")
    (box.root.parent / ".git").mkdir()
    step = next(step for step in box.api.init(hooks=True).steps if step.path.startswith(".github"))
    assert step.outcome == "skipped" and "only at the top" in step.detail


def test_status_and_doctor_say_when_an_installer_has_overwritten_the_hook(box):
    add_hook(box)
    box.write(SETTINGS, PRETTY)
    assert box.api.status().lost_hooks == [SETTINGS] and "init --hooks" in box.run("status").out
    assert [(each.code, each.path) for each in box.api.doctor()] == [("hook-off", SETTINGS)]
    add_hook(box)
    assert box.api.status().lost_hooks == []


def test_other_agents_settings_keep_their_entries_and_comments(box):
    install(box, "gemini", "cursor-agent")
    box.write(".cursor/hooks.json", '{"version": 1, "hooks": {"beforeSubmitPrompt": [{"command": "lint"}]}}')
    box.write(".gemini/settings.json", '// ours\n{"hooksConfig": {"enabled": false}}')
    details = {step.path: step.detail for step in box.api.init(hooks=True).steps}
    entries = json.loads(box.read(".cursor/hooks.json"))["hooks"]["beforeSubmitPrompt"]
    assert entries == [{"command": "lint"}, {"command": f"{RUN} --agent cursor-agent; exit 0"}]
    assert box.read(".gemini/settings.json").startswith("// ours\n")
    assert "while hooksConfig.enabled is false" in details[".gemini/settings.json"]
