"""Stores that someone else made to do harm. They may arrive in a clone."""

import os
import shlex
import stat
import struct
from pathlib import Path

import pytest
from core.store.forge import Forge, beyond_scope, capped
from core.store.harm import set_spare
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pathspec import GitIgnoreSpec
from support.commands import WINDOWS, py
from support.sandbox import M, T, not_on_wine, posix_only

from spk_snap import RefusedError
from spk_snap.core.store import blocks, codec, ledger, listings, pack, trees
from spk_snap.core.store.ids import new_id
from spk_snap.core.store.ledger import Base, Ledger, OpenConflict
from spk_snap.core.store.nodes import link_node
from spk_snap.core.store.records import Scope, State
from spk_snap.core.text.patterns import matcher

WRAP = "wrap -- cmd /c exit" if WINDOWS else "wrap -- true"
READERS = (
    "list",
    "list --path specs/x",
    "status",
    "show gift",
    "show gift --patch",
    "diff gift",
    "log specs/x",
)
WRITERS = ("restore gift --yes", "undo --yes", "rollback --yes")
UPKEEP = ("export gift $TMP/gift.tar.gz", "conflicts", "edits", "verify", "verify --repair", "gc")
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e"


def try_everything(box, *more):
    before = beyond_scope(box)
    commands = [
        each.replace("$TMP", os.environ["TMPDIR"].replace(os.sep, "/"))
        for each in (*READERS, *WRITERS, *UPKEEP, *more)
    ]
    results = capped(box, *commands)
    assert beyond_scope(box) == before
    return results


def nested(forge, depth, name="d"):
    node = forge.file()
    for _ in range(depth):
        node = forge.folder({name: node})
    return node


def doubling(forge, depth, leaf=None):
    node = leaf or forge.file()
    for _ in range(depth):
        node = forge.folder({"a": node, "b": node})
    return node


def named(name):
    return lambda f: f.plant(f.specs({name: f.folder({"config": f.file()})}))


def scoped(path):
    return lambda f: f.plant(f.specs({"x": f.file()}), scope=Scope({"specs": "track", path: "track"}))


def lying_totals(f):
    return f.plant(f.specs({"x": replace(doubling(f, 50), files=1, folders=0, size=8)}))


def zstd_bomb(f):
    """A block that claims 1 MB and unfolds to 1 GB: zstd's blocks of one repeated byte, 128 KB each."""
    frame = b"\x28\xb5\x2f\xfd\x00\x58" + (struct.pack("<I", 1 << 20 | 2)[:3] + b"\0") * 8192
    assert len(blocks.zstd.ZstdDecompressor().decompress(frame, 4 << 20)) == 4 << 20
    fields = blocks._FIELDS.pack(blocks.MAGIC, 2, 1, len(frame), 1 << 20)
    with open(f.layout.file("packs", new_id()), "wb") as file:
        file.write(pack.MAGIC + fields + blocks._checksum(fields, frame) + frame)
    return f.plant(f.specs({"x": replace(f.file(), ref=bytes(16))}))


def false_headers(f):
    header = blocks._FIELDS.pack(blocks.MAGIC, 0, 1, 60 << 20, 60 << 20) + bytes(8)
    with open(f.layout.file("packs", new_id()), "wb") as file:
        file.write(pack.MAGIC + header * 40_000)
    return f.plant(f.specs({"x": replace(f.file(), ref=bytes(16))}))


def deep_json(f):
    with open(f.layout.file("records", new_id()), "wb") as file:
        file.write(codec.seal(b'{"name":"gift","x":' + b"[" * 500_000))


