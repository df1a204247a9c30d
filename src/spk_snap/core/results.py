"""What the API returns and `--json` prints. Fields may be added; none is removed or renamed."""

from typing import Literal

from msgspec import Struct

from spk_snap.core.errors import SpkSnapError

GO_AHEAD = "To go ahead, add --yes."

Policy = Literal["keep", "merge", "track", "upstream"]
Kind = Literal[
    "checkpoint", "hook", "rescue", "transaction", "rollback", "undo", "restore", "resolve", "fix", "turn"
]
Outcome = Literal["saved", "committed", "rolled-back", "recovered", "applied"]
EditState = Literal["untouched", "edited", "own", "missing", "leftover", "unknown"]


class Snapshot(Struct, frozen=True, kw_only=True):
    id: str
    short_id: str
    kind: Kind
    outcome: Outcome
    #: ISO 8601, in UTC.
    time: str
    name: str | None
    message: str
    metadata: dict[str, str]
    command: list[str]
    #: The paths it was limited to; empty for all protected paths.
    paths: list[str]
    files: int
    size: int
    exit_code: int | None
    #: The snapshot that it reverses or restores.
    target: str | None
    #: The rollback or undo that has since reversed it.
    reversed_by: str | None
    #: For a turn, or an installer that an agent ran: that agent, and its own id of the session.
    agent: str | None = None
    session: str | None = None
    #: Where git's checkout stood, if that is known.
    branch: str | None = None
    commit: str | None = None


class Changed(Struct, frozen=True):
    """What a snapshot changed, in brief. For one that only saved: what had changed since the one before."""

    #: The first few. A very large folder is not looked into, and is given with a final "/".
    paths: list[str]
    count: int


class Listing(Struct, frozen=True):
    snapshots: list[Snapshot]
    #: How many there are, whatever the limit.
    total: int
    store_size: int
    #: By each snapshot's id. It lacks one that has no earlier state to compare with, or cannot be read.
    changed: dict[str, Changed] = {}


class Change(Struct, frozen=True, gc=False):
    path: str
    action: Literal["added", "modified", "removed"]
    type: Literal["file", "link", "folder"]


class Note(Struct, frozen=True):
    """What a policy did with one file that the user should know about."""

    action: Literal["conflict", "merged", "kept", "replaced", "removed", "returned", "unregistered", "reset"]
    path: str
    detail: str = ""
    #: What `detail` says, for a program. Empty where `action` says it all.
    code: str = ""


class Finding(Struct, frozen=True):
    """One thing that keeps the project from working as its files say."""

    code: str
    path: str
    #: From 1. None when it is about the whole file.
    line: int | None
    message: str
    #: The next step.
    hint: str


class Remark(Struct, frozen=True):
    """One way in which a project behaves differently after an upgrade."""

    code: str
    message: str
    hint: str = ""


class Report(Struct, frozen=True, kw_only=True):
    """What one snapshot did to the project."""

    snapshot: Snapshot
    #: From before to after. For a rolled-back transaction: what the command did, and was undone.
    changes: list[Change]
    notes: list[Note]
    #: How many of the replaced files were known to hold no edit.
    unedited: int
    #: Why a transaction was rolled back.
    reason: str
    #: Paths that could not be made as planned, each with the reason.
    skipped: dict[str, str] = {}
    #: The title of the kit whose installer ran, if one did.
    kit: str = ""
    #: What `doctor` finds afterwards, and did not find before.
    findings: list[Finding] = []
    differences: list[Remark] = []
    #: The commands that an upgrade ran.
    steps: list[list[str]] = []


class Run(Struct, frozen=True, kw_only=True):
    """How a wrapped command ended."""

    #: What `spk-snap wrap` exits with.
    exit_code: int
    committed: bool
    #: The signal that interrupted the run or killed the command.
    signal: int | None = None
    #: None when there was nothing to protect: a `specify init NAME` outside any project.
    report: Report | None = None
    #: What an upgrade of Spec Kit left behind.
    warnings: list[str] = []
    #: The project that was protected, if the command named another than the one that it started in.
    other_root: str | None = None


