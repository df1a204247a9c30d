"""An installer that an agent ran itself is treated as under `wrap`, once it has ended."""

import os
import re
import shlex
from collections.abc import Mapping

from spk_snap.api.nested import enclosing_project
from spk_snap.core.hints import Hint
from spk_snap.core.programs import Failure
from spk_snap.core.reporter import AlertForBoth, some
from spk_snap.core.sessions import Event, OpenTurn, Sessions
from spk_snap.core.store.ids import short
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.kits.targets import Reach, reach_of

#: With any of these the line does more than run one program, or hides how that ended.
_SHELL_SIGNS = re.compile(r"[;&|<>`$()\n]")
_NOTES_NAMED = 3


def merge_installer(
    workspace: Workspace, sessions: Sessions, turns: Mapping[str, OpenTurn], event: Event
) -> None:
    """Merge the user's edits back in, or roll back if it failed. Any other command is left alone."""
    reach = _installer_in(event, workspace.root) if event.moment in ("after", "failed") else None
    if reach is None or reach.kit is None or workspace.locked_by():
        return
    last, (found_at_start, began) = workspace.history.newest_whole(), sessions.start_of_call(event)
    # Otherwise some of the changes may be someone else's.
    if last is None or last.id != found_at_start or sum(len(turn.calls) for turn in turns.values()) != 1:
        return
    workspace.open_for_writing()
    labels = {
        "agent": event.agent,
        "session": event.session,
        "message": f"{reach.kit.title}, run by {event.agent}",
    }
    transaction = Transaction.after_the_fact(workspace, last, began, **labels)
    if transaction.written() == last.latest.tree:
        return
    with transaction, transaction.running():
        if event.moment == "failed" or event.has_failed():
            raise Failure("the installer failed")
        transaction.reconcile(reach.words)
    if said := _in_words(transaction, reach.kit.title):
        workspace.reporter.notice(AlertForBoth(said))


def _installer_in(event: Event, root: str) -> Reach | None:
    """For a command line that is just a kit's installer, at work on this project."""
    line, cwd = event.command.strip().removesuffix("2>&1"), os.path.realpath(event.cwd or root)
    first, joined, rest = line.partition("&&")
    try:
        if joined and not _SHELL_SIGNS.search(first) and len(cd := shlex.split(first)) == 2 and cd[0] == "cd":
            line, cwd = rest, os.path.realpath(os.path.join(cwd, cd[1]))
        words = [] if _SHELL_SIGNS.search(line) else shlex.split(line)
    except ValueError:
        return None
    if not words:
        return None
    reach = reach_of(["env", *words] if "=" in words[0] else words, cwd)
    folder = reach.folder or cwd
    return reach if folder == root or (not reach.is_root and enclosing_project(folder) == root) else None


def _in_words(transaction: Transaction, kit: str) -> str:
    """Nothing, if it only replaced files that held no edit."""
    name, notes = short(transaction.record.id), transaction.record.notes
    if transaction.failure:
        return Hint(
            f"{kit}'s installer failed, so the protected files are as they were before. What it had done: ",
            ["show", name, "--patch"],
        )

    def files(*actions: str) -> str:
        return some([note.path for note in notes if note.action in actions], _NOTES_NAMED)

    parts = {
        "the user's edits were merged back into": files("merged"),
        "the user's version was kept of": files("kept"),
        "there is a conflict to decide in": files("conflict"),
        "the user's version is gone from": files("replaced", "removed"),
    }
    outcome = "; ".join(f"{what} {paths}" for what, paths in parts.items() if paths)
    if not outcome:
        return ""
    return Hint(
        f"{kit}'s installer ran, and then {outcome}. To see it all: ",
        ["show", name],
        ". To go back: ",
        ["rollback", name],
    )
