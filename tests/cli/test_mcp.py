"""The official client, which also holds each result to its tool's schema."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError
from support.commands import py
from support.sandbox import CONSTITUTION, SPK_SNAP, M, T
from support.turns import Session as AgentSession

from spk_snap.cli.mcp import calls, tools, wire
from spk_snap.cli.mcp.server import build

READERS = {"checkpoint_list", "diff", "show", "log", "status", "conflicts", "edits", "doctor", "turn_list"}
DESTROYERS = {"checkpoint_restore", "checkpoint_delete", "resolve", "carry", "doctor_fix", "turn_take_back"}


class Session:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.instructions = client.instructions
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def _call(self, tool, arguments, *, fails):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        told = json.loads(result.content[0].text)
        assert result.is_error == fails and (fails or told == result.structured_content), told
        return told

    def __call__(self, tool, /, **arguments):
        return self._call(tool, arguments, fails=False)

    def error(self, tool, /, **arguments):
        error = self._call(tool, arguments, fails=True)["error"]
        assert error["hint"] and "internal" not in error["message"], error
        return error


@contextmanager
def connect(server, **options):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        yield Session(portal, client)


def installed(box, prefix=(), **options):
    command, *arguments = [*prefix, SPK_SNAP, "-C", str(box.root), "mcp"]
    server = StdioServerParameters(command=command, args=arguments, env=dict(os.environ), cwd=box.out)
    return connect(server, **options)


@pytest.fixture
def call(box):
    """The same server in this process, which spares each test the SDK's import."""
    with connect(build(str(box.root))) as session:
        yield session


@pytest.mark.parametrize("handshake", ["auto", "legacy"])
def test_create_list_restore_and_delete_over_stdio(box, handshake):
    with installed(box, mode=handshake) as call:
        made = call("checkpoint_create", name="good", metadata={"task": "T-12"})
        (listed,) = call("checkpoint_list")["snapshots"]
        assert (listed["id"], listed["name"], listed["metadata"]) == (made["id"], "good", {"task": "T-12"})

        box.write(M, "worse")
        box.write("specs/new.md", "new")
        before = box.picture(), box.api.snapshots()
        plan, deletion = call("checkpoint_restore", name="good"), call("checkpoint_delete", name="good")
        assert [change["path"] for change in plan["changes"]] == [M] and "constitution" in plan["notices"][0]
        assert deletion["snapshots"][0]["name"] == "good" and made["id"] in deletion["notices"][0]
        assert not plan["applied"] and not deletion["applied"]
        assert (box.picture(), box.api.snapshots()) == before

        assert call("checkpoint_restore", name="good", confirm=True)["applied"]
        assert (box.read(M), box.read("specs/new.md")) == (CONSTITUTION, "new")
        assert call("checkpoint_delete", name="good", confirm=True)["applied"]
        assert [each["kind"] for each in call("checkpoint_list")["snapshots"]] == ["restore"]


def test_an_agent_sees_edits_and_carries_them_once_that_is_confirmed(box):
    (box / T).unlink()
    with box.api.transaction(policies=True):
        box.write(T, "# Plan\n")
    box.append(T, "Mine.\n")
    box.api.checkpoint("mine")
    with connect(build(str(box.root))) as call:
        assert "+Mine." in call("edits", path=T)["files"][0]["diff"]["patch"]
        box.write(T, "# Plan\n")
        assert not call("carry", source="mine")["applied"] and box.read(T) == "# Plan\n"
        assert call("carry", source="mine", confirm=True)["applied"] and box.read(T) == "# Plan\nMine.\n"


def test_the_tools_and_their_arguments_are_a_contract(call):
    assert {name: list(tool.input_schema["properties"]) for name, tool in call.tools.items()} == {
        "checkpoint_create": ["name", "path", "metadata"],
        "checkpoint_list": ["limit", "path"],
        "checkpoint_restore": ["name", "path", "keep_new", "confirm"],
        "show": ["name", "path"],
        "log": ["path", "search", "patch"],
        "checkpoint_delete": ["name", "confirm"],
        "turn_list": ["limit", "session"],
        "turn_take_back": ["name", "confirm"],
        "diff": ["old", "new", "path"],
        "status": [],
        "conflicts": ["path", "brief"],
        "resolve": ["path", "side", "content", "hunk", "strict"],
        "edits": ["path", "upstream"],
        "doctor": ["path"],
        "doctor_fix": ["path", "confirm"],
        "carry": ["source", "path", "confirm"],
    }
    for name, tool in call.tools.items():
        hints = tool.annotations
        assert (hints.read_only_hint, hints.destructive_hint) == (name in READERS, name in DESTROYERS)
        assert tool.description and tool.output_schema["type"] == "object"


