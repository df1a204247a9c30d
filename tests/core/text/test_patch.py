import os
import random
import stat
import subprocess
import sys

import pytest

from spk_snap.core.text.patch import Version, file_patch, line_counts


def file(data, mode=0o644):
    return Version(stat.S_IFREG | mode, data)


def link(target):
    return Version(stat.S_IFLNK | 0o777, target)


def cases():
    rng = random.Random(1)
    states = [None, file(b""), file(b"a\n"), file(b"a\n", 0o755), file(b"a"), file(b"a\r\nb\rc\r\n")]
    states += [file(b"\0" + rng.randbytes(200), 0o755), file("é".encode("utf-16")), link(b"x"), link(b"y z")]
    pairs = [(old, new) for old in states for new in states]
    for _ in range(30):
        lines = rng.choices([b"a\n", b"\n", b"-- b\r\n", b"\\ c\n", b"d"], k=40)
        pairs.append(tuple(file(b"".join(x for x in lines if rng.random() < 0.9)) for _ in range(2)))
    found = {b"f%d" % number: pair for number, pair in enumerate(pairs)}
    names = [b"a b", b"end ", b"new\nline", b'q"\\\t', "日本 語".encode()]
    for name in names + [b"\xfe\xff"] * (sys.platform == "linux"):
        for number, pair in enumerate([(0, 1), (1, 0), (2, 3), (2, 4), (2, 6), (2, 8)]):
            found[b"%d%s" % (number, name)] = states[pair[0]], states[pair[1]]
    return found


def on_disk(path):
    if path.is_symlink():
        return link(os.fsencode(os.readlink(path)))
    if path.exists():
        return file(path.read_bytes(), 0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
    return None


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and odd names")
@pytest.mark.parametrize("in_repository", [False, True])
def test_git_applies_every_kind_of_change(tmp_path, in_repository):
    env = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(tmp_path.parent),
    }
    if in_repository:
        subprocess.run(["git", "init", "-q"], cwd=tmp_path, env=env, check=True)
    changes = cases()
    for name, (old, _) in changes.items():
        path = tmp_path / os.fsdecode(name)
        if old and stat.S_ISLNK(old.mode):
            path.symlink_to(os.fsdecode(old.data))
        elif old:
            path.write_bytes(old.data)
            path.chmod(stat.S_IMODE(old.mode))
    patch = b"".join(file_patch(name, *pair) for name, pair in changes.items())
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=tmp_path, env=env, check=True)
    result = {name: on_disk(tmp_path / os.fsdecode(name)) for name in changes}
    assert result == {name: new for name, (_, new) in changes.items()}


def test_a_change_that_git_cannot_see_has_no_patch():
    assert file_patch(b"a", file(b"x"), file(b"x", 0o600)) == b""


def test_line_counts():
    assert line_counts(b"a\nb\n", b"a\nc\nd\n") == (2, 1)
    assert line_counts(b"a", b"a\n") == (1, 1)
    assert line_counts(b"a", b"\0") is None
