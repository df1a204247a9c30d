"""Every verb as one case: how each caller asks for it, what git does in its place, and what comes before."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass

import corpus
from tools import Git, Tool

NOTE = ".specify/memory/notes/area-0/topic-0000/note-00.md"
HOOK = "hook --agent claude"
SAVE = Git.SAVE
#: A shadow repository need not commit when nothing has changed.
_SAVE_IF_CHANGED = "add -A && diff --cached --quiet"
_EVENT = "project.agent_event({!r}, agent='claude', session='one', call='a')"


@dataclass(frozen=True)
class Case:
    """In `mcp`, `{turn}` stands for the newest turn."""

    name: str
    command: str
    api: str = ""
    mcp: str = ""
    git: str = ""
    #: Runs before each round, for either tool, and is not timed.
    before: Callable[[Tool], object] = lambda tool: None
    #: The kind of its target, which `verbs.py` explains.
    target: str = "git"
    #: Whether it goes through all files, and so is run less often.
    is_slow: bool = False
    #: Whether the notes must afterwards be as in the snapshot `good`.
    restores: bool = False
    event: str = ""
    status: int = 0


def change(tool: Tool) -> None:
    tool.changes += 1
    corpus.change(tool.notes, tool.files, tool.changes)


def _steps(*steps: Callable[[Tool], object]) -> Callable[[Tool], object]:
    return lambda tool: [step(tool) for step in steps]


def _ours(line: str, event: str = "", status: int = 0) -> Callable[[Tool], None]:
    """Where spk-snap runs this, git saves."""
    return lambda tool: tool.save() if isinstance(tool, Git) else tool.do(line, event, status)


def _remove(*names: str) -> Callable[[Tool], None]:
    def remove(tool: Tool) -> None:
        for name in names:
            shutil.rmtree(place := tool.base / name, ignore_errors=True)
            place.unlink(missing_ok=True)

    return remove


def _empty_project(tool: Tool) -> None:
    _remove("other")(tool)
    (tool.base / "other/.specify").mkdir(parents=True)


def _empty_project_and_archive(tool: Tool) -> None:
    _empty_project(tool)
    if not (tool.base / "one.tar.gz").exists():
        tool.do("export good ../one.tar.gz")


def _as_new(tool: Tool) -> None:
    """The files are read beforehand, since some machines drop the page cache while the other tool works."""
    tool.forget_history()
    corpus.digest(tool.notes)


def _go_back(tool: Tool) -> None:
    tool.do("reset -q --hard good" if isinstance(tool, Git) else "restore good --yes")


def _remove_notes(tool: Tool) -> None:
    shutil.rmtree(tool.notes)


def _move(tool: Tool) -> None:
    """A tenth of the notes go to a folder whose name they have never had."""
    tool.changes += 1
    [area] = tool.notes.glob("area-9*")
    area.rename(tool.notes / f"area-9-{tool.changes}")


def _delete(tool: Tool) -> None:
    if not (tool.notes / "area-8").exists():
        _go_back(tool)
        _prompt(tool)
    shutil.rmtree(tool.notes / "area-8")


def _fail(tool: Tool) -> None:
    """A command changes a tenth of the notes and fails, so they are put back."""
    script = 'for f in .specify/memory/notes/area-7/*/*; do echo more >> "$f"; done'
    if isinstance(tool, Git):
        tool.measure([["sh", "-c", script]])
        tool.do("reset -q --hard")
    else:
        tool.do(f"wrap -- sh -c '{script}; exit 7'", status=7)


def _wrapped_change(tool: Tool) -> None:
    _ours("begin")(tool)
    change(tool)
    _ours("commit --accept")(tool)


def _secret(tool: Tool) -> None:
    tool.changes += 1
    (tool.notes / "key.md").write_text(f"The key is sk-123456, {tool.changes}.\n")
    tool.save()
    (tool.notes / "key.md").unlink()


def _end_open_transaction(tool: Tool) -> None:
    if (tool.store / "runtime/journal").exists():
        tool.do("rollback --yes")


_prompt = _ours(HOOK, "UserPromptSubmit")
_tool_ends = _ours(HOOK, "PostToolUse")
_tool_runs = _steps(_prompt, _ours(HOOK, "PreToolUse"), change)


def _status(name: str, before: Callable[[Tool], object], *, is_slow: bool = False) -> Case:
    return Case(name, "status", "project.status()", "status", "status -s", before, "state", is_slow)


def _hook(name: str, before: Callable[[Tool], object], git: str = SAVE, *, is_slow: bool = False) -> Case:
    api = _EVENT.format("prompt")
    return Case(name, HOOK, api, "", git, before, "state", is_slow, event="UserPromptSubmit")


def _checkpoint(name: str, before: Callable[[Tool], object], target: str, *, is_slow: bool = False) -> Case:
    return Case(
        name, "checkpoint", "project.checkpoint()", "checkpoint_create", SAVE, before, target, is_slow
    )


def _restore(name: str, before: Callable[[Tool], object], git: str, target: str) -> Case:
    api, mcp = "project.restore('good')", 'checkpoint_restore {"name": "good", "confirm": true}'
    return Case(
        name, "restore good --yes", api, mcp, git, before, target, before is not change, restores=True
    )


FIRST = _checkpoint("first `checkpoint`", _as_new, "first", is_slow=True)

#: The newest snapshots are `old` and `good`, and the files are as in `good`.
READING = [
    _status("`status`, nothing changed", lambda tool: None),
    Case("`list`", "list", "project.listing(limit=20)", "checkpoint_list", "log -20 --name-only"),
    Case("`show`", "show good", "project.report('good')", git="show --name-status good"),
    Case(
        "`show --patch` of 1%", "show good -p", "project.patch('good')", 'show {"name": "good"}', "show good"
    ),
    Case("`show REF PATH`", f"show old {NOTE}", f"project.read('old', '{NOTE}')", git=f"show old:{NOTE}"),
    Case(
        "`diff --stat` of two snapshots",
        "diff old good --stat",
        "project.diff('old', 'good')",
        'diff {"old": "old", "new": "good"}',
        "diff old good --stat",
        target="no project file",
    ),
    Case(
        "`log PATH`",
        f"log {NOTE}",
        f"project.log('{NOTE}')",
        f'log {{"path": "{NOTE}"}}',
        f"log --numstat -- {NOTE}",
        target="no project file",
    ),
    Case(
        "`log -S`",
        "log -S rollback",
        "project.log('', search='rollback')",
        'log {"search": "rollback"}',
        "log -S rollback --name-only",
        is_slow=True,
    ),
    Case("`conflicts`", "conflicts", "project.conflicts()", "conflicts"),
    Case("`edits`", "edits", "project.edits()", "edits", target="status"),
    Case("`doctor`", "doctor", "project.doctor()", "doctor", target="status"),
    Case(
        "`carry --dry-run`",
        "carry --from old --dry-run",
        "project.carry('old', dry_run=True)",
        'carry {"source": "old"}',
        is_slow=True,
    ),
    Case("`fleet audit`", "fleet audit .", "spk_snap.Fleet.find(['.']).audit()", is_slow=True),
    Case("`browse`", "browse -o ../page.html", "project.browse(output='../page.html')", is_slow=True),
    Case("`verify`", "verify", "project.verify()", git="fsck --no-progress", is_slow=True),
    Case(
        "`export`",
        "export good ../one.tar.gz",
        "project.export_archive('good', '../one.tar.gz')",
        git="archive -o ../one.tar.gz good",
        before=_remove("one.tar.gz"),
        is_slow=True,
    ),
    Case(
        "`import` of a snapshot",
        "-C ../other import ../one.tar.gz",
        "spk_snap.Project.open('../other').import_archive('../one.tar.gz')",
        before=_empty_project_and_archive,
        is_slow=True,
    ),
    Case(
        "`export --all`",
        "export --all ../all",
        "project.export_history('../all')",
        git="bundle create -q ../all --all",
        before=_remove("all"),
        is_slow=True,
    ),
    Case(
        "`import` of a history",
        "-C ../other import ../all",
        "spk_snap.Project.open('../other').import_history('../all')",
        git="--git-dir=../other/.git init -q && --git-dir=../other/.git fetch -q ../all refs/*:refs/from/*",
        before=_empty_project,
        is_slow=True,
    ),
]

SAVE_CHANGES = _checkpoint("`checkpoint`, 1% changed", change, "changed")
SAVE_NOTHING = _checkpoint("`checkpoint`, nothing changed", lambda tool: None, "git")
RESTORE_SOME = _restore("`restore` of 1%", change, f"{SAVE} && reset -q --hard good", "restore")
WRAP = Case("`wrap -- true`", "wrap -- true", "project.run(['true'])", git=f"{SAVE} && {SAVE}")

RESTORING = [
    RESTORE_SOME,
    _restore("`restore` of 1%, beside a bare `git reset --hard`", change, "reset -q --hard good", ""),
]

#: Each begins where the one before it has left the project.
ACCIDENTS = [
    _restore("`restore` of everything", _remove_notes, "reset -q --hard good", "git"),
    _status("`status` after that restore", lambda tool: None),
    _hook("`hook` after that restore", lambda tool: None, _SAVE_IF_CHANGED, is_slow=True),
    _status("`status` after a deletion of a tenth", _delete),
    _hook("`hook` after a deletion of a tenth", _delete, is_slow=True),
    _status("`status` once that loss is saved", lambda tool: None),
    _status("`status` after a move of a tenth", _steps(_go_back, _prompt, _move), is_slow=True),
    _hook("`hook` after a move of a tenth", _steps(_prompt, _move), is_slow=True),
    _status("`status` after a failed command", _steps(_go_back, _fail), is_slow=True),
    _hook("`hook` after a failed command", _fail, _SAVE_IF_CHANGED, is_slow=True),
]

WRITING = [
    _status("`status`, 1% changed", _steps(_prompt, change)),
    Case("`diff`, 1% changed", "diff", "project.diff()", "diff", "diff"),
    SAVE_CHANGES,
    SAVE_NOTHING,
    WRAP,
    Case(
        "`wrap -- false`",
        "wrap -- false",
        "project.run(['false'])",
        git=f"{SAVE} && reset -q --hard",
        status=1,
    ),
    Case("`begin`", "begin", "project.begin()", git=SAVE, before=_end_open_transaction),
    Case(
        "`commit --accept` of 1%",
        "commit --accept",
        "project.commit(accept=True)",
        git=SAVE,
        before=_steps(_end_open_transaction, _ours("begin"), change),
    ),
    Case(
        "`rollback` of 1%",
        "rollback --yes",
        "project.rollback(force=True)",
        git=f"{SAVE} && revert --no-edit HEAD~",
        before=_wrapped_change,
    ),
    Case(
        "`hook` at a prompt, nothing changed",
        HOOK,
        _EVENT.format("prompt"),
        git=_SAVE_IF_CHANGED,
        before=_prompt,
        target="idle hook",
        event="UserPromptSubmit",
    ),
    Case(
        "`hook` before a tool",
        HOOK,
        _EVENT.format("before"),
        git=_SAVE_IF_CHANGED,
        target="idle hook",
        event="PreToolUse",
    ),
    Case(
        "`hook` after a tool that changed 1%",
        HOOK,
        _EVENT.format("after"),
        git=SAVE,
        before=_tool_runs,
        target="saving hook",
        event="PostToolUse",
    ),
    Case(
        "`hook` at the end of a turn",
        HOOK,
        _EVENT.format("stop"),
        git=_SAVE_IF_CHANGED,
        target="idle hook",
        event="Stop",
    ),
    Case(
        "`undo` of a turn of 1%",
        "undo --yes",
        "project.undo(force=True)",
        'turn_take_back {"name": "{turn}", "confirm": true}',
        f"{SAVE} && revert --no-edit HEAD~",
        _steps(_tool_runs, _tool_ends),
    ),
    Case("`recover`, with nothing to do", "recover", "project.recover()"),
    Case(
        "`delete`",
        "delete last --yes",
        "project.delete('last')",
        'checkpoint_delete {"name": "last", "confirm": true}',
        before=_steps(change, _ours("checkpoint")),
    ),
    Case("`gc`", "gc", "project.gc()", git="gc -q --prune=now", is_slow=True),
    Case(
        "`forget PATH`",
        "forget .specify/memory/notes/key.md --yes",
        "project.forget('.specify/memory/notes/key.md')",
        before=_secret,
        is_slow=True,
    ),
    Case(
        "`forget -S`",
        "forget -S sk-123456 --yes",
        "project.forget(text='sk-123456')",
        before=_secret,
        is_slow=True,
    ),
    Case("`init --hooks`", "init --hooks", "project.init(hooks=True)", is_slow=True),
    Case("`uninstall`", "uninstall --yes", is_slow=True),
]
