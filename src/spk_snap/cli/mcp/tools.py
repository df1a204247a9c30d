"""The MCP tools. A class's fields are a tool's arguments, and its docstring is what the model reads."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, json, to_builtins
from msgspec.structs import replace

from spk_snap.cli.mcp import wire
from spk_snap.cli.mcp.calls import MAX_FILE_TEXT, MAX_TEXT, Call, Confirm, Path, Ref, Tool
from spk_snap.cli.mcp.history_tools import Diff, Log, Show
from spk_snap.core import results
from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import count, some

_ASK = "nothing was changed. If the user agrees to this plan, call again with confirm: true"


class CheckpointCreate(Tool):
    """Save the project's memory, specs and agent files, or only `path`. No project file changes."""

    effect = "adds"
    name: (
        Annotated[
            str,
            Meta(description="1 to 50 ASCII letters, digits, - and _. Without a name, it expires in time."),
        ]
        | None
    ) = None
    path: Path | None = None
    metadata: dict[str, str] | None = None

    def run(self, call: Call) -> results.Snapshot:
        return call.project.checkpoint(self.name, paths=call.paths(self.path), metadata=self.metadata)


class CheckpointList(Tool):
    """List checkpoints and other snapshots, newest first. With `path`, those that hold it."""

    limit: Annotated[int, Meta(ge=1)] = 50
    path: Path | None = None

    def run(self, call: Call) -> results.Listing:
        return call.project.listing(limit=self.limit, path=self.path and call.path(self.path))


class CheckpointRestore(Tool):
    """Make the files as they were in a snapshot; what that replaces is saved first.
    Without `confirm`, return the plan and change nothing."""

    effect = "destroys"
    name: Ref
    path: Annotated[str, Meta(min_length=1, description="Restore only this file or folder.")] | None = None
    keep_new: Annotated[bool, Meta(description="Leave the files that were added since.")] = True
    confirm: Confirm = False

    def run(self, call: Call) -> results.Plan:
        plan = call.project.restore(
            self.name, call.paths(self.path), keep_new=self.keep_new, dry_run=not self.confirm
        )
        for change in plan.changes:
            if change.path.endswith("memory/constitution.md") and change.action != "added":
                call.notice(f"the constitution {'was' if plan.applied else 'would be'} {change.action}")
        if plan.snapshot:
            call.notice(f"to take this back, restore {plan.snapshot.short_id} with keep_new: false")
        elif plan.changes:
            call.notice(_ASK)
        return plan


class TurnList(Struct, frozen=True):
    turns: list[results.Snapshot]


class Turns(Tool):
    """List the agents' turns that changed protected files, newest first. `show` gives what one changed."""

    limit: Annotated[int, Meta(ge=1)] = 20
    session: Annotated[str, Meta(min_length=1, description="Only this session's.")] | None = None

    def run(self, call: Call) -> TurnList:
        return TurnList(call.project.turns(limit=self.limit, session=self.session))


class TurnTakeBack(Tool):
    """Take back one turn's changes, and keep what others have changed since.
    Without `confirm`, return the plan and change nothing."""

    effect = "destroys"
    name: Annotated[str, Meta(min_length=1, description="The id of a turn.")]
    confirm: Confirm = False

    def run(self, call: Call) -> results.Plan:
        if (kind := call.project.snapshot(self.name).kind) != "turn":
            raise RefusedError(f"{self.name} is a {kind}, not a turn", "The tool turn_list has the turns.")
        plan = call.project.rollback(self.name, force=self.confirm, dry_run=not self.confirm)
        if plan.changes and not plan.applied:
            call.notice(_ASK)
        return plan


class CheckpointDelete(Tool):
    """Delete a snapshot for good. Without `confirm`, return the plan and change nothing."""

    effect = "destroys"
    name: Ref
    confirm: Confirm = False

    def run(self, call: Call) -> results.Deletion:
        deletion = call.project.delete(self.name, dry_run=not self.confirm)
        if not deletion.applied:
            # By id: "last" may mean another snapshot by then, and a deletion cannot be taken back.
            ulid = next(iter(deletion.unreadable), None) or deletion.snapshots[0].id
            call.notice(
                f'nothing was deleted. If the user agrees, call again with name: "{ulid}", confirm: true'
            )
        return deletion


class Status(Tool):
    """Say what is protected, what changed since the last snapshot, and what needs attention."""

    def run(self, call: Call) -> results.Status:
        return call.project.status()


class ConflictList(Struct, frozen=True):
    conflicts: list[results.Conflict]


