"""The project that is put at risk, the commands that run in it, and what counts as whole."""

import json
import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import time
from hashlib import sha256
from pathlib import Path

from spk_snap import Project, SpkSnapError

SPK_SNAP = os.path.join(sysconfig.get_path("scripts"), "spk-snap")
CONFLICTED = ".specify/templates/t0.md"

WINDOWS = sys.platform == "win32"


def command(sh, cmd):
    return ["cmd", "/d", "/s", "/c", cmd] if WINDOWS else ["sh", "-c", sh]


def install(version, then_sh="", then_cmd=""):
    return command(f"cp -R ../v{version}/. .{then_sh}", rf"xcopy /e /h /q /y ..\v{version} . > nul{then_cmd}")


OPERATIONS = {
    "wrap-merge": ["wrap", "--", *install(3)],
    "wrap-fail": ["wrap", "--", *install(3, "; rm -r specs; exit 1", " & rmdir /s /q specs & exit 1")],
    "wrap-remove": ["wrap", "--", *command("rm -rf .specify; exit 1", "rmdir /s /q .specify & exit 1")],
    "checkpoint": ["checkpoint", "new"],
    "restore": ["restore", "first", "--yes"],
    "rollback": ["rollback", "--yes"],
    "undo": ["undo", "--yes"],
    "resolve": ["resolve", CONFLICTED, "--theirs"],
    "fix": ["doctor", "--fix", "--yes"],
    "import": ["import", "../first.tar.gz", "--name", "imported"],
    "delete": ["delete", "edited", "--yes"],
    "gc": ["gc"],
}


def picture(root):
    found = {}
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name != ".snapshots"]
        for place in (Path(folder, name) for name in subfolders + files):
            mode = place.lstat().st_mode
            content = place.read_bytes() if stat.S_ISREG(mode) else None
            found[str(place.relative_to(root))] = mode, os.readlink(place) if place.is_symlink() else content
    return found


def write(place, text):
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_text(text)


def write_books(release, version):
    """Spec Kit's, for a release that no fingerprints know, so that each install writes the lock."""
    shipped = [*release.glob(".specify/templates/*"), *release.glob(".claude/skills/*/*")]
    files = {each.relative_to(release).as_posix(): sha256(each.read_bytes()).hexdigest() for each in shipped}
    write(release / ".specify/integration.json", json.dumps({"version": version, "integration": "claude"}))
    write(
        release / ".specify/integrations/claude.manifest.json",
        json.dumps({"version": version, "files": files}),
    )


def copy_all(source, target):
    if WINDOWS:
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:  # It keeps the hard links between the store and the spare.
        subprocess.run(["cp", "-a", f"{source}/.", target], check=True)


