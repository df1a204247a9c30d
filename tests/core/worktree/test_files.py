"""Kinds of file, name and link that other tools lost."""

import os
import shutil
import stat
import sys
import threading

import pytest
from support.commands import WINDOWS, argv, py
from support.sandbox import CONSTITUTION, M, T, posix_only

FAILING = {
    "a file becomes a folder": py("remove(M); write(M + '/deep/y', 'x')"),
    "a folder becomes a file": py("remove('.specify/memory'); write('.specify/memory', 'x')"),
    "a file becomes a link": f"rm {M}; ln -s ../../../out/x {M}",
    "a folder becomes a link out of the project": "rm -r .specify/memory; ln -s ../../out .specify/memory",
    "the store's parent becomes a link": "rm -r .specify; ln -s ../out .specify",
    "the store becomes a link": "rm -r .specify/.snapshots; ln -s ../../out .specify/.snapshots",
    "modes change": py("os.chmod(M, 0o555); os.chmod('.claude', 0o700)"),
    "new protected paths appear": py(
        "os.makedirs('.gemini/a'); write('AGENTS.md'); write('.vscode/settings.json')"
    ),
    "an empty folder goes": py("remove('specs/empty')"),
    "a hard link is written through": py("os.link(M, '../hard'); write('../hard', 'x')"),
    "the config is broken": py("write('.spk-snap.toml', 'nonsense = [')"),
    "the config moves the store": py("""write('.spk-snap.toml', 'store = "elsewhere"')"""),
    "the store is rewritten too": py(
        "for file in [os.path.join(at, name) for at, _, names in os.walk('.specify') for name in names]:"
        " remove(file); write(file, 'x')"
    ),
}


@pytest.mark.parametrize("script", FAILING.values(), ids=FAILING)
def test_everything_returns_after_a_failure(box, script):
    (box / "specs/empty").mkdir()
    before = box.picture()
    assert (
        box.api.run(
            argv(f"{script}; exit 1") if isinstance(script, str) else py(f"{script[-1]}; exit(1)")
        ).exit_code
        == 1
    )
    assert box.picture() == before
    assert list(box.out.iterdir()) == []


def test_links_return(box):
    box.write("AGENTS.md", "rules\n")
    (box / "CLAUDE.md").symlink_to("AGENTS.md")
    (box / ".claude/dangling").symlink_to("nowhere")
    before = box.picture()
    box.wrap(
        py(r"remove('CLAUDE.md', d := '.claude/dangling'); write('CLAUDE.md'); os.mkdir(d); exit(1)"),
        code=1,
    )
    assert box.picture() == before


@pytest.fixture(params=["../../out", "../docs/memory"])
def shared_memory(box, request):
    target = (box / ".specify" / request.param).resolve()
    target.parent.mkdir(exist_ok=True)
    shutil.copytree(box / ".specify/memory", target, dirs_exist_ok=True)
    shutil.rmtree(box / ".specify/memory")
    (box / ".specify/memory").symlink_to(request.param)
    return box


@pytest.mark.parametrize("code", [0, 1])
def test_memory_behind_a_link_is_protected(shared_memory, code):
    shared_memory.wrap(py(rf"write(M, 'TEMPLATE\n'); exit({code})"), code=code)
    assert shared_memory.read(M) == CONSTITUTION
    assert (shared_memory / ".specify/memory").is_symlink()
    assert shared_memory.run("show", "last:raw", M).out == "TEMPLATE\n"


def test_a_followed_link_that_the_command_repoints_is_not_followed(shared_memory, tmp_path):
    box = shared_memory
    (tmp_path / "planted").mkdir()
    box.wrap(f"echo x > {M}; rm .specify/memory; ln -s ../../planted .specify/memory; exit 1", code=1)
    assert box.read(M) == CONSTITUTION
    assert list((tmp_path / "planted").iterdir()) == []


def test_memory_behind_a_link_can_be_restored_by_path(shared_memory):
    box = shared_memory
    box.api.checkpoint("one")
    box.write(M, "edited")
    box.run("restore", "one", M, "--yes")
    assert box.read(M) == CONSTITUTION


def test_a_linked_specify_folder_holds_the_store_and_is_protected(box):
    (box / ".specify").replace(box.out / "specify")
    (box / ".specify").symlink_to("../out/specify")
    box.wrap(py(r"write(M, 'x\n'); write(T, 'x\n'); exit(1)"), code=1)
    assert (box.read(M), box.read(T)) == (CONSTITUTION, "# Plan\n")
    assert box.api.status().changes == []