def test_an_exact_restore_can_be_taken_back_as_its_notice_says(box, call):
    call("checkpoint_create", name="good")
    box.write("specs/new.md", "new")
    before = box.picture()
    done = call("checkpoint_restore", name="good", keep_new=False, confirm=True)
    assert not (box / "specs/new.md").exists() and done["snapshot"]["short_id"] in done["notices"][-1]
    call("checkpoint_restore", name=done["snapshot"]["short_id"], keep_new=False, confirm=True)
    assert box.picture() == before


def test_path_and_limit_narrow_the_tools(box, call):
    call("checkpoint_create", name="all")
    assert call("checkpoint_create", name="specs", path="specs")["files"] == 1
    assert [each["name"] for each in call("checkpoint_list", path=M)["snapshots"]] == ["all"]
    assert len(call("checkpoint_list", limit=10**30)["snapshots"]) == 2
    newest = call("checkpoint_list", limit=1)
    assert [each["name"] for each in newest["snapshots"]] == ["specs"] and newest["total"] == 2
    box.write(M, "worse\n")
    box.write(T, "other\n")
    (file,) = call("diff", old="all", path=".specify/memory")["files"]
    assert file["path"] == M and "+worse\n" in file["patch"]


@pytest.mark.parametrize(
    ("choice", "result"),
    [
        ({"side": "theirs"}, "my top\n\n\nnew rule\n\n\nnew end\n"),
        ({"side": "ours"}, "my top\n\n\nmy rule\n\n\nnew end\n"),
        ({"content": "by meaning\n"}, "by meaning\n"),
        ({"hunk": 1, "side": "both"}, "my top\n\n\nmy rule\nnew rule\n\n\nnew end\n"),
        ({"hunk": 1, "content": "our rule"}, "my top\n\n\nour rule\n\n\nnew end\n"),
    ],
)
def test_a_conflict_is_shown_and_resolved(conflicted, call, choice, result):
    assert call("status")["conflicts"] == [T]
    (hunk,) = call("conflicts", path=T)["conflicts"][0]["hunks"]
    assert (hunk["base"], hunk["ours"], hunk["theirs"]) == ("rule\n", "my rule\n", "new rule\n")
    call("resolve", path=T, **choice)
    assert conflicted.read(T) == result and call("conflicts")["conflicts"] == []


def test_an_agent_finds_a_lost_line_and_brings_back_that_file_alone(box, call):
    call("checkpoint_create", name="good")
    box.write(M, "worse\n")
    box.write(T, "better\n")
    call("checkpoint_create", name="bad")
    lost, had = call("log", search="Weeks of work", patch=True)["versions"]
    assert "-Weeks of work." in lost["files"][0]["patch"] and (lost["added"], lost["removed"]) == (1, 3)
    assert [file["path"] for file in call("show", name=lost["ref"])["files"]] == [M, T]
    call("checkpoint_restore", name=had["ref"], path=M, confirm=True)
    assert (box.read(M), box.read(T)) == (CONSTITUTION, "better\n")


def test_an_unknown_tool_is_an_error_of_the_protocol(call):
    with pytest.raises(MCPError, match=r"no tool wrap\. The tools are: checkpoint_create") as raised:
        call("wrap")
    assert raised.value.code == -32602


def test_bad_calls_get_a_cause_and_change_nothing(conflicted, call):
    call("checkpoint_create", name="good")
    conflicted.write(M, "worse")
    before = conflicted.picture(), conflicted.api.snapshots()
    markers = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
    for tool, arguments, cause in [
        ("checkpoint_create", {"name": "good"}, "taken"),
        ("checkpoint_create", {"name": "two words"}, "cannot be"),
        ("checkpoint_create", {"path": "../out"}, "outside the project"),
        ("checkpoint_create", {"path": "a\0"}, "NUL"),
        ("checkpoint_create", {"metadata": {"n": 1}}, "metadata"),
        ("checkpoint_list", {"limit": 0}, "limit"),
        ("checkpoint_restore", {"name": "good", "confirm": "true"}, "confirm"),
        ("checkpoint_restore", {"name": "good", "confirm": True, "paths": [T]}, "paths"),
        ("checkpoint_restore", {"name": "god", "confirm": True}, "god"),
        ("checkpoint_delete", {"confirm": True}, "name"),
        ("carry", {"source": "dir:..", "confirm": True}, "only its own project"),
        ("conflicts", {"path": M}, "no conflict"),
        ("resolve", {"path": T}, "one choice"),
        ("resolve", {"path": T, "side": "ours", "content": "x"}, "one choice"),
        ("resolve", {"path": T, "content": markers}, "markers"),
        ("resolve", {"path": T, "content": ""}, "empty"),
    ]:
        assert cause in call.error(tool, **arguments)["message"]
    assert (conflicted.picture(), conflicted.api.snapshots()) == before


