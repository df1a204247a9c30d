"""Each agent's input is understood, and our messages come in a form that it shows."""

import json
import subprocess

import pytest
from support.sandbox import SPK_SNAP, M, T, posix_only
from support.standin import text
from support.turns import rules

from spk_snap.kits.hooks import formats

FORMS = {form.agent: form for form in formats()}
MANIFEST = ".specify/integrations/speckit.manifest.json"
SECRET = "the launch code is 0451"


def payload(agent, moment, box, command, result):
    """As the makers' documents give it."""
    event = next(name for name, its in FORMS[agent].events.items() if its == moment)
    common = {"hook_event_name": event, "cwd": str(box.root), "prompt": SECRET}
    tool = {"tool_input": {"command": command}, "tool_use_id": "call-1"}
    return event, {
        "claude": {**common, **tool, "session_id": "s1"},
        "codex": {**common, **tool, "session_id": "s1", "turn_id": "t1"},
        "gemini": {**common, "tool_input": {"command": command}, "session_id": "s1", "tool_response": result},
        "qwen": {**common, **tool, "session_id": "s1", "submitted_prompt": SECRET, "tool_response": result},
        "cursor-agent": {
            "hook_event_name": event,
            **tool,
            "conversation_id": "s1",
            "workspace_roots": [str(box.root)],
            "tool_output": result,
        },
        "copilot": {
            "cwd": str(box.root),
            "sessionId": "s1",
            "toolArgs": json.dumps({"command": command}),
            "toolResult": result,
        },
        "opencode": {
            **common,
            "session": "s1",
            "call": "call-1",
            "args": {"command": command},
            "exit": result,
        },
    }[agent]


def send(box, agent, moment, command=f"echo {SECRET}", result="", **changed):
    event, fields = payload(agent, moment, box, command, result)
    stdin = json.dumps(fields | changed).encode()
    done = box.run("hook", "--agent", agent, "--event", event, stdin=stdin)
    return [json.loads(line) for line in done.out.splitlines()]


@pytest.mark.parametrize(
    ("agent", "key"),
    [
        ("claude", "systemMessage"),
        ("codex", "systemMessage"),
        ("gemini", "systemMessage"),
        ("qwen", "systemMessage"),
        ("copilot", "message"),
        ("opencode", "user"),
        ("cursor-agent", "additional_context"),
    ],
)
def test_a_loss_is_told_at_the_first_moment_that_the_agent_can_show_it(box, isolated, agent, key):
    box.write(M, rules(30))
    quiet = send(box, agent, "prompt") + send(box, agent, "before")
    box.write(M, "stub")
    quiet += send(box, agent, "after")
    assert quiet == ([{"continue": True}] if agent == "cursor-agent" else [])
    answers = send(box, agent, "stop") or send(box, agent, "after")  # Cursor shows nothing at a turn's end.
    (turn,) = box.api.turns()
    assert f"spk-snap rollback {turn.short_id}" in answers[0][key] and (turn.agent, turn.session) == (
        agent,
        "s1",
    )
    files = [path for top in (box.root, isolated) for path in top.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_qwens_prompts_after_each_tool_start_no_turn_and_its_messages_wait_for_the_end(box):
    box.write(M, rules(30))
    send(box, "qwen", "prompt")
    box.write(M, "the user's stub")
    assert send(box, "qwen", "prompt") == []
    for step in ("one", "two"):
        send(box, "qwen", "before")
        box.write(T, step)
        send(box, "qwen", "after")
        send(box, "qwen", "prompt", submitted_prompt=None)
    assert "lost most of its text" in send(box, "qwen", "stop")[0]["systemMessage"]
    assert len(box.api.turns()) == 1 and box.api.read("@prompt", T) == b"# Plan\n"


@pytest.mark.parametrize(
    ("agent", "result"),
    [
        ("gemini", {"llmContent": "Output: no\nExit Code: 2"}),
        ("cursor-agent", '{"exitCode": 2}'),
        ("copilot", {"textResultForLlm": "<exited with exit code 2>"}),
        ("opencode", 2),
    ],
)
def test_a_failed_installer_is_known_by_its_result(box, agent, result):
    command, before = "specify init --here --force 2>&1", box.picture()
    send(box, agent, "before", command)
    box.write(T, "half")
    assert "installer failed" in str(send(box, agent, "after", command, result))
    assert box.picture() == before


@pytest.mark.parametrize(
    ("command", "is_merged"),
    [
        ("specify init --here --force", True),
        ("cd . && CI=1 specify init --here --force", True),
        ("specify init --here --force && echo done", False),
        ("specify init --here --force | tail", False),
    ],
)
def test_only_a_command_that_is_just_an_installer_is_merged(empty, kit, command, is_merged):
    kit.install("1.0.0", {T: text(), MANIFEST: '{"version": "1.0.0"}'}, unlisted=[MANIFEST])
    empty.append(T, "My rule.\n")
    send(empty, "claude", "before", command)
    kit.install(
        "1.1.0", {T: "New first line.\n" + text(), MANIFEST: '{"version": "1.1.0"}'}, unlisted=[MANIFEST]
    )
    (answer,) = send(empty, "claude", "after", command)
    assert ("My rule." in empty.read(T)) == is_merged and "New first line." in empty.read(T)
    words = "merged back" if is_merged else "your edits went"
    assert words in answer["systemMessage"] and words in answer["hookSpecificOutput"]["additionalContext"]
    assert (empty.api.status().lost_edits is None) == is_merged
    assert ("lost-edits" not in [each.code for each in empty.api.doctor()]) == is_merged


def test_trouble_is_told_once_in_a_turn_and_never_blocks_a_tool(box):
    box.api.checkpoint()
    box.write(".spk-snap.toml", "[")
    answers = [send(box, "claude", moment) for moment in ("prompt", "before", "after", "stop", "prompt")]
    assert list(map(bool, answers)) == [True, False, False, False, True]
    assert "nothing is saved" in answers[0][0]["systemMessage"]


def test_hooks_that_run_at_once_wait_for_each_other(box):
    send(box, "claude", "before")
    box.write(T, "changed")
    stdin = json.dumps(payload("claude", "after", box, "ls", "")[1]).encode()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    hooks = [subprocess.Popen([SPK_SNAP, "hook", "--agent", "claude"], **pipes) for _ in range(3)]
    for hook in hooks:
        hook.stdin.write(stdin)
        hook.stdin.close()
        hook.stdin = None
    assert [(hook.communicate(), hook.returncode) for hook in hooks] == [((b"", b""), 0)] * 3
    assert len(box.api.turns()) == 1


@posix_only
def test_without_spk_snap_every_installed_command_exits_0(tmp_path):
    for form in filter(lambda form: form.entry, FORMS.values()):
        entry = form.entry.get("hooks", [form.entry])[0]
        command = (entry.get("command") or entry["bash"]).replace("$hook", "no-spk-snap hook")
        assert subprocess.run(["sh", "-c", command], capture_output=True).returncode == 0


def test_the_hook_saves_a_file_that_needs_the_chunker(box):
    box.write(M, large := "a line of memory\n" * 100_000)
    send(box, "claude", "prompt")
    assert box.api.read(box.api.snapshots()[0].id, M).decode() == large
