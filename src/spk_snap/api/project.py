"""The public API. The command line and the MCP server are thin callers of it.

Each method imports its operation when called, so that a command loads only what it uses.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal

from spk_snap.core.errors import NotFoundError, explain
from spk_snap.core.repo.finding import as_root, enclosing_project
from spk_snap.core.repo.scope import PathArg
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
    Listing,
    OpenTransaction,
    Plan,
    Report,
    Run,
    Setup,
    Snapshot,
    Status,
    Uninstall,
    Upgrade,
    UpstreamChange,
    Verification,
    Version,
)
from spk_snap.core.workspace import Handle

if TYPE_CHECKING:
    from pathlib import Path

Paths = PathArg | Sequence[PathArg]


def _several(paths: Paths) -> Sequence[PathArg]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


class Project:
    """A project's protected files and their history. Get one from `Project.open`.

    It holds nothing open between calls, and never prints or prompts. Relative paths start at `root`.
    A `ref` is a name, an id, a short id or "last", optionally with ":before", ":raw" or ":after".
    """

    def __init__(self, handle: Handle, start: str) -> None:
        self._handle = handle
        self._start = start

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
        return cls(Handle(root, reporter or Reporter()), start)

    def __repr__(self) -> str:
        return f"<Project {self._handle.root}>"

    def __fspath__(self) -> str:
        return self._handle.root

    @property
    def root(self) -> "Path":
        from pathlib import Path

        return Path(self._handle.root)

    def init(self, *, agents: bool = False, hooks: bool = False) -> Setup:
        """Add the config, the notes and a first checkpoint, where they are missing. It is safe to repeat.

        `agents` installs the Spec Kit extension, and `hooks` has your agents take a snapshot at each prompt.
        """
        from spk_snap.api.operations.init import init

        return init(self._handle, agents=agents, hooks=hooks)

    def uninstall(self, *, dry_run: bool = False, expect: Uninstall | None = None) -> Uninstall:
        """Take out what `init` added, then the store and the spare. `expect` is as for `restore`."""
        from spk_snap.api.operations.uninstall import uninstall

        return uninstall(self._handle, dry_run=dry_run, expect=expect)

    def checkpoint(
        self,
        name: str | None = None,
        *,
        message: str = "",
        paths: Paths = (),
        metadata: Mapping[str, str] | None = None,
    ) -> Snapshot:
        """Save the protected files, or only `paths`. A named checkpoint stays until it is deleted."""
        from spk_snap.api.operations.checkpoint import checkpoint

        return checkpoint(self._handle, name, message, _several(paths), metadata or {})

    def autosave(self) -> Snapshot | None:
        """The hook's snapshot. None when nothing changed, or when a transaction or writer has the project.

        It never recovers: after a crash it raises RefusedError.
        """
        from spk_snap.api.operations.autosave import autosave

        return autosave(self._handle)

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
        from spk_snap.api.operations.restore import restore

        return restore(self._handle, ref, _several(paths), keep_new=keep_new, dry_run=dry_run, expect=expect)

    def rollback(
        self,
        ref: str | None = None,
        *,
        force: bool = False,
        dry_run: bool = False,
        expect: Plan | None = None,
    ) -> Plan:
        """Abort the open transaction, or reverse the newest one or `ref`.

        Raises ConsentError if that would overwrite a later edit, unless `force` is set.
        """
        from spk_snap.api.operations.rollback import rollback

        return rollback(self._handle, ref, dry_run=dry_run, force=force, expect=expect)

    def undo(self, *, force: bool = False, dry_run: bool = False, expect: Plan | None = None) -> Plan:
        """Reverse the newest change of any kind.

        `force` is as for `rollback`, and also passes over later edits, or a transaction after a failed one.
        """
        from spk_snap.api.operations.undo import undo

        return undo(self._handle, dry_run=dry_run, force=force, expect=expect)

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
        from spk_snap.api.operations import wrap

        options = wrap.Options(
            message=message,
            keep=_several(keep),
            track=_several(track),
            accept=accept,
            strict=strict,
            review=review,
            check=check,
            timeout=timeout,
            verbatim=verbatim,
            deliver_signal=deliver_signal,
        )
        return wrap.run(self._handle, self._start, command, options)

    def transaction(
        self, *, message: str = "", policies: bool = False, keep: Paths = (), track: Paths = ()
    ) -> AbstractContextManager[Block]:
        """Commit the block's writes, or roll them back and re-raise. `policies` treats it as an installer."""
        from spk_snap.api.operations.block import block

        return block(self._handle, message, _several(keep), _several(track), policies=policies)

    def begin(self, *, message: str = "", keep: Paths = (), track: Paths = ()) -> OpenTransaction:
        """Open a transaction that outlives this process, until `commit` or `rollback`."""
        from spk_snap.api.operations.begin import begin

        return begin(self._handle, message, _several(keep), _several(track))

    def commit(self, *, accept: bool = False, force: bool = False) -> Report:
        """End the open transaction. After its first hour this raises ConsentError, unless `force` is set."""
        from spk_snap.api.operations.commit import commit

        return commit(self._handle, accept=accept, force=force)

    def recover(self, choice: Literal["rollback", "accept"] | None = None) -> Plan:
        """Finish an interrupted transaction, or bring back a deleted store."""
        from spk_snap.api.operations.recover import recover

        return recover(self._handle, choice)

    def snapshots(self, *, limit: int | None = None, path: PathArg | None = None) -> list[Snapshot]:
        """Newest first. With `path`, those that hold it."""
        from spk_snap.api.operations.listing import listing

        return listing(self._handle, limit, path, with_changes=False).snapshots

    def listing(self, *, limit: int | None = None, path: PathArg | None = None) -> Listing:
        """`snapshots`, with their number, what each changed, and the store's size."""
        from spk_snap.api.operations.listing import listing

        return listing(self._handle, limit, path)

    def status(self) -> Status:
        from spk_snap.api.operations.status import status

        return status(self._handle)

    def report(self, ref: str = "last") -> Report:
        """What a snapshot did."""
        from spk_snap.api.operations.show import report

        return report(self._handle, ref)

    def markdown(self, ref: str = "last") -> str:
        """The report, as the body of a pull request."""
        from spk_snap.api.operations.show import markdown

        return markdown(self._handle, ref)

    def patch(self, ref: str = "last", *, paths: Paths = ()) -> Diff:
        """What a snapshot did, line by line. For one that only saved, what changed since the one before."""
        from spk_snap.api.operations.show import patch

        return patch(self._handle, ref, _several(paths))

    def diff(
        self, old: str | None = None, new: str | None = None, *, paths: Paths = (), reverse: bool = False
    ) -> Diff:
        """From `old`, or the last snapshot, to `new`, or the files as they are."""
        from spk_snap.api.operations.diff import diff

        return diff(self._handle, old, new, _several(paths), reverse=reverse)

    def read(self, ref: str, path: PathArg) -> bytes:
        """One file's bytes in a snapshot."""
        return b"".join(self.stream(ref, path))

    def stream(self, ref: str, path: PathArg) -> Iterator[bytes]:
        """`read`, in pieces."""
        from spk_snap.api.operations.show import stream

        return stream(self._handle, ref, path)

    def log(self, path: PathArg, *, patch: bool = False, search: str | None = None) -> list[Version]:
        """Each stored version of a file or folder, newest first; or those that add or remove `search`."""
        from spk_snap.api.operations.log import log

        return log(self._handle, path, patch=patch, search=search)

    def delete(self, *refs: str, older_than: float | None = None, dry_run: bool = False) -> Deletion:
        """Delete snapshots by ref, or by age in days. `gc` frees their space."""
        from spk_snap.api.operations.delete import delete

        return delete(self._handle, refs, older_than, dry_run=dry_run)

    def gc(self, *, dry_run: bool = False) -> Collected:
        from spk_snap.api.operations.gc import gc

        return gc(self._handle, dry_run=dry_run)

    def verify(self, *, repair: bool = False) -> Verification:
        from spk_snap.api.operations.verify import verify

        return verify(self._handle, repair=repair)

    def export_archive(self, ref: str, file: PathArg) -> Exported:
        """Write a snapshot to a new `.tar.gz`. `file` is relative to the current folder."""
        from spk_snap.api.operations.export import export

        return export(self._handle, ref, file)

    def import_archive(self, file: PathArg, *, name: str | None = None) -> Snapshot:
        """Add an exported snapshot as a checkpoint. No project file changes."""
        from spk_snap.api.operations.import_archive import import_archive

        return import_archive(self._handle, file, name)

    def edits(self, *, patch: bool = False, paths: Paths = ()) -> list[Edit]:
        """How each protected file stands to what an installer shipped."""
        from spk_snap.api.operations.edits import edits

        return edits(self._handle, patch=patch, paths=_several(paths))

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

        `source` is a ref, "git:REV", "agent:KEY" or "dir:PATH". The user's own files come only when named.
        """
        from spk_snap.api.operations.carry import carry

        return carry(self._handle, source, _several(paths), dry_run=dry_run, expect=expect, metadata=metadata)

    def upstream(self, paths: Paths = ()) -> list[UpstreamChange]:
        """What upstream has changed in the rewrites, translations and overrides, which are kept whole."""
        from spk_snap.api.operations.edits import upstream

        return upstream(self._handle, _several(paths))

    def doctor(self, paths: Paths = ()) -> list[Finding]:
        """What keeps the project from working as its files say. It runs nothing of the project's."""
        from spk_snap.api.operations.doctor import doctor

        return doctor(self._handle, _several(paths))

    def fix(self, paths: Paths = (), *, dry_run: bool = False, expect: Plan | None = None) -> Plan:
        """Mend the findings that have one sure answer. `expect` is as for `restore`."""
        from spk_snap.api.operations.doctor import fix

        return fix(self._handle, _several(paths), dry_run=dry_run, expect=expect)

    def conflicts(self, paths: Sequence[PathArg] = (), *, brief: bool = False) -> list[Conflict]:
        """The open conflicts. With `brief`, only the hunks: the three whole versions are None."""
        from spk_snap.api.operations.conflicts import conflicts

        return conflicts(self._handle, paths, brief)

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
        from spk_snap.api.operations.resolve import resolve, resolve_hunks

        if hunks:
            return resolve_hunks(self._handle, path, side, content, hunks, strict)
        return resolve(self._handle, path, side, content, strict=strict)

    def resolve_all(
        self, side: Literal["ours", "theirs"] | None = None, *, paths: Sequence[PathArg] = ()
    ) -> Plan:
        """End several conflicts in one step. With no `side`, only those whose hunks are all decided."""
        from spk_snap.api.operations.resolve import resolve_all

        return resolve_all(self._handle, side, paths)

    def decide(
        self,
        path: PathArg,
        side: Literal["ours", "theirs", "both"] | None = None,
        *,
        content: bytes | None = None,
        hunks: Sequence[int] = (),
    ) -> Conflict:
        """Save a choice for these hunks, or for all that are undecided. No project file changes."""
        from spk_snap.api.operations.resolve import decide

        return decide(self._handle, path, side, content, hunks)

    def resolve_in_editor(self, path: PathArg, edit: Callable[[str], None]) -> Plan:
        """End a conflict by calling `edit` with the path of a copy that has conflict markers."""
        from spk_snap.api.operations.resolve import resolve_in_editor

        return resolve_in_editor(self._handle, path, edit)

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
        return upgrade(self._handle, options)
