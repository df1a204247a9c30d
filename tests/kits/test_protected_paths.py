"""What each kit's presence adds to the scope, and what a command may then do to it."""

import subprocess
import sys

import pytest
from support.commands import program, py
from support.sandbox import M

from spk_snap.kits.kit import active_kits, all_kits

BRAIN = ".github/brain-version.json"
UPGRADER = [
    ".github/instructions/brain-upgrade.instructions.md",
    ".github/muscles/brain-upgrade.cjs",
    ".github/muscles/shared/brain-upgrade-core.cjs",
    ".github/skills/brain-upgrade/SKILL.md",
]
NEW_UPGRADER = rf"for path in {UPGRADER}: write(path, 'new\n')"


def run(box, script):
    result = box.api.run(py(script))
    return {note.path: note.action for note in result.report.notes}


@pytest.mark.parametrize(
    ("path", "stands"),
    [
        (".fusion/memory.md", False),
        (".kittify/memory/constitution.md", False),
        (".kittify/charter/charter.md", False),
        (".kittify/metadata.yaml", True),
        ("kitty-specs/001/spec.md", True),
        ("openspec/project.md", False),
        ("openspec/changes/login/proposal.md", True),
        ("_bmad/custom/config.toml", False),
        ("_bmad/_config/manifest.yaml", True),
    ],
)
def test_a_kits_file_is_protected_once_it_is_there(empty, path, stands):
    empty.write(path, "mine\n")
    run(empty, f"remove({path.partition('/')[0]!r}); exit(1)")
    assert empty.read(path) == "mine\n"
    notes = run(empty, rf"write({path!r}, 'theirs\n')")
    assert (empty.read(path), notes) == (("theirs\n", {}) if stands else ("mine\n", {path: "kept"}))


def test_what_a_kit_can_make_again_is_left_out(empty):
    for path in (".kittify/config.yaml", ".kittify/derived/a", ".kittify/runtime/b", ".fusion/tasks.db"):
        empty.write(path, "old\n")
    assert empty.api.checkpoint().files == 1
    paths = [path for path in empty.picture() if path.startswith(".kittify") and (empty / path).is_file()]
    run(empty, rf"[write(path, 'new\n') for path in {paths}]; exit(1)")
    assert [empty.read(f".kittify/{p}") for p in ("config.yaml", "derived/a", "runtime/b")] == [
        "old\n",
        "new\n",
        "new\n",
    ]


def test_an_absent_kit_adds_nothing(box):
    box.write(".gitignore", "build\n")
    assert [kit.name for kit in active_kits(str(box.root))] == ["spec-kit"]
    assert ".gitignore" not in box.api.status().protected


@pytest.mark.parametrize(
    ("command", "kit"),
    [
        ("/opt/bin/openspec init", "openspec"),
        ("npx --yes @fission-ai/openspec@1.13.2 init", "openspec"),
        ("pnpm dlx bmad-method install", "bmad bmad4"),
        ("npx get-shit-done-cc@latest --claude --local", "gsd"),
        ("uvx --from spec-kitty-cli==3.2.7 spec-kitty init", "spec-kitty"),
        ("echo openspec", ""),
    ],
)
def test_a_kit_applies_to_the_command_that_installs_it(empty, command, kit):
    assert {each.name for each in active_kits(str(empty.root), command.split())} == {"spec-kit", *kit.split()}


def test_a_first_install_that_fails_leaves_nothing(empty):
    program(empty.out / "openspec", "write('openspec/config.yaml', 'half'); exit(1)")
    empty.run("wrap", "--", empty.out / "openspec", "init", code=1)
    assert not (empty / "openspec").exists()


def test_the_commands_that_openspec_1_retires_are_not_put_back(empty):
    retired = [".claude/commands/openspec/apply.md", ".github/prompts/openspec-proposal.prompt.md"]
    own = ".claude/commands/openspec/mine.md"
    for path in (*retired, own, "openspec/project.md"):
        empty.write(path, "text\n")
    program(empty.out / "openspec", "remove('.claude', '.github')")
    notes = empty.api.run([str(empty.out / "openspec"), "update"]).report.notes
    assert {note.path: note.action for note in notes} == {**dict.fromkeys(retired, "removed"), own: "kept"}


