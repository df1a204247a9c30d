"""Running a command in a transaction."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.core.errors import RefusedError, UsageError
from spk_snap.core.repo.finding import as_root, enclosing_project
from spk_snap.core.repo.locked import LockedRepo
from spk_snap.core.repo.markers import is_project
from spk_snap.core.repo.removal import remove_store
from spk_snap.core.repo.scope import PathArg, extra_rules
from spk_snap.core.reporter import command_line, quote
from spk_snap.core.results import Policy, Run
from spk_snap.core.system import fs
from spk_snap.core.system.programs import ask, find_program
from spk_snap.core.system.reading import names_in
from spk_snap.core.system.signals import HeldSignals
from spk_snap.core.transaction.access import check_allowed, opened, writing
from spk_snap.core.transaction.programs import Failure, Programs
from spk_snap.core.transaction.run import Reviewer, running, save_before
from spk_snap.core.transaction.transaction import Transaction
from spk_snap.core.workspace import Handle, Workspace
from spk_snap.kits.speckit.command import recognise
from spk_snap.kits.targets import GIT_COMMIT, Reach, describe_commit, home_warnings, reach_of


class Options(Struct, frozen=True, kw_only=True):
    message: str
    keep: Sequence[PathArg]
    track: Sequence[PathArg]
    accept: bool
    strict: bool
    review: Reviewer | None
    check: str | None
    timeout: float | None
    verbatim: bool
    deliver_signal: bool


def run(handle: Handle, start: str, command: Sequence[str], options: Options) -> Run:
    """`start` is the folder that the command runs in."""
    _check_usage(command, options)
    cwd = None if _is_current_folder(start) else start
    keep, track = (
        [os.path.join(handle.root, path) for path in paths] for paths in (options.keep, options.track)
    )
    reach, here = reach_of(command, start), (handle.root, start)
    handle = _at_target(handle, reach)
    if other_root := None if handle.root in here else handle.root:
        handle.reporter.notice(f"protecting {other_root}, which {reach.variable or 'the command'} names")
    was_project = is_project(handle.root)
    is_new = reach.is_root and not reach.variable and not os.path.exists(reach.folder or "")
    more = extra_rules(handle.root, keep, track)
    with opened(Workspace, handle) as workspace:
        if workspace.journal is None:
            check_allowed(workspace, "install")
        find_program(command[0], cwd)
    command = command if options.verbatim else _with_current_flags(handle, command, reach)
    for warning in home_warnings(reach, handle.root):
        handle.reporter.notice(warning)
    is_bare = not was_project and _is_bare(handle, warn=not is_new and reach.folder is None)
    if is_new and is_bare:
        return _run_unprotected(handle, command, cwd, options)
    with writing(handle, "spk-snap wrap -- " + command_line(command), "install") as workspace:
        done = _run_protected(workspace, command, reach, cwd, more, options, was_project=was_project)
    return replace(done, other_root=other_root)


def _check_usage(command: Sequence[str], options: Options) -> None:
    if isinstance(command, str) or not command or any("\0" in word for word in command):
        raise UsageError(
            "there is no command to run", "Give a list of words: spk-snap wrap -- COMMAND [ARGUMENT]..."
        )
    if options.timeout is not None and not options.timeout > 0:
        raise UsageError("the timeout must be more than 0 seconds", "For example: --timeout 60")


def _with_current_flags(handle: Handle, command: Sequence[str], reach: Reach) -> Sequence[str]:
    invocation = recognise(reach.words)
    if not (invocation and (rewritten := invocation.with_integration_for_ai())):
        return command
    handle.reporter.notice(
        "this specify no longer takes --ai, so it gets --integration (--verbatim turns this off)"
    )
    return [*command[: len(command) - len(reach.words)], *rewritten]


def _run_protected(
    workspace: LockedRepo,
    command: Sequence[str],
    reach: Reach,
    cwd: str | None,
    more: dict[str, Policy],
    options: Options,
    *,
    was_project: bool,
) -> Run:
    invocation, needs = recognise(reach.words), None
    if invocation and invocation.is_upgrade and not (options.verbatim or options.accept):
        from spk_snap.kits.speckit import checkout, continuity  # Only this command needs them.

        checkout.check_whole(workspace.root)
        needs, more = continuity.needs_of(workspace.root), continuity.earliest_files(workspace.root) | more
    record = save_before(workspace, command, options.message, more)
    with running(workspace, record, deliver_signal=options.deliver_signal) as runner:
        if invocation and invocation.init_target() and not invocation.has("--force"):
            _hide_lone_store(runner.transaction)
        with _noting_outcome(runner.transaction, reach):
            runner.execute(command, cwd=cwd, timeout=options.timeout)
        if invocation and needs:
            from spk_snap.api.upgrade.work import finish_wrapped

            finish_wrapped(runner, invocation.launcher, needs)
        runner.merge(accept=options.accept, installer=reach.words, strict=options.strict)
        runner.examine(options.check, options.review, cwd)
    if not was_project and not more and _saved_nothing_needed(runner.transaction):
        remove_store(workspace)
    if failed := runner.failure:
        return Run(exit_code=failed.exit_code, committed=False, report=runner.report, signal=failed.signal)
    return Run(exit_code=0, committed=True, report=runner.report, warnings=runner.warnings)


@contextmanager
def _noting_outcome(transaction: Transaction, reach: Reach) -> Iterator[None]:
    """Record the command's exit code, and the git commit that some installers make."""

    def head() -> str:
        is_wanted = reach.kit and reach.kit.commits
        found = (
            ask(["git", "rev-parse", "--short", "HEAD"], cwd=transaction.workspace.root)
            if is_wanted
            else None
        )
        return (found or b"").decode().strip()

    before = head()
    try:
        yield
    except Failure as failure:
        transaction.update(exit_code=failure.exit_code)
        if (after := head()) != before:
            transaction.workspace.reporter.notice(describe_commit(after))
        raise
    made = {GIT_COMMIT: after} if (after := head()) != before else {}
    transaction.update(exit_code=0, metadata=transaction.record.metadata | made)


