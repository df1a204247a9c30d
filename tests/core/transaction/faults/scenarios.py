"""The operations that are put through faults, each with the small history that it starts from."""

import json
import random
import shutil
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple
from unittest.mock import patch

from support.commands import WINDOWS, argv, py
from support.conflicts import clash
from support.sandbox import M, T

from spk_snap.core.store import repack

_PLAN = "release {}\n\none\ntwo\nthree\nfour\n"
#: Replaces a file that is kept, rewrites one that is merged, and adds a folder.
UPGRADE = py(r"write(M, 'blank\n'); copy('../out/v2', T); write('.specify/new/file', 'new\n')")
#: Every kind of change: content, mode, link, removal, and a folder and a file swapping types.
WRECK = """
write(M, 'x'); os.chmod(T, 0o700); os.chmod('specs', 0o700); remove('specs/001'); write('specs/001', 'x')
if os.path.islink('specs/link'): remove('specs/link'); os.symlink('a', 'specs/link')
"""


def sh(box, command, **options):
    return box.api.run(argv(command), **options)


def unused(box):
    box.write(M, "Weeks of work.\n")
    box.write("specs/001/spec.md", "A spec.\n")
    if not WINDOWS:
        (box / "specs/link").symlink_to("nowhere")
    box.write(T, _PLAN.format(1))


def saved(box):
    unused(box)
    box.api.checkpoint("first")
    box.append(M, "In no snapshot yet.\n")


def edited(box):
    """An installer shipped the plan template, and the user has added to it."""
    unused(box)
    for version in (1, 2):
        box.write(f"../out/v{version}", _PLAN.format(version))
    (box / T).unlink()
    sh(box, py("copy('../out/v1', T)"))
    box.api.checkpoint("first")
    box.append(T, "my own line\n")


def upgraded(box):
    edited(box)
    assert [note.action for note in sh(box, UPGRADE).report.notes if note.path == T] == ["merged"]


def wiped(box):
    """An upgrade that was not wrapped has taken the edit, which a checkpoint holds."""
    edited(box)
    box.api.checkpoint("mine")
    box.write(T, _PLAN.format(2))


def conflicted(box):
    edited(box)
    box.replace(T, "release 1", "mine")
    sh(box, py("copy('../out/v2', T)"))
    assert box.api.conflicts()


def twice_conflicted(box):
    """One conflict is a file, and the other, being binary, is in the ledger."""
    saved(box)
    (box / T).unlink()
    clash(box, {T: ("rule\n", "my rule\n", "new rule\n"), ".specify/logo": (b"\0a", b"\0b", b"\0c")})


def wrecked(box):
    saved(box)
    sh(box, py(WRECK), accept=True)


def exported(box):
    saved(box)
    box.api.checkpoint("second")
    box.api.export_archive("second", box.out / "second.tar.gz")
    box.api.delete("second")
    box.api.gc()


def littered(box):
    """Retention has a snapshot to drop. One pack is all garbage, and another partly."""
    saved(box)
    box.api.checkpoint("partly")
    box.write("specs/junk.md", "junk\n")
    box.api.checkpoint()
    (box / "specs/junk.md").unlink()
    box.write("specs/001/spec.md", "Another spec.\n")
    box.api.checkpoint()
    box.api.delete("partly")
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 1\nkeep_days = 0\n")


def expiring(box):
    """Retention has a snapshot to drop, whose pack is mostly garbage but holds two files that are needed."""
    saved(box)
    for name, size in (("junk", 4000), ("one", 10), ("two", 20)):
        box.write(f"specs/{name}.md", random.Random(size).randbytes(size))
    box.api.checkpoint()
    (box / "specs/junk.md").unlink()
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 1\nkeep_days = 0\n")


def checkpoint_in_a_hurry(box):
    """Freeing space stops after one object."""
    with patch.multiple(repack, SECONDS=-1, _LEAST_COPIED=1, _SLACK=0):
        box.api.checkpoint()


def crowded(box):
    """One pack short of a merge."""
    saved(box)
    while len(list(box.store.glob("packs/*"))) < 12:
        box.append(M, "more\n")
        box.api.delete(box.api.checkpoint().id)
    box.append(M, "more\n")


def damaged(box):
    """Harm that loses nothing: one copy of a record, a pack's footer, and the format file."""
    saved(box)
    for place in (*box.store.glob("packs/*"), *box.store.glob("records/*"), box.store / "format"):
        data = place.read_bytes()
        place.write_bytes(data[:-2] + b"??")


def store_deleted(box):
    saved(box)
    shutil.rmtree(box.store)


