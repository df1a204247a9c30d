"""One trial: edit every shipped file of a project once, send it down a route, and judge each edit."""

import random
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import judge
import kinds

from spk_snap import Project, Reporter

ROUTES = ("upgrade", "upgrade --extensions", "carry from git", "carry to another project", "switch")
INIT = ["specify", "init", "--here", "--force", "--ignore-agent-tools", "--script", "sh", "--integration"]
EDITED = (".md", ".mdc", ".toml", ".yaml", ".yml", ".sh", ".ps1", ".py")
KITS_OWN = (".specify/templates/", ".specify/scripts/", ".specify/extensions/", ".specify/workflows/")
#: So many files are deleted, and as many get another mode.
SHARE_OF_FILES = 0.06


class Change(NamedTuple):
    kind: str
    #: The lines that it replaces and makes, and the new text. A deletion and a new mode have none.
    old: Sequence[str] = ()
    new: Sequence[str] = ()
    text: str = ""
    mode: int = 0


class Verdict(NamedTuple):
    path: str
    kind: str
    #: "in force", "conflict", "named" or "silent".
    fate: str
    is_called_untouched: bool
    old: Sequence[str]
    new: Sequence[str]


def texts(root):
    files = (
        path for path in root.rglob("*") if path.is_file() and {".git", ".snapshots"}.isdisjoint(path.parts)
    )
    return {path.relative_to(root).as_posix(): path.read_text("utf-8", "replace") for path in files}


class _Notices(Reporter):
    def __init__(self):
        self.texts = []

    def notice(self, text):
        self.texts.append(str(text))


def _run(root, *command):
    subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True)


def _travel(root, route, agent, other, elsewhere):
    """Returns the project that should now have the edits, and its notes, and its other words about files."""
    project = Project.open(root, reporter=(notices := _Notices()))
    if route.startswith("upgrade"):
        done = project.upgrade(extensions="--extensions" in route, integrations=[agent])
        # An edit can break a script or a manifest so that the upgrade rolls back. That loses nothing.
        return (root, done.notes, done.warnings) if done.outcome == "committed" else None
    if route == "switch":
        done = project.run(["specify", "integration", "switch", other, "--force"])
        return (root, done.report.notes, notices.texts) if done.committed else None
    if route == "carry from git":
        for step in (
            ["init"],
            ["add", "-A"],
            ["-c", "user.name=x", "-c", "user.email=x@x", "commit", "-m", "x"],
        ):
            _run(root, "git", *step)
        _run(root, *INIT, agent)
        plan = project.carry("git:HEAD")
        return root, plan.notes, plan.skipped
    target = shutil.copytree(elsewhere, root.with_name(root.name + "-target"), symlinks=True)
    plan = Project.open(target).carry(f"dir:{root}")
    return target, plan.notes, plan.skipped


class Course:
    """A project and a route. `elsewhere` is a project of the agent `other`, which a carry or switch goes to.

    `specify` on the PATH is the release to go to. `shipped` limits the edits to these paths.
    """

    def __init__(self, start, agent, route, other, elsewhere, scratch, shipped=None):
        self._start, self._scratch, self._route = Path(start), Path(scratch), (route, agent, other, elsewhere)
        self._before = texts(self._start)
        self._paths = [
            path
            for path in sorted(shipped or self._before)
            if path.endswith(EDITED) and (judge.role(path) or path.startswith(KITS_OWN))
        ]
        self._control = texts(_travel(self._copy("control"), *self._route)[0])
        if route == "carry from git":  # A bare upgrade leaves an old layout's files lying, out of use.
            stale = {
                path
                for path, text in self._before.items()
                if self._control.get(path) == text and judge.role(path)
            }
            fresh = {judge.role(path) for path in self._control.keys() - self._before.keys()}
            self._control = {
                p: t for p, t in self._control.items() if not (p in stale and judge.role(p) in fresh)
            }

    def _copy(self, name):
        return Path(shutil.copytree(self._start, self._scratch / name, symlinks=True))

    def trial(self, seed):
        rng, root, made = random.Random(seed), self._copy(f"trial-{seed}"), {}
        # Where two files become one, the judge could not tell their edits apart.
        homes = {
            judge.home_of(path, self._control): path
            for path in sorted(self._paths, key=lambda p: len(self._before[p]))
        }
        for home, path in sorted(homes.items()):
            # An extension's sources are rendered into the agents' commands, so only the latter are edited.
            is_source = ("/commands/" in path and path.startswith(".specify/")) or path.endswith(
                "/extension.yml"
            )
            if not is_source and (change := self._change(root, path, rng)):
                made[path] = home, change
        states = {each.path: each.state for each in Project.open(root).edits()}
        if not (ended := _travel(root, *self._route)):
            return []
        place, notes, remarks = ended
        after, conflicts = texts(place), {each.path for each in Project.open(place).conflicts()}
        named = {*remarks, *(note.path for note in notes if note.action != "merged")}
        # Only for a mode does a warning count, since others name files for reasons of their own.
        warned = " ".join(each for each in remarks if "made these files executable" in each)
        named |= {path for path, (_, change) in made.items() if change.mode and path in warned}
        verdicts = []
        for path, (home, change) in made.items():
            if self._is_in_force(change, path, place, home, after.get(home, "")):
                fate = "in force"
            else:
                fate = "conflict" if home in conflicts else "named" if {path, home} & named else "silent"
            # `edits` speaks of texts, so it may pass over a deletion or a mode.
            is_overlooked = bool(change.text) and states[path] in ("untouched", "leftover")
            verdicts.append(Verdict(path, change.kind, fate, is_overlooked, change.old, change.new))
        return verdicts

    def _change(self, root, path, rng):
        file, chance = root / path, rng.random()
        if chance < SHARE_OF_FILES:
            file.unlink()
            return Change("delete the file")
        is_executable = file.stat().st_mode & 0o100
        # Git knows of no other mode.
        if chance < 2 * SHARE_OF_FILES and (is_executable or self._route[0] != "carry from git"):
            file.chmod(mode := 0o644 if is_executable else 0o600)
            return Change("change the mode", mode=mode)
        if found := kinds.edit(path, self._before[path], rng):
            file.write_text(found[3], "utf-8")
        return found and Change(*found)

    def _is_in_force(self, change, path, place, home, result):
        file, control = place / home, self._control.get(home)
        if change.mode:  # A file that upstream has dropped needs no mode.
            return file.stat().st_mode & 0o777 == change.mode if file.exists() else control is None
        if not change.text:
            return not file.exists()
        is_converted = path.rpartition(".")[2] != home.rpartition(".")[2] or path[:4] != home[:4]
        return bool(control) and (
            result == change.text or judge.is_in_force(change.old, change.new, control, result, is_converted)
        )
