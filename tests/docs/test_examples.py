"""Each `console` block of the manual is run on a real Spec Kit project, and must print what the page shows.

Ids, times and sizes may differ. `RECORD_EXAMPLES=1` rewrites the pages instead; do not run that in parallel.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.commands import program
from support.sandbox import M, Sandbox, T, posix_only
from support.speckit import init

pytestmark = posix_only

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
ID = re.compile(r"\b[0-9A-HJKMNP-TV-Z]{8}\b")
UNSTABLE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d|[\d.,]+ [KM]?B\b|\w{26}\.pack|\b[0-9a-f]{32}\b|\d+ packs?")
SKILL = ".claude/skills/speckit-plan/SKILL.md"
RULE = "- Never log a customer's address.\n"
CONSTITUTION = f"""\
# Constitution

- Write the test first, and watch it fail.
- A bug gets a test before it gets a fix.
- Every migration can be reversed.
- Keep personal data for 90 days at most.
{RULE}- Release on weekdays, from the main branch.
"""

#: For each heading that has examples: a generator that yields before each block, and then checks the result.
#: It may yield the folder in which the block is to run.
STORIES = {}


def story(heading):
    return lambda function: STORIES.setdefault(heading, function)


def turn(box, change):
    """One turn of Claude Code, through the real hook. Returns what the user is told at its end."""

    def send(event):
        payload = {"hook_event_name": event, "session_id": "7f3a91c2", "tool_use_id": "1"}
        return box.run("hook", "--agent", "claude", stdin=json.dumps(payload).encode()).out

    send("UserPromptSubmit")
    send("PreToolUse")
    change()
    send("PostToolUse")
    return json.loads(send("Stop") or "{}").get("systemMessage")


def has_edits(box):
    return "## Rollout" in box.read(T) and "riskiest" in box.read(SKILL) and box.read(M) == CONSTITUTION


def is_upgraded(box):
    return '"1.2.3"' in box.read(".specify/init-options.json")


@story("spk-snap")
def wrap_and_roll_back(box):
    before = box.picture()
    yield
    assert box.picture() == before


@story("Set it up")
def set_up(box):
    yield
    assert "spk-snap hook" in box.read(".claude/settings.json")
    yield
    assert box.api.snapshots()[0].name == "before-payments"


@story("My agent damaged a file")
def damaged_file(box):
    box.api.init(hooks=True)
    told = turn(box, lambda: box.write(M, "Follow good practice.\n"))
    assert ID.sub("ID", told) in ID.sub("ID", (ROOT / "docs/guide.md").read_text(encoding="utf-8"))
    yield
    assert box.read(M) == CONSTITUTION
    turn(box, lambda: box.replace(M, "test first", "test last"))
    turn(box, lambda: (box.append(M, "- Pin every dependency.\n"), box.append(T, "## Risks\n")))
    yield
    assert box.read(M) == CONSTITUTION + "- Pin every dependency.\n"


@story("A rule has gone, and I do not know when")
def rule_gone(box):
    box.api.init(hooks=True)
    turn(box, lambda: box.replace(M, RULE, ""))
    yield
    yield
    assert box.read(M) == CONSTITUTION


@story("An upgrade went badly")
def bad_upgrade(box):
    before = box.picture()
    box.api.upgrade()
    yield
    assert box.picture() == before


@story("I upgraded without spk-snap, and my edits are gone")
def bare_upgrade(box):
    subprocess.run(init(), cwd=box.root, check=True, capture_output=True)
    assert not has_edits(box) and "spk-snap carry --from git:HEAD" in box.run("status").out
    yield
    assert has_edits(box) and is_upgraded(box)


@story("I pasted a key")
def pasted_key(box):
    box.write("CLAUDE.local.md", "The staging key is sk-live-4f9a1c77e2.\n")
    box.api.checkpoint("with-key")
    box.write("CLAUDE.local.md", "The staging key is in the vault.\n")
    yield
    assert box.api.read("with-key", "CLAUDE.local.md") == b"The staging key is [forgotten].\n"


@story("I have a new laptop")
def new_laptop(box):
    box.api.checkpoint("earlier")
    box.write("CLAUDE.local.md", "Call me Sam.\n")
    yield
    box.git("clone", "-q", ".", box.out / "clone")
    clone = Sandbox(box.out / "clone")
    clone.append(M, "- Pin every dependency.\n")
    yield clone.root
    yield clone.root
    assert clone.read("CLAUDE.local.md") == "Call me Sam.\n" and "Pin every" in clone.read(M)
    assert clone.api.read("earlier", M) == CONSTITUTION.encode()


@story("The .specify folder was deleted")
def deleted_folder(box):
    before = box.picture()
    box.api.checkpoint()
    shutil.rmtree(box / ".specify")
    yield
    assert box.picture() == before


@story("A command was interrupted")
def interrupted(box):
    program(box.out / "bin/installer", f"import os\nos.remove({M!r})\nos.kill(os.getppid(), 9)\n")
    box.run("wrap", "--", "installer", code=-9)
    yield
    assert box.read(M) == CONSTITUTION


@story("The store is damaged")
def damaged_store(box):
    box.api.checkpoint("first")
    earlier = set(box.store.glob("packs/*"))
    box.append(M, "- Pin every dependency.\n")
    box.api.checkpoint("before-payments")
    (pack,) = set(box.store.glob("packs/*")) - earlier
    data = bytearray(pack.read_bytes())
    data[40] ^= 1
    pack.write_bytes(data)
    yield
    assert not box.api.verify().ok
    yield
    assert box.api.verify().ok


@story("The store is too large")
def large_store(box):
    box.api.checkpoint("before-payments")
    box.append(M, "- Pin every dependency.\n")
    box.api.checkpoint("later")
    yield
    assert [each.name for each in box.api.snapshots()] == ["later"]


@story("Upgrade Spec Kit")
def upgrade(box):
    yield
    yield
    assert has_edits(box) and is_upgraded(box)


@story("Wrap any command")
def wrap(box):
    yield
    assert box.read(M) == CONSTITUTION


@story("Conflicts")
def conflicts(box):
    box.replace(SKILL, "Update agent context by running the agent script", "Keep the team's notes current")
    box.api.upgrade()
    yield
    assert "Keep the team's notes current" in box.read(SKILL) and not box.api.conflicts()


@story("Check that the project still works")
def doctor(box):
    box.append("CLAUDE.md", "\nRun /speckit.plan before you write code.\n")
    yield
    assert "Run /speckit-plan before" in box.read("CLAUDE.md")


@story("Your home folder")
def home(box):
    folder, memory = Sandbox(Path.home()), ".claude/projects/-home-you-shop/memory/MEMORY.md"
    folder.write(memory, CONSTITUTION)
    assert "in your home folder" in turn(box, lambda: folder.write(memory, "See the code.\n"))
    yield
    assert folder.read(memory) == CONSTITUTION


@story("Your own skills and instructions")
def share(box):
    rules = Sandbox(shutil.copytree(box.root, box.out / "rules"))
    rules.write(".spk-snap.toml", re.search(r"share = .*", (ROOT / "docs/teams.md").read_text("utf-8"))[0])
    rules.write(".claude/skills/deploy/SKILL.md", "---\nname: deploy\n---\n\nDeploy to staging first.\n")
    rules.append("CLAUDE.md", "\n## House rules\n\nName an owner for every alert.\n")
    codex = Sandbox.create(box.out, "api")
    subprocess.run(init("codex"), cwd=codex.root, check=True, capture_output=True)
    yield codex.root
    assert "staging" in codex.read(".agents/skills/deploy/SKILL.md") and "owner" in codex.read("AGENTS.md")


@story("Many projects at once")
def fleet(box):
    projects = [Sandbox(shutil.copytree(box.root, box.out / "work" / name)) for name in ("blog", "shop")]
    yield box.out / "work"
    assert all(has_edits(each) and is_upgraded(each) for each in projects)
    box.run("fleet", "rollback", box.out / "work", "--yes")
    assert all(each.picture() == box.picture() for each in projects)


@story("JSON")
def error_as_json(box):
    box.api.checkpoint("login")
    yield
    assert len(box.api.snapshots()) == 1


def sections(page):
    """The text before the first heading, then each heading with its text."""
    return re.split(r"(?m)^(?=#+ .*\n\n)", page.read_text(encoding="utf-8"))


def heading_of(section):
    return section.partition("\n")[0].lstrip("# ")


EXAMPLES = {
    heading_of(section): page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for section in sections(page)
    if BLOCK.search(section)
}


class Shell:
    """Runs a section's commands. The page's ids stand for the real ones, in the order of their appearance."""

    def __init__(self, section, folders):
        self._unused = list(dict.fromkeys(ID.findall("".join(BLOCK.findall(section)))))
        self._shown_ids = {}
        self._folders = folders

    def play(self, block, folder):
        commands = re.findall(r"(?m)^\$ (.*)", block)
        return "".join(f"$ {command}\n{self._run(command, folder)}" for command in commands)

    def _run(self, command, folder):
        real_ids = {shown: real for real, shown in self._shown_ids.items()}
        done = subprocess.run(
            ["bash", "-c", ID.sub(lambda found: real_ids.get(found[0], found[0]), command)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if "-- specify" in command else subprocess.STDOUT,
            encoding="utf-8",
        )
        # The pages leave out what Spec Kit prints, and lines of progress, whose number varies.
        output = re.sub(r"(?m)^\w+: \d+ of \d+\n", "", done.stderr or done.stdout)
        for real, shown in self._folders.items():
            output = output.replace(str(real), shown)
        return ID.sub(lambda found: self._shown(found[0]), output)

    def _shown(self, real):
        if real not in self._shown_ids:
            self._shown_ids[real] = self._unused.pop(0) if self._unused else real
        return self._shown_ids[real]


def stable(text):
    return [" ".join(UNSTABLE.sub("_", line).split()) for line in text.splitlines()]


@pytest.fixture
def shop(tmp_path, speckits, on_path, offline, monkeypatch):
    """A committed 0.9.4 project with a constitution and two edits, and 1.2.3 at hand."""
    on_path("1.2.3")
    box = speckits.install(Sandbox.create(tmp_path.resolve(), "shop"), "0.9.4")
    box.write(M, CONSTITUTION)
    box.append(T, "\n## Rollout\n")
    box.append(SKILL, "\nName the riskiest step first.\n")
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        box.git(*words)
    (box.out / "bin").mkdir()
    program(box.out / "bin/claude", "")  # `specify init` looks for the agent, and does not run it.
    monkeypatch.setenv("PATH", f"{box.out / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return box


@pytest.mark.parametrize("heading", EXAMPLES)
def test_the_examples_print_what_the_page_shows(heading, shop):
    page = EXAMPLES[heading]
    (section,) = (each for each in sections(page) if heading_of(each) == heading)
    folders = {
        os.environ["SPK_SNAP_STATE_DIR"]: "/home/you/.local/state/spk-snap",
        Path.home(): "/home/you",
        shop.root.parent: "/home/you",
    }
    shell, steps = Shell(section, folders), STORIES[heading](shop)

    def play(block):
        printed = shell.play(block[1], next(steps) or shop.root)
        return block[0] if stable(printed) == stable(block[1]) else f"```console\n{printed}```"

    played = BLOCK.sub(play, section)
    if os.environ.get("RECORD_EXAMPLES"):
        page.write_text(page.read_text(encoding="utf-8").replace(section, played), encoding="utf-8")
    else:
        assert played == section
    assert list(steps) == [], "the story has more steps than the page has examples"
