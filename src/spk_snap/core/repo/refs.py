"""From what the user typed to a record and one of its states."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from spk_snap.core.errors import DamagedError, NotFoundError, RefusedError, SpkSnapError, UsageError
from spk_snap.core.repo import prompt_marks
from spk_snap.core.repo.scope import PathArg, spellings
from spk_snap.core.reporter import count, some
from spk_snap.core.store import trees
from spk_snap.core.store.catalog import Entry
from spk_snap.core.store.ids import short
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.oversize import is_large
from spk_snap.core.store.records import Record, State
from spk_snap.core.store.trees import OUTSIDE, TreeView
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.names import CONFIG_NAME
from spk_snap.core.worktree.preview import Preview

FIRST_STEP = "To make the first: spk-snap checkpoint, or spk-snap wrap -- COMMAND"
PROMPT = "@prompt"
_SHORTEST = 6


def visible(workspace: Workspace) -> list[Entry]:
    """The snapshots, newest first."""
    return [entry for entry in reversed(workspace.store.catalog.entries) if entry.kind != "ledger"]


def records(workspace: Workspace) -> Iterator[Record]:
    """Newest first, passing over what a writer has just deleted and naming what is unreadable."""
    unreadable = list(workspace.store.catalog.unreadable)
    for entry in visible(workspace):
        try:
            record = workspace.store.record(entry.id)
        except FileNotFoundError:
            continue
        except DamagedError:
            unreadable.append(entry.id)
            continue
        if record.kind != "ledger":
            yield record
    if unreadable:
        workspace.reporter.notice(
            f"{count(len(unreadable), 'snapshot')} cannot be read. To see why: spk-snap verify"
        )


def find_id(workspace: Workspace, ref: str) -> str:
    entries = visible(workspace)
    unreadable = workspace.store.catalog.unreadable
    ids = [entry.id for entry in entries] + unreadable
    if ref.partition("~")[0] == PROMPT:
        return _prompt(workspace, ref)
    if ref == "last":
        found = [entry.id for entry in entries if entry.kind != "hook"][:1]
        if unreadable and [unreadable[-1]] > found:
            message = f"the record of snapshot {short(unreadable[-1])} is unreadable, and it may be the last"
            raise DamagedError(message, "Name a snapshot by its id, or run: spk-snap verify --repair")
    else:
        # An id comes before a name, so that the ids in hints can never be taken over.
        found = [ulid for ulid in ids if ref in (ulid, short(ulid))]
        found = found or [entry.id for entry in entries if entry.name == ref]
        found = found or [ulid for ulid in ids if len(ref) >= _SHORTEST and ulid.endswith(ref.upper())]
    if len(found) > 1:
        raise UsageError(f"{ref} fits {len(found)} snapshots", f"Use a whole id: {', '.join(found[:5])}")
    if not found:
        raise _not_found(ref, entries, len(unreadable))
    return found[0]


def _not_found(ref: str, entries: list[Entry], unreadable: int) -> NotFoundError:
    message, hint = f"there is no snapshot {ref}", _nearest(entries, ref)
    if unreadable:
        message += f", unless it is among {unreadable} that cannot be read"
        hint = f"To see why: spk-snap verify\n{hint}"
    elif not entries:
        message = "there are no snapshots yet"
    elif any(mark in ref for mark in "./\\"):
        hint = f"For a path: spk-snap log PATH, diff --path PATH, show REF PATH or restore REF PATH\n{hint}"
    return NotFoundError(message, hint)


def _not_taken_back(workspace: Workspace, restores: set[str]) -> Iterator[Entry]:
    """The snapshots, newest first, without those between a whole restore and the one that it went back to."""
    back_to = ""
    for entry in visible(workspace):
        if back_to and entry.id > back_to:
            continue
        yield entry
        if entry.id in restores and not entry.partial:
            with suppress(DamagedError, FileNotFoundError):
                record = workspace.store.record(entry.id)
                if record.target and workspace.store.record(record.target).latest.tree == record.latest.tree:
                    back_to = record.target


def _at_prompts(workspace: Workspace) -> set[str]:
    marked = set(prompt_marks.marked(workspace.store))
    return {entry.id for entry in visible(workspace) if entry.kind == "hook" or entry.id in marked}


def _restores(workspace: Workspace) -> set[str]:
    """Those that have not been undone."""
    return {each.id for each in visible(workspace) if each.kind == "restore"} - set(
        workspace.store.catalog.reversals()
    )


def follows_a_prompt(workspace: Workspace, since: str = "") -> bool:
    """Whether the files have changed since a prompt, and that was no earlier than the snapshot `since`."""
    with suppress(SpkSnapError):  # This is only for a hint.
        return any(ulid >= since for ulid in prompts(workspace)[:1])
    return False


def prompts(workspace: Workspace) -> list[str]:
    """The snapshots of the prompts, from the newest that differs from the files as they are.

    A restore is not the agent's turn, so a prompt that differs only by what was restored does not count.
    """
    hooks, restores = _at_prompts(workspace), _restores(workspace)
    ulids = [
        each.id for each in _not_taken_back(workspace, restores) if each.id in hooks or each.id in restores
    ]
    objects, replaced = Preview(workspace.store.objects), list[Node]()
    for at, ulid in enumerate(ulids if hooks else ()):
        record = trusted(workspace, objects, load(workspace, ulid))
        tree, now = record.latest.tree, workspace.look(workspace.cover(record.scope), objects, partly=True)
        if tree in replaced or not next(trees.compare(objects, tree, now.tree), None):
            replaced += [record.before.tree] if ulid in restores else []
        elif ulid in hooks:
            return [each for each in ulids[at:] if each in hooks]
    return []


def _prompt(workspace: Workspace, ref: str) -> str:
    back = ref.partition("~")[2] if "~" in ref else "0"
    if not (back.isascii() and back.isdigit() and len(back) < 10):
        raise UsageError(f"{ref} needs a number after the ~", f"For the prompt before the last: {PROMPT}~1")
    found = prompts(workspace)
    if int(back) < len(found):
        return found[int(back)]
    if found:
        raise NotFoundError(f"there is no {ref}", f"The oldest is {PROMPT}~{len(found) - 1}.")
    raise _no_prompt(workspace)


def _no_prompt(workspace: Workspace) -> NotFoundError:
    from spk_snap.core.repo.prompt_hooks import formats
    from spk_snap.kits.files import FolderFiles

    hint = "To see them: spk-snap list"
    if not (hooks := _at_prompts(workspace)):
        hint = "To save at each prompt: spk-snap init --hooks"
        if any(form.holder(FolderFiles(workspace.root)) for form in formats()):
            hint = "The hook is installed, and saves when you send a prompt. If it does not: spk-snap doctor"
        return NotFoundError("no prompt has been saved yet", hint)
    if max(restores := _restores(workspace), default="") < min(hooks):
        return NotFoundError("the files are as they were at every saved prompt", hint)
    if (change := workspace.store.catalog.newest_change()) and change.id in restores:
        hint = "To reverse that restore: spk-snap undo. To see the snapshots: spk-snap list"
    return NotFoundError("after the restore, there is no earlier turn of the agent to take back", hint)


def _nearest(entries: list[Entry], ref: str) -> str:
    from difflib import SequenceMatcher, get_close_matches

    names = [entry.name for entry in entries if entry.name]
    names.sort(key=lambda name: -SequenceMatcher(None, ref.lower()[:60], name.lower()[:60]).ratio())
    hint = "To see them: spk-snap list" if entries else FIRST_STEP
    if names:
        hint = f"The nearest names: {', '.join(names[:5])}. For all: spk-snap list"
    word, tilde, back = ref.lower()[:60].partition("~")
    if get_close_matches(word, [PROMPT], cutoff=0.8):
        return f"Did you mean {PROMPT}{tilde}{back}?\n{hint}"
    return hint


def load(workspace: Workspace, ulid: str) -> Record:
    """A record whose trees are safe to walk: a few crafted objects can stand for billions of files."""
    try:
        record = workspace.store.record(ulid)
    except FileNotFoundError:
        raise NotFoundError(f"snapshot {short(ulid)} has just been deleted", "Run: spk-snap list") from None
    if record.kind == "ledger":
        raise NotFoundError(f"there is no snapshot {short(ulid)}", "Run: spk-snap list")
    check_size(workspace, record)
    return record


def check_size(workspace: Workspace, record: Record) -> None:
    """What this user saved here is never refused, whatever its shape and today's limits."""
    large = [state.tree for _, state in record.states() if is_large(state.tree)]
    if (
        large
        and not workspace.spare.trusts(record)
        and (why := workspace.excess(workspace.store.objects, large))
    ):
        name = short(record.id)
        hint = f"If you trust it, raise the [limits] in {CONFIG_NAME}. Else: spk-snap delete {name}"
        raise RefusedError(f"snapshot {name} is over the limits: {why}", hint)


