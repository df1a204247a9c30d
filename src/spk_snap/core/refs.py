"""From a REF that the user typed to a record and one of its states.

`@prompt` is the moment before the agent's last turn that changed something, so it depends on the files too.
`@2026-12-01` and `@3d` are the last state that was saved up to that time.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from spk_snap.core.errors import DamagedError, NotFoundError, SpkSnapError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.history import FIRST_STEP, History
from spk_snap.core.sessions import Sessions
from spk_snap.core.store import trees
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record, State
from spk_snap.core.system.reading import read_file
from spk_snap.core.times import seconds_of
from spk_snap.core.workspace import Workspace

PROMPT = "@prompt"


def find_id(workspace: Workspace, ref: str) -> str:
    """For a command that acts on the snapshot itself, so that a time will not do."""
    if _is_time(ref):
        raise UsageError(
            f"{ref} is a time, and this needs one snapshot",
            Hint("To see them: ", ["list", "--since", ref[1:]], ". To go back in time: ", ["restore", ref]),
        )
    if ref.partition("~")[0] == PROMPT:
        return _prompt(workspace, ref)
    return workspace.history.id_of(ref)


def find(workspace: Workspace, ref: str) -> Record:
    name = _split(ref)[0]
    return workspace.history.load(_at_time(workspace, name) if _is_time(name) else find_id(workspace, name))


def find_one(workspace: Workspace, ref: str) -> Record:
    """As `find_id`, but the record."""
    return workspace.history.load(find_id(workspace, _split(ref)[0]))


def _is_time(ref: str) -> bool:
    return ref.startswith("@") and ref[1:2].isdigit()


def _split(ref: str) -> tuple[str, str]:
    """The snapshot and the state. A time of day has colons of its own."""
    name, _, state = ref.rpartition(":") if _is_time(ref) else ref.partition(":")
    return (ref, "") if _is_time(ref) and not state.isalpha() else (name, state)


def _at_time(workspace: Workspace, ref: str) -> str:
    """The last snapshot of the whole project up to that time."""
    moment, entries = seconds_of(ref), list(workspace.history.whole_entries())
    if not entries:
        raise NotFoundError("there is no snapshot of the whole project yet", FIRST_STEP)
    found = next((entry for entry in entries if entry.time <= moment), None)
    if found is None:
        start = time.strftime("%Y-%m-%d %H:%M", time.localtime(entries[-1].time))
        raise NotFoundError(
            f"no snapshot is as old as {ref}", f"The oldest is {short(entries[-1].id)}, from {start}."
        )
    return found.id


def state_of(record: Record, ref: str) -> State:
    """The state that `ref` names: `before`, unless it ends in another. After "@", the default is the last."""
    name = _split(ref)[1] or ("after" if ref.startswith("@") and record.after else "before")
    states: dict[str, State] = dict(record.states())
    if name not in ("before", "raw", "after"):
        raise UsageError(f"{ref} names no state", "The states are REF:before, REF:raw and REF:after.")
    if name not in states:
        choices = ", ".join(f"{short(record.id)}:{each}" for each in states)
        raise NotFoundError(
            f"{short(record.id)} is a {record.kind}, and has no {name} state", f"It has: {choices}"
        )
    return states[name]


def to_latest(record: Record) -> str:
    """The REF of the state in which a snapshot left the project."""
    return short(record.id) + (":after" if record.after else "")


def follows_a_prompt(workspace: Workspace, since: str = "") -> bool:
    """Whether the files have changed since a prompt, and that was no earlier than the snapshot `since`."""
    with suppress(SpkSnapError):  # This is only for a hint.
        return any(ulid >= since for ulid in _prompts(workspace)[:1])
    return False


def _prompt(workspace: Workspace, ref: str) -> str:
    back = ref.partition("~")[2] if "~" in ref else "0"
    if not (back.isascii() and back.isdigit() and len(back) < 10):
        raise UsageError(f"{ref} needs a number after the ~", f"For the prompt before the last: {PROMPT}~1")
    found = _prompts(workspace)
    if int(back) < len(found):
        return found[int(back)]
    if found:
        raise NotFoundError(f"there is no {ref}", f"The oldest is {PROMPT}~{len(found) - 1}.")
    raise _no_prompt(workspace)


def _prompts(workspace: Workspace) -> list[str]:
    """The snapshots of the prompts, from the newest that differs from the files as they are.

    A restore is not the agent's turn, so a prompt that differs only by what was restored does not count.
    """
    history, objects = workspace.history, workspace.in_memory
    prompts, restores = _at_prompts(workspace), _standing_restores(history)
    if not prompts:
        return []
    ulids = [each for each in _not_taken_back(workspace, restores) if each in prompts or each in restores]
    replaced: list[Node] = []
    for at, ulid in enumerate(ulids):
        record = history.confined(objects, history.load(ulid))
        then, now = record.latest.tree, workspace.look(workspace.cover(record.scope), partly=True).tree
        differs = then not in replaced and any(trees.compare(objects, then, now))
        if differs and ulid in prompts:
            return [each for each in ulids[at:] if each in prompts]
        if not differs and ulid in restores:
            replaced.append(record.before.tree)
    return []


def _at_prompts(workspace: Workspace) -> set[str]:
    """The hook stores no state twice, so a snapshot of any kind may show the files at a prompt."""
    marked = set(Sessions(workspace.root).prompts())
    with suppress(OSError):  # Where release 1.0 kept these marks.
        marked.update(
            read_file(os.path.join(workspace.store.layout.runtime, "prompts"), 1 << 20)
            .decode(errors="replace")
            .split()
        )
    return {entry.id for entry in workspace.history.entries() if entry.is_prompt or entry.id in marked}


def _standing_restores(history: History) -> set[str]:
    return {entry.id for entry in history.entries() if entry.kind == "restore"} - set(history.reversals())


def _not_taken_back(workspace: Workspace, restores: set[str]) -> Iterator[str]:
    """The snapshots, newest first, without those between a whole restore and the one that it went back to."""
    back_to = ""
    for entry in workspace.history.entries():
        if back_to and entry.id > back_to:
            continue
        yield entry.id
        if entry.id in restores and not entry.partial:
            with suppress(DamagedError, FileNotFoundError):
                record = workspace.store.record(entry.id)
                if record.target and workspace.store.record(record.target).latest.tree == record.latest.tree:
                    back_to = record.target


def _no_prompt(workspace: Workspace) -> NotFoundError:
    prompts, restores = _at_prompts(workspace), _standing_restores(workspace.history)
    hint: str = Hint("To see them: ", ["list"])
    if not prompts:
        hint = Hint("To save at each prompt: ", ["init", "--hooks"])
        if workspace.has_prompt_hook():
            hint = Hint(
                "The hook is installed, and saves when you send a prompt. If it does not: ", ["doctor"]
            )
        return NotFoundError("no prompt has been saved yet", hint)
    if max(restores, default="") < min(prompts):
        return NotFoundError("the files are as they were at every saved prompt", hint)
    change = workspace.history.newest_change()
    if change and change.id in restores:
        hint = Hint("To reverse that restore: ", ["undo"], ". To see the snapshots: ", ["list"])
    return NotFoundError("after the restore, there is no earlier turn of the agent to take back", hint)
