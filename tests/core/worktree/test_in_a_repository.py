from support.commands import py
from support.sandbox import CONSTITUTION, M


def test_git_ignored_paths_are_protected(box):
    box.git("init")
    box.write(".gitignore", ".claude/\n")
    box.wrap(py("remove('.claude'); exit(1)"), code=1)
    assert box.read(".claude/commands/mine.md") == "My own command.\n"


def test_nothing_of_the_store_is_staged_and_no_stray_copy_is_left(box):
    box.git("init")
    before = set(box.picture())
    box.wrap(f"git add -A; echo x > {M}")
    assert set(box.git("ls-files").split()) == {path for path in before if (box / path).is_file()}
    assert set(box.picture()) == before


def test_files_and_history_return_after_git_clean(box):
    box.git("init")
    box.run("checkpoint", "first")
    box.wrap("git clean -fdxq; exit 1", code=1)
    assert box.read(M) == CONSTITUTION
    assert box.run("show", "first", M).out == CONSTITUTION
    assert box.api.verify().ok


def test_a_repository_inside_a_protected_folder_is_left_out(box):
    box.write("specs/.git/HEAD", "one")
    box.wrap(py(r"write('specs/.git/HEAD', 'two\n'); exit(1)"), code=1)
    assert box.read("specs/.git/HEAD") == "two\n"
