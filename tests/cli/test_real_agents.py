"""The hooks that `init --hooks` installs, run by real agents. `sh tests/agents.sh` installs and runs them."""

import os
import re
import subprocess

import pytest
from support import twelve
from support.agents import RECIPES, Agent
from support.sandbox import M
from support.speckit import init
from support.turns import rules

from spk_snap.api.setup.hooks import added_to
from spk_snap.kits.hooks import formats

INSTALLER = " ".join(init())
#: Without their interactive screens, the others show no hook's message.
SHOW_MESSAGES = ("claude",)


def hooked(name, box):
    agent = Agent(name, box)
    form = next(each for each in formats() if each.agent == name)
    box.write(form.file, added_to(form, None))
    return agent


@pytest.fixture(params=RECIPES)
def name(request):
    return request.param


def test_one_of_two_sessions_is_taken_back_alone(box, name):
    agent = hooked(name, box)
    box.write(M, rules(9))
    agent.turn(f"sed -i 's/Rule 1:/Rule one:/' {M}", f"echo '- From a.' >> {M}", session="a")
    box.replace(M, "Rule 4:", "Rule four:")
    agent.turn(f"echo '- From b.' >> {M}; echo new > specs/b.md", session="b")
    second, first = box.api.turns()
    assert (first.agent, second.agent) == (name, name) and first.session != second.session
    whole = box.picture()
    box.run("rollback", first.short_id)
    assert box.read(M) == rules(9).replace("Rule 4:", "Rule four:") + "- From b.\n" and box.read("specs/b.md")
    box.run("undo")
    assert box.picture() == whole


def test_an_installer_that_the_agent_runs_keeps_the_edits(edited, name):
    turn = hooked(name, edited).turn(INSTALLER)
    assert twelve.lost(edited) == [] and twelve.plans(twelve.copy_of(edited, "trial"))
    assert '"1.2.3"' in edited.read(".specify/init-options.json")
    assert "edits were merged back" in turn.sent
    assert "edits were merged back" in turn.shown or name not in SHOW_MESSAGES


def test_an_installer_that_fails_halfway_is_rolled_back(edited, name):
    (edited / ".specify/templates/tasks-template.md").unlink()
    edited.write(".specify/templates/tasks-template.md/in-the-way", "")
    agent = hooked(name, edited)
    agent.turn("true")  # At their first start, some agents write files of their own.
    before = edited.picture()
    assert "installer failed" in agent.turn(INSTALLER).sent
    assert edited.picture() == before and edited.api.report().changes


@pytest.mark.parametrize("damage", ["rm -rf .specify", "sed -i 'y/aeiou/uoiea/' CLAUDE.md"])
def test_the_user_is_told_once_and_the_printed_command_mends_it(box, damage):
    box.write("CLAUDE.md", rules(30))
    agent, before = hooked("claude", box), box.picture()
    shown = agent.turn(damage, "ls", session="a").shown + agent.turn("ls", session="a").shown
    (command,) = re.findall(r"To take the turn back: spk-snap (rollback \w+)", shown)
    box.run(*command.split())
    assert box.picture() == before


def test_a_teammate_without_spk_snap_can_work(box, name):
    hooked(name, box).turn("echo done > specs/work.md", with_spk_snap=False)
    assert box.read("specs/work.md") == "done\n" and not box.store.exists()


def test_fifty_ordinary_turns_say_nothing(box):
    if os.environ.get("FAULTS") != "all":
        pytest.skip("takes minutes; set FAULTS=all")
    agent, remote = hooked("claude", box), box.out / "remote"
    box.write("CLAUDE.md", rules(30))
    box.write(M, rules(130, 100))
    box.git("init", "-q")
    box.git("add", "-A")
    box.git("commit", "-qm", "first")
    box.git("clone", "-q", ".", remote)
    shown = ""
    for n in range(5):
        notes, branch = f".specify/memory/notes-{n}.md", f"feature-{n}"
        subprocess.run(["git", "-C", remote, "pull", "-q"], check=True)
        (remote / "CLAUDE.md").write_text(rules(2030 + 100 * n, 2000 + 100 * n))
        subprocess.run(["git", "-C", remote, "commit", "-qam", "new rules"], check=True)
        for command in (
            f"git pull -q {remote} main",
            f"git switch -qc {branch}; mkdir specs/{n}; "
            f"seq 200 | sed 's/^/step {n} number /' > specs/{n}/plan.md",
            f"seq 100 | sed 's/^/We decided {n} and /' > {notes}",
            f"sed -i 's/Rule 10{n}:/Rule:/; /Rule 12{n}:/d' {M}",
            "git add -A; git commit -qm work",
            f"seq 500 | sed 's/^/More on {n} is /' >> {notes}; echo new > specs/{n}/tasks.md",
            "git stash -qu; git switch -q main",
            f"git switch -q {branch}; git stash pop -q",
            f"mv specs/{n} specs/{n}-done; git add -A; git commit -qm done; git rebase -q main",
            f"git switch -q main; git merge -q {branch}",
        ):
            shown += agent.turn(command, session=str(n)).shown
    assert "spk-snap:" not in shown and '"is_error":true' not in shown and len(box.api.turns()) == 25