class Subject:
    """`base` holds the project, the state folder and three releases of a made-up installer."""

    def __init__(self, base):
        self.base, self.root = base, base / "project"
        os.environ.update(HOME=str(base / "home"), SPK_SNAP_STATE_DIR=str(base / "state"))
        os.environ.pop("SPK_SNAP_STORE", None)

    @property
    def api(self):
        return Project.open(self.root, search=False)

    def build(self):
        root = self.root
        for version in (1, 2, 3):
            release = self.base / f"v{version}"
            for number in range(3):
                body = "".join(f"line {line}\n" for line in range(20))
                write(release / f".specify/templates/t{number}.md", f"release {version}\n{body}")
            write(release / ".specify/memory/constitution.md", f"blank {version}\n")
            write(release / f".claude/commands/v{version}/new.md", "new\n")
            write(release / ".claude/skills/speckit-plan/SKILL.md", "Plan.\n")
            write_books(release, f"9.{version}.0")
        write(root / ".specify/memory/constitution.md", "Weeks of work. Run /speckit.plan first.\n")
        write(root / "specs/001/spec.md", "A spec.\n")
        if not WINDOWS:
            (root / "specs/current").symlink_to("001")
        api = self.api
        api.run(install(1))
        api.checkpoint("first")
        self.first = picture(root)
        api.export_archive("first", self.base / "first.tar.gz")
        write(root / CONFLICTED, (root / CONFLICTED).read_text().replace("release 1", "mine"))
        merged = root / ".specify/templates/t1.md"
        write(merged, merged.read_text() + "my own last line\n")
        write(root / "specs/junk.md", "Only a deleted snapshot holds this.\n")
        api.checkpoint("junk")
        (root / "specs/junk.md").unlink()
        api.checkpoint("edited")
        upgraded = api.run(install(2)).report
        api.delete("junk")
        write(root / "specs/002/spec.md", "In no snapshot yet.\n")
        if (
            ".spk-snap.lock" not in [each.path for each in upgraded.changes]
            or not api.fix(dry_run=True).changes
        ):
            raise SystemExit("the project has no lock to write, or nothing for doctor to fix")
        self.earlier = {each.id for each in api.snapshots()}
        self.before = self.state()

    def save(self):
        self._template = self.base.with_name("template")
        copy_all(self.base, self._template)

    def reset(self):
        """The root folder itself stays, because the state folder knows it by its inode."""
        for place in (*self.root.iterdir(), self.base / "state"):
            shutil.rmtree(place) if place.is_dir() else place.unlink()
        copy_all(self._template, self.base)
        time.sleep(0.01)  # Past the clock tick, or a command would seem to have written these files.

    def run(self, arguments, through=()):
        return subprocess.run(
            [*through, SPK_SNAP, *arguments],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )

    def state(self):
        """A conflict file names its transaction, whose ID differs by run. Its place in the history counts."""
        found, api = picture(self.root), self.api
        new = [each.id for each in api.snapshots() if each.id not in self.earlier]
        for path, (mode, content) in found.items():
            if path.endswith(".conflict"):
                for place, each in enumerate(new):
                    content = content.replace(each.encode(), b"new snapshot %d" % place)
                found[path] = mode, content
        return found, [each.path for each in api.conflicts()]

    def history(self):
        return [(each.kind, each.outcome, each.name) for each in self.api.snapshots()]

    def learn(self, done):
        """Note how an undisturbed run ended."""
        self.code, self.after, self.history_after = done.returncode, self.state(), self.history()
        self.kept = self.earlier & {each.id for each in self.api.snapshots()}
        if problem := self.problem(done):
            raise SystemExit(f"even an undisturbed run is not whole: {problem}")

    def problem(self, done):
        """Let the next operation recover, and say what is wrong then. None means whole."""
        if "Traceback" in done.stderr or "internal error" in done.stderr:
            return f"a traceback: {done.stderr}"
        try:
            return self._problem(done)
        except SpkSnapError as error:
            return f"{error.message} (after: {done.stderr})"

    def _problem(self, done):
        api = self.api
        found = api.verify()
        if not found.ok:
            return f"verify failed: {found.problems} {found.damage}"
        if api.status().transaction:
            return "recovery did not act by itself"
        state = self.state()
        if state not in (self.before, self.after):
            now, after = state[0], self.after[0]
            paths = sorted(path for path in now | after if now.get(path) != after.get(path))
            return f"neither before nor after, from which it differs in {paths}: {done.stderr}"
        if done.returncode == 0 and (state, self.history()) != (self.after, self.history_after):
            return "it reported success, but that did not last"
        if not self.kept <= {each.id for each in api.snapshots()}:
            return "an earlier snapshot is gone"
        api.restore("first")
        return None if picture(self.root) == self.first else "the first checkpoint restores wrongly"


class Tally:
    def __init__(self, job):
        self.job, self.trials, self.failures = job, 0, 0

    def add(self, label, problem):
        self.trials += 1
        if problem:
            self.failures += 1
            print(f"NOT WHOLE {self.job} {label}: {problem}", flush=True)

    def __str__(self):
        return f"{self.job}: {self.trials:,} trials, {self.failures:,} failed"