def test_a_links_target_inside_the_project_joins_the_scope(box):
    box.write("docs/skill.md", "mine\n")
    (box / ".claude/skill.md").symlink_to("../docs/skill.md")
    box.wrap(py(r"write('.claude/skill.md', 'theirs\n'); exit(1)"), code=1)
    assert box.read("docs/skill.md") == "mine\n"


def test_any_other_link_out_of_the_project_gets_a_warning_whose_advice_works(box):
    box.write("../out/skill.md", "mine\n")
    (box / ".claude/skill.md").symlink_to("../../out/skill.md")
    assert "--track .claude/skill.md" in box.wrap(py("pass")).err
    result = box.wrap(
        py(r"write('.claude/skill.md', 'theirs\n'); exit(1)"), "--track", ".claude/skill.md", code=1
    )
    assert "not protected" not in result.err
    assert box.read("../out/skill.md") == "mine\n"


def test_a_change_under_the_same_size_mtime_and_inode_is_seen(box, monkeypatch):
    monkeypatch.setattr("spk_snap.core.worktree.statcache.SETTLE_NANOSECONDS", 0)
    box.write(T, "AAAA")
    box.api.checkpoint()
    same_time = "os.utime(T, ns=(was.st_atime_ns, was.st_mtime_ns))"
    box.api.run(py(f"sleep(0.05); was = os.stat(T); write(T, 'BBBB', how='r+b'); {same_time}; exit(1)"))
    assert box.read(T) == "AAAA"


def test_odd_names_return_exactly_and_print_unstyled(box, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    names = ["憲法.md", "-rf", "[red]x", "\x9b31mred", " space"]
    shown = ["憲法.md", "[red]x", "\\x9b31mred"]
    if not WINDOWS:
        names += ["new\nline", "\x1b[31mred", "back\\slash", " space "]
        shown += ["new\\nline", "\\x1b[31mred"]
    if sys.platform == "linux":  # Elsewhere a name is Unicode.
        names.append(os.fsdecode(b"\xfe\xff"))
        shown.append("\\xfe\\xff")
    for name in names:
        box.write(f".specify/memory/{name}", os.fsencode(name))
    before = box.picture()
    summary = box.wrap(py("remove('.specify/memory')")).err + box.run("show").out  # The first is cut short.
    assert box.picture() == before
    assert all(each in summary for each in shown) and not set(summary) & set("\x1b\x9b")
    reported = {note["path"] for note in box.json("show")["notes"]}
    assert reported >= {f".specify/memory/{name}" for name in names}


@posix_only
def test_a_named_pipe_is_named_and_left_alone(box):
    os.mkfifo(box / ".specify/memory/pipe")
    assert ".specify/memory/pipe" in box.wrap(py(r"write(M, 'x\n'); exit(1)"), code=1).err
    assert stat.S_ISFIFO((box / ".specify/memory/pipe").lstat().st_mode)


def test_a_pipe_in_a_files_place_is_moved_aside_and_named(box):
    result = box.wrap(f"rm {M}; mkfifo {M}; exit 1", code=1)
    assert box.read(M) == CONSTITUTION
    [aside] = (box / ".specify/memory").glob("*aside*")
    assert aside.name in result.err and aside.is_fifo()


def test_what_is_left_out_survives_the_removal_of_its_folder(box):
    result = box.wrap(
        py(r"write('.gemini/node_modules/a'); write('.gemini/b'); exit(1)"),
        code=1,
    )
    assert [path.name for path in (box / ".gemini").iterdir()] == ["node_modules"]
    assert ".gemini: the folder stays" in result.err


def test_files_that_grow_and_vanish_during_a_scan_leave_a_sound_store(box):
    stop = threading.Event()

    def churn():
        with open(box / "specs/log", "ab", buffering=0) as log:
            while not stop.wait(0.0001):
                log.write(b"line\n")
                for number in range(20):
                    box.write(f"specs/temp/{number}", "x")
                for number in range(20):
                    (box / f"specs/temp/{number}").unlink()

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        saved = [box.api.checkpoint() for _ in range(15)]
    finally:
        stop.set()
        thread.join()
    assert box.api.verify().ok
    assert all(box.api.read(each.id, M).decode() == CONSTITUTION for each in saved)
    assert (box / "specs/log").read_bytes().startswith(box.api.read(saved[-1].id, "specs/log"))


def test_a_file_that_never_holds_still_is_named(box, monkeypatch):
    read = os.read

    def read_and_grow(fd, size):
        if os.path.samestat(os.fstat(fd), (box / T).stat()) and os.lseek(fd, 0, os.SEEK_CUR) == 0:
            box.append(T, "more\n")
        return read(fd, size)

    monkeypatch.setattr(os, "read", read_and_grow)
    box.api.checkpoint()
    assert f"of no one moment: {T}" in box.notices
