import json
import os
import subprocess

import pytest
from support.commands import py
from support.sandbox import SPK_SNAP, M, Sandbox, kill

SECRET = "the launch code is 0451"


def prompt(box, *arguments, text=SECRET, at=None, says="", **options):
    """Call the hook as Claude Code does."""
    payload = {
        "session_id": "abc123",
        "transcript_path": str(box.out / "transcript.jsonl"),
        "cwd": str(at or box.root),
        "hook_event_name": "UserPromptSubmit",
        "prompt": text,
    }
    options.setdefault("stdin", json.dumps(payload).encode())
    result = box.run(*(arguments or ["hook"]), **options)
    assert list(json.loads(result.out or "{}")) in ([], ["systemMessage"]), "all else would reach the model"
    assert len(result.err.splitlines()) == (result.code != 0) or says, result.err
    assert says in result.out and (says or result.code or not result.out), result.out
    return result


def kinds(box):
    return [each.kind for each in box.api.snapshots()]


def test_it_stores_each_new_state_once(box):
    prompt(box)
    stored = [sorted(os.listdir(box.store / folder)) for folder in ("packs", "records")]
    box.write("src/app.py", "not protected")
    prompt(box)
    assert [sorted(os.listdir(box.store / folder)) for folder in ("packs", "records")] == stored
    box.write(M, "edited")
    prompt(box)
    assert (
        kinds(box) == ["turn", "hook"] and box.api.read(f"{box.api.snapshots()[0].id}:after", M) == b"edited"
    )


def test_a_state_that_a_checkpoint_holds_is_not_stored_again(box):
    box.api.checkpoint()
    assert box.api.autosave() is None
    box.write(M, "edited")
    box.api.checkpoint(paths="specs")
    assert box.api.autosave().kind == "hook"


def test_the_prompt_is_kept_nowhere(box, isolated):
    prompt(box, text=SECRET * 100_000)
    (saved,) = box.api.snapshots()
    assert (saved.message, saved.metadata, saved.command) == ("", {}, [])
    files = [path for top in (box.root, isolated) for path in top.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    assert b"launch" not in box.api.diff(saved.id).patch and saved.size < 100


@pytest.mark.parametrize("stdin", [b"", b"\xff not json", b"[]", b'{"cwd": 7}', b'{"cwd": "a\\u0000"}'])
def test_input_that_names_no_folder_means_the_current_one(box, stdin):
    prompt(box, stdin=stdin, cwd="src")
    assert kinds(box) == ["hook"]


def test_an_input_that_stays_open_is_not_waited_for(box):
    with subprocess.Popen([SPK_SNAP, "hook"], cwd=box.root, stdin=subprocess.PIPE) as process:
        assert process.wait(timeout=60) == 0
    assert kinds(box) == ["hook"]


def test_it_follows_the_agent_only_into_a_project_that_asked(box):
    other = Sandbox.create(box.out, "worktree").furnish()
    env = {"CLAUDE_PROJECT_DIR": str(box.root)}
    prompt(box, at=other.root, env=env)
    assert kinds(box) == ["hook"] and not other.store.exists()
    other.write(".spk-snap.toml", "")
    prompt(box, at=other.root, env=env)
    assert kinds(other) == ["hook"]


def test_a_folder_that_is_no_project_is_left_alone(empty):
    empty.write("CLAUDE.md", "mine")
    prompt(empty)
    assert os.listdir(empty.root) == ["CLAUDE.md"]


def test_a_read_only_project_is_left_alone(box):
    box.write(".spk-snap.toml", "read_only = true")
    prompt(box, says="read-only")
    assert not box.store.exists()


def test_it_stands_aside_for_an_open_transaction(box):
    box.api.begin()
    box.write(M, "half done")
    prompt(box, says="spk-snap commit")
    assert box.api.status().transaction.state == "open" and kinds(box) == []


def test_it_stands_aside_for_a_running_command(box):
    process = box.start(py(r"write(M, 'half\n'); write('.spk-snap.toml', '[\n')"), stderr=subprocess.DEVNULL)
    try:
        prompt(box, says="another spk-snap")
    finally:
        kill(process)
    box.api.recover()
    assert kinds(box) == ["transaction"]


def test_after_a_crash_it_changes_nothing_and_says_so(box):
    box.crash(py(r"write(M, 'half\n')"))
    assert "spk-snap recover" in prompt(box, code=1).err and box.read(M) == "half\n"
    box.run("recover")
    prompt(box)


@pytest.mark.parametrize("config", ["kep = []", "[", "[limits]\nmax_files = 1"])
def test_a_failure_is_one_line_and_does_not_block_the_prompt(box, config):
    box.write(".spk-snap.toml", config)
    assert prompt(box, code=1).err.startswith("spk-snap hook: ")


@pytest.mark.parametrize(
    "arguments", ["hook --json", "hook extra", "--nope hook", "-C nowhere hook", "-C hook", "-C my dir hook"]
)
def test_wrong_usage_does_not_block_the_prompt(box, arguments):
    prompt(box, *arguments.split(), code=1)


def test_cursor_names_its_workspaces_and_is_told_to_go_on_even_after_a_failure(box):
    other = Sandbox.create(box.out, "other").furnish()
    roots = [str(box.root), str(other.root), str(box.out / "gone"), 7]
    sent = json.dumps({"hook_event_name": "beforeSubmitPrompt", "workspace_roots": roots})
    payload = f"\ufeff\ufeff{sent}".encode()  # as Cursor sends it on Windows
    assert json.loads(box.run("hook", cwd="../out", stdin=payload).out) == {"continue": True}
    assert [each.api.snapshots()[0].kind for each in (box, other)] == ["hook", "hook"]
    box.write(".spk-snap.toml", "not toml")
    assert json.loads(box.run("hook", cwd="../out", stdin=payload, code=1).out) == {"continue": True}
