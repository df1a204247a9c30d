"""Archives that someone else made to do harm."""

import gzip
import stat
import tarfile

from core.store.forge import archive, beyond_scope, capped, folder, label, link, member
from support.commands import WINDOWS

from spk_snap.core.store.records import Scope

SPECS, X = folder("specs"), member("specs/x", b"x")
GIGABYTE = 1 << 30


def holding(name, *before, **fields):
    return archive(label(**fields), SPECS, *before, member(name, b"x"))


def then_a_gigabyte(*members, of=b"\0"):
    """gzip files can be joined, so this takes no time to make."""
    return gzip.compress(b"".join(members)) + gzip.compress(of * (1 << 20)) * 1024


REFUSED = {
    "dot dot": (lambda out: holding("specs/../../out/precious"), "name that is not allowed"),
    "absolute name": (lambda out: holding(f"{out}/precious"), "name that is not allowed"),
    ".git": (lambda out: holding(".git/config", folder(".git")), "name that is not allowed"),
    ".git further down": (lambda out: holding("specs/GIT~1"), "name that is not allowed"),
    "NUL in a name": (lambda out: holding("specs/é\0x"), "name that is not allowed"),
    "through a link": (
        lambda out: holding("specs/l/precious", link("specs/l", out), files=2),
        "not inside a folder",
    ),
    "a link, then a file of its name": (
        lambda out: holding("specs/l", link("specs/l", out / "precious"), files=2),
        "appears twice",
    ),
    "a hard link": (
        lambda out: archive(label(size=0), SPECS, link("specs/x", out / "precious", tarfile.LNKTYPE)),
        "not a file, a folder",
    ),
    "a device": (
        lambda out: archive(label(size=0), SPECS, member("specs/x", kind=tarfile.BLKTYPE)),
        "not a file, a folder",
    ),
    "a sparse file": (
        lambda out: archive(label(), SPECS, member("specs/x", b"x", pax_headers={"GNU.sparse.size": "9"})),
        "not a file, a folder",
    ),
    "beyond its scope": (lambda out: holding("src/app.py", folder("src")), "outside what it protects"),
    "into the store": (
        lambda out: holding(
            ".specify/.snapshots", folder(".specify"), scope=Scope({".specify": "merge", "specs": "track"})
        ),
        "outside what it protects",
    ),
    "dot dot in the scope": (lambda out: holding("specs/x", scope=Scope({"..": "track"})), "not allowed"),
    "a scope outside": (
        lambda out: holding("specs/x", scope=Scope({"\0a": "track"}, outside={"\0a": str(out)})),
        "outside the project",
    ),
    "a bomb": (
        lambda out: then_a_gigabyte(label(size=GIGABYTE), SPECS, member("specs/x", size=GIGABYTE)),
        "far more than its size",
    ),
    "a bomb that hides its size": (
        lambda out: then_a_gigabyte(label(), SPECS, member("specs/x", size=GIGABYTE)),
        "more than it says",
    ),
    "a bomb in a header": (
        lambda out: then_a_gigabyte(member("h", kind=tarfile.XHDTYPE, size=GIGABYTE), of=b"1"),
        "too large",
    ),
    "a bomb in a long name": (
        lambda out: then_a_gigabyte(label(), member("h", kind=tarfile.GNUTYPE_LONGNAME, size=GIGABYTE)),
        "more than it says",
    ),
    "a bomb in the label": (
        lambda out: then_a_gigabyte(member(".spk-snap-export.json", size=GIGABYTE), of=b" "),
        "too large",
    ),
    "a bomb after the end": (lambda out: then_a_gigabyte(label(), SPECS, X), "far more than its size"),
    "members after the end": (lambda out: archive(label(), SPECS, X, bytes(1024), X), "after its end"),
    "endless nesting": (
        lambda out: archive(label(0, 0), *(folder("specs" + "/d" * depth) for depth in range(1500))),
        "name that is not allowed",
    ),
    "endless nesting in the label": (
        lambda out: archive(member(".spk-snap-export.json", b'{"x":' + b"[" * 500_000)),
        "recursion",
    ),
    "endless patterns": (
        lambda out: holding("specs/x", scope=Scope({"specs": "track"}, exclude=["*a?b"] * 100_000)),
        "exclude patterns",
    ),
    "escapes in its name": (lambda out: archive(label(name="\x1b[2J"), SPECS, X), "\\x1b[2J"),
    "escapes in a refused path": (lambda out: holding("../\x1b[2J"), "\\x1b[2J"),
    "fewer files than it says": (lambda out: holding("specs/x", files=2), "less than it says"),
    "no label": (lambda out: archive(SPECS, X), "does not start with"),
    "a later format": (lambda out: holding("specs/x", format=2, scope=None), "format 2"),
    "no archive": (lambda out: b"# Notes\n", "not a .tar.gz file"),
    "an empty file": (lambda out: b"", "cut short"),
}


def test_each_is_refused_and_nothing_changes(victim):
    for case, (craft, _) in REFUSED.items():
        (victim.out / case).write_bytes(craft(victim.out))
    files, before = victim.picture(), beyond_scope(victim)
    results = capped(victim, *(f"import '../out/{case}'" for case in REFUSED))
    for (case, (_, reason)), (code, said) in zip(REFUSED.items(), results.values(), strict=True):
        assert code == 1 and "cannot be imported" in said and reason in said and "\x1b" not in said, case
    assert (victim.picture(), beyond_scope(victim)) == (files, before)
    assert not list(victim.store.glob("*/*"))


def test_the_same_archive_without_the_harm_is_taken_and_loses_setuid(victim):
    gift = archive(label(message="\x1b[2J"), SPECS, member("specs/x", b"x", mode=0o6755, uid=4321))
    (victim.out / "gift").write_bytes(gift)
    before = beyond_scope(victim)
    results = capped(victim, "import ../out/gift", "list", "show gift", "restore gift --yes")
    assert all(code == 0 and "\x1b" not in said for code, said in results.values())
    info = (victim / "specs/x").stat()
    mode = 0o666 if WINDOWS else 0o755
    assert (stat.S_IMODE(info.st_mode), info.st_uid) == (mode, victim.root.stat().st_uid)
    assert beyond_scope(victim) == before
