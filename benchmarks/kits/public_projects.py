"""Upgrade public projects of the other kits, bare and under `wrap`, and see what becomes of their edits.

    python benchmarks/kits/public_projects.py CLONES [NAME]...

CLONES is a folder with each project's git directory at OWNER+NAME/repo. A NAME picks the projects whose kit
or repository has it. Needs Linux, git, `unshare` and Node 22. The kits' packages are fetched first, and then
run with a scratch home and no network. The edited lines in projects.json are model-labelled.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from difflib import get_close_matches
from pathlib import Path

from trial import Trial, fetch_with_npx

from spk_snap.kits.kit import all_kits

Files = dict[str, bytes]
PACKAGES = {"openspec": "@fission-ai/openspec", "bmad6": "bmad-method", "gsd": "get-shit-done-cc"}
#: A note with one of these codes does not say that an edit is out of force.
IN_FORCE = ("moved", "nothing-new", "rewritten")


def check_out(git: Path, commit: str, root: Path) -> None:
    """The kits' and the agents' files, and the history. The project's own code plays no part."""
    (root / ".git/objects/info/alternates").write_text(f"{git.resolve() / 'objects'}\n")
    if (git / "shallow").exists():
        shutil.copy(git / "shallow", root / ".git")
    subprocess.run(["git", "-C", root, "reset", "-q", commit], check=True)
    rows = subprocess.check_output(["git", "--git-dir", git, "ls-tree", "-rz", commit], text=True)
    files = [row.split(None, 3) for row in rows.split("\0") if row.startswith("100")]
    wanted = (".", "_bmad/", "openspec/", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
    files = [each for each in files if each[3].startswith(wanted) and each[3] != ".npmrc"]
    asked = "".join(each[2] + "\n" for each in files).encode()
    rest = subprocess.check_output(["git", "--git-dir", git, "cat-file", "--batch"], input=asked)
    at = 0
    for mode, _, _, name in files:
        header = rest[at : rest.index(b"\n", at)]
        at += len(header) + 1
        if not header.endswith(b"missing"):
            size = int(header.split()[2])
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(rest[at : at + size])
            (root / name).chmod(int(mode[3:], 8))
            at += size + 1


def out_of_force(project: dict, before: Files, after: Files, upstream: Files) -> set[str]:
    """The labelled files of which a labelled line is gone. Where no lines are labelled, all must stay.

    A line that was merged by words counts as there if one like it is neither the user's nor upstream's.
    """
    found = set()
    for path, numbers in (project["edited"] | dict.fromkeys(project["own"], ())).items():
        old, new, theirs = (
            [line.strip() for line in files.get(path, b"").split(b"\n")]
            for files in (before, after, upstream)
        )
        wanted = {old[number - 1] for number in numbers} if numbers else set(old)
        blended = set(new).difference(old, theirs)
        if not all(get_close_matches(line, blended) for line in wanted.difference(new, [b""])):
            found.add(path)
    return found


def try_project(project: dict, clones: Path, folder: Path) -> Counter[str] | None:
    bare, wrapped = Trial(folder / "bare"), Trial(folder / "wrapped")
    for trial in (bare, wrapped):
        check_out(clones / project["repo"].replace("/", "+") / "repo", project["commit"], trial.root)
    before, command = bare.files(), project["upgrade"].split()
    if bare.call(*command).returncode:
        print(f"{project['repo']}: left out, since its upgrade fails offline", flush=True)
        return None
    wrapped.run("spk-snap", "wrap", "--", *command, codes=(0, 3))
    notes = json.loads(wrapped.run("spk-snap", "show", "--json"))["notes"]
    upstream = bare.files()
    lost_bare = out_of_force(project, before, upstream, upstream)
    # A file that the kit removed is out of force even if it is put back, unless it is the user's own.
    gone = out_of_force(project, before, wrapped.files(), upstream) | (
        project["edited"].keys() - upstream.keys()
    )
    told = {note["path"] for note in notes if note["action"] != "merged" and note.get("code") not in IN_FORCE}
    settings = {path for kit in all_kits() for path in kit.settings}
    labelled = {*project["edited"], *project["own"]}
    alarms = [
        note
        for note in notes
        if note["path"] not in labelled and not (note["action"] == "merged" and note["path"] in settings)
    ]
    wrapped.run("spk-snap", "rollback")
    counts = Counter(
        projects=1,
        labelled=len(labelled),
        lost_bare=len(lost_bare),
        saved=len(lost_bare - gone),
        conflicts=sum(note["action"] == "conflict" and note["path"] in labelled for note in notes),
        named=len(gone & told),
        unnamed=len(gone - told),
        false_alarms=len(alarms),
        inexact_rollbacks=int(wrapped.files() != before),
    )
    print(f"{project['repo']} ({project['kit']} {project['release']}): {dict(+counts)}", flush=True)
    for note in [note for note in notes if note["path"] in labelled] + alarms[:8]:
        print(f"    {'!' if note in alarms else ' '} {note['action']} {note['path']}: {note['detail']}")
    return counts


def main(clones: str, *names: str) -> None:
    totals: dict[str, Counter[str]] = {}
    for project in json.loads(Path(__file__).with_name("projects.json").read_text()):
        if names and not any(name in project["kit"] or name in project["repo"] for name in names):
            continue
        fetch_with_npx(project["upgrade"].split()[2])
        if package := PACKAGES.get(project["kit"]):
            replays = [kit.replay for kit in all_kits() if kit.replay and kit.replay.package == package]
            unstamped = replays[0].unstamped if project["release"] in replays[0].unstamped else []
            for release in unstamped or [project["release"]]:
                if not fetch_with_npx(f"{package}@{release}"):
                    print(f"{project['repo']}: the registry has no {package} {release} to replay")
        with tempfile.TemporaryDirectory() as temp:
            if counts := try_project(project, Path(clones), Path(temp).resolve()):
                totals.setdefault(project["kit"], Counter()).update(counts)
    for kit, counts in totals.items():
        print(kit, dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
