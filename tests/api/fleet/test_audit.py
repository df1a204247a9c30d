import os
import shutil
import sys

from support.commands import py
from support.sandbox import Sandbox, T


def test_audit_gives_version_agents_edits_conflicts_and_store_health(empty, real):
    edited, torn, damaged = real("edited"), real("torn"), Sandbox(empty / "damaged").furnish()
    edited.append(T, "My section.\n")
    edited.write(".fusion/memory.md", "Notes.\n")
    torn.api.checkpoint()
    torn.write(T, "Mine.\n")
    torn.api.run(py(r"write(T, 'Theirs.\n')"))
    damaged.api.checkpoint()
    for pack in (damaged.store / "packs").iterdir():
        pack.unlink()
    before = empty.picture()

    result = empty.json("fleet", "audit", ".", code=3)
    audits = {os.path.basename(each["root"]): each["audit"] for each in result["entries"]}
    assert audits["edited"] == {
        "version": "0.9.4",
        "agents": ["claude"],
        "kits": ["fusion"],
        "edited": [T],
        "conflicts": [],
        "store": "none",
        "snapshots": 0,
        "locked": None,
        "read_only": False,
    }
    assert (audits["torn"]["conflicts"], audits["torn"]["store"]) == ([T], "ok")
    assert audits["damaged"]["store"] == "damaged"

    empty.write("typo/.spk-snap.toml", "lockd = true\n")
    text = empty.run("fleet", "audit", ".", code=1).out
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert (
        "edited 0.9.4 claude fusion 1 0 none" in rows and "torn 0.9.4 claude - 1 1 ok 1 open conflict" in rows
    )
    assert "unknown key lockd" in text and f"spk-snap -C {damaged.root} verify" in text
    shutil.rmtree(empty / "typo")
    assert empty.picture() == before and not edited.store.exists()


def test_a_deleted_store_needs_attention(empty):
    box = Sandbox(empty / "a").furnish()
    box.api.checkpoint()
    shutil.rmtree(box.store)
    (entry,) = empty.json("fleet", "audit", ".", code=3)["entries"]
    assert entry["audit"]["store"] == "gone" and entry["hint"].endswith("recover")


def test_a_projects_name_cannot_reach_the_terminal_raw(empty):
    not_utf8 = "\udcff" if sys.platform == "linux" else ""
    # Windows allows only the escape's one-character form in a name.
    raw, shown = ("\x9b2J", "\\x9b2J") if sys.platform == "win32" else ("\x1b[2J", "\\x1b[2J")
    empty.write(f"a{raw}{not_utf8}/.spk-snap.toml", "")
    result = empty.run("fleet", "audit", ".")
    assert raw[0] not in result.text and f"a{shown}" in result.out and "1 audited" in result.out