class Block(Struct):
    """What `with project.transaction()` gives. `report` is set once the block has ended."""

    id: str
    report: Report | None = None


class Plan(Struct, frozen=True, kw_only=True):
    """What a restore, rollback, undo, resolve or recovery would do, or has done."""

    action: Literal["restore", "rollback", "undo", "resolve", "recover", "commit", "carry", "fix"]
    #: The snapshot that is restored or reversed.
    target: Snapshot | None = None
    changes: list[Change] = []
    #: Paths whose later edits it overwrites.
    overwrites: list[str] = []
    #: Paths that it leaves alone although they differ, each with the reason.
    skipped: dict[str, str] = {}
    applied: bool = False
    #: The snapshot that holds the state it replaced.
    snapshot: Snapshot | None = None
    #: Why there is nothing to do, or what else happened.
    message: str = ""
    #: For a carry: what becomes of each file. For a turn: the files that took a merge.
    notes: list[Note] = []
    #: The paths whose conflicts it ended.
    resolved: list[str] = []
    #: For a carry: those of the `skipped` paths that wait for a conflict here to be decided.
    waiting: list[str] = []
    #: For a fix: the findings that it mends.
    findings: list[Finding] = []
    #: What to know before agreeing: it comes from another branch, or touches someone else's work.
    warnings: list[str] = []


class ConsentError(SpkSnapError):
    """The operation needs a yes. `plan` is what it would do."""

    code = "consent-needed"
    exit_code = 2

    def __init__(
        self,
        message: str,
        plan: "Plan | Deletion | Upgrade | Uninstall",
        hint: str = GO_AHEAD,
    ) -> None:
        super().__init__(message, hint)
        self.plan = plan


class OpenTransaction(Struct, frozen=True):
    id: str
    short_id: str
    #: "open" after `begin`, "running" while its process lives, else "interrupted".
    state: Literal["open", "running", "interrupted"]
    time: str
    command: list[str]
    message: str


class LostEdits(Struct, frozen=True):
    """The edits that an upgrade without spk-snap took away."""

    from_version: str | None
    to_version: str | None
    paths: list[str]
    #: What to give `carry`, to bring them back.
    source: str


class LostText(Struct, frozen=True):
    """A memory or instruction file that lost most of its text, or a folder that lost many such files."""

    path: str
    #: What to give `restore`, with `path`, to bring the last full copy back.
    ref: str
    #: How many lines that copy has, and how many the file has now.
    lines: int
    lines_now: int
    #: For a folder, its files are counted in place of lines.
    files: int = 0
    files_now: int = 0


class Told(Struct, frozen=True):
    """What an agent is to pass on after one of its events. Each is empty if there is nothing to say."""

    user: str = ""
    model: str = ""


class Status(Struct, frozen=True, kw_only=True):
    root: str
    store: str
    spare: str | None
    #: Each protected path that exists, with its policy.
    protected: dict[str, Policy]
    files: int
    size: int
    last: Snapshot | None
    #: What changed since `last`.
    changes: list[Change]
    transaction: OpenTransaction | None
    conflicts: list[str]
    #: What locks the project, if anything does.
    locked: str | None
    read_only: bool
    lost_edits: LostEdits | None = None
    lost_text: list[LostText] = []
    #: The files from which something has removed spk-snap's hook.
    lost_hooks: list[str] = []
    #: This project's automatic memory in the home folder. `Project.home()` restores it.
    lost_in_home: list[LostText] = []
    #: All in the project's state that needs the user, as `doctor` gives it. That also reads the texts.
    findings: list[Finding] = []


class FileDiff(Struct, frozen=True, kw_only=True):
    path: str
    action: Literal["added", "modified", "removed"]
    #: As `ls` and git give them, in octal: "100644", or "120000" for a link.
    old_mode: str | None
    new_mode: str | None
    #: Lines. None for a binary file.
    added: int | None
    removed: int | None
    #: What `git apply` takes. Bytes that are not UTF-8 appear as lone surrogates.
    patch: str


