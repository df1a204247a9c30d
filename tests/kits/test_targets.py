"""We protect what the command will write, wherever its environment, options or manifests send it."""

import json
import os
import re
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from support.commands import program, py
from support.sandbox import M, Sandbox

from spk_snap import RefusedError
from spk_snap.kits.targets import home_places, reach_of

PLAN = ".claude/skills/speckit-plan/SKILL.md"


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("npx bmad-method install --directory web --yes", "web"),
        ("npx -y bmad-method@6.12.0 install --yes --directory=web", "web"),
        ("npx -p bmad-method bmad install --modules bmm", "."),
        ("openspec init --tools claude web", "web"),
        ("pnpm -C apps dlx @fission-ai/openspec update web", "apps/web"),
        ("openspec update", "."),
        ("openspec archive web", None),
        ("spec-kitty init --ai claude web", "web"),
        ("uvx --directory web --from specify-cli specify preset add x", "web"),
        ("env UV_WORKING_DIR=apps uv tool run specify init web", "apps/web"),
        ("env SPECIFY_INIT_DIR=web specify extension add git", "web"),
        ("env SPECIFY_INIT_DIR=web make upgrade", "web"),
        ("env SPECIFY_INIT_DIR=web specify init --here", "."),
        ("env SPECIFY_INIT_DIR=web openspec list", None),
        ("env SPECIFY_INIT_DIR=web -u SPECIFY_INIT_DIR -C apps make", "apps"),
        ("make --directory web", None),
        ("env", None),
    ],
)
def test_the_folder_that_a_command_works_in(empty, line, folder):
    assert reach_of(line.split(), str(empty.root)).folder == (folder and str(empty / folder))


def test_specify_init_dir_sends_the_protection_along(empty, speckits, on_path, monkeypatch):
    on_path("1.2.3")
    web = speckits.install(Sandbox.create(empty / "apps", "web"), "1.2.3")
    web.api.checkpoint()
    web.append(PLAN, "\nOur rule.\n")
    monkeypatch.setenv("SPECIFY_INIT_DIR", "apps/web")
    result = empty.run("wrap", "--", "specify", "integration", "upgrade", "claude", "--force")
    assert f"protecting {web.root}" in result.err and "Our rule." in web.read(PLAN)
    assert web.api.snapshots()[0].kind == "transaction" and not (empty / ".specify").exists()


def test_a_command_that_may_write_to_either_of_two_projects_is_refused(box, monkeypatch):
    Sandbox.create(box / "apps", "web").furnish()
    monkeypatch.setenv("SPECIFY_INIT_DIR", "apps/web")
    with pytest.raises(RefusedError, match="SPECIFY_INIT_DIR names"):
        box.api.run(py("write('ran')"))
    assert not (box / "ran").exists()
    monkeypatch.setenv("SPECIFY_INIT_DIR", ".")
    assert box.api.run(py("write('ran')")).committed


def test_another_kits_target_option_is_followed(box):
    box.write("apps/web/_bmad/custom/team.toml", "ours")
    bmad = program(box.out / "bmad", "remove(sys.argv[3] + '/_bmad'); exit(1)")
    run = box.api.run([str(bmad), "install", "--directory", "apps/web"])
    assert run.exit_code == 1 and box.read("apps/web/_bmad/custom/team.toml") == "ours"
    assert not box.store.exists() and run.other_root == str(box / "apps/web")


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("specify integration install hermes", "~/.hermes/skills"),
        ("specify init --here --integration=hermes", "~/.hermes/skills"),
        ("specify integration install claude", None),
        ("openspec init --tools claude,codex", "~/.codex/prompts"),
        ("openspec init --tools claude", None),
        ("uvx spec-kitty upgrade", "~/.kittify"),
        ("echo hermes", None),
    ],
)
def test_who_writes_to_the_home_folder(empty, line, folder):
    places = home_places(reach_of(line.split(), str(empty.root)), str(empty.root))
    assert [folder in each for each in places] == [True] * bool(folder)


