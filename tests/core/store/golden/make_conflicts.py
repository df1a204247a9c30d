"""Makes a golden project with conflict files and a split tree: `python make_conflicts.py NEW.tar.gz`.

It uses only the public API, so run it with the release whose files it is to hold, and never again.
"""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

import spk_snap

#: For each path: the base, the user's version and upstream's. Each side also has a change that is clean.
VERSIONS = {
    ".specify/templates/plan-template.md": (
        "# Plan\n\nTop\n\n## Rule\n\nold\n\n## End\n\nEnd\n",
        "# Plan\n\nMy top\n\n## Rule\n\nmine\n\n## End\n\nEnd\n",
        "# Plan\n\nTop\n\n## Rule\n\nnew\n\n## End\n\nNew end\n",
    ),
    ".specify/scripts/run.sh": (
        "a=1\n\n\nb=1\n\n\nc=1\n",
        "a=2\n\n\nb=2\n\n\nc=1\n",
        "a=1\n\n\nb=3\n\n\nc=3\n",
    ),
    ".specify/options.json": (
        '{\n  "a": 1,\n  "b": 1,\n  "c": 1\n}\n',
        '{\n  "a": 2,\n  "b": 2,\n  "c": 1\n}\n',
        '{\n  "a": 1,\n  "b": 3,\n  "c": 3\n}\n',
    ),
}
WIDE = 5_001


def write(root, side):
    for path, versions in VERSIONS.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(versions[side])


def main(target):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPK_SNAP_STATE_DIR"] = os.path.join(scratch, "state")
        root = Path(scratch, "project")
        (root / "specs").mkdir(parents=True)
        project = spk_snap.Project.open(root)
        for number in range(WIDE):
            (root / f"specs/{number}").touch()
        project.checkpoint("wide")
        for each in (root / "specs").iterdir():
            each.unlink()
        with project.transaction(policies=True):
            write(root, 0)
        write(root, 1)
        with project.transaction(policies=True):
            write(root, 2)

        def anonymous(info):
            is_private = info.name.endswith(("/derived", "/runtime"))
            return None if is_private else info.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

        with tarfile.open(target, "x:gz") as tar:
            tar.add(root / ".specify", ".specify", filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