class Diff(Struct, frozen=True):
    files: list[FileDiff]

    @property
    def patch(self) -> bytes:
        return "".join(file.patch for file in self.files).encode(errors="surrogateescape")


class UpstreamChange(Struct, frozen=True, kw_only=True):
    """What upstream has changed in a file that is kept whole."""

    path: str
    #: The release that it was last brought up to date with, where that is known, and the project's.
    from_version: str | None
    to_version: str | None
    #: Upstream's file as it is now, and the numbers of the lines that are new in it, from 1.
    text: str
    new_lines: list[int]
    #: How many of its earlier lines upstream has dropped or reworded.
    removed: int
    #: From upstream's earlier file to `text`. None where only the hashes of the earlier one are known.
    diff: FileDiff | None


class Version(Struct, frozen=True, kw_only=True):
    """One step in a file's history."""

    #: Gives these bytes with `show REF PATH`.
    ref: str
    snapshot: Snapshot
    action: Literal["added", "modified", "removed"]
    size: int | None
    #: Lines. None for a binary file.
    added: int | None = None
    removed: int | None = None
    #: What changed; each `patch` is empty unless asked for. A folder's only with a patch or a search.
    files: list[FileDiff] = []
    #: "command" if the snapshot's own command made the change, and "edit" if it was found already made.
    by: Literal["command", "edit"] = "edit"
    #: In a search, what happened to the text.
    text: Literal["added", "removed"] | None = None


class Page(Struct, frozen=True, kw_only=True):
    """What `browse` wrote."""

    file: str
    size: int
    #: How many it shows. A turn is one.
    snapshots: int
    #: The time of the oldest, if there was no room for older ones.
    cut_at: str | None
    #: The files whose text it leaves out, since they often hold tokens.
    sensitive: list[str]


class Deletion(Struct, frozen=True, kw_only=True):
    snapshots: list[Snapshot]
    #: The ids of those whose records cannot be read.
    unreadable: list[str]
    applied: bool


class Collected(Struct, frozen=True, kw_only=True):
    #: What retention dropped first.
    dropped: list[Snapshot]
    #: Bytes. In a dry run, an estimate.
    freed: int
    store_size: int
    packs: int
    applied: bool


class Orphan(Struct, frozen=True):
    """A spare whose project is no longer at `root`."""

    root: str
    spare: str
    snapshots: int
    size: int
    #: Whether a command was still under way there, so that the project may be half changed.
    unfinished: bool


class Orphans(Struct, frozen=True):
    orphans: list[Orphan]
    #: Whether these were deleted.
    applied: bool


class Forgotten(Struct, frozen=True, kw_only=True):
    #: The ids of the snapshots that are rewritten.
    snapshots: list[str]
    #: The saved files that held it.
    files: list[str]
    #: The project's files that still hold it.
    live: list[str]
    #: Those of `files` and `live` that hold it in a commit.
    in_git: list[str]
    #: Spares of related folders that may still hold it, and files of ours that were not removed.
    elsewhere: list[str]
    applied: bool


class Transferred(Struct, frozen=True, kw_only=True):
    """A whole history that was exported, or brought in."""

    #: The archive, or the folder that it came from.
    place: str
    #: The ids of the snapshots that were written or added.
    snapshots: list[str]
    #: How many records this project has or had already.
    known: int
    #: Followed links whose targets lie outside the project.
    left_out: list[str]


class Damage(Struct, frozen=True):
    snapshot: str
    #: Empty when the record itself is unreadable. A folder stands for all below it.
    paths: list[str]
    cause: str
    name: str | None = None


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    snapshots: int
    packs: int
    #: Files of the store or the spare that are not as they were written.
    problems: list[str]
    #: What can no longer be restored from the store.
    damage: list[Damage]
    #: Files in the store that are not ours. They are no damage.
    foreign: list[str]
    repaired: list[str] = []


class Exported(Struct, frozen=True, kw_only=True):
    snapshot: Snapshot
    file: str
    files: int
    #: Files in the archive that often hold tokens.
    sensitive: list[str]
    #: Followed links whose targets lie outside the project.
    left_out: list[str]