def test_the_config_overrides_a_kits_policy(empty):
    empty.write(".fusion/memory.md", "mine\n")
    empty.write(".spk-snap.toml", 'track = [".fusion/memory.md"]\n')
    run(empty, r"write('.fusion/memory.md', 'theirs\n')")
    assert empty.read(".fusion/memory.md") == "theirs\n"


@pytest.fixture
def brain(empty):
    empty.write(BRAIN, '{"version": "7.0.0"}\n')
    for path in UPGRADER:
        empty.write(path, "old\n")
    return empty


@pytest.mark.parametrize("marker", ["stays", "is lost"])
def test_restore_never_brings_back_an_old_upgrader(brain, marker):
    brain.api.checkpoint("before")
    assert run(brain, f"{NEW_UPGRADER}\nwrite({BRAIN!r}, '{{}}\\n')") == {}
    if marker == "is lost":
        (brain / BRAIN).unlink()
    assert sorted(brain.api.restore("before").skipped) == UPGRADER
    assert {brain.read(path) for path in UPGRADER} == {"new\n"} and "7.0.0" in brain.read(BRAIN)


def test_rollback_does_bring_it_back(brain):
    before = brain.picture()
    run(brain, NEW_UPGRADER)
    brain.api.rollback()
    assert brain.picture().items() >= before.items()


@pytest.mark.parametrize("path", [".github/NORTH-STAR.md", ".github/EXTERNAL-API-REGISTRY.md"])
def test_a_brains_documents_merge_by_heading(brain, path):
    brain.write(path, "# Title\n\n## Ours\n\nOur text.\n")
    assert run(brain, rf"write({path!r}, '# Title\n\n## New\n\nTheir text.\n')") == {path: "merged"}
    assert "## Ours\n\nOur text." in brain.read(path) and "## New\n\nTheir text." in brain.read(path)


def test_spec_kittys_block_is_taken_and_the_text_around_it_kept(empty):
    text = "Mine.\n<!-- spec-kitty:orientation -->\nSpec Kitty {}\n<!-- /spec-kitty:orientation -->\nMore.\n"
    empty.write("AGENTS.md", text.format("v3.2.6"))
    empty.write("../out/new", text.format("v3.2.7"))
    # With no base, a line of the old block could be the user's, so the file is named.
    assert run(empty, "copy('../out/new', 'AGENTS.md')") == {"AGENTS.md": "replaced"}
    assert empty.read("AGENTS.md") == text.format("v3.2.7")


def test_many_links_into_the_home_folder_get_one_warning(empty):
    (empty / ".agents").mkdir()
    for number in range(30):
        empty.write(f"../out/{number}.md", "")
        (empty / f".agents/{number}.md").symlink_to(empty.out / f"{number}.md")
    run(empty, "pass")
    assert len(empty.notices.lines) == 1 and "30 links lead out" in empty.notices


def test_every_kit_names_only_paths_inside_the_project():
    for kit in all_kits():
        for path in (*kit.present, *kit.keep, *kit.merge, *kit.track, *kit.upstream, *kit.skip):
            assert not {"", ".", "..", ".git"} & set(path.split("/")) and "*" not in path, (kit.name, path)


@pytest.mark.parametrize("command", [["wrap", "--", *py("pass")], ["checkpoint"]])
def test_detecting_kits_loads_none_of_their_readers(brain, command):
    for path in (M, "openspec/config.yaml", "_bmad/_config/manifest.yaml", ".kittify/metadata.yaml"):
        brain.write(path, "version: 1.0.0\n")
    python = [sys.executable, "-X", "importtime", "-m", "spk_snap"]
    done = subprocess.run([*python, *command], cwd=brain.root, check=True, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "spk_snap.kits.kit" in loaded
    dear = ("fleet", "kits.layout", "kits.manifests", "kits.replay", "merge.content")
    assert loaded.isdisjoint(f"spk_snap.{name}" for name in dear)
