"""Makes a golden project with a lock and a `doctor --fix`: `python make_fixes.py NEW.tar.gz`.

It uses only the public API, so run it with the release whose files it is to hold, and never again.
"""

import json
import os
import sys
import tarfile
import tempfile
from hashlib import sha256
from pathlib import Path

import spk_snap

MEMORY, TEMPLATE = ".specify/memory/constitution.md", ".specify/templates/plan-template.md"
SKILL = ".claude/skills/speckit-plan/SKILL.md"
SHIPPED = "# Plan\n\n## Top\n\nThe top.\n\n## End\n\nThe end.\n"
EDITED = SHIPPED.replace("The top.", "My top.")


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())


def install(project, version, template):
    """As Spec Kit would, in a release that no fingerprints know. Such a release gets a lock."""
    files = {TEMPLATE: template, SKILL: "Plan.\n"}
    manifest = {path: sha256(text.encode()).hexdigest() for path, text in files.items()}
    files[".specify/integration.json"] = json.dumps({"version": version, "integration": "claude"})
    files[".specify/integrations/claude.manifest.json"] = json.dumps({"version": version, "files": manifest})
    with project.transaction(policies=True):
        write(project.root, files)


def main(target):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPK_SNAP_STATE_DIR"] = os.path.join(scratch, "state")
        root = Path(scratch, "project")
        write(root, {MEMORY: "Run /speckit.plan first.\n"})
        project = spk_snap.Project.open(root)
        install(project, "9.1.0", SHIPPED)
        write(root, {TEMPLATE: EDITED})
        project.fix()

        def anonymous(info):
            is_private = info.name.endswith(("/derived", "/runtime"))
            return None if is_private else info.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

        with tarfile.open(target, "x:gz") as tar:
            for each in root.iterdir():
                tar.add(each, each.name, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