def test_what_an_installer_may_overwrite_in_the_home_folder_is_saved_first(box):
    skill = Path.home() / ".hermes/skills/mine/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("mine")
    specify = program(box.out / "specify", f"open({str(skill)!r}, 'w').write('theirs')")
    told = box.wrap([specify, "integration", "install", "hermes"]).err
    assert skill.read_text() == "theirs"
    box.run(*re.search(r"spk-snap (--home restore \w+)", told)[1].split(), "--yes")
    assert skill.read_text() == "mine"


def test_writing_to_the_home_folder_is_announced_before_the_run(box):
    box.write(".specify/integrations/hermes.manifest.json", "{}")
    specify = program(box.out / "specify", "print('running', file=sys.stderr)")
    said = box.run("wrap", "--", specify, "extension", "update").err
    assert 0 <= said.index("~/.hermes/skills") < said.index("running")


def test_upgrade_skips_and_names_the_agent_that_lives_in_the_home_folder(empty, speckits, on_path, isolated):
    on_path("1.2.3")
    box, home = speckits.install(empty, "1.2.3"), Sandbox(isolated / "home")
    for step in ("integration install hermes --force", "integration use hermes"):
        speckits.specify("1.2.3", box.root, *step.split())
    home.append(".hermes/skills/speckit-plan/SKILL.md", "Our rule.\n")
    before, result = home.picture(), box.api.upgrade()
    assert (result.outcome, result.agents) == ("committed", ["claude"]) and home.picture() == before
    assert "hermes is skipped: its skills are in ~/.hermes/skills" in result.warnings[0]
    assert json.loads(box.read(".specify/integration.json"))["default_integration"] == "hermes"


def test_steps_for_add_ons_neither_reach_the_home_folder_nor_change_a_skipped_default(kit, isolated):
    kit.install("1.2.0", {PLAN: "one"})
    state = {"version": "1.2.0", "installed_integrations": ["hermes", "claude"], "integration": "hermes"}
    kit.box.write(".specify/integration.json", json.dumps(state))
    kit.box.write(".specify/extensions/.registry", '{"extensions": {"git": {"version": "0.1.0"}}}')
    kit.release("1.2.3", {PLAN: "two"}, before=py("write(os.path.expanduser('~/.hermes/x'))"))
    result = kit.box.api.upgrade(extensions=True)
    assert kit.calls[-2:] == ["integration use hermes", "integration upgrade claude --force"]
    assert result.outcome == "committed"
    assert not (isolated / "home/.hermes").exists()


def test_upgrade_works_on_our_project_whatever_the_environment_names(kit, monkeypatch):
    kit.install("1.0.0", {PLAN: "one"})
    kit.release("2.0.0", {PLAN: "two"}, before=py("exit('SPECIFY_INIT_DIR' in os.environ)"))
    monkeypatch.setenv("SPECIFY_INIT_DIR", str(kit.box.out))
    assert kit.box.api.upgrade().outcome == "committed" and kit.box.read(PLAN) == "two"


def test_an_older_specify_is_told_to_upgrade_itself(kit):
    kit.install("2.0.0", {PLAN: "two"})
    kit.release("1.0.0", {PLAN: "one"})
    with pytest.raises(RefusedError) as refused:
        kit.box.api.upgrade()
    assert "specify self upgrade" in refused.value.hint


def test_require_clean_refuses_where_git_will_not_answer(kit):
    kit.install("1.0.0", {PLAN: "one"})
    kit.box.write(".git", "gitdir: ../gone")
    with pytest.raises(RefusedError, match="git cannot tell whether your work is saved"):
        kit.box.api.upgrade(require_clean=True)


def manifest(*paths):
    return json.dumps({"version": "1.2.3", "files": dict.fromkeys(paths, "0" * 64)})


MANIFEST = ".specify/integrations/acme.manifest.json"


