"""Show that a release of spk-snap stays right for releases of Spec Kit that it has never seen.

    python benchmarks/kits/time_travel.py [--seed N] [--no-lock]

One project with three agents, the git extension and twenty edits goes through five real releases twice: with
all the fingerprints, and with those up to 0.12.0 alone. Each upgrade runs in a new shallow clone, with no
store, no state folder and no network, and new edits come in between. The files must come out the same.
`--no-lock` shows what happens without the lock. Needs Linux, git, uv and `unshare`.
"""

import argparse
import json
import os
import random
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from trial import BIN, Trial

from spk_snap.kits.fingerprints import file_of, fingerprints
from spk_snap.kits.kit import is_bookkeeping, spec_kit

FIRST, *LATER = "0.12.0", "0.12.18", "0.14.0", "0.16.5", "1.0.1", "1.2.3"
AGENTS = ("claude", "gemini", "copilot")
EDITED = (
    ".claude/skills/*/SKILL.md",
    ".gemini/commands/*.toml",
    ".github/agents/*.md",
    ".github/skills/*/SKILL.md",
    ".specify/templates/*.md",
    ".specify/scripts/bash/*.sh",
    ".specify/extensions/git/scripts/bash/*.sh",
    ".specify/extensions/git/commands/*.md",
)
#: The command line, with the fingerprints of the file that is named first.
WITH_TABLE = """
import runpy, sys
from spk_snap.kits import fingerprints
table = sys.argv.pop(1)
fingerprints.file_of = lambda kit: table
runpy.run_module("spk_snap", run_name="__main__")
"""


def cut_off(place: Path) -> Path:
    tools = runpy.run_path(str(Path(__file__).parents[1] / "fingerprints/pack.py"))
    table = fingerprints(spec_kit())
    known = table.releases[: table.releases.index(FIRST) + 1]
    installs = {
        key: kept for key, each in tools["unpack"](table).items() if (kept := each.intersection(known))
    }
    place.write_bytes(tools["pack"](installs, known))
    return place


def install(version: str, folder: Path) -> str:
    """The folder that has this release's `specify`."""
    env = {**os.environ, "UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    uv = [shutil.which("uv", path=BIN) or "uv", "tool", "install", "-q", "-p", sys.executable]
    subprocess.run([*uv, f"specify-cli=={version}"], env=env, check=True)
    return str(folder / "bin")


def edit(root: Path, count: int, chance: random.Random) -> None:
    """Add, reword or delete a line of prose, or a comment in a script."""
    files = sorted(path for pattern in EDITED for path in root.glob(pattern))
    for path in chance.sample(files, count):
        lines = path.read_text().split("\n")
        starts = ("# ",) if path.suffix == ".sh" else ("- ", "   - ")
        at = chance.choice(
            [at for at, line in enumerate(lines) if line.startswith(starts)] or [len(lines) - 1]
        )
        rule = f"Our rule {chance.randrange(10**6)} holds."
        lines[at : at + 1] = chance.choice([[lines[at], f"{starts[0]}{rule}"], [f"{lines[at]} {rule}"], []])
        path.write_text("\n".join(lines))


def commit(trial: Trial) -> None:
    trial.run("git", "add", "-A")
    trial.run("git", "commit", "-qm", "Work", "--allow-empty")


def step(source: Trial, folder: Path, specify: str, table: Path, seed: str, count: int) -> tuple[Trial, dict]:
    """Edit, commit, and upgrade in a new clone. Conflicts are then decided for the user's side."""
    edit(source.root, count, random.Random(seed))
    commit(source)
    trial = Trial(folder)
    trial.env["PATH"] = os.pathsep.join([specify, trial.env["PATH"]])
    trial.env["SPK_SNAP_OFFLINE"] = "1"
    trial.run("git", "pull", "-q", "--depth", "1", source.root.as_uri())
    spk_snap = (sys.executable, "-c", WITH_TABLE, table)
    notes = json.loads(trial.run(*spk_snap, "upgrade", "--extensions", "--yes", "--json", codes=(0, 3)))[
        "notes"
    ]
    conflicts = sorted(note["path"] for note in notes if note["action"] == "conflict")
    files = {name: data for name, data in trial.files().items() if not is_bookkeeping(name)}
    if conflicts:
        trial.run(*spk_snap, "resolve", "--ours", *conflicts)
    return trial, {"files": files, "conflicts": conflicts, "notes": len(notes)}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", default="1")
    parser.add_argument("--no-lock", action="store_true")
    options, faults = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as temp:
        folder = Path(temp).resolve()
        tables = {"all": Path(file_of(spec_kit())), "cut": cut_off(folder / "cut.zst")}
        start, specify = Trial(folder / "start"), Path(install(FIRST, folder / FIRST), "specify")
        unattended = ("--script", "sh", "--ignore-agent-tools")
        start.run(specify, "init", "--here", "--force", "--integration", AGENTS[0], *unattended)
        start.run(specify, "extension", "add", "git")
        for agent in AGENTS[1:]:
            start.run(specify, "integration", "install", agent, "--force")
        if options.no_lock:
            (start.root / ".spk-snap.toml").write_text("lock = false\n")
        projects = {name: Trial(folder / name) for name in tables}
        for project in projects.values():
            shutil.copytree(start.root, project.root, dirs_exist_ok=True)
        for version in LATER:
            at_hand, seen = install(version, folder / version), {}
            for name, table in tables.items():
                how = (at_hand, table, options.seed + version, 20 if version == LATER[0] else 6)
                projects[name], seen[name] = step(projects[name], folder / f"{name}-{version}", *how)
            full, cut = seen.values()
            differing = sorted({name for name, _ in full["files"].items() ^ cut["files"].items()})
            faults += len(differing) + (full["conflicts"] != cut["conflicts"])
            lock = projects["cut"].root / ".spk-snap.lock"
            size = lock.stat().st_size if lock.exists() else 0
            print(
                f"{version}: {len(differing)} of {len(full['files'])} files differ. With all and "
                f"with few fingerprints: {len(full['conflicts'])} and {len(cut['conflicts'])} conflicts, "
                f"{full['notes']} and {cut['notes']} notes. Lock: {size:,} bytes",
                *differing[:5],
                sep="\n    ",
                flush=True,
            )
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