REFUSED = {
    "dot dot": (named(".."), "not allowed"),
    "dot dot and slashes": (named("../../out"), "not allowed"),
    "absolute name": (lambda f: named(str(f.box.out))(f), "not allowed"),
    "empty name": (named(""), "not allowed"),
    "NUL in a name": (named("a\0b"), "not allowed"),
    ".git": (named(".git"), "not allowed"),
    ".git as Windows and macOS spell it": (named(".G\u200cit. "), "not allowed"),
    "dot dot in the scope": (scoped("../out"), "cannot be read"),
    "absolute scope": (lambda f: scoped(str(f.box.out))(f), "cannot be read"),
    ".git in the scope": (scoped(".git/config"), "cannot be read"),
    "beyond its scope": (
        lambda f: f.plant(f.folder({"src": f.folder({"app.py": f.file()})})),
        "outside what",
    ),
    "outside with no link": (lambda f: f.plant(f.folder({"\0..\0out": f.file()})), "outside what"),
    "into the store": (
        lambda f: f.plant(
            f.folder({".specify": f.folder({".snapshots": f.folder({"format": f.file()})})}),
            scope=Scope({".specify/.snapshots": "track"}),
        ),
        "outside what",
    ),
    "a link in place of the store's parent": (
        lambda f: f.plant(f.folder({".specify": link_node(b"../out")}), scope=Scope({".specify": "merge"})),
        "the store is inside it",
    ),
    "a device": (
        lambda f: f.plant(f.specs({"x": replace(f.file(), mode=stat.S_IFBLK | 0o666)})),
        "not allowed",
    ),
    "endless nesting": (lambda f: f.plant(f.specs({"x": nested(f, 1500)})), "too deep"),
    "long paths": (lambda f: f.plant(f.specs({"x": nested(f, 150, "n" * 1000)})), "too long"),
    "endless nesting in a record": (deep_json, "cannot be read"),
    "a billion files": (lambda f: f.plant(f.specs({"x": doubling(f, 30)})), "over the limits"),
    "a billion folders": (lambda f: f.plant(f.specs({"x": doubling(f, 30, trees.EMPTY)})), "over the limits"),
    "just under the limit of files": (lambda f: f.plant(f.specs({"x": doubling(f, 19)})), "repeated folders"),
    "false totals": (lying_totals, "totals"),
    "a terabyte": (lambda f: f.plant(f.specs({"x": f.huge_file(1 << 40)})), "over the limits"),
    "just under the limit of bytes": (
        lambda f: f.plant(f.specs({"x": f.huge_file(16 << 30)})),
        "store's size",
    ),
    "a zstd bomb": (zstd_bomb, "missing or damaged"),
    "false block headers": (false_headers, "missing or damaged"),
    "endless patterns": (
        lambda f: f.plant(f.specs({}), scope=Scope({"specs": "track"}, exclude=["*a?b"] * 100_000)),
        "exclude patterns",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_refused_and_nothing_changes(victim, case):
    craft, reason = REFUSED[case]
    craft(Forge(victim))
    files = victim.picture()
    results = try_everything(victim)
    code, said = results["restore gift --yes"]
    assert code == 1 and reason in said and "hint:" in said
    assert victim.picture() == files


def test_a_refused_snapshot_can_be_deleted_and_own_work_goes_on_beside_it(victim):
    forge = Forge(victim)
    forge.plant(forge.specs({"x": doubling(forge, 40)}))
    commands = ("verify", "checkpoint mine", WRAP, "delete gift --yes", "gc", "restore mine --yes")
    results = capped(victim, *commands)
    assert {code for code, _ in results.values()} == {0}
    assert "over the limits" in results["verify"][1]


def test_an_id_that_no_other_can_follow_names_the_file_to_remove(victim):
    forge = Forge(victim)
    forge.plant(trees.EMPTY, id="Z" * 26, kind="ledger")
    code, said = capped(victim, "checkpoint")["checkpoint"]
    assert code == 1 and f"records/{'Z' * 26}.record" in said


def test_the_users_own_repetitive_snapshot_is_never_refused(box):
    for number in range(105):
        (box / f"specs/{number}").mkdir()
        for name in range(100):
            os.link(box / M, box / f"specs/{number}/{name}")
    box.api.checkpoint("one")
    box.write(".spk-snap.toml", "[limits]\nmax_files = 20_000\n")
    assert box.api.read("one", T) == b"# Plan\n"
    set_spare(box, "none")
    with pytest.raises(RefusedError, match="repeated folders"):
        box.api.read("one", T)
    box.write(".spk-snap.toml", "")
    assert box.api.read("one", T) == b"# Plan\n"


@not_on_wine
def test_a_link_from_one_snapshot_is_not_written_through_by_the_next(victim):
    forge = Forge(victim)
    forge.plant(forge.specs({"x": link_node(os.fsencode(victim.out))}), name="link")
    through = forge.specs({"x": forge.folder({"precious": forge.file()})})
    forge.plant(through, scope=Scope({"specs/x/precious": "track"}))
    victim.api.restore("link")
    assert (victim / "specs/x").is_symlink()
    assert try_everything(victim)["restore gift --yes"][0] == 0


def test_a_name_that_is_both_a_link_and_a_folder_is_only_one_of_them(victim):
    forge = Forge(victim)
    inner = forge.folder({"precious": forge.file()})
    pair = [listings.encode({b"x": node})[1:] for node in (link_node(os.fsencode(victim.out)), inner)]
    specs = replace(forge.folder({"x": inner}), ref=forge.objects.put(b"\x82" + b"".join(pair)))
    forge.plant(forge.folder({"specs": specs}))
    assert try_everything(victim)["restore gift --yes"][0] == 0


def outward(forge):
    tree = forge.folder({"\0specs": forge.folder({"precious": forge.file()})})
    return tree, Scope({"\0specs": "track"}, outside={"\0specs": str(forge.box.out)})


def test_a_strangers_snapshot_neither_writes_nor_reads_outside_the_project(victim):
    forge = Forge(victim)
    tree, scope = outward(forge)
    forge.plant(tree, scope=scope)
    results = try_everything(victim)
    assert "was not made here" in results["restore gift --yes"][1]
    assert not any("not the project's" in said for _, said in results.values())


def test_setuid_is_dropped(victim):
    forge = Forge(victim)
    forge.plant(forge.specs({"x": forge.file(mode=0o6755)}))
    victim.api.restore("gift")
    assert stat.S_IMODE((victim / "specs/x").stat().st_mode) == (0o755 if os.name == "posix" else 0o666)


def test_patterns_made_to_backtrack_take_no_time(victim):
    forge = Forge(victim)
    tree = forge.specs({"a" * 250: nested(forge, 100, "a")})
    forge.plant(tree, scope=Scope({"specs": "track"}, exclude=["*a" * 40 + "b", "**/a/" * 30 + "b"]))
    assert try_everything(victim)["restore gift --yes"][0] == 0


@settings(max_examples=150)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["a", "b", "*", "*", "?", "/", "/**/", "**/", "/**", "[ab]", "\\*", "."]),
            max_size=8,
        ),
        max_size=2,
    ),
    st.lists(st.lists(st.text("ab*.", min_size=1, max_size=4), min_size=1, max_size=6), min_size=8),
)
def test_patterns_match_what_pathspec_matches(pieces, paths):
    patterns = ["!" * number + "a"[: not each] + "".join(each) for number, each in enumerate(pieces)]
    ours, theirs = matcher(patterns), GitIgnoreSpec.from_lines(patterns).match_file
    for path in ("/".join(names) + end for names in paths for end in ("", "/")):
        assert ours(path) == theirs(path)