def _at_target(handle: Handle, reach: Reach) -> Handle:
    """The project that the command will write."""
    folder = reach.folder
    if folder is None or folder == handle.root or not os.path.isdir(folder):
        return handle
    if reach.variable and enclosing_project(handle.root):
        raise RefusedError(
            f"{reach.variable} names {folder}, so the command may write to that project or to this one",
            f"Unset {reach.variable}. For that project: spk-snap -C {quote(folder)} wrap -- COMMAND",
        )
    root = (None if reach.is_root else enclosing_project(folder)) or as_root(folder, chosen=False)
    return Handle(root, handle.reporter)


def _is_bare(handle: Handle, *, warn: bool) -> bool:
    """Whether no kit is at the root. `warn` names the projects below it, which the command may be for."""
    from spk_snap.core.repo.nested import is_any_project, mention_projects_below

    if warn:
        mention_projects_below(handle.root, handle.reporter, "wrap -- COMMAND")
    return not is_any_project(handle.root)


def _saved_nothing_needed(transaction: Transaction) -> bool:
    """Whether the store holds this one snapshot, in which no file ever differed from what is there now."""
    workspace, record = transaction.workspace, transaction.record
    alone = workspace.journal is None and workspace.store.layout.ids("records") == [record.id]
    return alone and len({state.tree for _, state in record.states()}) == 1


def _run_unprotected(handle: Handle, command: Sequence[str], cwd: str | None, options: Options) -> Run:
    """A store here would make the folder above the new project look like a project itself."""
    handle.reporter.notice("this makes a new project, so there is nothing to protect yet")
    try:
        with HeldSignals(deliver=options.deliver_signal) as signals:
            Programs(signals).execute(command, cwd=cwd, timeout=options.timeout)
    except Failure as failure:
        return Run(exit_code=failure.exit_code, committed=False, signal=failure.signal)
    return Run(exit_code=0, committed=False)


def _is_current_folder(folder: str) -> bool:
    try:
        return os.getcwd() == folder
    except OSError:
        return False


def _hide_lone_store(transaction: Transaction) -> None:
    """An unforced `specify init` asks before it writes into a folder that is not empty. When only our
    store is there, the spare holds it meanwhile."""
    workspace = transaction.workspace
    parent, name = os.path.split(workspace.store_path)
    alone = names_in(workspace.root) == [".specify"] and parent == os.path.join(workspace.root, ".specify")
    if workspace.store.spare and alone and names_in(parent) == [name]:
        transaction.store_hidden = True
        workspace.store.objects.close()
        fs.remove_tree(parent)