def test_every_path_in_a_manifest_is_protected_and_no_more(box):
    inside = [".acme/commands/speckit.plan.md", ".acme/commands/mine.md", "src/acme.json"]
    for path in [*inside, ".acme/cache/big"]:
        box.write(path, "text")
    listed = manifest(inside[0], inside[2], "../out/x", ".git/config", "/etc/passwd", "node_modules/x")
    box.write(MANIFEST, listed.encode("utf-8-sig"))
    box.write(".specify/integrations/broken.manifest.json", '{"files": 7')
    box.write(".specify/integrations/odd.manifest.json", '{"files": ["src"]}')
    before = box.picture()
    box.api.run(py(f"remove(*{inside}); exit(1)"))
    assert box.picture() == before
    usual = {".claude", ".specify", ".specify/memory", "specs"}
    assert box.api.status().protected.keys() - usual == {".acme/commands", "src/acme.json"}


@pytest.mark.parametrize("own", ["README.md", ".acme/settings.json"])
def test_a_folder_that_a_failed_command_newly_claimed_goes_again(box, own):
    box.write(own, "mine")
    before, new = box.picture(), ".acme/commands/speckit.plan.md"
    run = box.api.run(py(f"write({new!r}, 'new'); write({MANIFEST!r}, {manifest(new)!r}); exit(1)"))
    assert box.picture() == before and box.api.read(f"{run.report.snapshot.id}:raw", new) == b"new"
    assert not box.notices.lines


def test_a_claimed_folder_that_was_there_unsaved_is_named_and_never_removed(box):
    box.write(".acme/commands/mine.md", "mine")
    new = ".acme/commands/speckit.plan.md"
    box.api.run(py(f"write({new!r}, 'new'); write({MANIFEST!r}, {manifest(new)!r}); write(M); exit(1)"))
    assert box.read(".acme/commands/mine.md") == "mine" and box.read(M)
    assert "claimed .acme/commands, which was not saved first" in box.notices


def test_the_folder_named_after_an_unknown_agent_is_saved_before_it_is_installed(box):
    box.write(".acme/commands/mine.md", "mine")
    specify = program(box.out / "specify", "remove('.acme'); exit(1)")
    box.api.run([str(specify), "integration", "install", "acme"])
    assert box.read(".acme/commands/mine.md") == "mine"


_ABOUT = {"id": "acme", "name": "Acme", "version": "1.0.0", "description": "An agent"}
_ADAPTER = """
from specify_cli.integrations.base import MarkdownIntegration

class Acme(MarkdownIntegration):
    key = "acme"
    config = dict(name="Acme", folder=".ac/", commands_subdir="commands", install_url="-", requires_cli=False)
    registrar_config = dict(dir=".ac/commands", format="markdown", args="$ARGUMENTS", extension=".md")
"""


@contextmanager
def catalog(folder):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        descriptor = {"schema_version": "1.0", "integration": _ABOUT, "requires": {"speckit_version": ">=1"}}
        with zipfile.ZipFile(folder / "acme.zip", "w") as package:
            package.writestr("integration.yml", json.dumps(descriptor))
            package.writestr("__init__.py", _ADAPTER)
        entries = {"acme": _ABOUT | {"download_url": f"{address}/acme.zip"}}
        (folder / "catalog.json").write_text(json.dumps({"schema_version": "1.0", "integrations": entries}))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{address}/catalog.json"
        finally:
            server.shutdown()


def test_an_edit_to_a_real_catalog_integration_survives_its_upgrade(empty, speckits, on_path, monkeypatch):
    on_path("1.2.3")
    box, plan = speckits.install(empty, "1.2.3"), ".ac/commands/speckit.plan.md"
    with catalog(box.out) as address:
        monkeypatch.setitem(os.environ, "SPECKIT_INTEGRATION_CATALOG_URL", address)
        box.run("wrap", "--", "specify", "integration", "install", "acme", "--force", "--trust-integration")
        box.append(plan, "\nOur rule.\n")
        box.run("wrap", "--", "specify", "integration", "upgrade", "acme", "--force", "--trust-integration")
    assert "Our rule." not in box.api.read("last:raw", plan).decode()
    with pytest.raises(RefusedError, match="trusts the code of acme only in this folder"):
        box.api.upgrade(dry_run=True)
    planned = box.api.upgrade(confirm=lambda _: False)
    assert planned.agents == ["claude"] and "acme is skipped" in planned.warnings[0]
    assert "Our rule." in box.read(plan)