@pytest.mark.parametrize("path", ["../out/precious", ".git/config", "\0..\0out/precious"])
def test_a_conflict_at_a_forbidden_path_cannot_be_resolved(victim, path):
    forge = Forge(victim)
    conflict = OpenConflict(None, forge.file(), forge.file(b"x"), forge.file(), "", "")
    forge.plant(trees.EMPTY, ledger.store(forge.objects, Ledger({}, {path: conflict})))
    resolve = f"resolve {path.strip(chr(0)).replace(chr(0), '/')} --theirs"
    assert try_everything(victim, resolve)[resolve][0] != 0


def test_bases_and_conflicts_of_a_terabyte_are_never_read(victim):
    forge = Forge(victim)
    huge, small = forge.huge_file(1 << 40), forge.file(b"# Spec\n")
    conflicts = {
        "specs/001/spec.md": OpenConflict(huge, huge, huge, small, "", ""),
        "specs/live": OpenConflict(small, small, forge.file(), huge, "", ""),
    }
    forge.plant(trees.EMPTY, ledger.store(forge.objects, Ledger({T: Base(huge, True)}, conflicts)))
    resolves = [f"resolve specs/001/spec.md {how}" for how in ("--theirs", "--file src/app.py")]
    results = capped(
        victim, "conflicts", "edits --patch", *resolves, "wrap -- " + shlex.join(py("write(T, 'v2')"))
    )
    assert results[resolves[0]][0] == 1


@posix_only
def test_terminal_escapes_never_reach_the_terminal(victim):
    forge = Forge(victim)
    name, text = f"specs/{ESCAPES}", forge.file(f"{ESCAPES}\n".encode())
    conflict = OpenConflict(None, text, forge.file(), text, ESCAPES, ESCAPES)
    forge.plant(
        forge.specs({ESCAPES: text, "x": link_node(ESCAPES.encode()), f"{ESCAPES}.key": text}),
        ledger.store(forge.objects, Ledger({name: Base(text, True, ESCAPES)}, {name: conflict})),
        **dict.fromkeys(("name", "message", "reason"), ESCAPES),
        **{key: [ESCAPES] for key in ("command", "paths")},
        metadata={ESCAPES: ESCAPES},
        notes=[{"action": "kept", "path": ESCAPES, "detail": ESCAPES}],
    )
    (victim.store / ESCAPES).touch()
    commands = ["list", "list --json", "status", "show --patch", "log specs/x", "conflicts", "verify"]
    commands += ["restore typo", "restore last --dry-run", "delete last --dry-run", "export last ../a.tgz"]
    for command in commands:
        with victim.terminal(*command.split(), env={"NO_COLOR": "1", "PAGER": ""}) as terminal:
            said = terminal.read().replace("\r\n", "\n")
        assert not set(said) & set("\x1b\x07\x9b\r\u202e"), command
        assert "title" in said, command


