"""Makes a golden store: `PYTHONPATH=tests python tests/core/store/golden/make.py NEW.tar.gz`.

Run it once for each new format. The file of a released format is never made again.
"""

import hashlib
import json
import os
import random
import sys
import tarfile
import tempfile
from pathlib import Path

from support.sandbox import M, Sandbox, T

from spk_snap.core.store import codec


def digests(box):
    return {
        path: [oct(mode), hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else content]
        for path, (mode, content) in box.picture().items()
    }


def live(box):
    """A history with each kind of entry and most kinds of record. Returns the files at each ref."""
    states = {}

    def note(ref):
        states[ref] = digests(box)

    def ship(text):
        with box.api.transaction(policies=True, message="an installer") as block:
            box.write(T, text)
        return block.id

    box.write(M, "# Constitution\r\n\r\nNo final newline", 0o600)
    box.write(
        "specs/large.md", "".join(f"Line {number // 500} of a large file.\n" for number in range(60_000))
    )
    box.write("specs/run.sh", "#!/bin/sh\n", 0o755)
    box.write("specs/é 日本/empty", "", 0o444)
    box.write(os.fsdecode(b"specs/caf\xe9"), "Its name is not UTF-8.\n")
    (box / "specs/empty folder").mkdir(0o700)
    (box / "specs/link").symlink_to("é 日本/empty")
    box.write(".spk-snap.toml", 'exclude = ["*.log"]\n')
    box.api.checkpoint("first", message="é\nSecond line", metadata={"key": "value"})
    note("first")
    box.api.export_archive("first", box.out / "export.tar.gz")
    box.write("specs/noise", random.Random(1).randbytes(300))
    note(box.api.autosave().id)
    note(ship("first edition\n") + ":after")
    failed = box.api.run(["sh", "-c", f"echo ruined > {M}; exit 7"])
    note(failed.report.snapshot.id)
    note(box.api.restore("first").snapshot.id + ":after")
    note(box.api.undo().snapshot.id + ":after")
    box.write(T, "mine\n")
    note(ship("second edition\n") + ":after")
    note(box.api.resolve(T, "theirs").snapshot.id + ":after")
    note(box.api.rollback(ship("third edition\n")).snapshot.id + ":after")
    box.write(T, "mine again\n")
    box.api.delete(ship("fourth edition\n"))  # Its conflict moves to a ledger record.
    box.api.begin(message="left open")
    return states


def main(target):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPK_SNAP_STATE_DIR"] = os.path.join(scratch, "state")
        box = Sandbox.create(Path(scratch))
        expected = {"states": live(box), "open": digests(box)}
        journal = codec.unseal((box.store / "runtime/journal").read_bytes())
        (box.out / "journal").write_bytes(codec.seal(journal.replace(os.fsencode(scratch), b"")))
        (box.out / "expected.json").write_text(json.dumps(expected, indent=1))

        def anonymous(info):
            return info.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

        with tarfile.open(target, "x:gz") as tar:
            for name in ("format", ".gitignore", "packs", "records"):
                tar.add(box.store / name, f"store/{name}", filter=anonymous)
            for place in sorted(box.out.iterdir()):
                tar.add(place, place.name, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