def shared(box):
    """The memory is a link out of the project, so its records need vouchers."""
    (box.out / "memory").mkdir()
    (box / ".specify").mkdir()
    (box / ".specify/memory").symlink_to(box.out / "memory")
    saved(box)


def _release(box, number):
    """One that no fingerprints know, with Spec Kit's books."""
    version, files = (
        f"9.{number}.0",
        {T: _PLAN.format(number), ".claude/skills/speckit-plan/SKILL.md": "Plan.\n"},
    )
    listed = {path: sha256(text.encode()).hexdigest() for path, text in files.items()}
    files[".specify/integration.json"] = json.dumps({"version": version, "integration": "claude"})
    files[".specify/integrations/claude.manifest.json"] = json.dumps({"version": version, "files": listed})
    for path, text in files.items():
        box.write(f"../out/{version}/{path}", text)


def installed(box):
    """The lock has the first release. A rule and a template name a command by its old name."""
    box.write(M, "Always run /speckit.plan first.\n")
    for number in (1, 2):
        _release(box, number)
    sh(box, py("copy('../out/9.1.0', '.')"))
    box.api.checkpoint("first")
    box.append(T, "Then /speckit.plan again.\n")
    assert T in box.read(".spk-snap.lock") and len(box.api.fix(dry_run=True).changes) == 2


def upgrade_with_lock(box):
    return sh(box, py("copy('../out/9.2.0', '.')"))


def cut(box):
    """The next prompt finds the memory cut, and retention must spare the full copy."""
    saved(box)
    box.write(".spk-snap.toml", "[retention]\nkeep_last = 1\nkeep_days = 0\n")
    box.write(M, "".join(f"Rule {number} must hold.\n" for number in range(30)))
    box.api.autosave()
    box.write(M, "stub\n")


def script(box, end):
    box.api.begin()
    box.write(M, "blank\n")
    box.write("specs/002/spec.md", "new\n")
    end(box.api)


def wrap_and_delete(box):
    box.api.delete(sh(box, UPGRADE).report.snapshot.id)


def repair(box):
    assert box.api.verify(repair=True).ok


class Scenario(NamedTuple):
    prepare: Callable
    act: Callable
    #: Whether it mends a store, so that after a fault the user has to run it again.
    mends: bool = False


SCENARIOS = {
    "first-checkpoint": Scenario(unused, lambda box: box.api.checkpoint("first")),
    "checkpoint": Scenario(saved, lambda box: box.api.checkpoint("new")),
    "merge-packs": Scenario(crowded, lambda box: box.api.checkpoint("new")),
    "free-space": Scenario(expiring, checkpoint_in_a_hurry),
    "wrap-commit": Scenario(saved, lambda box: sh(box, py(WRECK), accept=True)),
    "wrap-merge": Scenario(edited, lambda box: sh(box, UPGRADE)),
    "wrap-fail": Scenario(saved, lambda box: sh(box, py(f"{WRECK}exit(1)"))),
    "wrap-remove": Scenario(saved, lambda box: sh(box, py("remove('.specify'); exit(1)"))),
    "wrap-check": Scenario(edited, lambda box: sh(box, UPGRADE, check="echo ok > specs/checked")),
    "wrap-check-fails": Scenario(edited, lambda box: sh(box, UPGRADE, check="false")),
    "wrap-shared": Scenario(shared, lambda box: sh(box, f"echo blank > {M}")),
    "wrap-delete": Scenario(edited, wrap_and_delete),
    "begin-commit": Scenario(saved, lambda box: script(box, lambda api: api.commit())),
    "begin-rollback": Scenario(saved, lambda box: script(box, lambda api: api.rollback())),
    "restore": Scenario(wrecked, lambda box: box.api.restore("first")),
    "rollback": Scenario(upgraded, lambda box: box.api.rollback()),
    "undo": Scenario(upgraded, lambda box: box.api.undo()),
    "resolve": Scenario(conflicted, lambda box: box.api.resolve(T, "theirs")),
    "resolve-all": Scenario(twice_conflicted, lambda box: box.api.resolve_all("theirs")),
    "carry": Scenario(wiped, lambda box: box.api.carry("mine")),
    "lock": Scenario(installed, upgrade_with_lock),
    "fix": Scenario(installed, lambda box: box.api.fix()),
    "hook": Scenario(cut, lambda box: box.api.autosave()),
    "import": Scenario(exported, lambda box: box.api.import_archive(box.out / "second.tar.gz")),
    "delete": Scenario(conflicted, lambda box: box.api.delete("last")),
    "gc": Scenario(littered, lambda box: box.api.gc()),
    "repair": Scenario(damaged, repair, mends=True),
    "rebuild": Scenario(store_deleted, lambda box: box.api.recover(), mends=True),
}