def trusted(workspace: Workspace, objects: ObjectStore, record: Record) -> Record:
    """A record whose scope may be laid over the project."""
    return confined(
        workspace, objects, record, vouched=not record.scope.outside or workspace.spare.trusts(record)
    )


def find(workspace: Workspace, ref: str) -> Record:
    return load(workspace, find_id(workspace, ref.partition(":")[0]))


def state_of(record: Record, ref: str) -> State:
    """The state that `ref` names: `before`, unless it ends in another. A prompt found the last state."""
    name = ref.partition(":")[2] or ("after" if ref.startswith(PROMPT) and record.after else "before")
    states: dict[str, State] = dict(record.states())
    if name not in ("before", "raw", "after"):
        raise UsageError(f"{ref} names no state", "The states are REF:before, REF:raw and REF:after.")
    if name not in states:
        choices = ", ".join(f"{short(record.id)}:{each}" for each in states)
        raise NotFoundError(
            f"{short(record.id)} is a {record.kind}, and has no {name} state", f"It has: {choices}"
        )
    return states[name]


def confined(workspace: Workspace, objects: ObjectStore, record: Record, *, vouched: bool) -> Record:
    """`record` without what lies outside the project, unless this user is known to have written it here."""
    scope = record.scope
    if vouched or not scope.outside:
        return record
    workspace.reporter.notice(
        f"snapshot {short(record.id)} was not made here, so what it holds from outside the project is left "
        f"alone: {some([shown(name) for name in scope.outside])}"
    )
    return inside_only(objects, record)