JOURNALS = {
    "running": {},
    "open": {"owned": False},
    "applying": {"phase": "applying", "source": trees.EMPTY},
}


@pytest.mark.parametrize("phase", JOURNALS)
@pytest.mark.parametrize("end", ["recover --rollback", "recover --accept"])
def test_a_planted_journal_is_never_replayed_unasked_and_never_reaches_outside(victim, phase, end):
    forge = Forge(victim)
    tree, scope = outward(forge)
    tree = trees.edit(forge.objects, tree, {"specs/x": forge.file()}, tree)
    scope = replace(scope, rules=scope.rules | {"specs": "track"})
    record = forge.record(tree, scope=scope, after=State(tree), expendable=True)
    forge.plant_journal(record, **JOURNALS[phase])
    if not WINDOWS:
        (victim.store / f"runtime/{record.id}.alive").symlink_to(victim.out / "precious")
    files, before = victim.picture(), beyond_scope(victim)

    results = capped(victim, *READERS, "checkpoint", WRAP, "rollback", "commit", "recover", "verify")
    assert victim.picture() == files
    assert all(results[command][0] for command in ("checkpoint", WRAP, "rollback", "commit"))

    assert capped(victim, end)[end][0] == 0
    assert beyond_scope(victim) == before
    if end == "recover --accept":
        assert victim.picture() == files
    # Whatever the journal claims, the files that it replaced stay within reach.
    victim.write(".spk-snap.toml", "[retention]\nkeep_last = 0\nkeep_days = 0\n")
    victim.api.checkpoint()
    victim.api.gc()
    assert any(version.size == len("# Spec\n") for version in victim.api.log("specs/001/spec.md"))


@pytest.mark.parametrize(
    "craft",
    [
        lambda f: f.plant_journal(f.record(f.specs({"x": doubling(f, 40)}))),
        lambda f: f.plant_journal(
            f.record(bomb := doubling(f, 40), before=State(trees.EMPTY)), phase="applying", source=bomb
        ),
        lambda f: f.plant_journal(f.record(trees.EMPTY, kind="ledger")),
        lambda f: f.plant_journal(f.record(trees.EMPTY), phase="applying", source=f.file()),
        lambda f: f.plant_journal(f.record(trees.EMPTY, scope=Scope({"../out": "track"}))),
        pytest.param(lambda f: os.mkfifo(f.layout.journal), marks=posix_only),
        lambda f: Path(f.layout.journal).symlink_to(f.box.out),
    ],
    ids=["bomb", "bomb as source", "no snapshot", "no plan", "dot dot", "pipe", "link"],
)
def test_a_planted_journal_that_cannot_be_used_can_be_discarded(victim, craft):
    craft(forge := Forge(victim))
    forge.objects.close()
    files, before = victim.picture(), beyond_scope(victim)
    results = capped(victim, "status", "verify", "recover --rollback", "recover --accept", "checkpoint")
    assert [code for code, _ in results.values()] == [0, 3, 3, 0, 0], results
    assert (victim.picture(), beyond_scope(victim)) == (files, before)


@pytest.mark.parametrize("name", ["", "packs", "records", "derived", "runtime"])
def test_a_store_with_a_link_for_a_folder_is_refused(victim, name):
    Forge(victim)
    (victim.store / name).rename(victim.root.parent / "aside")
    (victim.store / name).symlink_to(victim.out)
    before = beyond_scope(victim)
    results = capped(victim, "checkpoint", WRAP, "gc", "verify --repair", "list")
    assert all(code and "is a link" in said for code, said in results.values())
    assert beyond_scope(victim) == before


def test_links_in_place_of_the_stores_files_are_not_followed(victim):
    Forge(victim)
    for name in ("derived/stats", "derived/catalog", f"packs/{new_id()}.pack", f"records/{new_id()}.record"):
        (victim.store / name).symlink_to(victim.out / "precious")
    (victim.store / "runtime/.spk-snap-tmp-planted").symlink_to(victim.out)
    before = beyond_scope(victim)
    results = capped(victim, *(f"checkpoint {name}" for name in "abcde"), "verify --repair", "gc")
    assert {code for code, _ in results.values()} == {0}, results
    assert beyond_scope(victim) == before


def test_a_catalog_that_came_with_the_store_is_not_believed(victim):
    for name in "abcd":
        victim.api.checkpoint(name)
    place = victim.store / "derived/catalog"
    _, entries = codec.decode(codec.unseal(place.read_bytes(), copies=1), tuple[str, list])
    entries[0][3], entries[1][3] = "b", "a"
    place.write_bytes(codec.seal(codec.encode(("another folder", entries)), copies=1))
    assert victim.api.report("a").snapshot.name == "a"
