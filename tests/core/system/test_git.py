"""No setting of the user's changes what git tells us, and a failure is never taken for "nothing"."""

import pytest

from spk_snap.core.system import git

SETTINGS = {
    "color": "color.ui=always color.grep=always color.diff=always color.status=always color.branch=always",
    "submodules": "submodule.recurse=true diff.ignoreSubmodules=all status.submoduleSummary=true",
    "grep": "grep.fullName=true grep.lineNumber=true grep.column=true grep.patternType=perl",
    "names": "core.quotePath=false core.abbrev=4 diff.relative=true diff.noprefix=true column.ui=always",
    "diff": "diff.orderFile=missing diff.renames=false diff.autoRefreshIndex=false diff.external=false",
    "log": "log.showSignature=true log.follow=true log.showRoot=false log.decorate=full format.pretty=fuller",
    "encoding": "i18n.logOutputEncoding=UTF-16",
    "status": "status.showUntrackedFiles=no status.branch=true status.renames=false status.showStash=true",
    "aliases": "alias.grep=status alias.log=status alias.diff-tree=status alias.ls-files=status",
}


def answers(root):
    return {
        "callers": git.files_with(root, ["old.sh"]),
        "markdown": git.markdown_with(root, ["old.sh"]),
        "versions": list(git.versions(root, "ü.md")),
        "ever tracked": git.ever_tracked(root, ["first.md", "gone.md", "never.md"]),
        "deleted": git.deleted_along_with(root, "ü.md"),
        "commits": len(git.commits(root, "ü.md")),
        "files": git.files_at(root, "HEAD", ["ü.md", "ci"], 100),
        "differs": [git.differs_from_head(root, path) for path in ("ü.md", "ci/x.sh")],
        "unsaved": git.unsaved_work(root),
        "branch": git.current_branch(root),
        "ignored": git.ignored(root, ["ci/y.sh", "ci/x.sh"]),
        "commit": git.commit_steps(root, ["ü.md"], "Done"),
    }


@pytest.fixture
def project(empty):
    """A project below its repository's root."""
    empty.git("init")
    for name, text in (("first.md", "one\n"), ("gone.md", "gone\n"), ("ci/x.sh", "old.sh\n")):
        empty.write(f"app/{name}", text)
    empty.git("add", "-A")
    empty.git("commit", "-m", "Start")
    empty.git("mv", "app/first.md", "app/ü.md")
    empty.git("rm", "app/gone.md")
    empty.git("commit", "-m", "Rename")
    empty.write("app/ü.md", "old.sh\n")
    empty.write("app/ci/x.sh", "old.sh\n")  # The same bytes, under a new time.
    empty.write("app/new.sh", "old.sh\n")
    empty.write("app/binary", "\0old.sh\n")
    empty.write("staged.txt", "beside the project\n")
    empty.git("add", "staged.txt")
    empty.write(".git/info/exclude", "ci/\n")
    empty.write(".git/info/attributes", "*.sh -diff\n")
    return empty


@pytest.mark.parametrize("group", [None, *SETTINGS])
def test_the_answers_are_the_same_under_any_settings(project, group):
    for setting in SETTINGS.get(group, "").split():
        project.git("config", *setting.split("="))
    assert answers(str(project / "app")) == {
        "callers": ["ci/x.sh", "new.sh", "ü.md"],
        "markdown": ["ü.md"],
        "versions": [b"one\n"],
        "ever tracked": ["first.md", "gone.md"],
        "deleted": ["first.md", "gone.md"],
        "commits": 1,
        "files": {"ü.md": (0o100644, b"one\n"), "ci/x.sh": (0o100644, b"old.sh\n")},
        "differs": [True, False],
        "unsaved": ["git has uncommitted changes in 3 paths"],
        "branch": "main",
        "ignored": {"ci/y.sh"},
        "commit": [["git", "add", "-A", "--", "ü.md"], ["git", "commit", "-m", "Done", "--", "ü.md"]],
    }


@pytest.mark.parametrize(("name", "value"), [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"), ("PATH", "")])
def test_callers_are_unknown_where_git_fails_in_a_checkout(project, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert git.files_with(str(project / "app"), ["old.sh"]) is None


def test_outside_a_checkout_git_knows_of_no_caller(empty, monkeypatch):
    empty.write("x.sh", "old.sh\n")
    for name, value in (("COUNT", "1"), ("KEY_0", "grep.fallbackToNoIndex"), ("VALUE_0", "true")):
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert git.files_with(str(empty.root), ["old.sh"]) == []
