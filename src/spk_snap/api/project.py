"""The public API. The command line and the MCP server are thin callers of it.

Each method loads its own code when it is called, since loading is most of the time of a short command.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal

from spk_snap import api
from spk_snap.api.nested import enclosing_project
from spk_snap.api.roots import as_root
from spk_snap.api.workspace_kinds import workspace_at
from spk_snap.core import describe, refs
from spk_snap.core.errors import NotFoundError, UsageError, explain
from spk_snap.core.hints import Hint
from spk_snap.core.opening import Purpose, opened, rereads
from spk_snap.core.reporter import Reporter
from spk_snap.core.results import (
    Block,
    Collected,
    Conflict,
    Deletion,
    Diff,
    Edit,
    Exported,
    Finding,
    Forgotten,
    Listing,
    OpenTransaction,
    Orphan,
    Orphans,
    Page,
    Plan,
    Report,
    Run,
    Setup,
    Snapshot,
    Status,
    Told,
    Transferred,
    Uninstall,
    Upgrade,
    UpstreamChange,
    Verification,
    Version,
)
from spk_snap.core.selection import NamedPath, PathArg, Paths, Selection
from spk_snap.core.sessions import MOMENTS, Event
from spk_snap.core.store import nodes
from spk_snap.core.store.trees import TreeView
from spk_snap.core.system.places import home_folder
from spk_snap.core.times import When, earliest
from spk_snap.core.workspace import Workspace

if TYPE_CHECKING:
    from pathlib import Path


class Project:
    """A project's protected files and their history. Get one from `Project.open`.

    It holds nothing open between calls, and never prints or prompts. Relative paths start at `root`.
    A `ref` is a name, an id, a short id, "last" or "@" and a time, optionally with ":before", ":raw" or
    ":after". A time, also for `since`, is a date such as "2026-12-01" or an age such as "3d".
    """

    def __init__(self, root: str, start: str, reporter: Reporter | None) -> None:
        self._root, self._start, self._reporter = root, start, reporter

    @classmethod
    def open(cls, path: PathArg = ".", *, reporter: Reporter | None = None, search: bool = True) -> "Project":
        """The project at or above `path`, or else `path` itself. Without `search`, always `path` itself."""
        try:
            start = os.path.realpath(path)
            if not os.path.isdir(start):
                raise NotFoundError(f"there is no folder {os.fspath(path)}", "Name the project's folder.")
            chosen = os.fspath(path) != "."
            root = (enclosing_project(start) if search else None) or as_root(start, chosen=chosen)
        except OSError as error:
            raise explain(error) from error
        return cls(root, start, reporter)

    @classmethod
    def home(cls, *, reporter: Reporter | None = None) -> "Project":
        """The agents' folders in your home: instructions, memory, skills, and settings that hold no key."""
        return cls.open(home_folder(), reporter=reporter, search=False)

    def __repr__(self) -> str:
        return f"<Project {self._root}>"

    def __fspath__(self) -> str:
        return self._root

    @property
    def root(self) -> "Path":
        from pathlib import Path

        return Path(self._root)

    def _workspace(self) -> Workspace:
        return workspace_at(self._root, self._reporter)

    def _open(self, purpose: Purpose = "read", holder: str = "") -> AbstractContextManager[Workspace]:
        return opened(self._workspace(), purpose, f"spk-snap {holder}")

    def _select(self, paths: Paths) -> Selection:
        return Selection(self._root, paths)

    def init(self, *, agents: bool = False, hooks: bool = False) -> Setup:
        """Add the config, the notes and a first checkpoint, where they are missing. It is safe to repeat.

        `agents` installs the Spec Kit extension, and `hooks` has your agents take a snapshot at each prompt.
        """
        from spk_snap.api.setup.init import init

        return init(self._workspace(), agents=agents, hooks=hooks)

    def uninstall(self, *, dry_run: bool = False, expect: Uninstall | None = None) -> Uninstall:
        """Take out what `init` added, then the store and the spare. `expect` is as for `restore`."""
        from spk_snap.api.setup.uninstall import uninstall

        return uninstall(self._workspace(), dry_run=dry_run, expect=expect)

    def checkpoint(
        self,
        name: str | None = None,
        *,
        message: str = "",
        paths: Paths = (),
        metadata: Mapping[str, str] | None = None,
    ) -> Snapshot:
        """Save the protected files, or only `paths`. A named checkpoint stays until it is deleted."""
        return api.checkpoint.checkpoint(self._workspace(), name, message, paths, metadata)

    def autosave(self) -> Snapshot | None:
        """What the prompt hook does. None when nothing changed, or a transaction or writer has the project.

        After a crash of a wrapped command it raises RefusedError.
        """
        return api.hook.on_event(
            self._root, Event("prompt", reports_tools=False), self._reporter or Reporter()
        )

    def agent_event(
        self,
        moment: Literal["prompt", "before", "after", "failed", "stop"],
        *,
        agent: str,
        session: str,
        call: str = "",
        command: str = "",
    ) -> Told:
        """What the hooks do, for an agent of your own: a prompt, a tool's start and end, and the turn's end.

        `call` pairs a tool's start with its end. `command` is a shell tool's command line, and is not stored.
        """
        if moment not in MOMENTS or not session:
            raise UsageError("an event needs a moment and a session", 'For example: "prompt", session="1".')
        heard = api.hook.Heard(self._reporter)
        api.hook.on_event(self._root, Event(moment, agent, session, call, command, self._start), heard)
        return Told("\n".join(heard.user), "\n".join(heard.model))

    @rereads
    def turns(self, *, limit: int | None = None, session: str | None = None) -> list[Snapshot]:
        """The agents' turns that changed something, newest first. `rollback` takes one back."""
        with self._open() as workspace:
            return api.listing.turns(workspace, limit, session)

    def restore(
        self,
        ref: str,
        paths: Paths = (),
        *,
        keep_new: bool = False,
        dry_run: bool = False,
        expect: Plan | None = None,
    ) -> Plan:
        """Make the files as they were, saving what that replaces.

        `expect` is an earlier dry run: if the plan has changed since, nothing is done.
        """
        with self._open("read" if dry_run else "change", f"restore {ref}") as workspace:
            return api.restore.restore(workspace, ref, self._select(paths), keep_new=keep_new, expect=expect)

    def rollback(
        self,
        ref: str | None = None,
        *,
        force: bool = False,
        dry_run: bool = False,
        expect: Plan | None = None,
    ) -> Plan:
        """Abort the open transaction, or reverse the newest one, or `ref`, which may be a turn.

        Raises ConsentError if that would overwrite a later edit, unless `force` is set.
        """
        from spk_snap.core.reverse import rollback

        with self._open("read" if dry_run else "end", "rollback") as workspace:
            return rollback(workspace, ref, force=force, expect=expect)

    def undo(self, *, force: bool = False, dry_run: bool = False, expect: Plan | None = None) -> Plan:
        """Reverse the newest change of any kind. For a turn it raises ConsentError, unless `force` is set.

        `force` is as for `rollback`, and also passes over later edits, or a transaction after a failed one.
        """
        with self._open("read" if dry_run else "change", "undo") as workspace:
            return api.undo.undo(workspace, force=force, expect=expect)

    def run(
        self,
        command: Sequence[str],
        *,
        message: str = "",
        keep: Paths = (),
        track: Paths = (),
        accept: bool = False,
        strict: bool = False,
        review: Callable[[Report, Diff], bool] | None = None,
        check: str | None = None,
        timeout: float | None = None,
        verbatim: bool = False,
        deliver_signal: bool = True,
    ) -> Run:
        """Run a command in a transaction, in the folder given to `open`. Its failure is not raised.

        A signal that arrives meanwhile takes its effect after the rollback, unless `deliver_signal` is off.
        """
        options = api.wrap.Options(
            message=message,
            keep=keep,
            track=track,
            accept=accept,
            strict=strict,
            review=review,
            check=check,
            timeout=timeout,
            verbatim=verbatim,
            deliver_signal=deliver_signal,
        )
        return api.wrap.wrap(self._workspace(), self._start, command, options)

    def transaction(
        self, *, message: str = "", policies: bool = False, keep: Paths = (), track: Paths = ()
    ) -> AbstractContextManager[Block]:
        """Commit the block's writes, or roll them back and re-raise. `policies` treats it as an installer."""
        return api.scripted.block(self._workspace(), message, keep, track, policies=policies)

    def begin(self, *, message: str = "", keep: Paths = (), track: Paths = ()) -> OpenTransaction:
        """Open a transaction that outlives this process, until `commit` or `rollback`."""
        return api.scripted.begin(self._workspace(), message, keep, track)

    def commit(self, *, accept: bool = False, force: bool = False) -> Report:
        """End the open transaction. After its first hour this raises ConsentError, unless `force` is set."""
        return api.scripted.commit(self._workspace(), accept=accept, force=force)

    def recover(self, choice: Literal["rollback", "accept"] | None = None) -> Plan:
        """Finish an interrupted transaction, or bring back a deleted store."""
        return api.recover.recover(self._workspace(), choice)

    @rereads
    def snapshots(
        self, *, limit: int | None = None, path: PathArg | None = None, since: When | None = None
    ) -> list[Snapshot]:
        """Newest first. With `path`, those that hold it."""
        with self._open() as workspace:
            return api.listing.listing(workspace, limit, path, earliest(since), with_changes=False).snapshots

    @rereads
    def listing(
        self, *, limit: int | None = None, path: PathArg | None = None, since: When | None = None
    ) -> Listing:
        """`snapshots`, with their number, what each changed, and the store's size."""
        with self._open() as workspace:
            return api.listing.listing(workspace, limit, path, earliest(since), with_changes=True)

    @rereads
    def status(self) -> Status:
        return api.status.status(self._workspace())

    def snapshot(self, ref: str = "last") -> Snapshot:
        """One snapshot. Unlike `report`, this compares no files."""
        with self._open() as workspace:
            record = refs.find(workspace, ref)
            return describe.snapshot(record, workspace.history.reversals().get(record.id))

    def report(self, ref: str = "last") -> Report:
        """What a snapshot did."""
        with self._open() as workspace:
            record = refs.find(workspace, ref)
            refs.state_of(record, ref)
            return describe.report(workspace, record, workspace.history.reversals().get(record.id))

    def markdown(self, ref: str = "last") -> str:
        """The report, as the body of a pull request."""
        from spk_snap.api.upgrade.pull_request import body_for

        with self._open() as workspace:
            return body_for(workspace, ref)

    def patch(self, ref: str = "last", *, paths: Paths = ()) -> Diff:
        """What a snapshot did, line by line. For one that only saved, what changed since the one before."""
        with self._open() as workspace:
            return api.compare.of_ref(workspace, ref, paths)

    @rereads
    def diff(
        self, old: str | None = None, new: str | None = None, *, paths: Paths = (), reverse: bool = False
    ) -> Diff:
        """From `old`, or the last snapshot, to `new`, or the files as they are."""
        with self._open() as workspace:
            return api.compare.between(workspace, old, new, paths, reverse=reverse)

    def read(self, ref: str, path: PathArg) -> bytes:
        """One file's bytes in a snapshot."""
        return b"".join(self.stream(ref, path))

    def stream(self, ref: str, path: PathArg) -> Iterator[bytes]:
        """`read`, in pieces."""
        with self._open() as workspace:
            record, named = refs.find(workspace, ref), NamedPath(self._root, path)
            record = workspace.history.without_withheld(workspace.objects, record)
            view = TreeView(workspace.objects, refs.state_of(record, ref).tree)
            node, name = named.node_in(view, workspace.cover(record.scope)), named.name or "."
            if node is None:
                raise NotFoundError(
                    f"{ref} does not hold {name}", Hint("To see which snapshots do: ", ["log", name])
                )
            if node.is_folder:
                hint = Hint("Name a file, or compare the folder: ", ["diff", ref, "--path", name])
                raise UsageError(f"{name} is a folder", hint)
            yield from nodes.stream(workspace.objects, node)

    @rereads
    def log(
        self, path: PathArg, *, patch: bool = False, search: str | None = None, since: When | None = None
    ) -> list[Version]:
        """Each stored version of a file or folder, newest first; or those that add or remove `search`."""
        with self._open() as workspace:
            return api.log.log(
                workspace, NamedPath(self._root, path), earliest(since), patch=patch, search=search
            )

    @rereads
    def locate(self, path: PathArg, *, ending: str | None = None) -> str:
        """`path` if a snapshot holds it. Else the one saved path that ends with it, or with `ending`, if any.

        Raises UsageError if there are several.
        """
        with self._open() as workspace:
            return api.listing.locate(workspace, NamedPath(self._root, path), ending or os.fspath(path))

    @rereads
    def browse(self, path: PathArg = "", *, output: PathArg | None = None, since: When | None = None) -> Page:
        """Write the history as one page, which only you can read. It opens no browser.

        `output` is relative to the current folder. Without it, the page goes into your state folder.
        """
        from spk_snap.api.browse.page import browse

        with self._open() as workspace:
            return browse(workspace, NamedPath(self._root, path), output, earliest(since))

    def delete(self, *refs: str, older_than: float | None = None, dry_run: bool = False) -> Deletion:
        """Delete snapshots by ref, or by age in days. `gc` frees their space."""
        return api.checkpoint.delete(self._workspace(), refs, older_than, dry_run=dry_run)

    @rereads
    def gc(self, *, dry_run: bool = False) -> Collected:
        return api.gc.gc(self._workspace(), dry_run=dry_run)

    def gc_orphans(self, *, delete: Sequence[Orphan] = ()) -> Orphans:
        """List the spares whose project is gone, or `delete` some that an earlier call listed."""
        return api.gc.gc_orphans(delete)

    def forget(self, paths: Paths = (), *, text: str | None = None, dry_run: bool = False) -> Forgotten:
        """Remove files or a text from the whole history, for good. No project file changes."""
        return api.forget.forget(self._workspace(), self._select(paths), text, dry_run=dry_run)

    def export_history(self, file: PathArg) -> Transferred:
        """Write every snapshot to a new `.tar.gz`."""
        return api.histories.export_history(self._workspace(), file)

    def import_history(self, file: PathArg) -> Transferred:
        """Add the missing snapshots from what `export_history` wrote. No project file changes."""
        return api.histories.import_history(self._workspace(), file)

    def recover_from(self, path: PathArg) -> Transferred:
        """Add the missing snapshots of the project that is or was at `path`. No project file changes."""
        return api.histories.recover_from(self._workspace(), path)

    def verify(self, *, repair: bool = False) -> Verification:
        return api.verify.verify(self._workspace(), repair=repair)

    def export_archive(self, ref: str, file: PathArg) -> Exported:
        """Write a snapshot to a new `.tar.gz`. `file` is relative to the current folder."""
        return api.archives.export(self._workspace(), ref, file)

    def import_archive(self, file: PathArg, *, name: str | None = None) -> Snapshot:
        """Add an exported snapshot as a checkpoint. No project file changes."""
        return api.archives.import_archive(self._workspace(), file, name)

    def edits(self, *, patch: bool = False, paths: Paths = ()) -> list[Edit]:
        """How each protected file stands to what an installer shipped."""
        with self._open() as workspace:
            return api.edits.edits(workspace, self._select(paths), patch=patch)

    def carry(
        self,
        source: str,
        paths: Paths = (),
        *,
        dry_run: bool = False,
        expect: Plan | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> Plan:
        """Merge the user's edits in `source` onto the same roles here.

        `source` is a ref, "git:REV", "agent:KEY" or "dir:PATH". The user's own files come when named,
        or when the source's config has them in `share`.
        """
        names = self._select(paths).names
        return api.carry.carry(
            self._workspace(), source, names, dry_run=dry_run, expect=expect, metadata=metadata or {}
        )

    def upstream(self, paths: Paths = ()) -> list[UpstreamChange]:
        """What upstream has changed in the rewrites, translations and overrides, which are kept whole."""
        with self._open() as workspace:
            return api.edits.upstream(workspace, self._select(paths))

    def doctor(self, paths: Paths = ()) -> list[Finding]:
        """What keeps the project from working as its files say. It runs nothing of the project's."""
        from spk_snap.api.examine import doctor

        with self._open() as workspace:
            return doctor(workspace, self._select(paths))

    def fix(self, paths: Paths = (), *, dry_run: bool = False, expect: Plan | None = None) -> Plan:
        """Mend the findings that have one sure answer. `expect` is as for `restore`."""
        from spk_snap.api.examine import fix

        return fix(self._workspace(), self._select(paths), dry_run=dry_run, expect=expect)

    def conflicts(self, paths: Sequence[PathArg] = (), *, brief: bool = False) -> list[Conflict]:
        """The open conflicts. With `brief`, only the hunks: the three whole versions are None."""
        with self._open() as workspace:
            return api.conflicts.conflicts(workspace, paths, brief=brief)

    def resolve(
        self,
        path: PathArg,
        side: Literal["ours", "theirs", "both"] | None = None,
        *,
        content: bytes | None = None,
        hunks: Sequence[int] = (),
        strict: bool = False,
    ) -> Plan:
        """End a conflict by a side or by `content`. With `hunks`, `decide` those; the last ends it.

        A `content` that undoes a change which did not clash is named, or with `strict` refused.
        """
        if hunks:
            return api.resolve.resolve_hunks(self._workspace(), path, side, content, hunks, strict)
        return api.resolve.resolve(self._workspace(), path, side, content, strict=strict)

    def resolve_all(
        self, side: Literal["ours", "theirs"] | None = None, *, paths: Sequence[PathArg] = ()
    ) -> Plan:
        """End several conflicts in one step. With no `side`, only those whose hunks are all decided."""
        return api.resolve.resolve_all(self._workspace(), side, paths)

    def decide(
        self,
        path: PathArg,
        side: Literal["ours", "theirs", "both"] | None = None,
        *,
        content: bytes | None = None,
        hunks: Sequence[int] = (),
    ) -> Conflict:
        """Save a choice for these hunks, or for all that are undecided. No project file changes."""
        return api.resolve.decide(self._workspace(), path, side, content, hunks)

    def resolve_in_editor(self, path: PathArg, edit: Callable[[str], None]) -> Plan:
        """End a conflict by calling `edit` with the path of a copy that has conflict markers."""
        return api.resolve.resolve_in_editor(self._workspace(), path, edit)

    def upgrade(
        self,
        to: str | None = None,
        *,
        extensions: bool = False,
        require_clean: bool = False,
        strict: bool = False,
        dry_run: bool = False,
        confirm: Callable[[Upgrade], bool] | None = None,
        metadata: Mapping[str, str] | None = None,
        integrations: Sequence[str] = (),
        check: str | None = None,
        review: Callable[[Report, Diff], bool] | None = None,
    ) -> Upgrade:
        """Upgrade Spec Kit's files for every installed agent. If `confirm` declines the plan, return it.

        `integrations` names agents that cannot be found. `check` and `review` are as for `run`.
        """
        from spk_snap.api.upgrade.plan import Options
        from spk_snap.api.upgrade.run import upgrade

        options = Options(
            to=to,
            integrations=[integrations] if isinstance(integrations, str) else list(integrations),
            check=check,
            review=review,
            extensions=extensions,
            require_clean=require_clean,
            strict=strict,
            dry_run=dry_run,
            confirm=confirm,
            metadata=metadata,
        )
        return upgrade(self._workspace(), options)
