"""The lock as a file: it is read for ever, merged by git, and may be anyone's."""

import stat
import subprocess
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sandbox import needs_git
from xxhash import xxh3_128_digest

from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits.line import UNKNOWN_LINE, readable
from spk_snap.merge.bases.lock import Entry, Lock

TEXT = b"# Plan\n\nFirst step.  \nSecond step.\n"
A, B, C = (Entry.of("shipped", f"{name}.md", "", TEXT + name.encode()) for name in "abc")


class Memory(dict):
    def put(self, data, *, structure=False):

        self[key := xxh3_128_digest(data)] = data
        return key


def holding(data):
    objects = Memory()
    node = nodes.store_bytes(objects, data, 0o644) if isinstance(data, bytes) else data
    return TreeView(objects, trees.edit(objects, trees.EMPTY, {LOCK_NAME: node}, trees.EMPTY))


def read(data):
    return Lock.read(holding(data))


def written(*entries, over=None, without=()):
    view = holding(over)
    lock = Lock.read(view)
    lock.drop(*without)
    for entry in entries:
        lock.put(entry)
    node = TreeView(view.objects, lock.into(view)).file(LOCK_NAME)
    return node and nodes.read(view.objects, node)


def line(text):
    return f"{text} {sha256(text.encode()).hexdigest()[:8]}\n".encode()


def test_it_gives_back_the_lines_that_are_at_hand_and_holds_no_text():
    data = written(Entry.of("rewrite", "my plan.md", "1.2.3", TEXT))
    entry = read(data).rewrite("my plan.md")
    assert b"step" not in data and entry.label == "1.2.3"
    assert entry.text([b"First step.\r\n", b"Second step.\n# Plan"]) == TEXT
    assert (
        readable(entry.text([b"# Plan\nSecond step."]).decode())
        == f"# Plan\n\n{UNKNOWN_LINE}\nSecond step.\n"
    )
    assert Entry.of("rewrite", "my plan.md", "1.2.3", entry.text()).hashes == entry.hashes


def test_a_lock_of_format_1_opens():
    digest = sha256(b"one\n\n").hexdigest()
    one = "dpLDrXaSw60"  # The hash of "one", and that of its gist.
    data = b"spk-snap-lock 1\n" + line(f"shipped a%20b.md - {digest} {one},,")
    data += line(f"shipped c.md bmad%206.0.0 {digest} =")
    assert [(each.path, each.label, each.text([b"one"])) for each in read(data)] == [
        ("a b.md", "", b"one\n\n"),
        ("c.md", "bmad 6.0.0", b"one\n\n"),
    ]


@given(st.text(min_size=1), st.text(), st.binary())
def test_any_entry_is_read_back(path, source, data):
    entry = Entry.of("carried", path, source, data)
    lock = read(written(entry))
    assert (lock.from_source("carried", path, source), lock.problem) == (entry, "")


def test_each_source_has_its_own_entry():
    one, two, again = (Entry.of("carried", "a.md", *each) for each in (("x", b"1"), ("y", b"2"), ("x", b"3")))
    assert list(read(written(one, two, again))) == [again, two]


def test_with_nothing_to_say_there_is_no_file():
    assert written() is None and written(over=written(A), without=[A]) is None


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").rstrip(),
        lambda data: data.replace(b"\n\n", b" \n  ").replace(b" - ", b"\t-\t"),
        lambda data: b"\n".join(sorted(data.split(b"\n"))),
    ],
)
def test_an_editor_or_a_formatter_does_no_harm(saved):
    data = saved(written(A, B))
    assert (list(read(data)), read(data).problem) == ([A, B], "")
    assert written(A, over=data) == data


def test_a_kind_that_a_later_release_adds_is_preserved():
    later = line("pinned b.md anything at all")
    assert later in written(C, over=written(A) + later)


@pytest.mark.parametrize(
    "bad",
    [b"shipped a.md - - AAAA 00000000\n", line("shipped x - zz -"), line("shipped x - - A,"), b"\xff?\n"],
)
def test_a_damaged_line_is_named_and_the_rest_counts(bad):
    lock = read(written(A) + bad)
    assert list(lock) == [A] and "is damaged (line 6)" in lock.problem
    assert written(over=written(A) + bad) == written(A)


@pytest.mark.parametrize(
    ("held", "cause"),
    [(b"spk-snap-lock 2\n", "a later release"), (Node(stat.S_IFLNK, b"../x"), "not a regular")],
)
def test_what_we_cannot_read_is_left_alone(held, cause):
    lock = Lock.read(view := holding(held))
    lock.put(A)
    assert cause in lock.problem and lock.into(view) == view.root


@needs_git
def test_git_merges_it_and_its_markers_do_no_harm(tmp_path):
    def merged(ours, theirs):
        for name, data in (("base", written(A, B)), ("ours", ours), ("theirs", theirs)):
            (tmp_path / name).write_bytes(data)
        done = subprocess.run(
            ["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=tmp_path, capture_output=True
        )
        return done.returncode, done.stdout

    a2, a3, b2 = (
        Entry.of("shipped", *each) for each in (("a.md", "", b"2"), ("a.md", "", b"3"), ("b.md", "", b"4"))
    )
    assert merged(written(a2, B), written(A, b2)) == (0, written(a2, b2))
    conflicts, data = merged(written(a2, B), written(a3, B))
    assert conflicts and set(read(data)) == {a2, a3, B} and not read(data).problem
    assert written(a3, over=data) == written(a3, B)