def inside_only(objects: ObjectStore, record: Record) -> Record:
    scope = record.scope

    def inside(state: State) -> State:
        tree = {name: node for name, node in trees.load(objects, state.tree, "").items() if name[:1] != b"\0"}
        return State(trees.store(objects, tree), state.ledger)

    rules = {path: policy for path, policy in scope.rules.items() if not path.startswith(OUTSIDE)}
    states: dict[str, State] = {name: inside(state) for name, state in record.states()}
    return replace(record, scope=replace(scope, rules=rules, outside={}), **states)


def baseline(workspace: Workspace) -> Record | None:
    """The snapshot that "since the last" means: the newest of all protected paths, else the newest."""
    entries = visible(workspace)
    entry = next((entry for entry in entries if not entry.partial), entries[0] if entries else None)
    return load(workspace, entry.id) if entry else None


def node_at(workspace: Workspace, record: Record, state: State, path: PathArg) -> Node | None:
    """What a state holds at a path, looking through a link where it holds the target too."""
    view, cover = TreeView(workspace.store.objects, state.tree), workspace.cover(record.scope)
    found = [node for name in spellings(workspace.root, path) if (node := view.get(cover.behind_links(name)))]
    return next((node for node in found if not node.is_link), found[0] if found else None)


def mention_predecessors(workspace: Workspace) -> None:
    if not workspace.store.catalog.entries and workspace.spare.predecessors():
        workspace.reporter.notice(
            "an earlier folder at this path left snapshots. To bring them in: spk-snap recover"
        )
    elif (
        not workspace.store.catalog.entries
        and not workspace.spare.in_use()
        and workspace.spare.before_a_move()
    ):
        workspace.reporter.notice(
            "this folder had snapshots under its earlier path. To bring them back: spk-snap recover"
        )


def check_history(workspace: Workspace, entry: Entry | None) -> None:
    """An unreadable record could be the one that is meant."""
    if newer := [ulid for ulid in workspace.store.catalog.unreadable if entry is None or ulid > entry.id]:
        raise DamagedError(
            f"the record of snapshot {short(newer[-1])} is unreadable, so the newest change is unknown"
        )