def test_a_project_set_to_read_only_offers_only_the_readers(box):
    box.api.checkpoint("good")
    box.write(".spk-snap.toml", "read_only = true")
    with connect(build(str(box.root))) as call:
        assert set(call.tools) == READERS and "read-only" in call.instructions
        assert "read-only" in call.error("checkpoint_delete", name="good", confirm=True)["message"]
        assert call("checkpoint_list")["total"] == 1


def test_a_project_that_cannot_be_written_offers_only_the_readers(box, unwritable):
    with installed(box, unwritable) as call:
        assert set(call.tools) == READERS and "read-only" in call.instructions
        assert call("status")["files"] == 4


def test_the_project_is_looked_at_afresh_for_each_call(box):
    box.write(".spk-snap.toml", "kep = []")
    with connect(build(str(box.root))) as call:
        assert "kep" in call.error("status")["message"]
        box.write(".spk-snap.toml", "")
        box.api.begin()
        assert call.error("checkpoint_create")["code"] == "busy"
        box.api.commit()
        box.write(".spk-snap.toml", "read_only = true")
        assert "read-only" in call.error("checkpoint_create")["message"]


def test_a_recovery_is_told_to_the_client(box, call):
    box.crash(py(r"write(M, 'half\n')"))
    assert "rolled back" in call("status")["notices"][0] and box.read(M) == CONSTITUTION


def test_large_results_are_cut_and_say_so(box, call):
    call("checkpoint_create")
    box.write(M, "a long line of text\n" * 10_000)
    box.write(T, "small\n")
    diff = call("diff")
    patches = {file["path"]: file["patch"] for file in diff["files"]}
    assert diff["truncated"] and M in diff["notices"][0] and patches[T].endswith("+small\n")
    assert sum(map(len, patches.values())) <= calls.MAX_TEXT
    for number in range(wire.MAX_ITEMS):
        box.write(f"specs/{number}", "")
    status = call("status")
    assert status["truncated"] and len(status["changes"]) == wire.MAX_ITEMS and "202" in status["notices"][0]


def test_a_conflicts_version_is_whole_or_absent(conflicted, call, monkeypatch):
    monkeypatch.setattr(tools, "MAX_TEXT", 380)
    listed = call("conflicts")
    assert listed["truncated"] and listed["conflicts"][0]["ours"] is None
    assert call("conflicts", path=T)["conflicts"][0]["ours"] == "my top\n\n\nmy rule\n\n\nend\n"


def test_bytes_that_are_not_utf8_make_the_round_trip(box):
    box.api.checkpoint()
    name = b"specs/caf\xe9.md" if sys.platform == "linux" else b"specs/cafe.md"  # Elsewhere it is Unicode.
    box.write(os.fsdecode(name), b"d\xe9j\xe0\n")
    with installed(box) as call:
        (change,) = call("status")["changes"]
        assert change["path"] == name.decode(errors="backslashreplace")
        assert "+d\\xe9j\\xe0" in call("diff", path=change["path"])["files"][0]["patch"]


def test_the_server_ends_quietly_with_its_input(box):
    done = subprocess.run([SPK_SNAP, "mcp"], cwd=box.root, input=b"", capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"") and not box.store.exists()


def test_an_agent_finishes_a_merge_hunk_by_hunk(conflicted):
    with connect(build(conflicted.root)) as call:
        [conflict] = call("conflicts", brief=True)["conflicts"]
        assert conflict["ours"] is None and [hunk["ours"] for hunk in conflict["hunks"]] == ["my rule\n"]
        assert call("resolve", path=T, hunk=1, content="by meaning\n", strict=True)["resolved"] == [T]
        assert call("edits", upstream=True)["upstream"] == call("doctor")["findings"] == []
        assert not call("doctor_fix")["applied"]
    assert "by meaning\n" in conflicted.read(T)


def test_a_turn_is_listed_and_taken_back_only_with_consent(box, call):
    with AgentSession(box, "a").turn():
        box.write(M, "spoilt")
    (turn,) = call("turn_list")["turns"]
    assert not call("turn_take_back", name=turn["id"])["applied"] and box.read(M) == "spoilt"
    assert call("turn_take_back", name=turn["id"], confirm=True)["applied"] and box.read(M) == CONSTITUTION
    assert call.error("turn_take_back", name="last")["code"] == "refused"
