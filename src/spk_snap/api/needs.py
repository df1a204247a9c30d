"""What a project's state needs of the user. `status`, `doctor` and the hook all tell it from here."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from spk_snap.api.unwrapped import lost_edits
from spk_snap.core import describe
from spk_snap.core.errors import SpkSnapError
from spk_snap.core.found import losses_now
from spk_snap.core.hints import Hint
from spk_snap.core.losses import as_lost_text
from spk_snap.core.opening import opened
from spk_snap.core.reporter import command_line, count
from spk_snap.core.results import Finding, LostEdits, LostText, OpenTransaction
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Loss
from spk_snap.core.system.places import saved_home
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.hooks import switched_off
from spk_snap.merge.conflicts.open import OpenConflicts


class Needs(Struct, kw_only=True):
    """`Status` explains the fields that it has too."""

    transaction: OpenTransaction | None = None
    conflicts: list[str] = []
    lost_edits: LostEdits | None = None
    lost_text: list[LostText] = []
    lost_in_home: list[LostText] = []
    lost_hooks: list[str] = []
    #: For each file that keeps an agent from running our hook, how it does.
    hooks_off: dict[str, str] = {}

    @classmethod
    def now(cls, workspace: Workspace, cover: Coverage, tree: Node) -> "Needs":
        """`tree` is the files as they are."""
        self = cls.of_losses(workspace, losses_now(workspace, cover, tree), tree)
        self.transaction = describe.open_transaction(workspace)
        self.conflicts = OpenConflicts.now(workspace).waiting()
        self.lost_edits = lost_edits(workspace, cover, tree)
        self.lost_in_home = _lost_in_home(workspace)
        for form, hindrance in switched_off(FolderFiles(workspace.root)):
            self.hooks_off[hindrance.path] = f"{form.title} has the prompt hook, but {hindrance.reason}"
        return self

    @classmethod
    def of_losses(cls, workspace: Workspace, losses: Iterable[Loss], tree: Node) -> "Needs":
        losses = list(losses)
        return cls(
            lost_text=[as_lost_text(workspace, loss, tree) for loss in losses if loss.kind == "text"],
            lost_hooks=[shown(loss.path) for loss in losses if loss.kind == "hook"],
        )

    def findings(self) -> list[Finding]:
        return [Finding(code, path, None, what, str(step)) for code, path, what, step in self._in_words()]

    def _in_words(self) -> Iterator[tuple[str, str, str, str]]:
        if (left := self.transaction) and left.state != "running":
            what = command_line(left.command) or left.message or f"since {left.time[:10]}"
            ways = (["commit"], ", or ", ["rollback"]) if left.state == "open" else (["recover"],)
            message = f"Transaction {left.short_id} is {left.state} ({what[:60]})"
            yield "open-transaction", ".", message, Hint("To end it: ", *ways)
        for texts, aim in ((self.lost_text, []), (self.lost_in_home, ["--home"])):
            for text in texts:
                sizes = f"it had {count(text.lines, 'line')}, and has {text.lines_now:,}"
                if text.files:
                    sizes = f"it had {count(text.files, 'file')}, and has {text.files_now:,}"
                step = Hint("To bring it back: ", [*aim, "restore", text.ref, text.path])
                path = f"~/{text.path}" if aim else text.path
                yield "lost-text", path, f"it lost most of its text: {sizes}", step
        if lost := self.lost_edits:
            change = f"went from {lost.from_version or 'an earlier release'} to"
            change = "was written again as" if lost.from_version == lost.to_version else change
            message = f"Spec Kit {change} {lost.to_version} unwrapped, and your edits went"
            step = Hint("To bring them back: ", ["carry", "--from", lost.source])
            yield from (("lost-edits", path, message, step) for path in lost.paths)
        for path in self.conflicts:
            yield "conflict", path, "it has a conflict to decide", Hint("See: ", ["conflicts"])
        for path in self.lost_hooks:
            step = Hint("To put it back: ", ["init", "--hooks"])
            yield "hook-off", path, "spk-snap's hook has gone from it", step
        for path, message in self.hooks_off.items():
            yield "hook-off", path, message, "Until that changes, a prompt takes no snapshot."


def _lost_in_home(project: Workspace) -> list[LostText]:
    if not (root := saved_home(project.root)):
        return []
    from spk_snap.api.home import HomeWorkspace  # Only for those whose home is saved.

    try:
        with opened(HomeWorkspace(root)) as home:
            return home.lost_memory_of(project.root)
    except SpkSnapError as error:
        lead = f"the memory in your home folder was not checked: {error.message}. See: "
        project.reporter.notice(Hint(lead, ["--home", "status"]))
        return []
