"""Upgrade real releases of other kits under `wrap`, and compare with the same upgrade run plainly.

    python benchmarks/kits/real_upgrades.py [KIT[:SOURCE]]...

Needs Linux, git, npm and `unshare`. The packages are fetched first. The kits then run with a scratch home and
no network. SOURCE is the only place where spk-snap can find the edited file's base.
"""

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from trial import Trial, fetch_with_npx

from spk_snap.kits.kit import is_bookkeeping, listed_kind

EDIT = b"\nAlways answer in French.\n"
# The kits' own folders hold dates, so only the agents' files can be compared byte for byte.
COMPARED = (".claude/", ".cursor/", ".agents/", ".codex/")


@dataclass
class Kit:
    package: str
    old: str
    new: str
    install: str
    upgrade: str
    edited: str
    #: By the source of its base, what must become of the edited file.
    cases: dict[str, str]


KITS = {
    "openspec": Kit(
        package="@fission-ai/openspec",
        old="1.10.0",
        new="1.13.2",
        install="init --tools claude,cursor,codex",
        upgrade="update",
        edited=".claude/skills/openspec-explore/SKILL.md",
        cases={"wrap": "merged", "lock": "merged", "replay": "merged", "nowhere": "conflict"},
    ),
    "bmad": Kit(
        package="bmad-method",
        old="6.10.0",
        new="6.12.0",
        install="install --directory . --modules bmm --tools claude-code,cursor --yes",
        upgrade="install --directory . --yes",
        edited=".claude/skills/bmad-agent-dev/SKILL.md",
        cases={
            "lock": "merged",
            "git": "merged",
            "checkpoint": "merged",
            "replay": "merged",
            "nowhere": "conflict",
        },
    ),
    "gsd": Kit(
        package="get-shit-done-cc",
        old="1.28.0",
        new="1.32.0",
        install="--claude --local",
        upgrade="--claude --local",
        edited=".claude/agents/gsd-roadmapper.md",
        cases={"lock": "merged", "replay": "merged", "nowhere": "conflict"},
    ),
}


def command(kit: Kit, version: str, arguments: str) -> list[str]:
    return ["npx", "--yes", f"{kit.package}@{version}", *arguments.split()]


def install(trial: Trial, kit: Kit, source: str) -> None:
    if source != "replay":
        trial.env["SPK_SNAP_OFFLINE"] = "1"
    trial.run(
        *(["spk-snap", "wrap", "--"] if source in ("wrap", "lock") else []),
        *command(kit, kit.old, kit.install),
    )
    if source == "lock":
        for folder in (trial.root / ".specify", trial.env["SPK_SNAP_STATE_DIR"]):
            shutil.rmtree(folder)
    if source == "git":
        trial.run("git", "add", "-A")
        trial.run("git", "commit", "-qm", "Install")
    if source == "checkpoint":
        trial.run("spk-snap", "checkpoint")


def compared(trial: Trial) -> dict[str, bytes]:
    """GSD writes the project's path into its files, and a date into its books."""
    files = trial.files().items()
    return {
        name: data.replace(bytes(trial.root), b"")
        for name, data in files
        if name.startswith(COMPARED) and not is_bookkeeping(name)
    }


def edit_and_upgrade(trial: Trial, kit: Kit, source: str, plain: dict[str, bytes]) -> str:
    """`plain` is what the upgrade gives with no edit and no spk-snap."""
    shipped, upstream = compared(trial)[kit.edited], plain[kit.edited]
    assert upstream != shipped, "upstream did not change the edited file"
    with (trial.root / kit.edited).open("ab") as file:
        file.write(EDIT)
    before = trial.files()

    trial.run("spk-snap", "wrap", "--", *command(kit, kit.new, kit.upgrade))
    after, report = compared(trial), json.loads(trial.run("spk-snap", "show", "--json"))
    others = {note["path"]: note["action"] for note in report["notes"]}
    outcome = others.pop(kit.edited)
    assert outcome == kit.cases[source], report["notes"]
    assert after[kit.edited] == (shipped if outcome == "conflict" else upstream) + EDIT
    assert after.keys() == plain.keys(), after.keys() ^ plain.keys()
    wrong = [name for name in plain if name != kit.edited and after[name] != plain[name]]
    # OpenSpec has no manifest, so no hash shows a file to be unedited, or confirms the lock.
    unsure = (
        {"lock": {"replaced"}, "nowhere": {"conflict"}}.get(source, set()) if "wrap" in kit.cases else set()
    )
    assert {others.get(name) for name in wrong} <= unsure & {"conflict"}, wrong
    assert {action for name, action in others.items() if listed_kind(name) != "settings"} <= unsure, others
    lock = (trial.root / ".spk-snap.lock").stat().st_size

    trial.run("spk-snap", "rollback")
    assert trial.files() == before
    return f"{outcome}; {len(report['changes'])} changes, {len(others)} others named, lock of {lock:,} bytes"


def main(choices: list[str]) -> None:
    for name, _, only in (choice.partition(":") for choice in choices):
        kit = KITS[name]
        assert all(fetch_with_npx(f"{kit.package}@{version}") for version in (kit.old, kit.new))
        with tempfile.TemporaryDirectory() as temp:
            folder = Path(temp).resolve()
            reference = Trial(folder / "plain")
            reference.run(*command(kit, kit.old, kit.install))
            reference.run(*command(kit, kit.new, kit.upgrade))
            for source in [only] if only else kit.cases:
                trial = Trial(folder / source)
                install(trial, kit, source)
                result = edit_and_upgrade(trial, kit, source, compared(reference))
                print(f"{name} {kit.old} to {kit.new}, base from {source}: {result}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(KITS))
