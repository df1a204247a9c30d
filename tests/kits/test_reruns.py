"""Other kits under `wrap`. A stand-in for npx runs made-up releases that keep the real kits' books."""

import os
import shutil
import subprocess
from hashlib import sha256

import pytest
from support.commands import program, py
from support.sandbox import Sandbox, needs_git
from support.standin import text

OPENSPEC, GSD = "@fission-ai/openspec", "get-shit-done-cc"
RULE = "Our rule.\n"
_NPX = """
package, *words = [word for word in sys.argv[1:] if word != "--yes"]
version = package.rpartition("@")[2]
append(f"{OUT}/calls", " ".join([version, *words]) + "\\n")
if not os.path.exists(f"{OUT}/{version}.py"):
    exit(1)
exec(read(f"{OUT}/{version}.py"))
"""


@pytest.fixture
def release(empty, monkeypatch):
    """Publishes a release whose installer is some Python."""
    program(empty.out / "bin/npx", f"OUT = {str(empty.out)!r}{_NPX}")
    monkeypatch.setenv("PATH", f"{empty.out / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda version, code: Sandbox(empty.out).write(f"{version}.py", code)


def bare(box, *command):
    subprocess.run([shutil.which("npx"), *command], cwd=box.root, check=True)


def wrap(box, *command):
    run = box.api.run(["npx", "--yes", *command])
    assert run.committed
    return {note.path: note.action for note in run.report.notes}


def skill(name, top=".claude"):
    return f"{top}/skills/openspec-{name}/SKILL.md"


def openspec(version, top=".claude", **changed):
    """Like the real one, `update` writes the skills that it finds, and `init` only the core ones."""
    body = f'---\nmetadata:\n  generatedBy: "{version}"\n---\n{text(**changed)}'
    return f"""
import glob
found = [os.path.basename(each) for each in glob.glob(".*/skills/openspec-*")]
write("openspec/specs/.keep")
for name in found if words[0] == "update" else ["openspec-apply", "openspec-explore", *words[3:]]:
    write(f"{top}/skills/{{name}}/SKILL.md", {body!r} + name + "\\n")
"""


@pytest.fixture
def with_openspec(empty, release):
    release("1.3.1", openspec("1.3.1"))
    release("1.8.0", openspec("1.8.0", l30="new"))
    bare(empty, f"{OPENSPEC}@1.3.1", "init", "--tools", "claude", "openspec-verify", "openspec-onboard")
    return empty


@pytest.mark.parametrize(
    "edited", [("apply", "explore", "verify", "onboard"), ("verify",)], ids=["all", "extra"]
)
def test_each_file_is_judged_by_itself_whatever_the_profile(with_openspec, edited):
    for name in edited:
        with_openspec.append(skill(name), RULE)
    assert wrap(with_openspec, f"{OPENSPEC}@1.8.0", "update") == {skill(name): "merged" for name in edited}
    assert with_openspec.read(skill("verify")).endswith(f"{text(l30='new')}openspec-verify\n{RULE}")


def test_the_rerun_has_the_users_arguments_and_never_the_projects_path(with_openspec):
    wrap(with_openspec, f"{OPENSPEC}@1.8.0", "update", str(with_openspec.root), "--force")
    assert with_openspec.read("../out/calls").splitlines()[-1] == "1.3.1 update . --force"


def test_a_word_that_could_lead_elsewhere_gives_way_to_the_usual_upgrade(with_openspec):
    wrap(with_openspec, f"{OPENSPEC}@1.8.0", "update", f"--config-dir={with_openspec.out}")
    assert with_openspec.read("../out/calls").splitlines()[-1] == "1.3.1 update"


def test_the_rerun_sees_no_text_of_the_users(with_openspec, release):
    with_openspec.append(skill("apply"), RULE)
    with_openspec.write(".claude/hooks/run.js", "ours\n")
    listing = (
        "[(os.path.join(d, f), os.path.getsize(os.path.join(d, f))) for d, _, fs in os.walk('.') for f in fs]"
    )
    release("1.3.1", f"append(OUT + '/seen', repr(sorted(size for _, size in {listing})))")
    assert wrap(with_openspec, f"{OPENSPEC}@1.8.0", "update")[skill("apply")] == "conflict"
    assert with_openspec.read("../out/seen") == "[0, 0, 0, 0][]", "the upgrade, and then a first install"
    assert with_openspec.read(skill("apply")).endswith(RULE)


def test_a_clone_needs_no_rerun_for_what_the_lock_has(with_openspec, release, monkeypatch):
    wrap(with_openspec, f"{OPENSPEC}@1.8.0", "update")
    clone = Sandbox(with_openspec.out / "clone")
    for path, (_, data) in with_openspec.picture().items():
        if isinstance(data, bytes):
            clone.write(path, data)
    clone.append(skill("apply"), RULE)
    monkeypatch.setenv("SPK_SNAP_OFFLINE", "1")
    release("1.9.0", openspec("1.9.0", l30="newer"))
    notes = wrap(clone, f"{OPENSPEC}@1.9.0", "update")
    assert notes.pop(skill("apply")) == "merged" and clone.read(skill("apply")).endswith(RULE)
    assert set(notes.values()) == {"replaced"}, "no manifest confirms the lock, so the others are named"


def test_an_edit_follows_openspec_to_an_agents_new_folder(empty, release):
    release("1.2.0", openspec("1.2.0", ".agent"))
    release("1.13.2", openspec("1.13.2", ".agents", l30="new"))
    bare(empty, f"{OPENSPEC}@1.2.0", "init")
    empty.append(skill("apply", ".agent"), RULE)
    assert wrap(empty, f"{OPENSPEC}@1.13.2", "update") == {skill("apply", ".agents"): "merged"}
    assert empty.read(skill("apply", ".agents")).endswith(RULE) and not (empty / ".agent").exists()


def test_openspec_0_loses_its_block_and_its_files(empty, release):
    block = "<!-- OPENSPEC:START -->\nOpen @/openspec/AGENTS.md\n<!-- OPENSPEC:END -->\n"
    old = ["openspec/AGENTS.md", ".claude/commands/openspec/apply.md"]
    release("0.16.0", f"for path in {old}: write(path, 'Old text.')")
    release("1.8.0", f"remove(*{old}); write('AGENTS.md', '# Ours\\n\\nA rule.\\n')")
    bare(empty, f"{OPENSPEC}@0.16.0", "init")
    empty.write("openspec/project.md", "Ours.\n")
    empty.write("AGENTS.md", f"{block}\n# Ours\n\nA rule.\n")
    assert wrap(empty, f"{OPENSPEC}@1.8.0", "update", "--force") == {"AGENTS.md": "replaced"}
    assert empty.read("AGENTS.md") == "# Ours\n\nA rule.\n" and not any((empty / p).exists() for p in old)


def gsd(version, files):
    """It wipes its folders, writes the project's path into its files, and keeps copies of edited ones."""
    return f"""
import hashlib, json
if os.path.exists(".claude/agents"):
    copy(".claude/agents", ".claude/gsd-local-patches/agents")
    remove(".claude/agents", ".claude/commands")
listed = {{}}
for name, body in {files!r}.items():
    body = "@" + os.getcwd().replace(os.sep, "/") + "/.claude/get-shit-done\\n" + body
    write(".claude/" + name, body)
    listed[name] = hashlib.sha256(body.encode()).hexdigest()
write(".claude/gsd-file-manifest.json", json.dumps({{"version": {version!r}, "files": listed}}))
"""


def test_gsd_merges_in_a_clone_and_its_retired_commands_go(empty, release):
    agent, own = "agents/gsd-planner.md", ".claude/commands/gsd/ours.md"
    same = {"get-shit-done/VERSION": "", "agents/gsd-debugger.md": "Debug.\n"}
    release("1.28.0", gsd("1.28.0", same | {agent: text(), "commands/gsd/help.md": "Help.\n"}))
    release("1.32.0", gsd("1.32.0", same | {agent: text(l30="new"), "skills/gsd-help/SKILL.md": "Help.\n"}))
    first = Sandbox.create(empty.root.parent, "where it was")
    bare(first, f"{GSD}@1.28.0", "--claude", "--local")
    (first / ".claude").rename(empty / ".claude")
    empty.append(f".claude/{agent}", RULE)
    empty.write(own, "Ours.\n")
    notes = wrap(empty, f"{GSD}@1.32.0", "--claude", "--local")
    assert notes == {f".claude/{agent}": "merged", own: "kept"}
    head = f"@{empty.root.as_posix()}/.claude/get-shit-done\n"
    assert empty.read(f".claude/{agent}") == head + text(l30="new") + RULE
    assert not (empty / ".claude/commands/gsd/help.md").exists()


def test_a_file_that_leaves_the_manifest_goes_unless_it_is_still_written(empty, release):
    files = {f"hooks/gsd-{name}.js": name for name in ("kept", "retired", "forgotten")}
    empty.write(".claude/get-shit-done/VERSION", "")
    release("1.28.0", gsd("1.28.0", files))
    again = "write('.claude/hooks/gsd-forgotten.js', 'new')"
    release("1.32.0", gsd("1.32.0", {"hooks/gsd-kept.js": "kept"}) + again)
    bare(empty, f"{GSD}@1.28.0")
    assert wrap(empty, f"{GSD}@1.32.0") == {}
    assert sorted(os.listdir(empty / ".claude/hooks")) == ["gsd-forgotten.js", "gsd-kept.js"]


def test_an_edit_follows_a_file_into_each_agents_copy(empty):
    old, new = "_bmad/bmm/workflows/review/checklist.md", "skills/bmad-review/checklist.md"
    empty.write(
        "_bmad/_config/files-manifest.csv", f"path,hash\n{old[6:]},{sha256(text().encode()).hexdigest()}\n"
    )
    empty.write(old, text())
    empty.api.checkpoint()
    empty.append(old, RULE)
    copies = [f"{top}/{new}" for top in (".agents", ".claude")]
    bmad = program(empty.out / "bmad", f"remove({old!r}); [write(p, {text(l30='new')!r}) for p in {copies}]")
    assert [note.path for note in empty.api.run([str(bmad), "install"]).report.notes] == copies
    assert {empty.read(path) for path in copies} == {text(l30="new") + RULE} and not (empty / old).exists()


def test_bmad_4_is_protected_and_its_short_hashes_count(empty):
    files = {".bmad-core/agents/qa.md": "QA.\n", ".bmad-core/agents/pm.md": "PM.\n"}
    rows = (
        f"  - path: {path}\n    hash: {sha256(data.encode()).hexdigest()[:16]}\n"
        for path, data in files.items()
    )
    files |= {".bmad-core/install-manifest.yaml": "version: 4.44.1\nfiles:\n" + "".join(rows)}
    for path, data in (files | {".bmad-core/agents/qa.md": RULE, ".bmad-core/agents/ours.md": RULE}).items():
        empty.write(path, data)
    states = {edit.path.rpartition("/")[2]: edit.state for edit in empty.api.edits()}
    assert states == {"qa.md": "edited", "pm.md": "untouched", "ours.md": "own"}
    assert not empty.api.run(py("write('.bmad-core/agents/qa.md', 'half'); exit(1)")).committed
    assert empty.read(".bmad-core/agents/qa.md") == RULE


@needs_git
def test_spec_kittys_retired_files_go_and_rollback_mentions_its_commit(empty):
    retired = [".kittify/missions/software-dev/mission.yaml", ".kittify/scripts/bash/common.sh"]
    for path in (*retired, ".kittify/config.yaml"):
        empty.write(path, "Shipped.\n")
    for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        empty.git(*step)
    commit = "import subprocess; subprocess.call(['git', 'commit', '-qam', 'Upgrade'])"
    kitty = program(empty.out / "spec-kitty", f"remove(*{retired}); {commit}")
    notes = empty.api.run([str(kitty), "upgrade", "--yes"]).report.notes
    assert [note.action for note in notes] == ["removed"] * 2 and not (empty / retired[0]).exists()
    empty.api.rollback()
    assert f"made the git commit {empty.git('rev-parse', '--short', 'HEAD').strip()}" in empty.notices
    assert (empty / retired[0]).exists()


@pytest.mark.parametrize("is_shallow", [False, True])
def test_unlisted_files_of_a_release_that_cannot_be_had_go_by_their_commit(empty, release, is_shallow):
    folder = ".claude/commands/gsd"

    def installer(version, **changed):
        commands = "".join(f"write('{folder}/{name}.md', {text(**changed)!r})\n" for name in "abc")
        return gsd(version, {"get-shit-done/VERSION": version}) + commands

    release("1.34.2", installer("1.34.2"))
    release("1.42.3", installer("1.42.3", l30="new"))
    bare(empty, f"{GSD}@1.34.2")
    (empty.out / "1.34.2.py").unlink()
    empty.git("init")
    for _ in range(2):
        empty.git("add", "-A")
        empty.git("commit", "-m", "Next")
        empty.append(f"{folder}/a.md", RULE)
    empty.git("clone", *["--depth=1"] * is_shallow, empty.root.as_uri(), empty.out / "clone")
    notes = wrap(clone := Sandbox(empty.out / "clone"), f"{GSD}@1.42.3")
    assert RULE in clone.read(f"{folder}/a.md")
    if is_shallow:  # Its only commit has the edit too.
        assert notes == {f"{folder}/{name}.md": "conflict" for name in "abc"}
    else:
        assert notes == {f"{folder}/a.md": "merged", folder: "replaced"}
        assert clone.read(f"{folder}/b.md") == text(l30="new")