class Edit(Struct, frozen=True):
    path: str
    state: EditState
    policy: Policy
    #: The user's edits against the base, when they were asked for and the base is known.
    diff: FileDiff | None = None
    #: The release that the file came from, where that is known.
    release: str | None = None


class ConflictHunk(Struct, frozen=True):
    #: Where it starts, from 1: in `ours`, or with `brief` in the live file.
    line: int
    base: str
    ours: str
    theirs: str
    #: The settings key or the heading.
    key: str | None = None
    #: Its place among the file's hunks, from 1. Deciding others does not change it.
    number: int = 0
    #: What was decided, while the file waits for its other hunks, and the `text` of an edited one.
    decided: Literal["ours", "theirs", "both", "edited"] | None = None
    text: str | None = None
    #: Why it needs a decision.
    why: str = ""
    #: With `brief`, the lines above and below it in the live file. Long ones are cut short.
    before: str = ""
    after: str = ""


class Conflict(Struct, frozen=True, kw_only=True):
    path: str
    reason: str
    #: The kind of `reason`, for a program.
    code: str
    transaction: str
    #: Which version was left in the project: "mixed" has the clean hunks of both.
    live: Literal["ours", "theirs", "mixed"]
    edited_since: bool
    #: The three versions are None for a binary file, and `base` when there is none.
    binary: bool
    base: str | None
    ours: str | None
    theirs: str | None
    hunks: list[ConflictHunk]
    #: What `live` means, in one phrase for people.
    in_force: str = ""
    #: Its conflict file. None for one that is only in this checkout's store.
    file: str | None = None
    #: For a conflict from `carry`: where `theirs` came from. Empty where that is an installer.
    source: str = ""
    #: The side that was decided on, for one that has no hunks.
    decided: Literal["ours", "theirs"] | None = None


class Upgrade(Struct, frozen=True, kw_only=True):
    outcome: Literal["planned", "rehearsed", "committed", "rolled-back", "no-agent"]
    from_version: str | None = None
    to_version: str | None = None
    agents: list[str] = []
    steps: list[list[str]] = []
    warnings: list[str] = []
    changes: list[Change] = []
    notes: list[Note] = []
    #: Why it was, or would be, rolled back.
    reason: str = ""
    report: Report | None = None
    commit_command: str | None = None
    #: What `spk-snap upgrade` exits with.
    exit_code: int = 0
    #: What it does besides its `steps`, or by them, so that an old project goes on working.
    extras: list[str] = []
    #: Whether the project had this release already, so that no byte changed.
    already_current: bool = False
    #: What `doctor` finds afterwards, and did not find before.
    findings: list[Finding] = []
    differences: list[Remark] = []


class SetupStep(Struct, frozen=True):
    part: Literal["config", "notes", "extension", "instructions", "hook", "ignore", "checkpoint"]
    #: "present": it was there already, and is left as it is.
    outcome: Literal["created", "updated", "present", "skipped"]
    #: Empty for the checkpoint.
    path: str
    #: Why it was skipped, or what else there is to know.
    detail: str = ""


class Setup(Struct, frozen=True, kw_only=True):
    """What `init` did."""

    steps: list[SetupStep]
    #: The transaction that wrote the files; None when none had to be written.
    transaction: Snapshot | None
    #: The checkpoint, if this run took it.
    checkpoint: Snapshot | None
    status: Status


RemovalPart = Literal["hook", "extension", "notes", "instructions", "config", "ignore", "store", "spare"]


class RemovalStep(Struct, frozen=True):
    part: RemovalPart
    #: "updated": only our entries leave the file.
    outcome: Literal["removed", "updated", "kept"]
    #: Absolute for the store and the spare.
    path: str
    #: Why it is kept.
    detail: str = ""


class Uninstall(Struct, frozen=True, kw_only=True):
    """What `uninstall` would do, or has done."""

    steps: list[RemovalStep]
    #: How many go with the store, and the names among them.
    snapshots: int
    checkpoints: list[str]
    applied: bool