class Conflicts(Tool):
    """List the files where an upgrade and the user changed the same part: `ours` is the user's version,
    `theirs` the new one, `base` what both came from. With `path`, only that file."""

    path: Path | None = None
    brief: Annotated[
        bool,
        Meta(description="Only the hunks, with their place in the live file. It is enough for `resolve`."),
    ] = False

    def run(self, call: Call) -> ConflictList:
        found = call.project.conflicts(call.paths(self.path), brief=self.brief)
        room, cut = MAX_FILE_TEXT if self.path else MAX_TEXT, []
        for at, whole in enumerate(found):
            # Never part of a version: a merge made from one would lose the rest of the file.
            hunks = replace(whole, base=None, ours=None, theirs=None)
            found[at] = next((c for c in (whole, hunks) if _size(c) <= room), replace(hunks, hunks=[]))
            room -= _size(found[at])
            if found[at] != whole:
                cut.append(whole.path)
        if cut:
            step = "Run: spk-snap conflicts --json" if self.path else "Ask for each by its path"
            call.left_out(
                f"the text of {count(len(cut), 'file')} is left out for its size: {some(cut)}. {step}"
            )
        return ConflictList(found)


def _size(conflict: results.Conflict) -> int:
    return len(json.encode(wire.escaped(to_builtins(conflict, enc_hook=str))))


class Resolve(Tool):
    """End one conflict. Give either `side`, which wins the conflicting hunks while the clean ones stay
    merged, or `content`. With `hunk`, decide only that one: the file changes once all are decided.
    What it replaces is saved first."""

    effect = "destroys"
    path: Path
    side: Literal["ours", "theirs", "both"] | None = None
    content: (
        Annotated[str, Meta(description="The whole merged file, or hunk, with no conflict markers.")] | None
    ) = None
    hunk: Annotated[int, Meta(ge=1, description='A hunk\'s number. The side "both" needs one.')] | None = None
    strict: Annotated[bool, Meta(description="Refuse a result that changes what did not clash.")] = False

    def run(self, call: Call) -> results.Plan:
        if self.content is None or self.hunk:
            text = None if self.content is None else self.content.encode()
            hunks = [self.hunk] if self.hunk else []
            return call.project.resolve(
                call.path(self.path), self.side, content=text, hunks=hunks, strict=self.strict
            )
        for each in call.project.conflicts(call.paths(self.path)):
            if each.binary or not wire.is_utf8(f"{each.ours}{each.theirs}"):
                hint = "Give a side, or run: spk-snap resolve PATH --file FILE"
                raise RefusedError(f"{self.path} is not UTF-8 text, so content would garble it", hint)
        return call.project.resolve(
            call.path(self.path), self.side, content=self.content.encode(), strict=self.strict
        )


class EditList(Struct, frozen=True):
    files: list[results.Edit]
    #: Only with `upstream`.
    upstream: list[results.UpstreamChange] = []


class Edits(Tool):
    """Say which protected files the user has edited, and from which release each came.
    With `path`, also give the edits."""

    path: Path | None = None
    upstream: Annotated[
        bool, Meta(description="Instead, give upstream's changes that rewrites lack. `resolve` ends one.")
    ] = False

    def run(self, call: Call) -> EditList:
        if self.upstream:
            return EditList([], call.project.upstream(call.paths(self.path)))
        return EditList(call.project.edits(patch=bool(self.path), paths=call.paths(self.path)))


class FindingList(Struct, frozen=True):
    findings: list[results.Finding]


class Doctor(Tool):
    """Check that the project works: lost text, and names of commands, scripts or options that are gone."""

    path: Path | None = None

    def run(self, call: Call) -> FindingList:
        return FindingList(call.project.doctor(call.paths(self.path)))


class DoctorFix(Tool):
    """Mend the findings that have one sure answer. Without `confirm`, return the plan and change nothing."""

    effect = "destroys"
    path: Path | None = None
    confirm: Confirm = False

    def run(self, call: Call) -> results.Plan:
        plan = call.project.fix(call.paths(self.path), dry_run=not self.confirm)
        if plan.changes and not plan.applied:
            call.notice(_ASK)
        return plan


class Carry(Tool):
    """Merge the user's edits in `source` onto the same commands, templates and scripts here.
    Without `confirm`, return the plan and change nothing."""

    effect = "destroys"
    source: Annotated[str, Meta(min_length=1, description='A snapshot, "git:REV" or "agent:KEY".')]
    path: Path | None = None
    confirm: Confirm = False

    def run(self, call: Call) -> results.Plan:
        if self.source.startswith("dir:"):
            raise RefusedError(
                "this server reads only its own project", "Run: spk-snap carry --from dir:PATH"
            )
        plan = call.project.carry(self.source, call.paths(self.path), dry_run=not self.confirm)
        if plan.notes and not plan.applied:
            call.notice(_ASK)
        return plan


TOOLS: dict[str, type[Tool]] = {
    "checkpoint_create": CheckpointCreate,
    "checkpoint_list": CheckpointList,
    "checkpoint_restore": CheckpointRestore,
    "checkpoint_delete": CheckpointDelete,
    "turn_list": Turns,
    "turn_take_back": TurnTakeBack,
    "diff": Diff,
    "show": Show,
    "log": Log,
    "status": Status,
    "conflicts": Conflicts,
    "resolve": Resolve,
    "edits": Edits,
    "carry": Carry,
    "doctor": Doctor,
    "doctor_fix": DoctorFix,
}
